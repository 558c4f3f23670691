package connect

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/testdb"
)

// scripted is an outlet that is always connected, and answers for each message.
type scripted func(Message) error

func (scripted) Place() Place { return Place{Kind: "rabbitmq", Broker: "b"} }

func (scripted) Hold(ctx context.Context, status *Status) error {
	status.Up()
	<-ctx.Done()
	return nil
}

func (s scripted) Publish(_ context.Context, messages []Message) []error {
	return slice.Map(messages, s)
}

func TestEachMessageHasItsOwnOutcome(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite))
	queue := system.Reserve("connect-test")
	pawl.NewQueue[json.RawMessage](r.engine, queue, pawl.Retry(time.Hour))
	lateIDs := make(chan string, 2)
	r.Deliver(queue, scripted(func(m Message) error {
		switch string(m.Body) {
		case `"refused"`:
			return Refused(errors.New("no"))
		case `"hopeless"`:
			return Refused(pawl.Permanent(errors.New("never")))
		case `"late"`:
			if lateIDs <- m.ID; len(lateIDs) == 1 {
				return errors.New("the broker is away")
			}
		}
		return nil
	}))
	want := map[string]pawl.State{`"taken"`: pawl.Done, `"refused"`: pawl.Waiting, `"hopeless"`: pawl.Dead, `"late"`: pawl.Done}
	for payload := range want {
		_, err := r.engine.Enqueue(system.Allow(t.Context()), pawl.Request{Queue: queue, Payload: json.RawMessage(payload)})
		r.must(err)
	}
	r.run()
	r.await("two jobs to be done", func() bool { return len(r.jobs(queue, pawl.Done)) == 2 })
	for _, job := range r.jobs(queue, "") {
		if job.State != want[string(job.Payload)] || job.Attempts != 1 {
			t.Errorf("%s is %s after %d attempts", job.Payload, job.State, job.Attempts)
		}
	}
	if first, second := <-lateIDs, <-lateIDs; first == "" || first != second {
		t.Errorf("a message was sent as %q and as %q", first, second)
	}
	all, err := r.Health(t.Context())
	if h := all[0]; err != nil || h.State != Up || *h.Lag != 1 || h.Dead != 1 || h.Moved != 2 || h.Refused != 2 {
		t.Errorf("the delivery is %+v, %v", h, err)
	}
}

func TestALinkBacksOffAndNeverGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		status, tries := New(nil, nil).Watch(About{Place: Place{Kind: webhookKind}}, nil), 0
		link{ctx, status, func(context.Context) error {
			tries++
			status.Up() // which must not shorten the gaps
			return errors.New("refused")
		}}.keep()
		if fewest := int(time.Hour / longestGap); tries < fewest || tries > 2*fewest {
			t.Errorf("it tried %d times in an hour", tries)
		}
	})
}

func TestOnlyALongOutageIsAnAlert(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite))
	for name, length := range map[string]time.Duration{"brief": alertAfter / 2, "long": alertAfter} {
		status := r.Watch(About{Name: name, Role: Source, Place: Place{Kind: "kafka", Broker: name + "-broker"}}, nil)
		status.Down(errors.New("connection refused"))
		status.since = status.since.Add(-length)
		status.Down(errors.New("no route to host"))
	}
	alerts, err := r.Alerts(t.Context())
	if err != nil || len(alerts) != 1 || alerts[0].Subject != "long-broker" || !strings.Contains(alerts[0].Text, "no route to host") {
		t.Errorf("the alerts are %+v, %v", alerts, err)
	}
}
