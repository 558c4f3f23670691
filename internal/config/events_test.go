package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhichTopicsAreAccepted(t *testing.T) {
	for text, want := range map[string]string{
		``:                           "true []",
		`events: {write_keys: [42]}`: "true [segment:0]",
		`events: {topics: {login: {id: 1, title: 登录登出}, read: }}`:           "false [login:1 read:0]",
		`events: {open: true, write_keys: [k], topics: {segment: {id: 9}}}`: "true [segment:9]",
	} {
		hub := mustLoad(t, text, Overrides{}).Events.Hub()
		var topics []string
		for _, topic := range hub.Topics {
			topics = append(topics, fmt.Sprint(topic.Name, ":", topic.ID))
		}
		if got := fmt.Sprint(hub.Open, topics); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestBadEventsNameTheirLine(t *testing.T) {
	const first = "events:\n  topics:\n    a: {id: 1, claims: [Signed Up]}\n"
	for text, want := range map[string]string{
		"    b: {id: 1}":                 "events.topics.b cannot be known as 1",
		"    b c: {}":                    "events.topics.b c must be",
		"    b: {claims: [Signed Up]}":   "events.topics.b.claims[0] is claimed by topic a",
		"    b: {sink: {}}":              "events.topics.b.sink must",
		"    b: {sink: {queue: pawl.x}}": "events.topics.b.sink.queue must not",
		`  write_keys: ["SECRET:"]`:      "events.write_keys[0] must be",
		`  write_keys: [""]`:             "events.write_keys[0] must be",
		"  address_rate: 0/s":            "events.address_rate must be",
		"  retention: 1s":                "events.retention must be",
	} {
		_, err := load(t, first+text, Overrides{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "line 4") || strings.Contains(got, "SECRET") {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
