package alert

import (
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/standing"
)

const (
	watchGap = 5 * time.Second
	// inboxStep is how many raised alerts one look takes.
	inboxStep = 1000
	// The log keeps its newest keptAlerts, and up to keptUnsent for a destination that is failing.
	keptAlerts = 1000
	keptUnsent = 100_000
)

// startWatch starts the one job that looks for trouble, so that each alert happens once across all nodes.
func (s *Service) startWatch(ctx context.Context) (err error) {
	s.watch, err = standing.Start(ctx, s.engine, s.newQueue(watchQueue), func(ctx context.Context, run *standing.Run) error {
		l := &look{Service: s, now: s.store.Now().Truncate(watchGap)}
		if err := l.run(ctx, run); err != nil {
			return pawl.Unavailable(watchGap, err)
		}
		if len(l.inbox) == inboxStep {
			return pawl.NotBefore(l.now)
		}
		return pawl.NotBefore(l.now.Add(watchGap))
	})
	return err
}

// look is one run of the watch. It reads first, and then writes in one fenced transaction.
type look struct {
	*Service
	// now is on the watch's beat, so that gaps between alerts do not drift.
	now    time.Time
	queues []pawl.QueueInfo
	// progress is empty in the first look after alerts are configured.
	progress map[string]progress

	inbox []alertRow
	// news goes in the log.
	news    []alertRow
	changed []queueRow
	// joined are destinations that are new, and sends the jobs of those that have something to send.
	joined []progress
	sends  []pawl.Request
	// sentThrough is how far the slowest destination has got.
	sentThrough int64
}

func (l *look) run(ctx context.Context, job *standing.Run) (err error) {
	if l.queues, err = l.engine.Queues(ctx); err != nil {
		return err
	}
	if l.progress, err = readProgress(ctx, l.store); err != nil {
		return err
	}
	for _, step := range []func(context.Context) error{l.readInbox, l.readQueues, l.planSends} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if len(l.inbox)+len(l.news)+len(l.changed)+len(l.joined)+len(l.sends) == 0 {
		return nil
	}
	return job.Checkpoint(ctx, l.write)
}

// readInbox takes what was raised and what the sources say, less the repeats.
func (l *look) readInbox(ctx context.Context) (err error) {
	if l.inbox, err = inboxRows.Select(ctx, l.store, "ORDER BY id LIMIT ?", inboxStep); err != nil {
		return err
	}
	raised := slices.Clone(l.inbox)
	for _, source := range l.sources {
		limited, cancel := context.WithTimeout(ctx, watchGap) // one that hangs must not silence the rest
		alerts, err := source(limited)
		cancel()
		if err != nil && ctx.Err() == nil {
			l.log.Warn("could not look for one kind of alert", "error", err)
		}
		for _, a := range alerts {
			raised = append(raised, l.rowOf(a))
		}
	}
	if len(raised) == 0 {
		return nil
	}
	known, err := keyRows.Select(ctx, l.store, "{primary} WHERE name IN (?)", slice.Map(raised, func(r alertRow) query.Raw { return r.key }))
	quiet := map[query.Raw]bool{}
	for _, row := range known {
		quiet[row.key] = row.quietUntil > l.store.Now().UnixMilli()
	}
	for _, row := range raised {
		if !quiet[row.key] {
			l.news, quiet[row.key] = append(l.news, row), row.key != ""
		}
	}
	return err
}

func (l *look) readQueues(ctx context.Context) error {
	rows, err := queueRows.Select(ctx, l.store, "")
	if err != nil {
		return err
	}
	seen := make(map[string]queueRow, len(rows))
	for _, row := range rows {
		seen[row.queue] = row
	}
	for _, q := range l.queues {
		if ownQueue(q.Name) {
			continue
		}
		before := seen[q.Name]
		before.queue = q.Name
		after := before
		if err := l.lookForDead(ctx, q, &after); err != nil {
			return err
		}
		if err := l.lookForLag(ctx, q, &after); err != nil {
			return err
		}
		if after != before {
			l.changed = append(l.changed, after)
		}
	}
	return nil
}

// tell adds an alert about some jobs of a queue.
func (l *look) tell(a Alert, jobs int64) {
	row := l.rowOf(a)
	row.number = jobs
	l.news = append(l.news, row)
}

// planSends gives a job to each destination that lacks part of the log and has none.
func (l *look) planSends(ctx context.Context) error {
	last, err := lastLogged(ctx, l.store)
	if err != nil {
		return err
	}
	l.sentThrough = last
	for _, o := range l.outlets {
		p, known := l.progress[o.Name]
		if !known {
			p = progress{name: o.Name, sentThrough: last}
			l.joined = append(l.joined, p)
		}
		l.sentThrough = min(l.sentThrough, p.sentThrough)
		busy := slices.ContainsFunc(l.queues, func(q pawl.QueueInfo) bool {
			return q.Name == o.queue.Name() && q.Counts.Waiting+q.Counts.Ready+q.Counts.Running > 0
		})
		if !busy && (len(l.news) > 0 || p.sentThrough < last) {
			l.sends = append(l.sends, o.queue.Request(struct{}{}))
		}
	}
	return nil
}

func (l *look) write(ctx context.Context, tx *db.Tx) error {
	if err := query.Delete(ctx, tx, inboxRows, slice.Map(l.inbox, func(r alertRow) int64 { return r.id })); err != nil {
		return err
	}
	if err := query.Delete(ctx, tx, queueRows, slice.Map(l.changed, func(r queueRow) string { return r.queue })); err != nil {
		return err
	}
	if err := queueRows.Insert(ctx, tx, l.changed); err != nil {
		return err
	}
	if _, err := progressRows.InsertMissing(ctx, tx, l.joined); err != nil {
		return err
	}
	if err := l.writeNews(ctx, tx); err != nil || len(l.sends) == 0 {
		return err
	}
	_, err := l.engine.EnqueueTx(ctx, tx, l.sends...)
	return err
}

// writeNews appends to the log, and removes what has had its time.
func (l *look) writeNews(ctx context.Context, tx *db.Tx) error {
	if len(l.news) == 0 {
		return nil
	}
	if _, err := query.Exec(ctx, tx, "DELETE FROM pawl_alert_keys WHERE quiet_until < ?", l.now.UnixMilli()); err != nil {
		return err
	}
	keyed := slices.DeleteFunc(slices.Clone(l.news), func(r alertRow) bool { return r.key == "" })
	if err := keyRows.Upsert(ctx, tx, keyed, 1, "quiet_until = new.quiet_until"); err != nil {
		return err
	}
	ids, err := newLogRows.InsertNumbered(ctx, tx, l.news)
	if err != nil {
		return err
	}
	last := ids[len(ids)-1]
	_, err = query.Exec(ctx, tx, "DELETE FROM pawl_alerts WHERE id <= ?", max(last-keptUnsent, min(last-keptAlerts, l.sentThrough)))
	return err
}
