package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl"
)

const (
	// reminderGap is how often a queue that stays behind is told of again.
	reminderGap = 6 * time.Hour
	// outageSlack is how long after a back-off another one is still the same outage.
	outageSlack = 30 * time.Second
)

// lookForLag tells when a queue falls behind, and when it has caught up.
func (l *look) lookForLag(ctx context.Context, q pawl.QueueInfo, seen *queueRow) error {
	own := l.rules.Queues[q.Name].Behind
	patience := cmp.Or(own, l.rules.Behind, defaultPatience)
	if patience == never {
		seen.toldBehind = 0
		return nil
	}
	lag := l.lag(q, seen)
	a := Alert{Subject: q.Name, Path: "/console/queues/" + q.Name}
	switch {
	case q.Paused:
		// A person chose this. What was told before stands until it runs again.
	case seen.toldBehind != 0 && lag < time.Duration(patience)/2 && l.waited(q) < time.Duration(patience)/2:
		seen.toldBehind, a.Kind = 0, QueueCaughtUp
		l.tell(a, 0)
	case lag >= time.Duration(patience) && l.now.Sub(timeOf(seen.toldBehind)) >= reminderGap:
		if own == 0 {
			if meant, err := l.waitsByDesign(ctx, q); err != nil || meant {
				return err
			}
		}
		seen.toldBehind, a.Kind = l.now.UnixMilli(), QueueBehind
		a.Text, a.Chinese = behindText.fill(pawl.Duration(lag.Truncate(time.Second)).String(), q.Counts.Running)
		if seen.downSince != 0 {
			english, chinese := outageText.fill()
			a.Text, a.Chinese = a.Text+english, a.Chinese+chinese
		}
		l.tell(a, q.Counts.Ready)
	}
	return nil
}

// waited is how long the oldest ready job has been ready. A delayed job is not ready until it is due.
func (l *look) waited(q pawl.QueueInfo) time.Duration {
	if q.OldestReady.IsZero() {
		return 0
	}
	return l.now.Sub(q.OldestReady)
}

// lag is how long work has been held up, since the queue was last resumed.
func (l *look) lag(q pawl.QueueInfo, seen *queueRow) time.Duration {
	now := l.now.UnixMilli()
	if q.Paused {
		seen.paused = 1
	} else if seen.paused != 0 {
		seen.paused, seen.resumedAt = 0, now
	}
	// A job that meets an outage becomes ready afresh, so the outage's own length must count.
	if !q.UnavailableUntil.IsZero() && q.Counts.Ready > 0 {
		seen.downSince, seen.downUntil = cmp.Or(seen.downSince, now), q.UnavailableUntil.UnixMilli()
	} else if q.Counts.Ready+q.Counts.Running == 0 || l.now.Sub(timeOf(seen.downUntil)) > outageSlack {
		seen.downSince, seen.downUntil = 0, 0
	}
	lag := l.waited(q)
	if seen.downSince != 0 {
		lag = max(lag, l.now.Sub(timeOf(seen.downSince)))
	}
	return min(lag, l.now.Sub(timeOf(seen.resumedAt)))
}

// waitsByDesign reports whether a queue only keeps copies of dead jobs, or is
// working off a backlog as fast as its rate limit lets it.
func (l *look) waitsByDesign(ctx context.Context, q pawl.QueueInfo) (bool, error) {
	if q.Counts.Running+q.Counts.Done == 0 && slices.ContainsFunc(l.queues, func(from pawl.QueueInfo) bool { return from.DeadTo == q.Name }) {
		return true, nil
	}
	if q.Rate.Limit == 0 || !q.UnavailableUntil.IsZero() {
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
	allowed := int64(min(l.now.Sub(history[0].From), l.waited(q))/q.Rate.Per) * int64(q.Rate.Limit)
	return 2*started >= allowed && arrived <= started, nil
}
