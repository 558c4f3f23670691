package server

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/connect/table"
	"github.com/pawl/pawl/internal/input"
)

func (n *node) openTableSources(ctx context.Context) error {
	var sources []table.Source
	for _, name := range n.config.SourceNames() {
		if from := n.config.Sources[name].Table; from != nil {
			store, err := n.tableStore(ctx, from.Database)
			if err != nil {
				return fmt.Errorf("source %s: %w", name, err)
			}
			sources = append(sources, n.config.TableSource(name, store))
		}
	}
	return n.config.Locate(table.Open(ctx, n.engine, n.connectors, n.Log, sources...))
}

func tableSourceChecks(cfg *config.Config) (all []check) {
	for _, name := range cfg.SourceNames() {
		if from := cfg.Sources[name].Table; from != nil {
			all = append(all, check{"source " + name, func(ctx context.Context) (string, error) {
				return checkTable(ctx, cfg, from.Database, func(store *db.Store) (string, error) { return checkTableSource(ctx, cfg, name, store) })
			}})
		}
	}
	return all
}

func checkTableSource(ctx context.Context, cfg *config.Config, name string, store *db.Store) (string, error) {
	// Pawl's own database may not exist yet, and has a check of its own.
	own, _ := openExisting(ctx, cfg.Database)
	if own != nil {
		defer own.Close()
	}
	report, err := table.Check(ctx, cfg.TableSource(name, store), own)
	return report, cfg.Locate(input.Within(input.Field("sources", name), err))
}
