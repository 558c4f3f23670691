package state

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var stateSchema = schema.Define("states", migrations)

// Machine takes reports for one [Definition]. It is safe for concurrent use,
// and any number of processes may have the same one.
type Machine struct {
	def    Definition
	graph  *graph
	client *pawl.Client
	store  *db.Store
	table  *userTable // nil for Pawl's own
	caches *caches    // nil for a table that is not cached

	// Reports take the fast lane, which passes over rows that others have
	// locked. Those, and all that are tried again, take the slow one, which waits.
	fast, slow *batch.Batcher[*call]

	parking parking
	upkeep  upkeep
	counted counters
}

// Option changes how a [Machine] works in this process.
type Option func(*options)

type options struct{ shared Cache }

// WithCache puts a cache that nodes share, such as package redis has, behind
// the machine's own.
func WithCache(cache Cache) Option { return func(o *options) { o.shared = cache } }

// New returns a machine, after creating or upgrading the package's tables and
// checking the definition's Table. It gives client the handlers for the
// machine's jobs, and so panics if client already has a machine of that name.
func New(ctx context.Context, client *pawl.Client, def Definition, opts ...Option) (*Machine, error) {
	var chosen options
	for _, option := range opts {
		option(&chosen)
	}
	def.ParkFor, def.AuditFor = cmp.Or(def.ParkFor, day), cmp.Or(def.AuditFor, 30*day)
	m := &Machine{def: def, client: client, store: client.Store()}
	if err := m.open(ctx, chosen); err != nil {
		return nil, fmt.Errorf("machine %s: %w", def.Name, err)
	}
	m.fast, m.slow = batch.New(m.runFast), batch.New(m.runSlow)
	m.startParking()
	m.startUpkeep()
	return m, nil
}

func (m *Machine) open(ctx context.Context, chosen options) (err error) {
	if m.graph, err = m.def.compile(); err != nil {
		return err
	}
	if m.def.Table != nil {
		if m.table, err = openTable(ctx, m.store, m.def.Table, m.graph); err != nil {
			return err
		}
	}
	if err := stateSchema.Ensure(ctx, m.store); err != nil {
		return err
	}
	epoch, err := m.declare(ctx)
	if err == nil && (m.table == nil || m.def.Table.Cache) {
		m.caches = newCaches(m, chosen.shared, epoch)
	}
	return err
}

// Name returns the machine's name.
func (m *Machine) Name() string { return m.def.Name }

// Statuses returns the machine's statuses, each after all that can precede it.
func (m *Machine) Statuses() []string { return slices.Clone(m.graph.statuses) }

// ParkedQueue names the queue whose waiting jobs are the machine's parked
// reports, and whose dead ones are those that were parked for too long.
func (m *Machine) ParkedQueue() string { return m.parking.queue.Name() }

// nameOf is how Pawl's tables name a record.
func nameOf(machine, id string) query.Raw { return query.Raw(machine + "\x00" + id) }

func (m *Machine) nameOf(id string) query.Raw { return nameOf(m.def.Name, id) }

func (m *Machine) idOf(name query.Raw) string { return string(name[len(m.def.Name)+1:]) }

func (m *Machine) now() int64 { return m.store.Now().UnixMilli() }

// Stats counts what this process has done since [New].
type Stats struct {
	// These count answers. A parked report is counted again when it is decided,
	// and one in a transaction of yours even if that is rolled back.
	Applied, Stale, Conflicts, Parked int64
	// Retries counts reports that were tried again while their caller waited.
	Retries int64
	// LocalHits and SharedHits count the stale answers that caches gave.
	LocalHits, SharedHits int64
	// SharedErrors counts the calls to the shared cache that failed or were slow.
	SharedErrors int64
}

type counters struct {
	applied, stale, conflicts, parked, retries, localHits, sharedHits, sharedErrors atomic.Int64
}

func (c *counters) answer(outcome Outcome) {
	switch outcome {
	case Applied:
		c.applied.Add(1)
	case Stale:
		c.stale.Add(1)
	case Conflict:
		c.conflicts.Add(1)
	case Parked:
		c.parked.Add(1)
	}
}

// Stats returns the machine's counters, for metrics.
func (m *Machine) Stats() Stats {
	c := &m.counted
	return Stats{
		Applied: c.applied.Load(), Stale: c.stale.Load(), Conflicts: c.conflicts.Load(), Parked: c.parked.Load(),
		Retries: c.retries.Load(), LocalHits: c.localHits.Load(), SharedHits: c.sharedHits.Load(), SharedErrors: c.sharedErrors.Load(),
	}
}
