package schema

import (
	"context"
	"fmt"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// lockID is "pawl" in ASCII.
const lockID = 0x7061776c

// Ensure brings the schema up to date, or only checks that it is if the store
// was opened with db.NoMigrate. Any number of nodes may call it at once.
func (s *Schema) Ensure(ctx context.Context, store *db.Store) error {
	version, err := s.Version(ctx, store)
	if err != nil || version == len(s.steps) {
		return err
	}
	b := store.Backend()
	if b.NoMigrate {
		return fmt.Errorf("the %s tables are at version %d and this Pawl needs %d: run `pawl migrate`", s.name, version, len(s.steps))
	}
	err = store.Tx(ctx, func(tx *db.Tx) error {
		if b.Kind == backend.Postgres {
			if _, err := query.Exec(ctx, tx, "SELECT pg_advisory_xact_lock(?)", lockID); err != nil {
				return err
			}
		}
		version, err := s.Version(ctx, tx) // another node may have been first
		if err != nil {
			return err
		}
		for _, statement := range s.statements(b.Kind, version) {
			if _, err := tx.ExecContext(ctx, statement); err != nil && b.Classify(err) != backend.Exists {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("migrate the %s tables: %w", s.name, err)
	}
	return nil
}

var findVersionsTable = [...]string{
	backend.SQLite: "SELECT COUNT(*) FROM sqlite_schema WHERE name = 'pawl_schema'",
	backend.Postgres: `SELECT COUNT(*) FROM pg_tables
		WHERE tablename = 'pawl_schema' AND schemaname = ANY (current_schemas(false))`,
	backend.MySQL: `SELECT COUNT(*) FROM information_schema.tables
		WHERE table_name = 'pawl_schema' AND table_schema = DATABASE()`,
}

// Version returns how many of the schema's steps the database has had. One
// that a newer Pawl has migrated is an error.
func (s *Schema) Version(ctx context.Context, on query.On) (int, error) {
	version, err := query.Value[int](ctx, on, findVersionsTable[on.Backend().Kind])
	if err == nil && version > 0 {
		version, err = query.Value[int](ctx, on, "SELECT MAX(version) FROM pawl_schema WHERE name = ?", s.name)
	}
	if err != nil {
		return 0, fmt.Errorf("read the version of the %s tables: %w", s.name, err)
	}
	if version > len(s.steps) {
		return 0, fmt.Errorf("the %s tables are at version %d, from a newer Pawl than this one, which knows %d: upgrade Pawl",
			s.name, version, len(s.steps))
	}
	return version, nil
}
