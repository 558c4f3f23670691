package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// rowsAtOnce keeps each list of a statement short enough not to be run in parts.
const rowsAtOnce = 500

func idsOf(records []*record) []string {
	return slice.Map(records, func(rec *record) string { return rec.id })
}

func (r *record) isStored() bool { return r.stored }

func (r *round) lockInTable(ctx context.Context, tx *db.Tx) error {
	if err := r.lockRows(ctx, tx); err != nil || r.table.hasVersion() {
		return err
	}
	return r.lockShadows(ctx, tx, slice.Filter(r.records, (*record).isStored))
}

func (r *round) writeInTable(ctx context.Context, tx *db.Tx) error {
	if err := r.writeRows(ctx, tx); err != nil {
		return err
	}
	return r.writeShadows(ctx, tx, slice.Filter(r.records, (*record).changed))
}

// lockRows reads the records from the user's table. Since they stay locked, what
// was compared, status and version alike, is still so when they are written.
func (r *round) lockRows(ctx context.Context, tx *db.Tx) error {
	t := r.table
	ending := " " + t.ForUpdate(r.mode == skipLocked)
	if r.mode == waitForLocks {
		ending = " ORDER BY " + t.SQL + "." + t.id.SQL + ending
	}
	err := r.eachRow(ctx, tx, r.records, ending, t.load)
	if r.mode == skipLocked && errors.Is(err, backend.ErrLocked) { // it waited for no row
		return errTableBusy
	}
	if err != nil || r.mode == waitForLocks || tx.Backend().Kind == backend.SQLite {
		return err
	}
	return r.eachRow(ctx, tx, slice.Filter(r.records, (*record).isMissing), "", func(rec *record, _ tableRow) { rec.busy = true })
}

// eachRow visits the rows whose ids are exactly those of records.
func (r *round) eachRow(ctx context.Context, tx *db.Tx, records []*record, ending string, visit func(*record, tableRow)) error {
	for ids := range slices.Chunk(idsOf(records), rowsAtOnce) {
		rows, err := r.table.read(ctx, tx, ids, ending)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if _, exact := slices.BinarySearch(ids, row.id); exact {
				visit(r.byID[row.id], row)
			}
		}
	}
	return nil
}

func (r *round) writeRows(ctx context.Context, tx *db.Tx) error {
	for records := range slices.Chunk(slice.Filter(r.records, (*record).changed), rowsAtOnce) {
		statement, args := r.table.update(records)
		n, err := query.Exec(ctx, tx, statement, args...)
		if err != nil {
			return err
		}
		if n != int64(len(records)) { // a trigger, or a second row with the id that was skipped or is new
			return fmt.Errorf("%w: an update for %d ids changed %d rows", errRaced, len(records), n)
		}
	}
	return nil
}

// update is one statement that stores records, whatever their statuses.
func (t *userTable) update(records []*record) (string, []any) {
	status, args := t.choose(records, t.status.Param(), func(rec *record) string { return t.values[rec.status] })
	set := t.status.SQL + " = " + status
	if t.hasVersion() {
		const integer = "CAST(? AS DECIMAL(20))"
		steps, more := t.choose(records, integer, func(rec *record) string { return fmt.Sprint(rec.steps) })
		set, args = set+", "+t.version.SQL+" = COALESCE("+t.version.SQL+", 0) + "+steps, append(args, more...)
	}
	if t.touch.Name != "" {
		set += ", " + t.touch.SQL + " = " + t.touch.Now()
	}
	ids := idsOf(records)
	return "UPDATE " + t.SQL + " SET " + set + " WHERE " + t.id.In() + " AND " + t.id.Text() + " IN (?)", append(args, ids, ids)
}

// choose is an expression that gives each record's row its value.
func (t *userTable) choose(records []*record, param string, valueOf func(*record) string) (string, []any) {
	usual, others := valueOf(records[0]), map[string][]string{}
	for _, rec := range records {
		if value := valueOf(rec); value != usual {
			others[value] = append(others[value], rec.id)
		}
	}
	if len(others) == 0 {
		return param, []any{usual}
	}
	var args []any
	for value, ids := range others {
		args = append(args, ids, value)
	}
	whens := strings.Repeat(" WHEN "+t.id.Text()+" IN (?) THEN "+param, len(others))
	return "CASE" + whens + " ELSE " + param + " END", append(args, usual)
}
