package main

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/metrics"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/table"
	"github.com/pawl/pawl/internal/dburl"
)

// tableSize is for the default --time.
const tableSize = 1_000_000

func init() {
	idle := func(cursor string) func(context.Context, trial) (outcome, error) {
		return func(ctx context.Context, t trial) (outcome, error) { return idlePolls(ctx, t, cursor) }
	}
	first := func(start table.Start) func(context.Context, trial) (outcome, error) {
		return func(ctx context.Context, t trial) (outcome, error) { return firstScan(ctx, t, start) }
	}
	register(suite{name: "table", setUp: 15 * time.Minute, scenarios: []scenario{
		{"first-scan", []contender{{name: "pawl", run: first(table.All)}}},
		{"pass-over", []contender{{name: "pawl", run: first(table.Now)}}},
		{"idle-poll", []contender{{name: "pawl", run: idle("changed")}, {name: "pawl-no-cursor", run: idle("")}}},
	}})
}

// legacyTable is a table of orders that all match, and a node whose clock can skip to the next poll.
type legacyTable struct {
	rows    int
	engine  *pawl.Client
	skipped atomic.Int64
}

// pollGap is longer than any one turn of a poll, so that no poll comes due unasked.
const pollGap = 10 * time.Minute

func newLegacyTable(ctx context.Context, t trial) (*legacyTable, error) {
	l := &legacyTable{rows: int(tableSize * t.span / defaultSpan)}
	for _, statement := range []string{
		"CREATE TABLE legacy (id BIGINT PRIMARY KEY, status VARCHAR(10) NOT NULL, changed BIGINT NOT NULL, note VARCHAR(200) NOT NULL)",
		"CREATE INDEX legacy_changed ON legacy (changed)",
	} {
		if _, err := t.observer.ExecContext(ctx, statement); err != nil {
			return nil, err
		}
	}
	note := strings.Repeat("n", 100)
	err := inBatches(l.rows, 5000, func(first, n int) error {
		tuples := make([]string, n)
		for i := range tuples {
			tuples[i] = fmt.Sprintf("(%d, 'DONE', %[1]d, '%s')", first+i, note)
		}
		_, err := t.observer.ExecContext(ctx, "INSERT INTO legacy VALUES "+strings.Join(tuples, ","))
		return err
	})
	if err == nil {
		err = t.analyze(ctx)
	}
	if err != nil {
		return nil, err
	}
	store, err := dburl.Open(ctx, t.url, db.WithClock(func() time.Time { return time.Now().Add(time.Duration(l.skipped.Load())) }))
	if err != nil {
		return nil, err
	}
	if l.engine, err = pawl.New(ctx, store, pawl.WithLogger(slog.New(slog.DiscardHandler))); err != nil {
		_ = store.Close()
	}
	return l, err
}

func (l *legacyTable) open(ctx context.Context, start table.Start, cursor string) error {
	log := slog.New(slog.DiscardHandler)
	return table.Open(ctx, l.engine, connect.New(l.engine, log), log, table.Source{
		Name: "legacy", Store: l.engine.Store(), To: []table.Destination{{Queue: "oms"}},
		Table: table.Config{
			Name: "legacy", Key: "id", Where: "status = 'DONE'", Start: start, Cursor: cursor,
			Every: pawl.Duration(pollGap), Sweep: pawl.Duration(1000 * pollGap),
		},
	})
}

// firstScan times a source's first start, until every row has a job or has been passed over.
func firstScan(ctx context.Context, t trial, start table.Start) (outcome, error) {
	l, err := newLegacyTable(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	defer l.engine.Store().Close()
	before, peak, began := liveHeap(), watchHeap(), time.Now()
	jobs := 0
	if err = l.open(ctx, start, ""); err == nil && start == table.All {
		jobs = l.rows
		_, err = l.engine.Drain(ctx)
	}
	result := rate(l.rows, "rows", time.Since(began))
	result.figures = append(result.figures, figure{"MiB of heap at the peak", max(0, peak()-before) / (1 << 20), true})
	if err == nil {
		err = t.expectRows(ctx, "pawl_table_ledger", l.rows)
	}
	if err != nil {
		return outcome{}, err
	}
	return result, t.expectRows(ctx, "pawl_jobs WHERE queue = 'oms'", jobs)
}

// watchHeap samples the heap, garbage included, until peak is called.
func watchHeap() (peak func() float64) {
	sample, most, stop := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}, uint64(0), make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for tick := time.Tick(2 * time.Millisecond); ; {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
			select {
			case <-tick:
			case <-stop:
				return
			}
		}
	})
	return func() float64 {
		close(stop)
		sampling.Wait()
		return float64(most)
	}
}

// idlePolls times polls that find nothing new, each with the claim and the
// settling of its job. A last one must find a row that is added.
func idlePolls(ctx context.Context, t trial, cursor string) (outcome, error) {
	l, err := newLegacyTable(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	defer l.engine.Store().Close()
	poll := func() error {
		l.skipped.Add(int64(pollGap))
		_, err := l.engine.Drain(ctx)
		return err
	}
	for _, step := range []func() error{func() error { return l.open(ctx, table.Now, cursor) }, poll, func() error { return t.analyze(ctx) }} {
		if err := step(); err != nil {
			return outcome{}, err
		}
	}
	polls, began := 0, time.Now()
	for ; polls < 3 || polls < 200 && time.Since(began) < t.span; polls++ {
		if err := poll(); err != nil {
			return outcome{}, err
		}
	}
	took := time.Since(began)
	if _, err = t.observer.ExecContext(ctx, fmt.Sprintf("INSERT INTO legacy VALUES (%d, 'DONE', %[1]d, '')", l.rows+1)); err == nil {
		err = poll()
	}
	if err != nil {
		return outcome{}, err
	}
	return outcome{polls, []figure{{"ms a poll", took.Seconds() * 1000 / float64(polls), true}}}, t.expectRows(ctx, "pawl_jobs WHERE queue = 'oms'", 1)
}
