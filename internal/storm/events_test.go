package storm

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

type floodSize struct {
	senders, events, rounds, oneIn int
	// patience is how long the buffers may take to empty after the last sender.
	patience time.Duration
}

var (
	smallFlood = floodSize{16, 6000, 1, 200, 2 * time.Minute}
	fullFlood  = floodSize{64, 1_000_000, 3, 2000, 10 * time.Minute}
)

func TestEvents(t *testing.T) {
	t.Parallel()
	size := smallFlood
	if *full {
		size = fullFlood
	}
	sideBySide(t, []string{inSQL, inRedis}, func(t *testing.T, buffer string) {
		onEachDatabase(t, func(t *testing.T, database string) {
			newFlood(openTracker(t, database, buffer), size.oneIn).weather(size)
		})
	})
}

func (f *flood) weather(size floodSize) {
	began, held := time.Now(), 0
	faults := []func(){
		f.blackOut,
		f.breakSinks,
		func() { // a node does not start without its table
			held += f.progress().Backlog
			f.mendSinks()
			f.killNode()
		},
	}
	if f.redis != nil {
		faults = slices.Insert(faults, 2, f.restartRedis)
	}
	if size.rounds > 1 {
		faults = append(faults, f.killNode) // while the backlog drains
	}
	faults = slices.Repeat(faults, size.rounds)
	for _, fault := range faults {
		f.pour(size.senders, size.events/len(faults)+1, fault)
	}
	f.t.Logf("after %v: %d events acknowledged", time.Since(began).Round(time.Second), f.acknowledged)
	e := f.settle(size.patience)
	if f.ctx.Err() != nil {
		return
	}
	if findings := e.judge(); findings != nil {
		findings.report(f.t)
	}
	f.t.Logf("after %v: %d events stored", time.Since(began).Round(time.Second), len(e.stored))
	_, failures := f.hook.counts()
	seen := map[string]int{
		"kills": f.kills, "calls with no answer": int(f.unanswered.Load()), "repeats of an id": f.repeats, "failed webhook calls": failures,
		"events that waited for a sink": held, "dead letters": len(e.dead), "rejected events": 0,
	}
	for _, record := range e.sent {
		switch record.fate {
		case rejected:
			seen["rejected events"]++
		case unknown:
			seen["events whose fate their sender never learned"]++
		}
	}
	f.expectSome(seen)
}

// blackOut kills every node, and starts them once a sender has noticed.
func (f *flood) blackOut() {
	before := f.unanswered.Load()
	for _, n := range f.cluster.Nodes {
		n.Kill()
		f.kills++
	}
	f.await(time.Minute, func() bool { return f.unanswered.Load() > before })
	for _, n := range f.cluster.Nodes {
		if err := n.Start(); err != nil {
			f.fail("%v", err)
		}
	}
}

// settle returns the evidence once nothing waits, so that no late copy can follow it.
func (f *flood) settle(patience time.Duration) eventEvidence {
	var last, now progress
	if !f.await(patience, func() bool {
		last, now = now, f.progress() // one look can miss events on their way from one place to the next
		return now == last && now.Backlog+now.Retrying+now.Calls == 0
	}) {
		f.fail("after %v there is still work: %+v", patience, now)
	}
	var counts struct{ Topics map[string]int }
	f.call(request{method: http.MethodGet, path: "/v1/events/counts", out: &counts})
	return eventEvidence{f.record, f.stored(), f.deadLetters(), counts.Topics}
}

// The faults here are real, and the application's: it deletes one row of its table, and copies another.
func TestTheStormFindsALostAndADoubledEvent(t *testing.T) {
	t.Parallel()
	f := newFlood(openTracker(t, testdb.URL(t, testdb.SQLite), inSQL), smallFlood.oneIn)
	f.pour(1, 300, func() {})
	if findings := f.settle(time.Minute).judge(); findings != nil {
		t.Fatalf("in fair weather: %v", findings)
	}
	numbers, err := query.Column[int](t.Context(), f.database, "SELECT n FROM read_log LIMIT 2")
	if len(numbers) < 2 {
		t.Fatalf("the table has %v: %v", numbers, err)
	}
	f.exec(fmt.Sprint("DELETE FROM read_log WHERE n = ", numbers[0]))
	f.exec(fmt.Sprint("INSERT INTO read_log SELECT * FROM read_log WHERE n = ", numbers[1]))
	want := fmt.Sprintf("doubled: event %d of read has 2 copies; lost: event %d of read", numbers[1], numbers[0])
	if got := strings.Join(f.settle(time.Minute).judge(), "; "); got != want {
		t.Errorf("the findings are %q, and should be %q", got, want)
	}
}
