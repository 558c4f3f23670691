package pawl_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
)

func (r *rig) schedule(s pawl.Schedule) pawl.ScheduleInfo {
	r.t.Helper()
	info, err := r.PutSchedule(r.ctx, s)
	r.ok(err)
	return info
}

// ticks returns how long after the epoch each job of a queue was due, oldest first.
func (r *rig) ticks(queue string) (ticks []time.Duration) {
	jobs, _, err := r.Jobs(r.ctx, pawl.Filter{Queue: queue}, pawl.Page{Limit: pawl.MaxBatch})
	r.ok(err)
	for _, job := range slices.Backward(jobs) {
		ticks = append(ticks, job.RunAt.Sub(epoch))
	}
	return ticks
}

func TestAScheduleFiresInItsZone(t *testing.T) {
	each(t, func(r *rig) {
		const payload = `{"n": 123456789012345678901234567890}`
		info := r.schedule(pawl.Schedule{Name: "nightly", Cron: "0 0 2 * * ?", Timezone: "Asia/Shanghai", Queue: "q", Payload: []byte(payload)})
		equal(r, len(info.Next), 5)
		equal(r, info.Next[4].Format(time.RFC3339), "2024-01-06T02:00:00+08:00")
		r.pass(18*time.Hour - time.Millisecond)
		r.take()
		r.pass(time.Millisecond)
		lease := r.claim(2)[0]
		equal(r, string(lease.Payload), payload)
		equal(r, lease.Key, "nightly@2024-01-01T18:00:00Z")
		r.settle([]*pawl.Lease{lease}, nil)

		info, err := r.Schedule(r.ctx, "nightly")
		r.ok(err)
		equal(r, info.Last, epoch.Add(18*time.Hour))
		r.ok(r.DeleteSchedule(r.ctx, "nightly"))
		r.is(r.DeleteSchedule(r.ctx, "nightly"), pawl.ErrNotFound)
		r.pass(48 * time.Hour)
		r.take()
	})
}

func TestEachTickFiresOnceAcrossNodes(t *testing.T) {
	each(t, func(r *rig) {
		r.schedule(pawl.Schedule{Name: "s", Cron: "* * * * *", Queue: "q"})
		nodes := []*rig{r, r.node(), r.node()}
		for range 10 {
			r.clock.Add(60_000)
			var wg sync.WaitGroup
			for _, node := range nodes {
				wg.Go(func() {
					if _, err := node.Drain(r.ctx); err != nil {
						r.t.Error(err)
					}
				})
			}
			wg.Wait()
		}
		equal(r, r.counts("q"), pawl.Counts{Ready: 10})
	})
}

func TestMissedTicks(t *testing.T) {
	each(t, func(r *rig) {
		for _, missed := range []string{"once", "skip", "all"} {
			r.schedule(pawl.Schedule{Name: missed, Cron: "@hourly", Queue: missed, Missed: pawl.Missed(missed)})
		}
		r.schedule(pawl.Schedule{Name: "default", Cron: "@hourly", Queue: "default"})
		r.pass(time.Hour + 5*time.Second) // a restart, not downtime
		r.pass(119*time.Hour + 30*time.Minute)
		r.pass(30 * time.Minute)
		equal(r, r.ticks("once"), []time.Duration{time.Hour, 120 * time.Hour, 121 * time.Hour})
		equal(r, r.ticks("default"), r.ticks("once"))
		equal(r, r.ticks("skip"), []time.Duration{time.Hour, 121 * time.Hour})
		equal(r, len(slices.Compact(r.ticks("all"))), 121)
	})
}

func TestDeploysDoNotResetASchedule(t *testing.T) {
	each(t, func(r *rig) {
		const day = 24 * time.Hour
		weekly := pawl.Schedule{Name: "s", Cron: "@every 168h", Queue: "q"}
		for range 8 {
			r.schedule(weekly)
			r.pass(day)
		}
		equal(r, r.ticks("q"), []time.Duration{7 * day})

		weekly.Paused = true
		equal(r, len(r.schedule(weekly).Next), 0)
		r.pass(30 * day)
		weekly.Paused, weekly.Cron = false, "@every 1h"
		r.schedule(weekly)
		r.pass(time.Hour)
		equal(r, r.ticks("q"), []time.Duration{7 * day, 38*day + time.Hour})
	})
}

func TestOneUnreadableScheduleStopsNoOther(t *testing.T) {
	each(t, func(r *rig) {
		r.schedule(pawl.Schedule{Name: "bad", Cron: "@hourly", Queue: "q"})
		r.schedule(pawl.Schedule{Name: "good", Cron: "@hourly", Queue: "q"})
		r.exec("UPDATE pawl_schedules SET rule = ? WHERE name = 'bad'", []byte(`{"cron":"?"}`))
		r.pass(time.Hour)
		equal(r, r.counts("q"), pawl.Counts{Ready: 1})
	})
}

func TestBadSchedulesNameTheirField(t *testing.T) {
	for want, s := range map[string]pawl.Schedule{
		"name must":              {Cron: "@daily", Queue: "q"},
		"cron is not valid: hou": {Name: "s", Cron: "0 0 24 * * ?", Queue: "q"},
		"cron names a date that": {Name: "s", Cron: "0 0 0 31 6 *", Queue: "q"},
		"timezone is not valid":  {Name: "s", Cron: "@daily", Queue: "q", Timezone: "Mars/Olympus"},
		"queue must":             {Name: "s", Cron: "@daily"},
		"missed must be once":    {Name: "s", Cron: "@daily", Queue: "q", Missed: "twice"},
	} {
		if err := s.Check(); !errors.As(err, new(*pawl.InvalidError)) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
