package pawl

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Counts says how many of a queue's jobs are in each state. Done and cancelled
// jobs count until retention removes them.
type Counts struct {
	Waiting   int64 `json:"waiting"`
	Blocked   int64 `json:"blocked"`
	Ready     int64 `json:"ready"`
	Running   int64 `json:"running"`
	Done      int64 `json:"done"`
	Dead      int64 `json:"dead"`
	Cancelled int64 `json:"cancelled"`
}

// Of returns the count for one state.
func (c Counts) Of(state State) int64 {
	return [...]int64{0, c.Waiting, c.Blocked, c.Ready, c.Running, c.Done, c.Dead, c.Cancelled}[state.code()]
}

// QueueInfo is a queue as it was when it was read.
type QueueInfo struct {
	Name string `json:"name"`
	// Settings has its defaults filled in.
	Settings
	Paused bool   `json:"paused"`
	Counts Counts `json:"counts"`
	// Deaths is how many times a job has died. Unlike Counts.Dead, it never goes down.
	Deaths int64 `json:"deaths"`
	// OldestReady is since when the longest-waiting ready job has been ready,
	// and OldestRunning when the longest-running attempt began.
	OldestReady   time.Time `json:"oldest_ready,omitzero"`
	OldestRunning time.Time `json:"oldest_running,omitzero"`
	// UnavailableUntil and UnavailableError are set while the queue backs off
	// after [Unavailable].
	UnavailableUntil time.Time `json:"unavailable_until,omitzero"`
	UnavailableError string    `json:"unavailable_error,omitempty"`
	// UnavailableSince is when the first of a run of back-offs began, which
	// OldestReady does not show: a job that goes back is ready afresh. It stays
	// set until a later attempt ends in another way, or a ready job is cancelled.
	UnavailableSince time.Time `json:"unavailable_since,omitzero"`
}

// Queues returns, by name, each queue that has been configured or has had a job.
// Counts are exact, and cost the same however many jobs there are.
func (c *Client) Queues(ctx context.Context) ([]QueueInfo, error) {
	rows, err := readQueues(ctx, c.store, "")
	if err != nil {
		return nil, err
	}
	return c.describeQueues(ctx, rows, "")
}

// Queue returns one queue, or [ErrNotFound] if [Client.Queues] would not list it.
func (c *Client) Queue(ctx context.Context, name string) (QueueInfo, error) {
	if err := CheckName("queue", name); err != nil {
		return QueueInfo{}, err
	}
	rows, err := readQueues(ctx, c.store, "WHERE name = ?", name)
	if err != nil {
		return QueueInfo{}, err
	}
	queues, err := c.describeQueues(ctx, rows, name)
	if err != nil {
		return QueueInfo{}, err
	}
	if len(queues) == 0 {
		return QueueInfo{}, fmt.Errorf("queue %s: %w", name, ErrNotFound)
	}
	return queues[0], nil
}

func (c *Client) describeQueues(ctx context.Context, rows queueSet, only string) ([]QueueInfo, error) {
	totals, err := c.readTotals(ctx, only)
	if err != nil {
		return nil, err
	}
	tallies := make(map[string]tally, len(totals))
	for _, t := range totals {
		rows[t.queue], tallies[t.queue] = rows.get(t.queue), t
	}
	oldestRunning, err := c.oldestRunning(ctx)
	if err != nil {
		return nil, err
	}
	queues := make([]QueueInfo, 0, len(rows))
	for _, name := range sortedKeys(rows) {
		row, s := rows[name], tallies[name].states
		info := QueueInfo{
			Name: name, Settings: row.settings, Paused: row.paused != 0, OldestRunning: oldestRunning[name],
			Counts: Counts{s[waiting], s[blocked], s[ready], s[running], s[done], s[dead], s[cancelled]},
			Deaths: tallies[name].died, UnavailableSince: timeOf(row.downSince),
		}
		if row.downUntil > c.now() {
			info.UnavailableUntil, info.UnavailableError = timeOf(row.downUntil), string(row.downError)
		}
		if info.Counts.Ready > 0 {
			if info.OldestReady, err = c.oldestReady(ctx, name); err != nil {
				return nil, err
			}
		}
		queues = append(queues, info)
	}
	return queues, nil
}

