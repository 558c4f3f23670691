package connect

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/testdb"
)

func TestRepeatsAreDroppedAndNothingElse(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		own := system.Reserve("connect-test")
		in, body, long := r.inbox("a", "q", own), []byte(`{"n": 1}`), strings.Repeat("x", 600)
		named := []Message{
			{ID: "1", Body: body}, {Position: "1", Body: body}, {ID: "\xff\x00", Key: "\xff", Body: body},
			{ID: long + "1", Key: long, Body: body}, {ID: long + "2", Body: body},
		}
		for range 2 {
			r.must(in.Take(t.Context(), append(named, Message{Body: body}, Message{ID: "1", Position: "9", Body: []byte(`{"n":1}`)})))
		}
		r.must(r.inbox("b", "q").Take(t.Context(), named[:1]))
		if q, own := len(r.jobs("q", "")), len(r.jobs(own, "")); q != 8 || own != 7 {
			t.Errorf("the queues have %d and %d jobs", q, own)
		}
		if h := in.health(); h.Moved != 7 || h.Repeats != 7 || h.Refused != 0 {
			t.Errorf("the source is %+v", h)
		}
	})
}

func TestAnIDWithOtherContentWaitsForAPerson(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		in := r.inbox("a", "q")
		for range 2 {
			r.must(in.Take(t.Context(), []Message{{ID: "x", Body: []byte("1")}, {ID: "x", Body: []byte("2")}, {ID: "y", Body: []byte("3")}}))
		}
		r.drain()
		dead := r.jobs(in.about.DeadQueue, pawl.Dead)
		if len(dead) != 1 || dead[0].Cause != reasonConflict || len(r.jobs("q", "")) != 2 {
			t.Fatalf("the dead letters are %+v", dead)
		}
		r.must(r.engine.Retry(t.Context(), dead[0].ID))
		r.drain()
		if jobs := r.jobs("q", ""); len(jobs) != 3 || string(jobs[0].Payload) != "2" {
			t.Errorf("after a retry the jobs are %+v", jobs)
		}
	})
}

func TestDeadLettersKeepWhatFits(t *testing.T) {
	const most, inBase64 = pawl.MaxPayload - 400, (pawl.MaxPayload - 400) / 4 * 3
	r := newRig(t, testdb.URL(t, testdb.SQLite))
	in := r.inbox("a", "q")
	for name, test := range map[string]struct {
		body []byte
		kept int
	}{
		"empty":         {nil, 0},
		"XML":           {[]byte("<a>\x00</a>"), 8},
		"GBK":           {[]byte("\"\xc4\xe3\""), 4},
		"large JSON":    {[]byte(`"` + strings.Repeat("货", pawl.MaxPayload) + `"`), most},
		"large binary":  {bytes.Repeat([]byte{0x80}, 2*pawl.MaxPayload), inBase64},
		"large escapes": {make([]byte, pawl.MaxPayload), inBase64},
	} {
		r.must(in.Take(t.Context(), []Message{{ID: name, Body: test.body}, {ID: name, Body: test.body}, {Body: []byte("{}")}}))
		r.drain()
		var bad badMessage
		r.must(json.Unmarshal(r.jobs(in.about.DeadQueue, pawl.Dead)[0].Payload, &bad))
		kept := append(bad.Bytes, bad.Text...)
		if bad.ID != name || len(kept) < test.kept || !bytes.HasPrefix(test.body, kept) || bad.Size != len(test.body) || bad.Truncated != (len(kept) < bad.Size) {
			t.Errorf("%s: %d of %d bytes were kept in %q, truncated: %v", name, len(kept), bad.Size, bad.ID, bad.Truncated)
		}
	}
	if all, err := r.Health(t.Context()); err != nil || all[0].Dead != 6 || all[0].Moved != 6 {
		t.Errorf("the source is %+v, %v", all, err)
	}
}

func TestLargeMessagesReachManyQueues(t *testing.T) {
	testdb.On(t, []string{testdb.MariaDB}, func(t *testing.T, url string) { // which has the smallest packets
		r := newRig(t, url)
		large := Message{Body: []byte(strconv.Quote(strings.Repeat("x", pawl.MaxPayload-2)))}
		r.must(r.inbox("a", "1", "2", "3", "4", "5").Take(t.Context(), []Message{large, large, large, large, large}))
		if n := len(r.jobs("5", "")); n != 5 {
			t.Errorf("there are %d jobs", n)
		}
	})
}

func TestEachJobKeepsItsTraceAndItsPlace(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite))
	parentOf := func(i int) string { return fmt.Sprintf("00-%032x-b7ad6b7169203331-01", i+1) }
	var messages []Message
	for i := range 30 {
		messages = append(messages, Message{Key: strconv.Itoa(i % 3), Body: []byte(strconv.Itoa(i)), Traceparent: parentOf(i)})
	}
	r.must(r.inbox("a", "q").Take(t.Context(), messages))
	for round := range 10 {
		leases, err := r.engine.Claim(t.Context(), "q", pawl.ClaimOptions{Max: 30})
		if err != nil || len(leases) != 3 {
			t.Fatalf("claimed %d jobs: %v", len(leases), err)
		}
		for _, lease := range leases {
			i, _ := strconv.Atoi(string(lease.Payload))
			if parent, _ := lease.Trace(); i/3 != round || parent != parentOf(i) {
				t.Errorf("round %d has message %d, with %s", round, i, parent)
			}
			r.must(r.engine.Settle(t.Context(), pawl.Outcome{ID: lease.ID, Token: lease.Token})[0].Err)
		}
	}
}

func TestTakeOutlastsTheDatabase(t *testing.T) {
	testdb.On(t, []string{testdb.Postgres, testdb.MySQL}, func(t *testing.T, url string) {
		proxy := testdb.NewProxy(t, url)
		r := newRig(t, proxy.URL)
		in := r.inbox("a", "q")
		proxy.LoseCommitReply("pawl_keys")
		r.must(in.Take(t.Context(), []Message{{Body: []byte("1")}}))

		proxy.SetDown(true)
		taken := make(chan error, 1)
		go func() { taken <- in.Take(t.Context(), []Message{{Body: []byte("2")}}) }()
		r.await("the source to be down", func() bool { return in.health().State == Down })
		if all, err := r.Health(t.Context()); err == nil || !strings.Contains(all[0].Error, "store messages") || len(taken) > 0 {
			t.Errorf("without its database the source is %+v, %v", all, err)
		}
		proxy.SetDown(false)
		r.must(<-taken)
		if n := len(r.jobs("q", "")); n != 2 || in.health().State != Up {
			t.Errorf("there are %d jobs, and the source is %+v", n, in.health())
		}
	})
}
