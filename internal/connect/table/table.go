// Package table makes a user's existing table a source of jobs.
//
// A poll enters each matching row in a ledger, and enqueues a job that holds
// only its key (offer.go). The row itself is read when the job is handed out
// (handout.go). What a write-back does to a row's version is kept as an echo,
// so that it never counts as a change (stamp.go, writeback.go).
package table

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/standing"
	"github.com/pawl/pawl/internal/system"
)

//go:embed migrations/*.sql
var migrations embed.FS

var tableSchema = schema.Define("table", migrations)

// source is a plan at work.
type source struct {
	*plan
	engine *pawl.Client
	own    *db.Store
	log    *slog.Logger
	status *connect.Status
	feeds  []*feed
	// writes has the write-backs to another database.
	writes *pawl.Queue[outcome]
	// versioned has the sources on this table, this one too, that have a version.
	versioned []*plan
}

// feed is one source into one queue.
type feed struct {
	*source
	id    int64
	index int // in the plan's routes
	queue string
	// shared is set if other sources fill the queue too.
	shared bool
}

func (s *source) now() time.Time { return s.own.Now() }

func (s *source) feedInto(queue string) *feed {
	if at := slices.IndexFunc(s.feeds, func(f *feed) bool { return f.queue == queue }); at >= 0 {
		return s.feeds[at]
	}
	return nil
}

// Open has engine poll the sources and hand out their rows, and lists them in
// hub. It returns once the rows that `start: now` passes over are in the ledger.
// An error about a field has "sources.NAME." before that.
func Open(ctx context.Context, engine *pawl.Client, hub *connect.Hub, log *slog.Logger, sources ...Source) error {
	if err := tableSchema.Ensure(ctx, engine.Store()); err != nil {
		return err
	}
	all := make([]*source, len(sources))
	for i, given := range sources {
		p, err := newPlan(ctx, given)
		if err != nil {
			return about(given.Name, err)
		}
		all[i] = &source{plan: p, engine: engine, own: engine.Store(), log: log.With("source", given.Name)}
	}
	intakes := map[string]intake{}
	for _, s := range all {
		for _, other := range all {
			if other.version != nil && other.Store == s.Store && other.table.SQL == s.table.SQL {
				s.versioned = append(s.versioned, other.plan)
			}
		}
		for i, to := range s.To {
			s.feeds = append(s.feeds, &feed{source: s, index: i, queue: to.Queue})
			intakes[to.Queue] = append(intakes[to.Queue], s.feeds[i])
		}
		if err := s.open(ctx, hub); err != nil {
			return about(s.Name, err)
		}
	}
	for queue, in := range intakes {
		if err := in.open(ctx, engine, queue); err != nil {
			return fmt.Errorf("queue %s: %w", queue, err)
		}
	}
	return nil
}

func about(source string, err error) error {
	return fmt.Errorf("source %s: %w", source, input.Within(input.Field("sources", source), err))
}

func (s *source) open(ctx context.Context, hub *connect.Hub) error {
	if err := s.enrol(ctx); err != nil {
		return err
	}
	if err := s.start(ctx); err != nil {
		return err
	}
	listed := connect.About{
		Name: s.Name, Role: connect.Source, Place: connect.Place{Kind: "table", Target: s.table.Name},
		Queues: slice.Map(s.To, func(to Destination) string { return to.Queue }),
	}
	if s.Store != s.own && slices.ContainsFunc(s.routes, route.writesBack) {
		listed.DeadQueue = system.Reserve("table-writes." + s.Name)
		s.writes = pawl.NewQueue[outcome](s.engine, listed.DeadQueue)
		s.writes.Handle(s.writeElsewhere, pawl.Workers(8))
	}
	s.status = hub.Watch(listed, s.probe)
	_, err := standing.Start(ctx, s.engine, pawl.NewQueue[struct{}](s.engine, system.Reserve("table."+s.Name)), s.poll)
	return err
}

