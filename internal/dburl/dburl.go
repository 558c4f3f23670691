// Package dburl opens a store from a URL. It links every driver.
package dburl

import (
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/db/mysql"
	"github.com/pawl/pawl/db/postgres"
	"github.com/pawl/pawl/db/sqlite"
	"github.com/pawl/pawl/internal/backend"
)

// Parse returns the kind of database that url names, and what its driver opens:
// for SQLite the path of the file, and otherwise a URL.
func Parse(url string) (kind backend.Kind, target string, err error) {
	switch scheme, rest, _ := strings.Cut(url, ":"); scheme {
	case "postgres", "postgresql":
		return backend.Postgres, url, nil
	case "mysql", "mariadb":
		return backend.MySQL, "mysql:" + rest, nil
	case "sqlite":
		return backend.SQLite, strings.TrimPrefix(rest, "//"), nil
	}
	return 0, "", errors.New("the database must be given as postgres://..., mysql://... or sqlite:path")
}

var openers = [...]func(context.Context, string, ...db.Option) (*db.Store, error){
	backend.SQLite: sqlite.Open, backend.Postgres: postgres.Open, backend.MySQL: mysql.Open,
}

// Open opens postgres://..., mysql://... or sqlite:path.
func Open(ctx context.Context, url string, options ...db.Option) (*db.Store, error) {
	kind, target, err := Parse(url)
	if err != nil {
		return nil, err
	}
	return openers[kind](ctx, target, options...)
}
