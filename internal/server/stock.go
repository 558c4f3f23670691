package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/stock"
)

// openStock sets n.secrets and n.stock.
func (n *node) openStock(ctx context.Context, measures *metrics.Metrics) error {
	store := n.engine.Store()
	// This comes first, so that no key is made in place of one that was lost.
	secret, err := fittingSecretKey(ctx, n.config, store)
	if err != nil {
		return err
	}
	if secret == "" {
		if secret, err = n.config.MakeSecretKey(); err != nil {
			return err
		}
	}
	if n.secrets, err = seal.Open(ctx, store, secret); err != nil {
		return err
	}
	if n.stock, err = stock.New(ctx, n.engine, secret); err != nil {
		return err
	}
	measures.WatchStock(n.stock)
	return nil
}

// fittingSecretKey returns the key, or "" if there is none and the database needs none.
func fittingSecretKey(ctx context.Context, cfg *config.Config, store *db.Store) (string, error) {
	secret, source, err := cfg.SecretKey()
	if err != nil {
		return "", err
	}
	switch err = seal.Check(ctx, store, secret); {
	case errors.Is(err, seal.ErrWrongKey):
		return "", fmt.Errorf("%w: check %s", err, source)
	case errors.Is(err, seal.ErrNoKey) && source != config.SecretKeyVariable:
		return "", fmt.Errorf("%w: put %s back, or set %s", err, source, config.SecretKeyVariable)
	case errors.Is(err, seal.ErrNoKey):
		return "", fmt.Errorf("%w: set %s", err, source)
	}
	return secret, err
}

func checkSecretKey(ctx context.Context, cfg *config.Config) (string, error) {
	file, local := cfg.Database.File()
	if _, err := os.Stat(file); local && errors.Is(err, fs.ErrNotExist) { // opening it would create it
		_, _, err := cfg.SecretKey()
		return "nothing is encrypted yet", err
	}
	store, err := dburl.Open(ctx, string(cfg.Database), db.NoMigrate())
	if err != nil {
		return "not checked, since the database cannot be reached", nil
	}
	defer store.Close()
	switch secret, err := fittingSecretKey(ctx, cfg, store); {
	case secret != "" || err != nil:
		return "it fits the database", err
	case local:
		return "it will be made at the next start", nil
	}
	return "none: set " + config.SecretKeyVariable + " before you use stock", nil
}
