package alert

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

const (
	// deadGap is the least time between two alerts about a queue's dead letters.
	// With a robot's sendGap, it is under a minute.
	deadGap = 40 * time.Second
	// deadSample is the most dead jobs of a queue that one look reads.
	deadSample = 20_000
	// cheapCount is how many dead jobs cost no more to read than to ask whether they need reading.
	cheapCount  = 200
	causesShown = 3
	// deadState is the engine's code for a dead job.
	deadState = 6
)

// deaths are the dead jobs of a queue that have one cause.
type deaths struct {
	all, fresh int64
	// last is when the last one died, and example is a fresh one.
	last, example int64
}

// lookForDead reads the dead jobs themselves. A hook would miss those of other
// programs and of rescues, and the queue's count alone would miss a death that a
// retry or a discard offsets.
func (l *look) lookForDead(ctx context.Context, q pawl.QueueInfo, seen *queueRow) error {
	if l.now.Sub(timeOf(seen.toldDead)) < deadGap {
		return nil
	}
	if q.Counts.Dead == 0 {
		seen.dead = 0
		return nil
	}
	if q.Counts.Dead == seen.dead && seen.dead > cheapCount {
		if failed, err := l.failedSince(ctx, q.Name, timeOf(seen.countedAt)); err != nil || !failed {
			return err
		}
	}
	causes, err := l.readDeaths(ctx, q.Name, seen.lastDeath)
	if err != nil {
		return err
	}
	var total, fresh int64
	for _, c := range causes {
		total, fresh, seen.lastDeath = total+c.all, fresh+c.fresh, max(seen.lastDeath, c.last)
	}
	if total == deadSample {
		// There are more, so go by the queue's count, which is older than the sample.
		if q.Counts.Dead > seen.dead {
			fresh = 0
		} else if q, err = l.engine.Queue(ctx, q.Name); err != nil {
			return err
		}
		total, seen.lastDeath = q.Counts.Dead, max(seen.lastDeath, l.now.UnixMilli())
	}
	// Growth also finds a death that committed after a later one.
	fresh = max(fresh, total-seen.dead)
	if seen.dead = total; total > cheapCount {
		seen.countedAt = l.now.UnixMilli()
	}
	if fresh == 0 {
		return nil
	}
	seen.toldDead = l.now.UnixMilli()
	reasons, err := l.reasons(ctx, causes)
	a := Alert{Kind: DeadLetters, Subject: q.Name, Path: "/console/dead?queue=" + url.QueryEscape(q.Name)}
	a.Text, a.Chinese = deadText.fill(total)
	if reasons != "" {
		english, chinese := reasonsText.fill(reasons)
		a.Text, a.Chinese = a.Text+english, a.Chinese+chinese
	}
	l.tell(a, fresh)
	return err
}

// failedSince reports whether an attempt may have failed since then, as every death does.
func (l *look) failedSince(ctx context.Context, queue string, since time.Time) (bool, error) {
	// History lags, and goes by the minute for only an hour.
	period := l.now.Sub(since) + 2*time.Minute
	if since.IsZero() || period > time.Hour {
		return true, nil
	}
	history, err := l.engine.History(ctx, queue, max(period, time.Minute))
	return slices.ContainsFunc(history, func(a pawl.Activity) bool { return a.Failed > 0 }), err
}

// readDeaths groups a queue's newest dead jobs by cause. Fresh ones died after mark.
func (l *look) readDeaths(ctx context.Context, queue string, mark int64) ([]deaths, error) {
	match, args := "queue = ?", []any{mark, mark, deadState, queue}
	if l.store.Backend().Kind == backend.Postgres {
		// With "=" the planner may walk the primary key, past millions of other rows.
		match, args = "queue >= ? AND queue <= ?", append(args, queue)
	}
	return query.Select(ctx, l.store, func(d *deaths) []any { return []any{&d.all, &d.fresh, &d.example, &d.last} }, `
		SELECT COUNT(*), SUM(CASE WHEN finished_at > ? THEN 1 ELSE 0 END), MAX(CASE WHEN finished_at > ? THEN id ELSE 0 END), MAX(finished_at)
		FROM (SELECT id, cause, finished_at FROM pawl_finished {index pawl_finished_queue}
			WHERE state = ? AND `+match+` ORDER BY queue DESC, id DESC LIMIT ?) newest
		GROUP BY cause`, append(args, deadSample)...)
}

// reasons quotes an error for each of the commonest fresh causes.
func (l *look) reasons(ctx context.Context, causes []deaths) (string, error) {
	causes = slices.DeleteFunc(causes, func(d deaths) bool { return d.fresh == 0 })
	slices.SortFunc(causes, func(a, b deaths) int { return cmp.Or(cmp.Compare(b.fresh, a.fresh), cmp.Compare(b.example, a.example)) })
	var quoted []string
	for _, c := range causes[:min(len(causes), causesShown)] {
		job, err := l.engine.Job(ctx, pawl.ID(c.example))
		if errors.Is(err, pawl.ErrNotFound) || err == nil && len(job.Errors) == 0 {
			continue
		} else if err != nil {
			return "", err
		}
		if reason := l.quote(job.Errors[len(job.Errors)-1].Error, job.Payload); reason != "" && !slices.Contains(quoted, reason) {
			quoted = append(quoted, reason)
		}
	}
	if len(causes) > causesShown {
		quoted = append(quoted, ellipsis)
	}
	return strings.Join(quoted, " | "), nil
}
