package alert

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
)

const (
	// deadGap is the least time between two alerts about a queue's dead letters.
	// With a robot's sendGap, it is under a minute.
	deadGap     = 40 * time.Second
	causesShown = 3
)

// lookForDead goes by the queue's total of deaths. A hook would miss those of
// other programs, and the count of dead jobs one that a retry or a discard offsets.
func (l *look) lookForDead(ctx context.Context, q pawl.QueueInfo, seen *queueRow) error {
	told := timeOf(seen.toldDead)
	if l.now.Sub(told) < deadGap {
		return nil
	}
	fresh := q.Deaths - seen.deaths
	if len(l.progress) == 0 {
		// Nobody was listening, and what has been dealt with is no news.
		fresh = min(fresh, q.Counts.Dead)
	}
	if seen.deaths = q.Deaths; fresh <= 0 {
		return nil
	}
	seen.toldDead = l.now.UnixMilli()
	reasons, err := l.reasons(ctx, q.Name, told)
	a := Alert{Kind: DeadLetters, Subject: q.Name, Path: "/console/dead?queue=" + url.QueryEscape(q.Name)}
	if q.Counts.Dead > 0 {
		a.add(deadText, q.Counts.Dead)
	} else {
		a.add(clearedText)
	}
	if reasons != "" {
		a.add(reasonsText, reasons)
	}
	l.tell(a, fresh)
	return err
}

// reasons quotes an error for each of the commonest causes that have recurred since then.
func (l *look) reasons(ctx context.Context, queue string, since time.Time) (string, error) {
	causes, err := l.engine.DeadCauses(ctx, queue)
	if err != nil {
		return "", err
	}
	causes = slices.DeleteFunc(causes, func(c pawl.CauseCount) bool { return c.Last.Before(since) })
	var quoted []string
	for _, c := range causes[:min(len(causes), causesShown)] {
		// A cause may hold part of a payload, which only its job can show.
		jobs, _, err := l.engine.Jobs(ctx, pawl.Filter{Queue: queue, State: pawl.Dead, Cause: c.Cause}, pawl.Page{Limit: 1})
		if err != nil {
			return "", err
		}
		if len(jobs) == 0 || len(jobs[0].Errors) == 0 {
			continue
		}
		job := jobs[0]
		if reason := l.quote(job.Errors[len(job.Errors)-1].Error, job.Payload); reason != "" && !slices.Contains(quoted, reason) {
			quoted = append(quoted, reason)
		}
	}
	if len(causes) > causesShown {
		quoted = append(quoted, ellipsis)
	}
	return strings.Join(quoted, " | "), nil
}
