package main

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

// hoard is six days of jobs in 21 queues, written with bulk SQL. The finished
// ones are oldest, and one in 50 is dead. Of the live ones, the older half are
// ready in one queue, which is the hardest case for a list, and the rest wait.
type hoard struct {
	finished, live int64
	now            time.Time
}

const (
	hoardQueues = 20
	// quietQueue and rareCause are found only among the oldest jobs.
	quietQueue = "quiet"
	rareCause  = "the account is closed"
	// moulds is how many rows each statement copies.
	moulds = 10_000

	waitingCode, readyCode, doneCode, deadCode, cancelledCode = 1, 3, 5, 6, 7
)

func commonCause(n int64) string { return fmt.Sprintf("upstream %d timed out", n%7) }

// gap is the time between two jobs, in milliseconds.
func (h hoard) gap() int64 { return (6 * 24 * time.Hour).Milliseconds() / (h.finished + h.live) }

func (h hoard) createdAt(id int64) time.Time {
	return time.UnixMilli(h.now.UnixMilli() - (h.finished+h.live-id)*h.gap())
}

//go:embed migrations/001_moulds.sql
var mouldMigrations embed.FS

type mould struct {
	n, state   int64
	queue      string
	cause, key query.Raw
	keyName    query.Raw
	payload    []byte
}

var mouldRows = query.NewTable("moulds", "n, state, queue, cause, job_key, key_name, payload",
	func(m *mould) []any { return []any{&m.n, &m.state, &m.queue, &m.cause, &m.key, &m.keyName, &m.payload} })

func makeMoulds(ctx context.Context, t trial) error {
	source, rows := newMessages(t.payload), make([]mould, moulds)
	for i := range rows {
		payload, err := json.Marshal(source.plain(i))
		if err != nil {
			return err
		}
		n := int64(i)
		m := mould{n: n + 1, state: doneCode, queue: fmt.Sprint("queue-", n%hoardQueues), key: query.Raw(fmt.Sprint("order-", n)), payload: payload}
		switch n / hoardQueues % 50 {
		case 0:
			m.state, m.cause = deadCode, query.Raw(commonCause(n))
		case 1:
			m.state = cancelledCode
		}
		m.keyName = query.Raw(m.queue) + "\x00" + m.key
		rows[i] = m
	}
	if err := schema.Define("moulds", mouldMigrations).Ensure(ctx, t.observer); err != nil {
		return err
	}
	return mouldRows.Insert(ctx, t.observer, rows)
}

func (h hoard) load(ctx context.Context, t trial) (err error) {
	if _, err := pawl.New(ctx, t.observer, pawl.WithLogger(slog.New(slog.DiscardHandler))); err != nil {
		return err
	}
	err = makeMoulds(ctx, t)
	run := func(format string, args ...any) {
		if err == nil {
			_, err = t.observer.ExecContext(ctx, fmt.Sprintf(format, args...))
		}
	}
	for base := int64(0); base < h.finished+h.live; base += moulds {
		created := fmt.Sprintf("%d + n * %d", h.createdAt(base).UnixMilli(), h.gap())
		const live = "INSERT INTO pawl_jobs (id, state, turn, wake_at, priority, run_at, created_at, nonce, queue, payload) "
		switch {
		case base < h.finished:
			run("INSERT INTO pawl_finished (id, state, priority, attempts, fence, token, started_at, finished_at, run_at, created_at, nonce, queue, cause, payload) "+
				"SELECT %d + n, state, 0, 1, 1, 0, %[2]s, %[2]s, %[2]s, %[2]s, n, queue, cause, payload FROM moulds ORDER BY n", base, created)
			run("INSERT INTO pawl_errors (job_id, fence, attempt, token, started_at, failed_at, worker, message) "+
				"SELECT %d + n, 1, 1, 0, %[2]s, %[2]s, job_key, cause FROM moulds WHERE state = %d", base, created, deadCode)
		case base < h.finished+h.live/2:
			const usualPriority = 100 << 54
			run(live+"SELECT %d + n, %d, %d + %[4]s, 0, 0, %[4]s, %[4]s, n, 'queue-0', payload FROM moulds ORDER BY n", base, readyCode, usualPriority, created)
		default:
			run(live+"SELECT %d + n, %d, 0, %[3]d + n, 0, %[3]d + n, %[4]s, n, queue, payload FROM moulds ORDER BY n",
				base, waitingCode, h.now.Add(24*time.Hour).UnixMilli(), created)
		}
	}
	// Only the oldest jobs have keys: one is found through its own index, whatever their number.
	run("INSERT INTO pawl_keys (name, job_id, digest) SELECT key_name, n, job_key FROM moulds")
	run("UPDATE pawl_finished SET job_key = (SELECT job_key FROM moulds WHERE n = id) WHERE id <= %d", moulds)
	run("UPDATE pawl_finished SET queue = '%s' WHERE id > 100 AND id < 200", quietQueue)
	if t.kind == postgres { // as autovacuum would have, long ago
		run("VACUUM pawl_jobs, pawl_finished, pawl_errors")
	}
	for _, statement := range []string{"UPDATE pawl_finished SET cause = ? WHERE id = 1", "UPDATE pawl_errors SET message = ? WHERE job_id = 1"} {
		if err == nil {
			_, err = query.Exec(ctx, t.observer, statement, query.Raw(rareCause))
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(h.rollUp(ctx, t.database), t.analyze(ctx),
		t.expectRows(ctx, "pawl_finished", int(h.finished)), t.expectRows(ctx, "pawl_jobs", int(h.live)))
}

// rollUp writes the counts that the tables really have, and a full history for every queue.
func (h hoard) rollUp(ctx context.Context, d database) error {
	const insert = "INSERT INTO pawl_rollups (span, at, queue, waiting, blocked, ready, running, done, dead, cancelled, enqueued, started, waited, succeeded, failed) "
	var sums string
	for state := waitingCode; state <= cancelledCode; state++ {
		sums += fmt.Sprintf("SUM(CASE WHEN state = %d THEN jobs ELSE 0 END), ", state)
	}
	_, err := d.observer.ExecContext(ctx, insert+"SELECT 0, 0, queue, "+sums+"0, 0, 0, 0, 0 FROM ("+
		"SELECT state, queue, COUNT(*) AS jobs FROM pawl_jobs GROUP BY state, queue UNION ALL "+
		"SELECT state, queue, COUNT(*) FROM pawl_finished GROUP BY state, queue) parts GROUP BY queue")
	for span, buckets := range map[time.Duration]int{time.Minute: 60, 15 * time.Minute: 96, 2 * time.Hour: 84} {
		size := span.Milliseconds()
		_, failed := d.observer.ExecContext(ctx, fmt.Sprintf(insert+"SELECT %d, %d - buckets.n * %[1]d, queues.queue, 0, 0, 0, 0, 0, 0, 0, 50, 50, 900, 49, 1 "+
			"FROM moulds buckets, moulds queues WHERE buckets.n <= %[3]d AND queues.n <= %d", size, (h.now.UnixMilli()/size+1)*size, buckets, hoardQueues))
		err = errors.Join(err, failed)
	}
	return err
}

// loadActions fills the action log, which the server has made, to its limit.
func loadActions(ctx context.Context, d database) error {
	for range 100_000 / moulds {
		_, err := query.Exec(ctx, d.observer, "INSERT INTO pawl_actions (at, updated_at, jobs, expected, status, action, actor, target) "+
			"SELECT n, n, 0, 0, 'finished', 'retry job', job_key, job_key FROM moulds")
		if err != nil {
			return err
		}
	}
	return nil
}
