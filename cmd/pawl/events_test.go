//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestEventsWithNoConfiguration(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.serve()
	var file strings.Builder
	file.WriteString("\uFEFF\r\n{oops\r\n" + strings.Repeat("x", longestLine) + "\n")
	for i := range sendEvents + 1 {
		fmt.Fprintf(&file, `{"id":%d,"topic":"read","user_id":%[1]d,"params":{"page":%[1]d}}`+"\r\n", i)
	}
	u.write("events.jsonl", file.String()+`{"topic":"read"}`)
	contains(t, u.fails("events", "send", "events.jsonl"),
		"2001 accepted, 3 rejected", "line 2: malformed JSON", "line 3: the line is over 1 MiB", "line 2005: params must not be blank")
	contains(t, u.fails("events", "send", "events.jsonl", "--from", "2003"), "2 accepted, 1 rejected")
	contains(t, strings.Join(strings.Fields(u.pawl("events", "topics", "--json")), ""), `"repeats":2,"delivered":2001`)
	listed := u.pawl("events", "--topic", "read", "--user", "7")
	contains(t, listed, `{"page":7}`)
	lacks(t, listed, `{"page":8}`)

	tail := u.start(binary, "events", "tail")
	tail.await(`{"page":1999}`)
	u.write("one.jsonl", `{"topic":"click","params":{"last":true}}`)
	contains(t, u.start("sh", "-c", `"$0" events send <one.jsonl`, binary).succeeds(), "1 accepted, 0 rejected")
	tail.await(`{"last":true}`)
	tail.terminate()
	if lines := strings.Count(tail.succeeds(), "\n"); lines != 11 {
		t.Errorf("tail printed %d lines", lines)
	}
}

func TestEventsByWriteKey(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("pawl.yaml", `events: {write_keys: [key-1], topics: {login: , signup: {claims: [Signed Up], sink: {queue: crm}, batch_age: 1ms}}}`)
	contains(t, u.pawl("check"), "only the listed topics are accepted; write keys can add to segment, signup")
	n := u.serve()
	post[struct{}](n, "/v1/batch", `{"writeKey":"key-1","batch":[
		{"type":"track","event":"Signed Up","userId":"u"}, {"type":"track","event":"login","userId":"u"}, {"type":"page"}]}`)
	contains(t, u.pawl("events", "rejects"), "userId or anonymousId is required", `{"type":"page"}`)
	contains(t, u.pawl("events", "--topic", "segment"), `"event":"login"`)
	if !eventually(func() bool { return strings.Contains(u.pawl("jobs", "--queue", "crm", "--json"), "Signed Up") }) {
		t.Error("the claimed event did not reach its queue")
	}
}
