package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
)

func init() {
	register(suite{name: "http", scenarios: []scenario{
		{"enqueue", everyWebServer(enqueueOverHTTP)},
		{"claim-done", everyWebServer(claimAndDoneOverHTTP)},
	}})
}

// everyWebServer enters `pawl serve`, and a bare net/http handler that reads and
// answers JSON, and stores nothing.
func everyWebServer(measure measurement[*webServer]) []contender {
	return []contender{enter("pawl", nil, startPawl, measure), enter("net/http", nil, startBare, measure)}
}

var pawlRows = (*pawlEngine)(nil).rows()

func enqueueOverHTTP(ctx context.Context, t trial, s *webServer) (outcome, error) {
	source := newMessages(t.payload)
	counted, total, took, err := sustain(ctx, manyCallers, t.span, func(_ context.Context, n int) error {
		m := source.plain(n)
		return s.post("/v1/queues/bench/jobs", fmt.Appendf(nil, `{"payload":{"n":%d,"pad":"%s"}}`, m.N, m.Pad), nil)
	})
	if err == nil && s.stores {
		err = t.expectRows(ctx, pawlRows.ready, total)
	}
	return rate(counted, "requests", took), err
}

// claimAndDoneOverHTTP takes one job a claim, so each job costs two requests.
func claimAndDoneOverHTTP(ctx context.Context, t trial, s *webServer) (outcome, error) {
	jobs := t.backlog(80_000) // so that both run for about as long
	if s.stores {
		jobs = t.backlog(20_000)
		p, err := openPawl(ctx, t)
		if err != nil {
			return outcome{}, err
		}
		if err := errors.Join(newBacklog(jobs).load(ctx, t, p.enqueueMany), p.close()); err != nil {
			return outcome{}, err
		}
	}
	var begun atomic.Int64
	took, err := timed(ctx, func(ctx context.Context) error {
		return together(ctx, manyCallers, func(ctx context.Context) (err error) {
			for err == nil && begun.Add(1) <= int64(jobs) {
				err = errors.Join(ctx.Err(), s.workOne())
			}
			return err
		})
	})
	if err == nil && s.stores {
		err = t.expectRows(ctx, pawlRows.done, jobs)
	}
	return rate(2*jobs, "requests", took), err
}

type claimedJob struct {
	ID      string          `json:"id"`
	Token   string          `json:"token"`
	Payload json.RawMessage `json:"payload"`
}

type claimAnswer struct {
	Jobs []claimedJob `json:"jobs"`
}

func (s *webServer) workOne() error {
	var claimed claimAnswer
	if err := s.post("/v1/queues/bench/claim", []byte(`{"wait":"10s"}`), &claimed); err != nil {
		return err
	}
	if err := expect("jobs in a claim", len(claimed.Jobs), 1); err != nil {
		return err
	}
	job := claimed.Jobs[0]
	return s.post("/v1/jobs/"+job.ID+"/done", fmt.Appendf(nil, `{"token":%q}`, job.Token), nil)
}
