package demo

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

// queue is one that the demo sends to. A job's key is its subject in the tally.
type queue struct {
	stage *stage
	name  string

	mu           sync.Mutex
	acknowledged []string
	repeats      int
}

// queue declares one, with settings as they are written between YAML's braces.
func (s *stage) queue(name, settings string) *queue {
	s.configure("queues", "%s: {retention: 365d, %s}", name, settings)
	q := &queue{stage: s, name: name}
	s.whileSettling(func() error { return q.post("resume", nil, nil) }) // a visitor may have paused it
	return q
}

func (q *queue) post(action string, in, out any) error {
	return q.stage.call(http.MethodPost, client.Path("queues", q.name, action), in, out)
}

// enqueue sends a job with this key. Every fifth is then sent again, twice at
// once, as by a client that retries too eagerly.
func (q *queue) enqueue(key string, payload any, job api.NewJob) (err error) {
	job.Key = input.Exact(key)
	if job.Payload, err = json.Marshal(payload); err != nil {
		return err
	}
	if err := q.post("jobs", job, nil); err != nil {
		return err
	}
	q.mu.Lock()
	q.acknowledged = append(q.acknowledged, key)
	repeats := 0
	if len(q.acknowledged)%5 == 0 {
		repeats = 2
	}
	q.repeats += repeats
	q.mu.Unlock()
	var repeating errgroup.Group
	for range repeats {
		repeating.Go(func() error { return q.post("jobs", job, nil) })
	}
	return repeating.Wait()
}

// workers run over HTTP, and make each job's effect in a simulated service. Some
// attempts fail with complaint. In others the worker vanishes with its lease,
// before the effect or after it.
func (q *queue) workers(n int, takes time.Duration, complaint string, service *sim.Journal) {
	var attempts atomic.Int64
	for i := range n {
		claim := api.Claim{Wait: pawl.Duration(10 * time.Second), Worker: q.name + "-" + strconv.Itoa(i+1)}
		q.stage.work(0, func(int) error {
			var claimed api.Claimed
			if err := q.post("claim", claim, &claimed); err != nil || len(claimed.Jobs) == 0 {
				return err
			}
			job, attempt := claimed.Jobs[0], attempts.Add(1)
			pause(q.stage.working, about(takes))
			switch {
			case attempt%40 == 3:
				return nil
			case attempt%9 == 0:
				return q.report(job, "fail", api.Fail{Token: job.Token, Error: complaint})
			}
			if service.Apply(job.IdempotencyKey, job.Key); attempt%40 == 13 {
				return nil
			}
			return q.report(job, "done", api.Done{Token: job.Token})
		})
	}
}

func (q *queue) report(job api.ClaimedJob, action string, report any) error {
	err := q.stage.call(http.MethodPost, client.Path("jobs", job.ID.String(), action), report, nil)
	if client.Status(err) == http.StatusConflict { // cancelled, or too slow
		return nil
	}
	return err
}

// sent returns the keys that were acknowledged, in order.
func (q *queue) sent() (keys []string, repeats int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.acknowledged), q.repeats
}

// count reconciles the queue with the service that its jobs act on.
func (q *queue) count(ctx context.Context, name string, service *sim.Journal) (line, error) {
	sent, repeats := q.sent()
	records, failures, err := q.records(ctx)
	l := reconcile(name, sent, records, service.Effects())
	l.repeats, l.failures = repeats, failures
	return l, err
}

// records reads the tables, since the engine's own counts would prove nothing.
// It is one statement, so a job that finishes meanwhile is seen once.
func (q *queue) records(ctx context.Context) (records []record, failures int, err error) {
	type row struct {
		key             []byte
		state, failures int
	}
	const columns = "SELECT job_key, state, (SELECT COUNT(*) FROM pawl_errors WHERE job_id = j.id) FROM "
	rows, err := query.Select(ctx, q.stage.store, func(r *row) []any { return []any{&r.key, &r.state, &r.failures} },
		columns+"pawl_jobs j WHERE queue = ? UNION ALL "+columns+"pawl_finished j WHERE queue = ?", q.name, q.name)
	states := pawl.States() // stored as 1, 2 and so on
	for _, r := range rows {
		records, failures = append(records, record{string(r.key), states[r.state-1]}), failures+r.failures
	}
	return records, failures, err
}

func anyOf(choices ...string) string { return choices[rand.N(len(choices))] }
