package state

import (
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// A table in another database cannot share a transaction with the history and
// the notification. So a change is first committed as an intent in Pawl's
// database, then in the table, and last the intent is published. Whoever next
// locks a row that still has intents reads from it whether they committed: the
// next report, or the upkeep job that was stored with them.

// elsewhereLimit leaves time to retry and park when the other database hangs.
const elsewhereLimit = 5 * time.Second

var intentRows = query.NewTable("pawl_state_intents", changeColumns, (*changeRow).fields)

func (m *Machine) commitElsewhere(ctx context.Context, calls []*call, mode lockMode) error {
	limited, cancel := context.WithTimeout(ctx, elsewhereLimit)
	defer cancel()
	var r *round
	err := m.table.store.Tx(limited, func(there *db.Tx) error {
		r = m.newRound(calls, mode)
		return query.Impatiently(limited, there, func() error { return r.prepare(limited, there) })
	})
	if err == nil && len(r.changes) > 0 {
		_ = m.store.Tx(ctx, func(tx *db.Tx) error { return r.confirm(ctx, tx) }) // or else upkeep does
	}
	return err
}

// prepare changes the rows, and commits their intents.
func (r *round) prepare(ctx context.Context, there *db.Tx) error {
	if err := r.lockRows(ctx, there); err != nil {
		return err
	}
	begun := false
	return r.store.Tx(ctx, func(tx *db.Tx) error {
		if begun { // after a deadlock, but the rows may be changed already
			return errRaced
		}
		begun = true
		if err := r.resolveIntents(ctx, tx); err != nil {
			return err
		}
		if err := r.fold(ctx, tx); err != nil {
			return err
		}
		// Writing while the shadows are locked proves that the rows still are, so
		// nobody can take them over and miss these intents.
		if err := r.writeRows(ctx, there); err != nil {
			return err
		}
		if err := r.audit(ctx, tx, r.audited); err != nil {
			return err
		}
		if err := intentRows.Insert(ctx, tx, r.changes); err != nil || len(r.changes) == 0 {
			return err
		}
		return r.requestUpkeep(ctx, tx)
	})
}

// lockIntents returns, by id and oldest first, the intents for records. Those
// of one id are always from one transaction.
func (r *round) lockIntents(ctx context.Context, tx *db.Tx, records []*record) (map[string][]changeRow, error) {
	if err := r.lockShadows(ctx, tx, slice.Filter(records, (*record).isStored)); err != nil {
		return nil, err
	}
	rows, err := intentRows.Select(ctx, tx, "{primary} WHERE name IN (?) ORDER BY name, version {lock}", r.namesOf(records))
	intents := map[string][]changeRow{}
	for _, row := range rows {
		id := r.idOf(row.name)
		intents[id] = append(intents[id], row)
	}
	return intents, err
}

// confirm publishes the round's own intents, unless another round has.
func (r *round) confirm(ctx context.Context, tx *db.Tx) error {
	changed := slice.Filter(r.records, (*record).changed)
	intents, err := r.lockIntents(ctx, tx, changed)
	if err != nil {
		return err
	}
	own := make(map[int64]bool, len(r.changes))
	for _, change := range r.changes {
		own[change.nonce] = true
	}
	return r.endIntents(ctx, tx, intents, slice.Filter(changed, func(rec *record) bool {
		return len(intents[rec.id]) > 0 && own[intents[rec.id][0].nonce]
	}), nil)
}

// resolveIntents ends the intents that earlier rounds left on the locked rows.
func (r *round) resolveIntents(ctx context.Context, tx *db.Tx) error {
	free := slice.Filter(r.records, func(rec *record) bool { return !rec.busy })
	intents, err := r.lockIntents(ctx, tx, free)
	if err != nil || len(intents) == 0 {
		return err
	}
	var committed, dropped []*record
	for _, rec := range slice.Filter(free, func(rec *record) bool { return intents[rec.id] != nil }) {
		first, last := intents[rec.id][0], intents[rec.id][len(intents[rec.id])-1]
		sound := rec.stored && rec.flaw == ""
		if sound && r.graph.covers(rec.status, last.status) && (rec.version >= last.version || !r.table.hasVersion()) {
			committed = append(committed, rec)
			continue
		}
		dropped = append(dropped, rec)
		if !sound || rec.status != first.from || rec.version != first.version-1 {
			r.audited = append(r.audited, r.auditRowOf(rec.id, last.status, Conflict,
				"this change was interrupted, and another program has changed the row since, so it is not known whether it was made"))
		}
	}
	return r.endIntents(ctx, tx, intents, committed, dropped)
}

func (r *round) endIntents(ctx context.Context, tx *db.Tx, intents map[string][]changeRow, committed, dropped []*record) error {
	var changes []changeRow
	for _, rec := range committed {
		if changes = append(changes, intents[rec.id]...); !r.table.hasVersion() {
			rec.version = changes[len(changes)-1].version
		}
	}
	if err := r.writeShadows(ctx, tx, committed); err != nil {
		return err
	}
	if err := query.Delete(ctx, tx, intentRows, r.namesOf(slices.Concat(committed, dropped))); err != nil {
		return err
	}
	return r.publish(ctx, tx, changes)
}

// recoverIntents resolves the intents that are too old to be in any round's
// hands, and returns an error if some must wait.
func (m *Machine) recoverIntents(ctx context.Context) (waiting error) {
	for after := m.nameOf(""); m.table.isElsewhere(); {
		names, err := query.Column[query.Raw](ctx, m.store,
			"SELECT DISTINCT name FROM pawl_state_intents WHERE name > ? AND name < ? AND at <= ? ORDER BY name LIMIT ?",
			after, m.shadowOf(""), m.now()-elsewhereLimit.Milliseconds(), rowsAtOnce)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			break
		}
		calls := slice.Map(names, func(name query.Raw) *call { return &call{id: m.idOf(name)} })
		if err := m.commitElsewhere(ctx, calls, skipLocked); err != nil {
			return err
		}
		if after = names[len(names)-1]; slices.ContainsFunc(calls, (*call).failed) {
			waiting = errBusy
		}
	}
	return waiting
}
