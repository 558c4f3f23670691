package state

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

type lockMode int

const (
	waitForLocks lockMode = iota
	// skipLocked marks a record that another transaction holds as busy.
	skipLocked
)

// round is one transaction's work. It locks the records of its calls, answers
// the reports one after another in memory, and writes what came of them.
type round struct {
	*Machine
	calls []*call
	mode  lockMode
	at    int64
	// records is sorted by id, which is the order of locking.
	records []*record
	byID    map[string]*record
	changes []changeRow
	audited []auditRow
}

func (m *Machine) newRound(calls []*call, mode lockMode) *round {
	r := &round{Machine: m, calls: calls, mode: mode, byID: make(map[string]*record, len(calls))}
	for _, c := range calls {
		if r.byID[c.id] == nil {
			r.byID[c.id] = &record{id: c.id}
			r.records = append(r.records, r.byID[c.id])
		}
	}
	slices.SortFunc(r.records, func(a, b *record) int { return strings.Compare(a.id, b.id) })
	return r
}

// run is the whole round, for records in the database of tx.
func (r *round) run(ctx context.Context, tx *db.Tx) error {
	lock, write := r.lockOwn, r.writeOwn
	if r.table != nil {
		lock, write = r.lockInTable, r.writeInTable
	}
	if err := lock(ctx, tx); err != nil {
		return err
	}
	if err := r.fold(ctx, tx); err != nil {
		return err
	}
	if err := write(ctx, tx); err != nil {
		return err
	}
	if err := r.publish(ctx, tx, r.changes); err != nil {
		return err
	}
	return r.audit(ctx, tx, r.audited)
}

// fold answers each report as though it were alone, and moves the locked records in memory.
func (r *round) fold(ctx context.Context, tx *db.Tx) error {
	earlier, err := r.findEarlierTries(ctx, tx)
	if err != nil {
		return err
	}
	r.at = r.now()
	for _, c := range r.calls {
		rec := r.byID[c.id]
		if c.err = nil; rec.busy {
			c.err = errBusy
			continue
		}
		for _, p := range c.reports {
			if version, applied := earlier[p.nonce]; applied {
				p.result = Result{Outcome: Applied, Status: p.Status, Version: version}
			} else {
				r.answer(rec, p)
			}
		}
	}
	return nil
}

func (r *round) answer(rec *record, p *pending) {
	switch p.result = r.judge(rec, p); p.result.Outcome {
	case Conflict:
		r.audited = append(r.audited, r.auditRowOf(p.ID, p.Status, Conflict, p.result.Reason))
	case Applied:
		r.changes = append(r.changes, changeRow{
			name: r.nameOf(p.ID), version: p.result.Version, nonce: p.nonce, at: r.at, from: rec.status, status: p.Status, data: p.Data,
		})
		if !rec.changed() {
			rec.was = rec.status
		}
		rec.status, rec.version, rec.steps = p.Status, p.result.Version, rec.steps+1
	}
}

// findEarlierTries returns, by nonce, the versions that unknown commits made.
// Those have ended by now, since their records are locked.
func (r *round) findEarlierTries(ctx context.Context, tx *db.Tx) (map[int64]int64, error) {
	unsure := slice.Filter(r.calls, func(c *call) bool { return c.unsure() && r.byID[c.id].stored })
	if len(unsure) == 0 {
		return nil, nil
	}
	rows, err := query.Select(ctx, tx, func(c *changeRow) []any { return []any{&c.nonce, &c.version} },
		"SELECT nonce, version FROM pawl_state_history {index pawl_state_history_name} WHERE name IN (?)",
		slice.Map(unsure, func(c *call) query.Raw { return r.nameOf(c.id) }))
	versions := make(map[int64]int64, len(rows))
	for _, row := range rows {
		versions[row.nonce] = row.version
	}
	return versions, err
}

// publish adds changes to the history, and enqueues their notifications.
func (m *Machine) publish(ctx context.Context, tx *db.Tx, changes []changeRow) error {
	if err := newChanges.Insert(ctx, tx, changes); err != nil || m.def.Notify == "" {
		return err
	}
	_, err := m.client.EnqueueTx(ctx, tx, slice.Map(changes, func(row changeRow) pawl.Request {
		change := m.changeOf(row)
		return pawl.Request{Queue: m.def.Notify, Group: change.ID, Payload: encode(change)}
	})...)
	return err
}

// encode makes a payload of a value whose data is valid JSON. That data does not grow.
func encode[T Change | parkedReport](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes())
}
