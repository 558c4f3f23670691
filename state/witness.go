package state

import (
	"context"
	"crypto/rand"
	"maps"
	"math"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// A cache entry is true for as long as the database has the transaction that it
// came from. So that transaction also raises the count in a witness, a row that
// only it is using, and the entry carries that count as its proof. An entry is
// believed if its witness has lately been read with at least that count.
//
// A restore takes the count back with the records, and it never rises again,
// since its node finds it changed and starts another witness. In a copy of the
// database it stands still likewise. A new definition removes its machine's witnesses.

// trustFor is how long a reading of a witness holds, and so how long a cache can outlive a restore.
const trustFor = time.Second

type proof struct{ witness, commits int64 }

type reading struct {
	commits int64
	askedAt time.Time
}

// witnesses is what one node knows of a machine's.
type witnesses struct {
	machine     *Machine
	fingerprint string

	mu sync.RWMutex
	// idle has this node's own that no transaction is using.
	idle     []proof
	readings map[int64]reading
}

// advance returns the proof that tx committed. Hand that to committed if it does.
func (w *witnesses) advance(ctx context.Context, tx *db.Tx) (proof, error) {
	m := w.machine
	if p, found := w.takeIdle(); found {
		n, err := query.Exec(ctx, tx, "UPDATE pawl_state_witnesses SET commits = commits + 1, used_at = ? WHERE id = ? AND commits = ?",
			m.now(), p.witness, p.commits)
		if err != nil || n == 1 {
			return proof{p.witness, p.commits + 1}, err
		}
	}
	p := proof{mathrand.Int64(), 1}
	_, err := query.Exec(ctx, tx, "INSERT INTO pawl_state_witnesses (id, commits, used_at, machine) VALUES (?, ?, ?, ?)",
		p.witness, p.commits, m.now(), m.def.Name)
	return p, err
}

func (w *witnesses) takeIdle() (p proof, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found = len(w.idle) > 0; found {
		p, w.idle = w.idle[len(w.idle)-1], w.idle[:len(w.idle)-1]
	}
	return p, found
}

func (w *witnesses) committed(p proof) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, p)
	if known, found := w.readings[p.witness]; found {
		w.readings[p.witness] = reading{max(p.commits, known.commits), known.askedAt}
	}
}

func (w *witnesses) bearOut(p proof) bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	known := w.readings[p.witness]
	return known.commits >= p.commits && time.Since(known.askedAt) < trustFor
}

// read asks the database about witnesses. A node whose definition has been
// replaced finds none. If it fails, reports go to the database and meet that fault.
func (w *witnesses) read(ctx context.Context, ids []int64) {
	askedAt := time.Now()
	ctx, cancel := context.WithTimeout(ctx, trustFor)
	defer cancel()
	found, _ := query.Select(ctx, w.machine.store, func(p *proof) []any { return []any{&p.witness, &p.commits} }, `
		SELECT w.id, w.commits FROM pawl_state_witnesses w JOIN pawl_state_machines m ON m.machine = w.machine
		WHERE w.id IN (?) AND m.fingerprint = ?`, ids, w.fingerprint)
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.readings, func(_ int64, known reading) bool { return time.Since(known.askedAt) >= trustFor })
	for _, p := range found {
		w.readings[p.witness] = reading{p.commits, askedAt}
	}
}

// expireWitnesses removes those whose entries have left every cache.
func (m *Machine) expireWitnesses(ctx context.Context) error {
	return m.store.Tx(ctx, func(tx *db.Tx) error { return m.removeWitnesses(ctx, tx, m.now()-2*sharedLife.Milliseconds()) })
}

func (m *Machine) removeWitnesses(ctx context.Context, tx *db.Tx, usedBefore int64) error {
	ids, err := query.Column[int64](ctx, tx, "SELECT id FROM pawl_state_witnesses WHERE machine = ? AND used_at < ?", m.def.Name, usedBefore)
	if err == nil && len(ids) > 0 {
		_, err = query.Exec(ctx, tx, "DELETE FROM pawl_state_witnesses WHERE id IN (?)", ids)
	}
	return err
}

type machineRow struct{ machine, fingerprint, epoch string }

var machineRows = query.NewTable("pawl_state_machines", "machine, fingerprint, epoch",
	func(m *machineRow) []any { return []any{&m.machine, &m.fingerprint, &m.epoch} })

// declare makes the machine's definition the current one, and returns its epoch.
func (m *Machine) declare(ctx context.Context) (epoch string, err error) {
	fresh := []machineRow{{m.def.Name, m.def.fingerprint(), rand.Text()[:16]}}
	err = m.store.Tx(ctx, func(tx *db.Tx) error {
		if err := machineRows.Upsert(ctx, tx, fresh, 1, "epoch = old.epoch"); err != nil {
			return err
		}
		epoch, err = query.Value[string](ctx, tx, "SELECT epoch FROM pawl_state_machines WHERE machine = ? AND fingerprint = ?",
			m.def.Name, fresh[0].fingerprint)
		if err != nil || epoch != "" {
			return err
		}
		epoch = fresh[0].epoch
		if err := machineRows.Update(ctx, tx, fresh); err != nil {
			return err
		}
		return m.removeWitnesses(ctx, tx, math.MaxInt64)
	})
	return epoch, err
}
