package config

import (
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/input"
)

// Database is a database's URL. It prints without its credentials and options.
type Database string

func sqliteAt(path string) Database { return Database("sqlite:" + path) }

func (d Database) check() error {
	kind, target, err := dburl.Parse(string(d))
	usable := strings.Contains(target, "://")
	if kind == backend.SQLite {
		usable = target != "" && target != ":memory:"
	}
	if d != "" && (err != nil || !usable) {
		return input.Invalid("database", "must be postgres://..., mysql://... or sqlite: and the path of a file")
	}
	return nil
}

// Kind returns the family of the database.
func (d Database) Kind() backend.Kind {
	kind, _, _ := dburl.Parse(string(d))
	return kind
}

// File returns the path of a SQLite database.
func (d Database) File() (path string, ok bool) {
	kind, target, err := dburl.Parse(string(d))
	return target, err == nil && kind == backend.SQLite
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