func (c *Client) oldestRunning(ctx context.Context) (map[string]time.Time, error) {
	rows, err := query.Select(ctx, c.store, func(j *liveJob) []any { return []any{&j.queue, &j.startedAt} },
		"SELECT queue, MIN(started_at) FROM pawl_jobs {index pawl_jobs_turn} WHERE state = ? GROUP BY queue", running)
	oldest := make(map[string]time.Time, len(rows))
	for _, row := range rows {
		oldest[row.queue] = timeOf(row.startedAt)
	}
	return oldest, err
}

func (c *Client) oldestReady(ctx context.Context, queue string) (time.Time, error) {
	firsts, err := firstOfEachClass(ctx, c.store, queue)
	return timeOf(earliest(slice.Map(firsts, func(turn int64) int64 { return turn & timeMask })...)), err
}

// Activity is what happened in one stretch of time.
type Activity struct {
	From      time.Time     `json:"from"`
	Span      time.Duration `json:"span"`
	Enqueued  int64         `json:"enqueued"`
	Started   int64         `json:"started"`
	Succeeded int64         `json:"succeeded"`
	Failed    int64         `json:"failed"` // attempts
	// MeanWait is how long the jobs that started had been ready.
	MeanWait time.Duration `json:"mean_wait"`
}

// History returns the activity of a queue, or of all if queue is empty, over
// the last period: by the minute for up to an hour, by the quarter hour for up
// to a day, and by two hours for up to a week. It lags by about a second.
func (c *Client) History(ctx context.Context, queue string, period time.Duration) ([]Activity, error) {
	if err := checkDuration("period", period, time.Minute, resolutions[len(resolutions)-1].reach); err != nil {
		return nil, err
	}
	r := resolutions[slices.IndexFunc(resolutions, func(r resolution) bool { return period <= r.reach })]
	span, now := millis(r.span), c.now()
	history := make([]Activity, (period+r.span-1)/r.span)
	from := now - now%span - int64(len(history)-1)*span
	match, args := "", []any{span, from, now}
	if queue != "" {
		if err := CheckName("queue", queue); err != nil {
			return nil, err
		}
		match, args = " AND queue = ?", append(args, queue)
	}
	buckets, err := query.Select(ctx, c.store, func(t *tally) []any { return t.fields(&t.at) },
		"SELECT at, "+tallySums+" FROM pawl_rollups WHERE span = ? AND at >= ? AND at <= ?"+match+" GROUP BY at", args...)
	if err != nil {
		return nil, err
	}
	for i := range history {
		history[i] = Activity{From: timeOf(from + int64(i)*span), Span: r.span}
	}
	for _, t := range buckets {
		a := &history[(t.at-from)/span]
		a.Enqueued, a.Started, a.Succeeded, a.Failed = t.enqueued, t.started, t.succeeded, t.failed
		a.MeanWait = time.Duration(t.waited/max(1, t.started)) * time.Millisecond
	}
	return history, nil
}

// CauseCount is a queue's dead jobs that have one cause.
type CauseCount struct {
	Queue string    `json:"queue"`
	Cause string    `json:"cause"`
	Count int64     `json:"count"`
	Last  time.Time `json:"last"`
	// AtLeast reports that only the queue's newest dead jobs were counted.
	AtLeast bool `json:"at_least"`
}

// DeadCauses groups the dead jobs of a queue, or of all if queue is empty, by
// cause, largest first. It reads about 20,000 of them at most.
func (c *Client) DeadCauses(ctx context.Context, queue string) ([]CauseCount, error) {
	const sample = 20_000
	parts, err := c.partitions(ctx, Filter{Queue: queue, State: Dead})
	if err != nil {
		return nil, err
	}
	var causes []CauseCount
	for _, part := range parts {
		type row struct {
			cause       query.Raw
			count, last int64
		}
		limit := max(100, sample/len(parts))
		match, args := part.match(c.store.Backend().Kind)
		rows, err := query.Select(ctx, c.store, func(r *row) []any { return []any{&r.cause, &r.count, &r.last} },
			"SELECT cause, COUNT(*), MAX(finished_at) FROM (SELECT cause, finished_at FROM "+match+
				" ORDER BY queue DESC, id DESC LIMIT ?) newest GROUP BY cause", append(args, limit)...)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			causes = append(causes, CauseCount{part.queue, string(r.cause), r.count, timeOf(r.last), part.count > int64(limit)})
		}
	}
	slices.SortFunc(causes, func(a, b CauseCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.Cause, b.Cause))
	})
	return causes, nil
}
