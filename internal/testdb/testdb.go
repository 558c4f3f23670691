// Package testdb gives each test an empty database of every kind: SQLite
// always, and the servers that scripts/services names in the environment.
package testdb

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/dburl"
)

// The kinds of database.
const (
	SQLite    = "sqlite"
	Postgres  = "postgres"
	MySQL     = "mysql"
	MariaDB   = "mariadb"
	PgBouncer = "pgbouncer"
)

// Each runs test in parallel on an empty database of each kind but PgBouncer.
func Each(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	On(t, []string{SQLite, Postgres, MySQL, MariaDB}, test)
}

// Servers is like [Each] without SQLite.
func Servers(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	On(t, []string{Postgres, MySQL, MariaDB}, test)
}

// On runs test in parallel on an empty database of each of kinds.
func On(t *testing.T, kinds []string, test func(t *testing.T, url string)) {
	t.Helper()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, URL(t, kind))
		})
	}
}

// URL makes an empty database that lasts as long as the test. Without a server
// of that kind the test is skipped, except in CI, where it fails.
func URL(t testing.TB, kind string) string {
	t.Helper()
	if kind == SQLite {
		return "sqlite:" + filepath.Join(t.TempDir(), "pawl.db")
	}
	name := "test_" + strings.ToLower(rand.Text()[:12])
	address, err := url.Parse(Server(t, kind))
	if err != nil {
		t.Fatal(err)
	}
	switch kind {
	case Postgres: // a schema is far quicker to make and drop
		create(t, kind, "CREATE SCHEMA "+name, "DROP SCHEMA "+name+" CASCADE")
		options := address.Query()
		options.Set("search_path", name)
		address.RawQuery = options.Encode()
	case PgBouncer:
		create(t, Postgres, "CREATE DATABASE "+name, "DROP DATABASE "+name+" WITH (FORCE)")
		address.Path = "/" + name
	default:
		create(t, kind, "CREATE DATABASE "+name, "DROP DATABASE "+name)
		address.Path = "/" + name
	}
	return address.String()
}

// Server returns the address in PAWL_TEST_<KIND>. Without one the test is
// skipped, except in CI, where it fails.
func Server(t testing.TB, kind string) string {
	t.Helper()
	variable := "PAWL_TEST_" + strings.ToUpper(kind)
	address := os.Getenv(variable)
	if address == "" && os.Getenv("CI") != "" {
		t.Fatalf("%s is not set", variable)
	} else if address == "" {
		t.Skipf("%s is not set: see scripts/services", variable)
	}
	return address
}

// Open opens a store that is closed when the test ends.
func Open(t testing.TB, url string, options ...db.Option) *db.Store {
	t.Helper()
	store, err := dburl.Open(context.Background(), url, options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return store
}

func create(t testing.TB, kind, statement, undo string) {
	t.Helper()
	admin := Open(t, Server(t, kind))
	if _, err := admin.ExecContext(context.Background(), statement); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _, err := admin.ExecContext(context.Background(), undo); err != nil {
			t.Error(err)
		}
	})
}
