package demo

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

// faulty sends the one job "a" to a real server, and works it as it is told to.
type faulty struct {
	work    func(p *faulty, job api.ClaimedJob) error
	queue   *queue
	service sim.Journal
}

func (p *faulty) prepare(s *stage) error {
	p.queue = s.queue("q", "lease: 1m")
	return nil
}

func (p *faulty) play(s *stage) {
	s.send(0, func(int) error {
		defer s.stopSending()
		var claimed api.Claimed
		if err := cmp.Or(p.queue.enqueue("a", 1, api.NewJob{}), p.queue.post("claim", nil, &claimed)); err != nil {
			return err
		}
		return p.work(p, claimed.Jobs[0])
	})
}

func (p *faulty) count(ctx context.Context, _ *stage) ([]line, error) {
	l, err := p.queue.count(ctx, "q", &p.service)
	return []line{l}, err
}

func (p *faulty) finish(job api.ClaimedJob, keys ...string) error {
	for _, key := range keys {
		p.service.Apply(key, job.Key)
	}
	return p.queue.report(job, "done", api.Done{Token: job.Token})
}

func (p *faulty) damage(statement string) error {
	_, err := query.Exec(p.queue.stage.working, p.queue.stage.store, statement)
	return err
}

func TestTheCheckCanFail(t *testing.T) {
	for name, test := range map[string]struct {
		work func(p *faulty, job api.ClaimedJob) error
		want string
	}{
		"a repeated call": {func(p *faulty, job api.ClaimedJob) error { return p.finish(job, "k", "k") }, ""},
		"no effect": {func(p *faulty, job api.ClaimedJob) error { return p.finish(job) },
			"1 lost, 0 doubled, 0 still pending; q: a is done, and had no effect"},
		"two effects": {func(p *faulty, job api.ClaimedJob) error { return p.finish(job, "k1", "k2") },
			"0 lost, 1 doubled, 0 still pending; q: a has 1 records and 2 effects"},
		"a row vanishes": {func(p *faulty, _ api.ClaimedJob) error { return p.damage("DELETE FROM pawl_jobs") },
			"1 lost, 0 doubled, 0 still pending; q: a was acknowledged, and is not in the database"},
		"a key is forgotten": {func(p *faulty, job api.ClaimedJob) error {
			return cmp.Or(p.finish(job, "k"), p.damage("DELETE FROM pawl_keys"), p.queue.post("jobs", api.NewJob{Key: "a", Payload: job.Payload}, nil))
		}, "1 doubled"},
		"stuck":           {func(*faulty, api.ClaimedJob) error { return nil }, "0 lost, 0 doubled, 1 still pending"},
		"a call is wrong": {func(p *faulty, _ api.ClaimedJob) error { return p.queue.post("jobs", nil, nil) }, "payload is required"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var out strings.Builder
			options := Options{Listen: "127.0.0.1:0", Out: &out, Log: slog.New(slog.DiscardHandler)}
			err := run(t.Context(), options, []part{&faulty{work: test.work}}, 300*time.Millisecond)
			passed := strings.Contains(out.String(), "Nothing was lost")
			if passed != (test.want == "") || passed != (err == nil) || err != nil && !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, and want %q, after:\n%s", err, test.want, &out)
			}
		})
	}
}

func TestEachThingSentIsCountedOnce(t *testing.T) {
	got := reconcile("q", []string{"done", "unheard", "running", "dead", "cancelled"},
		[]record{{"done", pawl.Done}, {"unheard", pawl.Dead}, {"running", pawl.Running}, {"dead", pawl.Dead}, {"cancelled", pawl.Cancelled}, {"visitor", pawl.Done}},
		[]string{"done", "unheard", "running", "", ""})
	if want := "sent 5 (+0 repeats): 2 took effect, 1 pending, 2 need a person, 0 lost, 0 doubled"; got.summary() != want {
		t.Errorf("got %s", got.summary())
	}
}

func TestAGroupOutOfOrderFailsTheCheck(t *testing.T) {
	var l line
	if checkOrder(&l, []string{"a/9", "b/2", "a/10"}); (tally{l}).verdict() != nil {
		t.Errorf("got %v", l.faults)
	}
	if checkOrder(&l, []string{"a/10", "b/2", "a/9"}); (tally{l}).verdict() == nil {
		t.Error("a/9 may follow a/10")
	}
}
