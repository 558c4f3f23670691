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
)

// Open opens postgres://..., mysql://... or sqlite:path.
func Open(ctx context.Context, url string, options ...db.Option) (*db.Store, error) {
	switch scheme, rest, _ := strings.Cut(url, ":"); scheme {
	case "postgres", "postgresql":
		return postgres.Open(ctx, url, options...)
	case "mysql", "mariadb":
		return mysql.Open(ctx, "mysql:"+rest, options...)
	case "sqlite":
		return sqlite.Open(ctx, strings.TrimPrefix(rest, "//"), options...)
	}
	return nil, errors.New("the database must be given as postgres://..., mysql://... or sqlite:path")
}
