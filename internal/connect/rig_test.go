package connect

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
)

type rig struct {
	*testing.T
	*Hub
}

func newRig(t *testing.T, url string) rig {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	engine, err := pawl.New(t.Context(), testdb.Open(t, url), pawl.WithLogger(quiet))
	if err != nil {
		t.Fatal(err)
	}
	r := rig{t, New(engine, quiet)}
	t.Cleanup(r.Close)
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) run() {
	var running sync.WaitGroup
	r.Start(r.Context())
	running.Go(func() { _ = r.engine.Run(r.Context()) })
	r.Cleanup(running.Wait)
}

func (r rig) drain() {
	r.Helper()
	_, err := r.engine.Drain(r.Context())
	r.must(err)
}

// lender is an inlet that hands its inbox to the test.
type lender chan *Inbox

func (lender) Place() Place { return Place{Kind: "rabbitmq", Broker: "b"} }

func (l lender) Consume(ctx context.Context, inbox *Inbox) error {
	inbox.Up()
	l <- inbox
	<-ctx.Done()
	return nil
}

// inbox starts the hub with one more source.
func (r rig) inbox(name string, queues ...string) *Inbox {
	inlet := make(lender, 1)
	r.links = nil
	r.Receive(name, queues, inlet)
	r.Start(r.Context())
	return <-inlet
}

func (r rig) jobs(queue string, state pawl.State) []*pawl.JobInfo {
	r.Helper()
	jobs, _, err := r.engine.Jobs(r.Context(), pawl.Filter{Queue: queue, State: state}, pawl.Page{Limit: pawl.MaxBatch})
	r.must(err)
	return jobs
}

func (r rig) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}
