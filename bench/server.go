package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
)

const (
	sqlite   = "sqlite"
	postgres = "postgres"
	mysql    = "mysql"
	mariadb  = "mariadb"
)

var databaseNames = []string{sqlite, postgres, mysql, mariadb}

// server is somewhere to make databases.
type server struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	address string
}

// findServers returns the named servers, or with no names all that are set up.
func findServers(ctx context.Context, names []string) ([]server, error) {
	for _, name := range names {
		if !slices.Contains(databaseNames, name) {
			return nil, fmt.Errorf("--db takes %s, and not %q", strings.Join(databaseNames, ", "), name)
		}
	}
	var servers []server
	for _, name := range databaseNames {
		if !allows(names, name) {
			continue
		}
		variable := "PAWL_TEST_" + strings.ToUpper(name)
		s := server{Name: name, address: os.Getenv(variable)}
		if name != sqlite && s.address == "" {
			if names != nil {
				return nil, fmt.Errorf("%s is not set: see scripts/services", variable)
			}
			continue
		}
		if err := s.inspect(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		servers = append(servers, s)
	}
	return servers, nil
}

// inspect reads the version, and refuses a server whose commits are not durable.
func (s *server) inspect(ctx context.Context) error {
	d, drop, err := s.create(ctx)
	if err != nil {
		return err
	}
	if warnings := d.observer.Backend().Warnings; len(warnings) > 0 {
		return errors.Join(errors.New(strings.Join(warnings, "; ")), drop())
	}
	version := "version()"
	switch s.Name {
	case sqlite:
		version = "sqlite_version()"
	case postgres:
		version = "current_setting('server_version')"
	}
	s.Version, err = query.Value[string](ctx, d.observer, "SELECT "+version)
	return errors.Join(err, drop())
}

// create makes an empty database. drop works even after ctx has ended.
func (s server) create(ctx context.Context) (d database, drop func() error, err error) {
	address, remove, err := s.allocate(ctx)
	if err != nil {
		return d, nil, err
	}
	observer, err := dburl.Open(ctx, address)
	if err != nil {
		return d, nil, errors.Join(err, remove())
	}
	return database{s.Name, address, observer}, func() error { return errors.Join(observer.Close(), remove()) }, nil
}

func (s server) allocate(ctx context.Context) (address string, remove func() error, err error) {
	if s.Name == sqlite {
		// Not the temporary folder, which is often in memory, where a sync is free.
		dir, err := os.MkdirTemp(".", ".bench-")
		return "sqlite:" + filepath.Join(dir, "bench.db"), func() error { return os.RemoveAll(dir) }, err
	}
	u, err := url.Parse(s.address)
	if err != nil {
		return "", nil, errors.New("the server's URL is not valid") // the parser would quote the password
	}
	name := "bench_" + strings.ToLower(rand.Text()[:12])
	create, drop := "CREATE DATABASE "+name, "DROP DATABASE "+name
	if s.Name == postgres {
		create, drop = "CREATE SCHEMA "+name, "DROP SCHEMA "+name+" CASCADE"
		settings := u.Query()
		settings.Set("search_path", name)
		settings.Set("synchronous_commit", "on")
		u.RawQuery = settings.Encode()
	} else {
		u.Path = "/" + name
	}
	ctx = context.WithoutCancel(ctx)
	return u.String(), func() error { return s.exec(ctx, drop) }, s.exec(ctx, create)
}

func (s server) exec(ctx context.Context, statement string) error {
	admin, err := dburl.Open(ctx, s.address)
	if err != nil {
		return err
	}
	_, err = admin.ExecContext(ctx, statement)
	return errors.Join(err, admin.Close())
}
