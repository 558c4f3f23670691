package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/schema"
)

const checkTimeout = 10 * time.Second

// Finding is what one check found. Err is nil if all is well.
type Finding struct {
	Subject string
	Detail  string
	Err     error
}

// check reaches one thing that the configuration names, and changes nothing.
type check struct {
	subject string
	run     func(ctx context.Context) (detail string, err error)
}

// checks lists what to reach. A feature adds its own here.
func checks(cfg *config.Config) []check {
	all := []check{{"database", func(ctx context.Context) (string, error) { return checkDatabase(ctx, cfg) }}}
	all = append(all, check{"secret key", func(ctx context.Context) (string, error) { return checkSecretKey(ctx, cfg) }})
	if cfg.Redis != "" {
		all = append(all, check{"redis", func(ctx context.Context) (string, error) { return checkRedis(ctx, cfg.Redis) }})
	}
	if cfg.TLS != nil {
		all = append(all, check{"tls", func(context.Context) (string, error) { return checkCertificate(cfg.TLS) }})
	}
	all = append(all, connectorChecks(cfg)...)
	all = append(all, tableSourceChecks(cfg)...)
	all = append(all, stateChecks(cfg)...)
	all = append(all, eventChecks(cfg)...)
	all = append(all, articleChecks(cfg)...)
	all = append(all, alertChecks(cfg)...)
	all = append(all, orderChecks(cfg)...)
	return all
}

// Check reaches each service that the configuration names. It creates nothing.
func Check(ctx context.Context, cfg *config.Config) []Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	all := checks(cfg)
	findings := make([]Finding, len(all))
	var running sync.WaitGroup
	for i, c := range all {
		running.Go(func() {
			detail, err := c.run(ctx)
			findings[i] = Finding{c.subject, detail, err}
		})
	}
	running.Wait()
	return findings
}

func checkDatabase(ctx context.Context, cfg *config.Config) (string, error) {
	current, warnings, err := inspectDatabase(ctx, cfg)
	state := "its tables are current"
	switch {
	case err != nil:
		return "", err
	case !current && !cfg.Migrate:
		return "", fmt.Errorf("%v: its tables are missing or old, and migrate is false: run `pawl migrate`", cfg.Database)
	case !current:
		state = "its tables will be created or upgraded at the next start"
	}
	return strings.Join(append([]string{cfg.Database.String() + ": " + state}, warnings...), "; "), nil
}

func inspectDatabase(ctx context.Context, cfg *config.Config) (current bool, warnings []string, err error) {
	if file, ok := cfg.Database.File(); ok {
		// Opening a missing file would create it.
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			if _, err = os.Stat(filepath.Dir(file)); cfg.Data.Holds(cfg.Database) {
				err = nil
			}
			return false, nil, err
		}
	}
	store, err := dburl.Open(ctx, string(cfg.Database), db.NoMigrate())
	if err != nil {
		return false, nil, err
	}
	defer store.Close()
	current = true
	for _, s := range schema.All() {
		version, err := s.Version(ctx, store)
		if err != nil {
			return false, nil, err
		}
		current = current && s.Script(store.Backend().Kind, version) == ""
	}
	return current, store.Backend().Warnings, checkNothingStranded(ctx, cfg, store)
}

func checkCertificate(files *config.TLS) (string, error) {
	certificate, err := files.Load()
	if err != nil {
		return "", err
	}
	from, until := certificate.Leaf.NotBefore, certificate.Leaf.NotAfter
	if now := time.Now(); now.Before(from) || now.After(until) {
		return "", fmt.Errorf("the certificate is valid only from %s until %s", from.Format(time.DateOnly), until.Format(time.DateOnly))
	}
	return "the certificate is valid until " + until.Format(time.DateOnly), nil
}

// checkHost only connects, since any request might be taken for a delivery.
func checkHost(ctx context.Context, address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil {
		return "", errors.New("the URL is not valid")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), u.Scheme)))
	if err != nil {
		return "", err
	}
	return u.Host + " takes connections", conn.Close()
}
