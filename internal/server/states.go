package server

import (
	"context"
	"fmt"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/state"
)

// openStates returns the file's machines, by name.
func (n *node) openStates(ctx context.Context, measures *metrics.Metrics) (map[string]*state.Machine, error) {
	// The audit log is served, and `pawl check` wants its tables, even with no machine.
	if err := ensureSchemas(ctx, n.engine.Store()); err != nil {
		return nil, err
	}
	var options []state.Option
	if n.redis != nil {
		options = append(options, state.WithCache(n.redis.StateCache()))
	}
	machines := map[string]*state.Machine{}
	for _, name := range n.config.MachineNames() {
		var err error
		machine := n.config.States[name]
		def := machine.Named(name)
		if machine.Table != nil {
			if def.Table.Store, err = n.tableStore(ctx, machine.Table.Database); err != nil {
				return nil, fmt.Errorf("machine %s: %w", name, err)
			}
		}
		if machines[name], err = state.New(ctx, n.engine, def, options...); err != nil {
			return nil, err
		}
		measures.WatchMachine(machines[name])
	}
	return machines, nil
}

func stateChecks(cfg *config.Config) (all []check) {
	for _, name := range cfg.MachineNames() {
		if table := cfg.States[name].Table; table != nil {
			all = append(all, check{"table of " + name, func(ctx context.Context) (string, error) {
				return checkTable(ctx, cfg, table.Database, func(store *db.Store) (string, error) { return checkStateTable(ctx, cfg, name, store) })
			}})
		}
	}
	return all
}

func checkStateTable(ctx context.Context, cfg *config.Config, name string, store *db.Store) (string, error) {
	machine := cfg.States[name]
	def, own := machine.Named(name), store
	if def.Table.Store = store; cfg.IsElsewhere(machine.Table.Database) {
		own = nil // which is not needed then
	}
	warnings, err := def.CheckTable(ctx, own)
	return strings.Join(append([]string{def.Table.Name + " has the columns, and their types fit"}, warnings...), "; "), err
}
