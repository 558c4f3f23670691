package config

import (
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/input"
)

// Database is a database's URL. It prints without its credentials and options.
type Database string

var kinds = map[string]backend.Kind{
	"sqlite":   backend.SQLite,
	"postgres": backend.Postgres, "postgresql": backend.Postgres,
	"mysql": backend.MySQL, "mariadb": backend.MySQL,
}

func sqliteAt(path string) Database { return Database("sqlite:" + path) }

func (d Database) check() error {
	scheme, rest, _ := strings.Cut(string(d), ":")
	if _, known := kinds[scheme]; d != "" && (!known || rest == "" || rest == ":memory:") {
		return input.Invalid("database", "must be postgres://..., mysql://... or sqlite: and the path of a file")
	}
	return nil
}

// Kind returns the family of the database.
func (d Database) Kind() backend.Kind {
	scheme, _, _ := strings.Cut(string(d), ":")
	return kinds[scheme]
}

// File returns the path of a SQLite database.
func (d Database) File() (path string, ok bool) {
	path, ok = strings.CutPrefix(string(d), "sqlite:")
	return strings.TrimPrefix(path, "//"), ok
}

func (d Database) String() string {
	if _, ok := d.File(); ok {
		return string(d)
	}
	u, err := url.Parse(string(d))
	// A password that is not percent-encoded can end up in any part.
	if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return d.Kind().String()
	}
	return u.Scheme + "://" + u.Host + u.Path
}
