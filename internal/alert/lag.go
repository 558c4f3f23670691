package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl"
)

// reminderGap is how often a queue that stays behind is told of again.
const reminderGap = 6 * time.Hour

// lookForLag tells when a queue falls behind, and when it has caught up.
func (l *look) lookForLag(ctx context.Context, q pawl.QueueInfo, seen *queueRow) error {
	own := l.rules.Queues[q.Name].Behind
	patience := cmp.Or(own, l.rules.Behind, defaultPatience)
	if patience == never {
		seen.toldBehind = 0
		return nil
	}
	if q.Paused {
		seen.paused = 1 // A person chose this. What was told before stands until it runs again.
		return nil
	}
	if seen.paused != 0 {
		seen.paused, seen.resumedAt = 0, l.now.UnixMilli()
	}
	held := max(l.age(q.OldestReady), l.age(q.UnavailableSince))
	lag := min(held, l.now.Sub(timeOf(seen.resumedAt)))
	a := Alert{Subject: q.Name, Path: "/console/queues/" + q.Name}
	switch {
	case seen.toldBehind != 0 && held < time.Duration(patience)/2 && q.UnavailableUntil.IsZero():
		seen.toldBehind, a.Kind = 0, QueueCaughtUp
		l.tell(a, 0)
	case lag >= time.Duration(patience) && l.now.Sub(timeOf(seen.toldBehind)) >= reminderGap:
		if own == 0 && q.UnavailableSince.IsZero() {
			if meant, err := l.waitsByDesign(ctx, q); err != nil || meant {
				return err
			}
		}
		seen.toldBehind, a.Kind = l.now.UnixMilli(), QueueBehind
		a.add(behindText, pawl.Duration(lag.Truncate(time.Second)).String(), q.Counts.Running)
		if !q.UnavailableSince.IsZero() {
			a.add(outageText)
		}
		l.tell(a, q.Counts.Ready)
	}
	return nil
}

// age is 0 for the zero time.
func (l *look) age(since time.Time) time.Duration {
	if since.IsZero() {
		return 0
	}
	return l.now.Sub(since)
}

// waitsByDesign reports whether a queue only keeps copies of dead jobs, or is
// working off a backlog as fast as its rate limit lets it.
func (l *look) waitsByDesign(ctx context.Context, q pawl.QueueInfo) (bool, error) {
	if q.Counts.Running+q.Counts.Done == 0 && slices.ContainsFunc(l.queues, func(from pawl.QueueInfo) bool { return from.DeadTo == q.Name }) {
		return true, nil
	}
	if q.Rate.Limit == 0 {
		return false, nil
	}
	const week = 7 * 24 * time.Hour
	history, err := l.engine.History(ctx, q.Name, min(max(3*q.Rate.Per, 3*time.Minute), week))
	if err != nil {
		return false, err
	}
	var started, arrived int64
	for _, a := range history {
		if started += a.Started; a.From.After(q.OldestReady) { // the backlog itself is no growth
			arrived += a.Enqueued
		}
	}
	allowed := int64(min(l.now.Sub(history[0].From), l.age(q.OldestReady))/q.Rate.Per) * int64(q.Rate.Limit)
	return 2*started >= allowed && arrived <= started, nil
}