// enrol refuses another table or key under a name that has a ledger.
func (s *source) enrol(ctx context.Context) error {
	type sourceRow struct {
		name             string
		rowsOf, progress query.Raw
	}
	rows := query.NewTable("pawl_table_sources", "name, rows_of, progress", func(r *sourceRow) []any { return []any{&r.name, &r.rowsOf, &r.progress} })
	return s.own.Tx(ctx, func(tx *db.Tx) error {
		if _, err := rows.InsertMissing(ctx, tx, []sourceRow{{s.Name, query.Raw(s.rowsOf()), "{}"}}); err != nil {
			return err
		}
		return s.checkEnrolled(ctx, tx)
	})
}

func (p *plan) checkEnrolled(ctx context.Context, own query.On) error {
	known, err := query.Value[query.Raw](ctx, own, "SELECT rows_of FROM pawl_table_sources WHERE name = ?", p.Name)
	if err == nil && known != "" && string(known) != p.rowsOf() {
		return input.Invalid("table", "has been %s, and its ledger does not fit %s: give the source a new name", known, p.rowsOf())
	}
	return err
}

// probe gives every node the health that the last poll found.
func (s *source) probe(ctx context.Context, h *connect.Health) error {
	p, err := s.readProgress(ctx)
	if err != nil || p.Since.IsZero() {
		return err
	}
	h.State, h.Since, h.Error, h.Lag = connect.Up, p.Since.UTC().Truncate(time.Millisecond), p.trouble(), new(int64)
	if h.Error != "" {
		h.State = connect.Down
	}
	h.Behind = pawl.Duration(max(0, s.now().Sub(p.Due).Truncate(time.Second)))
	for _, f := range s.feeds {
		q, err := s.engine.Queue(ctx, f.queue)
		if err != nil {
			return err
		}
		*h.Lag += q.Counts.Waiting + q.Counts.Blocked + q.Counts.Ready + q.Counts.Running
		h.Dead += q.Counts.Dead
	}
	return nil
}

// intake is the feeds of one queue.
type intake []*feed

func (in intake) open(ctx context.Context, engine *pawl.Client, queue string) error {
	hooks := pawl.Hooks{BeforeRunAll: in.handOut, Serves: func(source string) bool { return in.from(source) != nil }}
	for _, f := range in {
		if f.shared = len(in) > 1; f.routes[f.index].writesBack() {
			hooks.OnSettle = in.settled
		}
	}
	engine.Hook(queue, hooks)
	// The engine's own reading has its defaults filled in, which would hide what was left open.
	encoded, err := query.Value[[]byte](ctx, engine.Store(), "SELECT settings FROM pawl_queues WHERE name = ?", queue)
	var settings pawl.Settings
	if err == nil && len(encoded) > 0 {
		err = json.Unmarshal(encoded, &settings)
	}
	if err != nil || reflect.DeepEqual(settings, WithDefaults(settings)) {
		return err
	}
	return engine.Configure(ctx, queue, WithDefaults(settings))
}

func (in intake) from(source string) *feed {
	if at := slices.IndexFunc(in, func(f *feed) bool { return f.Name == source }); at >= 0 {
		return in[at]
	}
	return nil
}

// of returns the feed that made a job, or nil for one that was enqueued in another way.
func (in intake) of(key string) *feed {
	source, _ := system.SourceOf(key)
	return in.from(source)
}

func (in intake) handOut(ctx context.Context, leases []*pawl.Lease) []error {
	errs := make([]error, len(leases))
	var reading sync.WaitGroup
	for _, f := range in {
		var at []int
		for i, lease := range leases {
			if in.of(lease.Key) == f {
				at = append(at, i)
			}
		}
		if len(at) == 0 {
			continue
		}
		reading.Go(func() {
			for i, err := range f.handOut(ctx, slice.Map(at, func(i int) *pawl.Lease { return leases[i] })) {
				errs[at[i]] = err
			}
		})
	}
	reading.Wait()
	return errs
}

func (in intake) settled(ctx context.Context, tx *db.Tx, job pawl.Settlement) error {
	if f := in.of(job.Key); f != nil {
		return f.settled(ctx, tx, job)
	}
	return nil
}
