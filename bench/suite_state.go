package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/redis"
	"github.com/pawl/pawl/state"
)

// Pawl has its records in its own table or, in the table- scenarios, in the one
// that the hand-written version uses. Pawl always keeps a history, so that
// version is entered both without one and with one.
func init() {
	address := os.Getenv("PAWL_TEST_REDIS")
	if address == "" {
		return
	}
	var scenarios []scenario
	servers := []string{postgres, mysql, mariadb}
	for _, place := range []string{"", "table-"} {
		for _, load := range []stateLoad{{"fresh", 1}, {"repeats", 10}} {
			scenarios = append(scenarios, scenario{place + load.name, []contender{
				{name: "pawl", run: load.onPawl(address, place != "")},
				{name: "hand-written", databases: servers, run: load.byHand(address, false)},
				{name: "with-history", databases: servers, run: load.byHand(address, true)},
			}})
		}
	}
	register(suite{name: "state", scenarios: scenarios})
}

// A row begins at the first of these, and is reported at each of the others.
var benchStatuses = []string{"CREATED", "PAID", "PACKED", "SENT", "DELIVERED"}

// stateLoad has one fresh report in every so many. The rest repeat recent ones.
type stateLoad struct {
	name  string
	every int
}

// reporter answers whether it moved the record to benchStatuses[status].
type reporter func(ctx context.Context, id string, status int) (applied bool, err error)

// rowsInPlay is how many records take one step before any takes its next.
const rowsInPlay = 1000

func recordID(row int) string { return "transaction-" + strconv.Itoa(row) }

func (l stateLoad) nth(n int) (row, status int) {
	const inFlight, recent = 4 * manyCallers, 2000
	steps, fresh := len(benchStatuses)-1, n/l.every
	if n%l.every != 0 {
		fresh = max(0, fresh-inFlight-rand.N(recent))
	}
	return fresh/(steps*rowsInPlay)*rowsInPlay + fresh%rowsInPlay, 1 + fresh/rowsInPlay%steps
}

func (t trial) stateRows() int { return max(4*rowsInPlay, t.backlog(60_000)) }

// measure checks that the versions in table add up to the reports that were applied.
func (l stateLoad) measure(ctx context.Context, t trial, table string, report reporter) (outcome, error) {
	var applied atomic.Int64
	counted, total, took, err := sustain(ctx, manyCallers, t.span, func(ctx context.Context, n int) error {
		row, status := l.nth(n)
		if row >= t.stateRows() {
			return errors.New("the table has too few rows for this rate")
		}
		moved, err := report(ctx, recordID(row), status)
		if moved {
			applied.Add(1)
		}
		return err
	})
	if err != nil {
		return outcome{}, err
	}
	// A few may be overtaken by the next step of their record.
	if fresh := total / l.every; int(applied.Load()) < fresh*99/100 {
		return outcome{}, expect("applied reports", int(applied.Load()), fresh)
	}
	versions, err := query.Value[int](ctx, t.observer, "SELECT SUM(version) FROM "+table)
	return rate(counted, "reports", took), errors.Join(err, expect("versions", versions, int(applied.Load())))
}

func (t trial) createTransactions(ctx context.Context) error {
	_, err := query.Exec(ctx, t.observer,
		"CREATE TABLE transactions (id VARCHAR(40) PRIMARY KEY, status INT NOT NULL DEFAULT 0, version INT NOT NULL DEFAULT 0)")
	if err != nil {
		return err
	}
	ids := make([]string, t.stateRows())
	for row := range ids {
		ids[row] = recordID(row)
	}
	table := query.NewTable("transactions", "id", func(id *string) []any { return []any{id} })
	return errors.Join(t.observer.Tx(ctx, func(tx *db.Tx) error { return table.Insert(ctx, tx, ids) }), t.analyze(ctx))
}

func (l stateLoad) onPawl(address string, inTable bool) func(context.Context, trial) (outcome, error) {
	return func(ctx context.Context, t trial) (outcome, error) {
		def, table := state.Definition{Name: "bench", Statuses: benchStatuses}, "pawl_state_records"
		if inTable {
			if err := t.createTransactions(ctx); err != nil {
				return outcome{}, err
			}
			table = "transactions"
			def.Table = &state.Table{Name: table, ID: "id", Status: "status", Version: "version", Values: map[string]string{}, Cache: true}
			for i, status := range benchStatuses {
				def.Table.Values[status] = strconv.Itoa(i)
			}
		}
		store, err := dburl.Open(ctx, t.url)
		if err != nil {
			return outcome{}, err
		}
		defer store.Close()
		cache, err := redis.Open(ctx, address, redis.Prefix("pawl-bench"))
		if err != nil {
			return outcome{}, err
		}
		defer cache.Close()
		client, err := pawl.New(ctx, store, pawl.WithLogger(engineLog))
		if err != nil {
			return outcome{}, err
		}
		machine, err := state.New(ctx, client, def, state.WithCache(briefCache{cache.StateCache()}))
		if err != nil {
			return outcome{}, err
		}
		result, err := l.measure(ctx, t, table, func(ctx context.Context, id string, status int) (bool, error) {
			result, err := machine.Report(ctx, state.Report{ID: id, Status: benchStatuses[status]})
			if err == nil && result.Outcome != state.Applied && result.Outcome != state.Stale {
				err = fmt.Errorf("a report was %s: %s", result.Outcome, result.Reason)
			}
			return result.Outcome == state.Applied, err
		})
		stats := machine.Stats()
		if stats.SharedErrors > 0 {
			err = errors.Join(err, errors.New("part of the run went without Redis, which was slow or failed"))
		}
		return result, errors.Join(err, t.expectRows(ctx, "pawl_state_history", int(stats.Applied)))
	}
}

// briefCache keeps a run's keys from staying in Redis for an hour.
type briefCache struct{ state.Cache }

func (c briefCache) Set(ctx context.Context, entries []state.CacheEntry, _ time.Duration) error {
	return c.Cache.Set(ctx, entries, 30*time.Second)
}
