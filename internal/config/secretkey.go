package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"
)

const (
	// SecretKeyVariable gives the key that encrypts stock and goods.
	SecretKeyVariable = "PAWL_SECRET_KEY"
	// SecretKeyFile is the name of that key in a [DataDir], where only SQLite has it.
	SecretKeyFile = "secret.key"

	shortestSecretKey = 16
)

// SecretKey returns the key, which is empty if there is none, and the variable
// or file that it comes from, or should.
func (c *Config) SecretKey() (key, source string, err error) {
	key, source = strings.TrimSpace(os.Getenv(SecretKeyVariable)), SecretKeyVariable
	if _, local := c.Database.File(); key == "" && local {
		source = c.Data.Path(SecretKeyFile)
		if key, err = c.Data.Secret(SecretKeyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", "", fmt.Errorf("read the secret key: %w", err)
		}
	}
	if key != "" && utf8.RuneCountInString(key) < shortestSecretKey {
		return "", "", fmt.Errorf("%s must have at least %d characters: make one with openssl rand -hex 32", source, shortestSecretKey)
	}
	return key, source, nil
}

// MakeSecretKey saves a new key for SQLite. For a database that nodes can share
// it returns none, since each node would make its own.
func (c *Config) MakeSecretKey() (string, error) {
	if _, local := c.Database.File(); !local {
		return "", nil
	}
	return c.Data.EnsureSecret(SecretKeyFile, rand.Text()+rand.Text())
}
