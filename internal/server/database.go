package server

import (
	"context"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/schema"
)

func openStore(ctx context.Context, cfg *config.Config, options ...db.Option) (*db.Store, error) {
	if cfg.Data.Holds(cfg.Database) {
		if err := cfg.Data.Create(); err != nil {
			return nil, err
		}
	}
	return dburl.Open(ctx, string(cfg.Database), options...)
}

// Migrate creates or upgrades the tables of every feature.
func Migrate(ctx context.Context, cfg *config.Config) error {
	store, err := openStore(ctx, cfg)
	if err != nil {
		return err
	}
	defer store.Close()
	return ensureSchemas(ctx, store)
}

func ensureSchemas(ctx context.Context, store *db.Store) error {
	for _, s := range schema.All() {
		if err := s.Ensure(ctx, store); err != nil {
			return err
		}
	}
	return nil
}

// MigrationScript returns the SQL that [Migrate] would run on an empty database.
func MigrationScript(kind backend.Kind) string {
	var script strings.Builder
	for _, s := range schema.All() {
		script.WriteString(s.Script(kind, 0))
	}
	return script.String()
}
