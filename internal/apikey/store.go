// Package apikey makes, checks and revokes API keys, and the console's sessions
// that stand for them. Only hashes are stored.
package apikey

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

var (
	// ErrUnknownKey is returned for a secret that belongs to no key.
	ErrUnknownKey = errors.New("the API key is not valid")
	// ErrForbidden is returned when a key lacks a scope.
	ErrForbidden = errors.New("the API key does not allow that")
	// ErrNameTaken is returned when another key has the name.
	ErrNameTaken = errors.New("another key has that name")
)

const (
	prefix    = "pawl_"
	maxKeys   = 10_000
	maxScopes = 100
)

//go:embed migrations/*.sql
var migrations embed.FS

var keySchema = schema.Define("apikey", migrations)

// NewSecret returns a secret with 130 random bits, too many to guess from a plain hash.
func NewSecret() string { return prefix + strings.ToLower(rand.Text()) }

type hash = [sha256.Size]byte

func hashOf(secret string) hash { return sha256.Sum256([]byte(secret)) }

// adminName is that of the key that a server is started with, which is not stored.
const adminName = "admin"

// Store is the keys of one database. It is safe for concurrent use.
type Store struct {
	db    *db.Store
	admin *Key
	cache cache
}

// Open prepares the table of keys. adminSecret is accepted as well as those.
func Open(ctx context.Context, store *db.Store, adminSecret string) (*Store, error) {
	if err := keySchema.Ensure(ctx, store); err != nil {
		return nil, err
	}
	return &Store{db: store, admin: &Key{Name: adminName, Scopes: []Scope{Scope(Admin)}, hash: hashOf(adminSecret)}}, nil
}

type keyRow struct {
	name         string
	hash, scopes []byte
	createdAt    int64
}

var keyRows = query.NewTable("pawl_api_keys", "name, hash, scopes, created_at",
	func(k *keyRow) []any { return []any{&k.name, &k.hash, &k.scopes, &k.createdAt} })

func (row keyRow) key() Key {
	key := Key{Name: row.name, CreatedAt: time.UnixMilli(row.createdAt).UTC()}
	copy(key.hash[:], row.hash)
	for scope := range strings.FieldsSeq(string(row.scopes)) {
		key.Scopes = append(key.Scopes, Scope(scope))
	}
	return key
}

// Create makes a key, which works at once on every node. Its secret cannot be read again.
func (s *Store) Create(ctx context.Context, name string, scopes []Scope) (key Key, secret string, err error) {
	if err := input.CheckName("name", name); err != nil {
		return key, "", err
	}
	if len(scopes) == 0 || len(scopes) > maxScopes {
		return key, "", input.Invalid("scopes", "must list 1 to %d scopes", maxScopes)
	}
	secret = NewSecret()
	sum := hashOf(secret)
	row := keyRow{name: name, hash: sum[:], createdAt: s.db.Now().UnixMilli()}
	for i, scope := range scopes {
		if err := scope.check(fmt.Sprintf("scopes[%d]", i)); err != nil {
			return key, "", err
		}
		row.scopes = fmt.Append(row.scopes, scope, " ")
	}
	if err := s.db.Tx(ctx, func(tx *db.Tx) error { return insert(ctx, tx, row) }); err != nil {
		return key, "", err
	}
	return row.key(), secret, nil
}

func insert(ctx context.Context, tx *db.Tx, row keyRow) error {
	count, err := query.Value[int](ctx, tx, "SELECT COUNT(*) FROM pawl_api_keys")
	if err != nil {
		return err
	}
	if count >= maxKeys {
		return input.Invalid("name", "cannot be added: the limit is %d keys", maxKeys)
	}
	added, err := keyRows.InsertMissing(ctx, tx, []keyRow{row})
	if err == nil && (added == 0 || row.name == adminName) {
		return fmt.Errorf("key %s: %w", row.name, ErrNameTaken)
	}
	return err
}

// List returns the stored keys, by name.
func (s *Store) List(ctx context.Context) ([]Key, error) {
	rows, err := keyRows.Select(ctx, s.db, "ORDER BY name")
	keys := make([]Key, len(rows))
	for i, row := range rows {
		keys[i] = row.key()
	}
	return keys, err
}

// Revoke removes a key, or returns [pawl.ErrNotFound]. It stops working at once
// on this node, and within three seconds on the others.
func (s *Store) Revoke(ctx context.Context, name string) error {
	if err := input.CheckName("name", name); err != nil {
		return err
	}
	defer func() { s.cache.expire(); s.cache.revokedAt.Store(name, time.Now()) }()
	return s.db.Tx(ctx, func(tx *db.Tx) error {
		removed, err := query.Exec(ctx, tx, "DELETE FROM pawl_api_keys WHERE name = ?", name)
		if err == nil && removed == 0 {
			return fmt.Errorf("key %s: %w", name, pawl.ErrNotFound)
		}
		return err
	})
}
