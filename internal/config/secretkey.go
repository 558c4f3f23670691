package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const (
	// SecretKeyVariable gives the key that encrypts stock and goods.
	SecretKeyVariable = "PAWL_SECRET_KEY"
	// SecretKeyFile is the name of that key in a [DataDir], where only SQLite has it.
	SecretKeyFile = "secret.key"
)

// SecretKey returns the key, which is empty if there is none, and the variable
// or file that it comes from, or should.
func (c *Config) SecretKey() (key, source string, err error) {
	key = strings.TrimSpace(os.Getenv(SecretKeyVariable))
	if _, local := c.Database.File(); key != "" || !local {
		return key, SecretKeyVariable, nil
	}
	if key, err = c.Data.Secret(SecretKeyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("read the secret key: %w", err)
	}
	return key, c.Data.Path(SecretKeyFile), nil
}

// MakeSecretKey saves a new key for SQLite. For a database that nodes can share
// it returns none, since each node would make its own.
func (c *Config) MakeSecretKey() (string, error) {
	if _, local := c.Database.File(); !local {
		return "", nil
	}
	return c.Data.EnsureSecret(SecretKeyFile, rand.Text()+rand.Text())
}
