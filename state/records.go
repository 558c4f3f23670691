package state

import (
	"context"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// recordRow is a row of Pawl's own table.
type recordRow struct {
	name               query.Raw
	status             string
	version, updatedAt int64
}

var recordRows = query.NewTable("pawl_state_records", "name, status, version, updated_at",
	func(r *recordRow) []any { return []any{&r.name, &r.status, &r.version, &r.updatedAt} })

// lockOrCreate locks rows, of which the missing ones begin as placeholders with
// version 0. Since it then reads only rows that exist, and with locks, it takes
// no gap lock and sees past the snapshot of a REPEATABLE READ transaction.
func lockOrCreate(ctx context.Context, tx *db.Tx, names []query.Raw) ([]recordRow, error) {
	if len(names) == 0 {
		return nil, nil
	}
	placeholders := slice.Map(names, func(name query.Raw) recordRow { return recordRow{name: name} })
	if err := recordRows.Upsert(ctx, tx, placeholders, 1, "version = old.version"); err != nil {
		return nil, err
	}
	return recordRows.Select(ctx, tx, "{primary} WHERE name IN (?) {lock}", names)
}

func (r *round) namesOf(records []*record) []query.Raw {
	return slice.Map(records, func(rec *record) query.Raw { return r.nameOf(rec.id) })
}

func (r *record) isMissing() bool { return !r.stored }

func (r *round) lockOwn(ctx context.Context, tx *db.Tx) (err error) {
	var rows []recordRow
	if r.mode == waitForLocks {
		rows, err = lockOrCreate(ctx, tx, r.namesOf(r.records))
	} else {
		rows, err = recordRows.Select(ctx, tx, "{primary} WHERE name IN (?) {skip locked}", r.namesOf(r.records))
	}
	for _, row := range rows {
		rec := r.byID[r.idOf(row.name)]
		rec.status, rec.version, rec.stored = row.status, row.version, true
	}
	if err != nil || len(rows) == len(r.records) {
		return err
	}
	skipped, err := query.Column[query.Raw](ctx, tx, "SELECT name FROM pawl_state_records {primary} WHERE name IN (?)",
		r.namesOf(slice.Filter(r.records, (*record).isMissing)))
	for _, name := range skipped {
		r.byID[r.idOf(name)].busy = true
	}
	return err
}

func (r *round) writeOwn(ctx context.Context, tx *db.Tx) error {
	var created, updated []recordRow
	var unused []query.Raw
	moved := map[string]int64{}
	for _, rec := range r.records {
		if !rec.changed() {
			if rec.stored && rec.status == none {
				unused = append(unused, r.nameOf(rec.id))
			}
			continue
		}
		moved[rec.was]--
		moved[rec.status]++
		if row := (recordRow{r.nameOf(rec.id), rec.status, rec.version, r.at}); rec.stored {
			updated = append(updated, row)
		} else {
			created = append(created, row)
		}
	}
	if err := create(ctx, tx, created); err != nil {
		return err
	}
	// These rows exist and are locked, and an upsert is the cheapest way to change many.
	if err := recordRows.Upsert(ctx, tx, updated, 1, "status = new.status, version = new.version, updated_at = new.updated_at"); err != nil {
		return err
	}
	if err := query.Delete(ctx, tx, recordRows, unused); err != nil {
		return err
	}
	return r.tally(ctx, tx, moved)
}

// create adds records that were missing in skipLocked mode, and so have no placeholder.
func create(ctx context.Context, tx *db.Tx, rows []recordRow) error {
	if len(rows) == 0 {
		return nil
	}
	return query.Impatiently(ctx, tx, func() error {
		n, err := recordRows.InsertMissing(ctx, tx, rows)
		if err == nil && n < int64(len(rows)) {
			return errRaced
		}
		return err
	})
}

// A shadow is a row of Pawl's that stands for one in a user's table. It has the
// version where that table has none, and is the lock in Pawl's database for a
// table that is in another.
func (m *Machine) shadowOf(id string) query.Raw { return query.Raw(m.def.Name + "\x01" + id) }

func (r *round) lockShadows(ctx context.Context, tx *db.Tx, records []*record) error {
	rows, err := lockOrCreate(ctx, tx, slice.Map(records, func(rec *record) query.Raw { return r.shadowOf(rec.id) }))
	if !r.table.hasVersion() {
		for _, row := range rows {
			r.byID[r.idOf(row.name)].version = row.version
		}
	}
	return err
}

func (r *round) writeShadows(ctx context.Context, tx *db.Tx, records []*record) error {
	if r.table.hasVersion() {
		return nil
	}
	return recordRows.Update(ctx, tx, slice.Map(records, func(rec *record) recordRow {
		return recordRow{name: r.shadowOf(rec.id), version: rec.version}
	}))
}
