package alert

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/standing"
	"github.com/pawl/pawl/internal/system"
)

// The queues' names, less [system.Prefix].
const (
	ownQueues  = "alerts."
	watchQueue = ownQueues + "watch"
	sendQueues = ownQueues + "to."
)

// Options are what the service stands on. Destinations and Rules must have been checked.
type Options struct {
	Engine       *pawl.Client
	Destinations Destinations
	Rules        Rules
	// Address is the main port's URL. Links use it unless Rules name another.
	Address string
	// Timezone is that of the times in messages. The default is UTC.
	Timezone string
	Log      *slog.Logger
}

// Service raises and sends alerts. A nil *Service raises nothing.
type Service struct {
	engine  *pawl.Client
	store   *db.Store
	log     *slog.Logger
	rules   Rules
	address string
	zone    *time.Location

	watch   *standing.Job
	outlets []*outlet
	sources []Source
}

// Source returns troubles that last. It is asked every few seconds, on one node
// at a time, so it must be quick, and give each alert a Key.
type Source func(context.Context) ([]Alert, error)

// Open makes the tables and gives the engine its handlers. With no destination
// it gives none, and nothing runs.
func Open(ctx context.Context, options Options) (_ *Service, err error) {
	s := &Service{engine: options.Engine, store: options.Engine.Store(), log: cmp.Or(options.Log, slog.Default()), rules: options.Rules}
	s.address = strings.TrimSuffix(strings.TrimRight(cmp.Or(s.rules.ConsoleURL, options.Address), "/"), "/console")
	if s.zone, err = cron.Zone(cmp.Or(options.Timezone, "UTC")); err != nil {
		return nil, err
	}
	if err := tables.Ensure(ctx, s.store); err != nil {
		return nil, err
	}
	for _, e := range options.Destinations.Endpoints() {
		o, err := s.openOutlet(e)
		if err != nil {
			return nil, fmt.Errorf("alerts to %s: %w", e.Name, err)
		}
		s.outlets = append(s.outlets, o)
	}
	if err := s.retire(ctx); err != nil {
		return nil, fmt.Errorf("retire old alert destinations: %w", err)
	}
	if s.Enabled() {
		if err := s.startWatch(ctx); err != nil {
			return nil, fmt.Errorf("start the alerts' watch: %w", err)
		}
	}
	return s, nil
}

// Enabled reports whether alerts go anywhere, so that a caller can skip the work of looking for trouble.
func (s *Service) Enabled() bool { return s != nil && len(s.outlets) > 0 }

// Poll has the watch ask source for alerts. Call it before the engine runs.
func (s *Service) Poll(source Source) {
	if s.Enabled() {
		s.sources = append(s.sources, source)
	}
}

// Close releases the idle connections.
func (s *Service) Close() {
	for _, o := range s.outlets {
		o.sender.close()
	}
}

// ownQueue reports whether a queue is one of this package's. Those never cause an alert.
func ownQueue(name string) bool { return strings.HasPrefix(name, system.Prefix+ownQueues) }

// newQueue returns a queue that runs one job at a time, across all nodes.
func (s *Service) newQueue(name string, options ...pawl.QueueOption) *pawl.Queue[struct{}] {
	return pawl.NewQueue[struct{}](s.engine, system.Reserve(name), append(options,
		pawl.Concurrency(1), pawl.Backoff(1000, time.Second, watchGap), pawl.Timeout(time.Minute), pawl.Retention(time.Minute))...)
}

// retire cancels the jobs, and forgets the progress, of what was taken out of the
// configuration, once no running node has it either.
func (s *Service) retire(ctx context.Context) error {
	queues, err := s.engine.Queues(ctx)
	if queues = slices.DeleteFunc(queues, func(q pawl.QueueInfo) bool { return !ownQueue(q.Name) }); len(queues) == 0 {
		return err
	}
	nodes, err := s.engine.Nodes(ctx)
	if err != nil {
		return err
	}
	var worked []string
	for _, o := range s.outlets {
		worked = append(worked, o.queue.Name(), system.Prefix+watchQueue)
	}
	for _, node := range nodes {
		if node.Alive {
			worked = append(worked, node.Queues...)
		}
	}
	for _, q := range queues {
		if slices.Contains(worked, q.Name) {
			continue
		}
		for _, state := range []pawl.State{pawl.Running, pawl.Waiting, pawl.Ready} {
			if _, err := s.engine.CancelAll(ctx, pawl.Filter{Queue: q.Name, State: state}, nil); err != nil {
				return err
			}
		}
		if name, found := strings.CutPrefix(q.Name, system.Prefix+sendQueues); found {
			if err := query.Delete(ctx, s.store, progressRows, []string{name}); err != nil {
				return err
			}
		}
	}
	return nil
}
