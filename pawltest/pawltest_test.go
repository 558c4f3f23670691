package pawltest_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/pawltest"
)

func TestRetriesRunAtTheirTimes(t *testing.T) {
	env := pawltest.New(t)
	start := env.Now()
	var tried []time.Duration
	mail := pawl.NewQueue[string](env.Client, "mail", pawl.Retry(time.Minute, 5*time.Minute, 30*time.Minute))
	mail.Handle(func(context.Context, *pawl.Job[string]) error {
		tried = append(tried, env.Now().Sub(start))
		return errors.New("refused")
	})
	receipt, err := mail.Enqueue(t.Context(), "hello")
	if err != nil {
		t.Fatal(err)
	}

	env.Drain()
	if state := env.Job(receipt.ID).State; state != pawl.Waiting {
		t.Errorf("after one failure the job is %s", state)
	}
	env.Advance(time.Hour)
	if want := []time.Duration{0, time.Minute, 6 * time.Minute, 36 * time.Minute}; !slices.Equal(tried, want) {
		t.Errorf("tried at %v, want %v", tried, want)
	}
	if state := env.Job(receipt.ID).State; state != pawl.Dead || env.Now().Sub(start) != time.Hour {
		t.Errorf("the job is %s at %v", state, env.Now())
	}
}

func TestSchedulesAndDowntime(t *testing.T) {
	env := pawltest.New(t)
	if _, err := env.Client.PutSchedule(t.Context(), pawl.Schedule{Name: "nightly", Cron: "0 0 2 * * ?", Queue: "reports"}); err != nil {
		t.Fatal(err)
	}
	env.Advance(3 * 24 * time.Hour)
	env.Downtime(10 * 24 * time.Hour)
	env.Drain()
	var days []int
	for _, job := range env.Jobs("reports") {
		days = append(days, job.RunAt.Day())
	}
	if want := []int{1, 2, 3, 13}; !slices.Equal(days, want) {
		t.Errorf("fired on days %v, want %v", days, want)
	}
}

func TestRateLimitsFollowTheClock(t *testing.T) {
	env := pawltest.New(t)
	var minutes []int
	calls := pawl.NewQueue[int](env.Client, "calls", pawl.RateLimit(1, 10*time.Minute))
	calls.Handle(func(context.Context, *pawl.Job[int]) error {
		minutes = append(minutes, env.Now().Minute())
		return nil
	})
	if _, err := calls.EnqueueMany(t.Context(), []int{1, 2, 3, 4}); err != nil {
		t.Fatal(err)
	}
	env.Advance(25 * time.Minute)
	if want := []int{0, 10, 20}; !slices.Equal(minutes, want) {
		t.Errorf("ran at minutes %v, want %v", minutes, want)
	}
}
