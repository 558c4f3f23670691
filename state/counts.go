package state

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// A user's table must be scanned, so it is counted only this far and this often.
	maxCounted = 1_000_000
	countGap   = 10 * time.Second
)

// Counts is how many records have each status.
type Counts struct {
	// ByStatus has each of the machine's statuses.
	ByStatus map[string]int64 `json:"counts"`
	// Unknown counts the records that have none of them.
	Unknown int64 `json:"unknown"`
	// Partial means that only a [Table]'s first million rows were counted.
	Partial bool      `json:"partial"`
	At      time.Time `json:"counted_at"`
}

// Counts counts the machine's records. For Pawl's own table that is exact, and
// takes no scan. For a [Table] it may be 10 seconds old.
func (m *Machine) Counts(ctx context.Context) (Counts, error) {
	if m.table != nil {
		return m.countTable(ctx)
	}
	sums, err := query.Select(ctx, m.store, func(t *tallyRow) []any { return []any{&t.status, &t.records} },
		"SELECT status, SUM(records) FROM pawl_state_tallies WHERE machine = ? GROUP BY status", m.def.Name)
	return m.countsOf(sums), err
}

func (m *Machine) countsOf(sums []tallyRow) Counts {
	counts := Counts{ByStatus: map[string]int64{}, At: timeOf(m.now())}
	for _, status := range m.graph.statuses {
		counts.ByStatus[status] = 0
	}
	for _, sum := range sums {
		if m.graph.knows(sum.status) {
			counts.ByStatus[sum.status] += sum.records
		} else {
			counts.Unknown += sum.records
		}
	}
	return counts
}

type countCache struct {
	sync.Mutex
	Counts
}

func (m *Machine) countTable(ctx context.Context) (Counts, error) {
	t := m.table
	t.counts.Lock()
	defer t.counts.Unlock()
	if m.store.Now().Sub(t.counts.At).Abs() >= countGap {
		type group struct {
			value sql.NullString
			rows  int64
		}
		groups, err := query.Select(ctx, t.store, func(g *group) []any { return []any{&g.value, &g.rows} },
			"SELECT CASE WHEN stored_as IN (?) THEN stored_as END, COUNT(*) FROM (SELECT "+t.status.Text()+" AS stored_as FROM "+t.SQL+
				" LIMIT ?) first_rows GROUP BY 1", slices.Collect(maps.Keys(t.statuses)), maxCounted)
		if err != nil {
			return Counts{}, err
		}
		var total int64
		t.counts.Counts = m.countsOf(slice.Map(groups, func(g group) tallyRow {
			if total += g.rows; !g.value.Valid {
				return tallyRow{records: g.rows}
			}
			return tallyRow{status: t.statuses[g.value.String], records: g.rows}
		}))
		t.counts.Partial = total == maxCounted
	}
	counts := t.counts.Counts
	counts.ByStatus = maps.Clone(counts.ByStatus)
	return counts, nil
}

// tallyRow is a change in a count. Each transaction appends its own, so no row is contended.
type tallyRow struct {
	serial, records int64
	machine, status string
}

var (
	newTallies = query.NewTable("pawl_state_tallies", "machine, status, records",
		func(t *tallyRow) []any { return []any{&t.machine, &t.status, &t.records} })
	storedTallies = query.NewTable("pawl_state_tallies", "id, machine, status, records",
		func(t *tallyRow) []any { return []any{&t.serial, &t.machine, &t.status, &t.records} })
)

func (m *Machine) tally(ctx context.Context, tx *db.Tx, moved map[string]int64) error {
	if len(moved) == 0 {
		return nil
	}
	if err := m.insertTallies(ctx, tx, moved); err != nil {
		return err
	}
	return m.suggestUpkeep(ctx, tx)
}

func (m *Machine) insertTallies(ctx context.Context, tx *db.Tx, moved map[string]int64) error {
	var rows []tallyRow
	for status, records := range moved {
		if status != none && records != 0 {
			rows = append(rows, tallyRow{machine: m.def.Name, status: status, records: records})
		}
	}
	return newTallies.Insert(ctx, tx, rows)
}

// foldTallies replaces the machine's tallies by their sums.
func (m *Machine) foldTallies(ctx context.Context) (err error) {
	for full := m.table == nil; full && err == nil; {
		err = m.store.Tx(ctx, func(tx *db.Tx) error {
			rows, err := storedTallies.Select(ctx, tx, "WHERE machine = ? ORDER BY id LIMIT ? {skip locked}", m.def.Name, step)
			sums := map[string]int64{}
			for _, row := range rows {
				sums[row.status] += row.records
			}
			if full = len(rows) == step; err != nil || len(sums) == len(rows) {
				return err
			}
			if err := query.Delete(ctx, tx, storedTallies, slice.Map(rows, func(t tallyRow) int64 { return t.serial })); err != nil {
				return err
			}
			return m.insertTallies(ctx, tx, sums)
		})
	}
	return err
}
