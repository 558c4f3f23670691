// Package seal encrypts what Pawl keeps secret in its database, with AES-256-GCM
// under the installation's secret key.
//
// A database takes the key with which something is first stored in it, and from
// then on refuses any other. Until then the key can change freely.
package seal

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

var (
	// ErrNoKey is returned when a secret key is needed and none was given.
	ErrNoKey = errors.New("no secret key was given")
	// ErrWrongKey is returned when the database has secrets under another key.
	ErrWrongKey = errors.New("the secret key is not the one that this database's secrets are encrypted with")
	// ErrUnreadable is returned for a value that was changed, or was sealed under another key or label.
	ErrUnreadable = errors.New("a stored secret cannot be decrypted: it is damaged, or has another secret key")
)

//go:embed migrations/*.sql
var migrations embed.FS

var keySchema = schema.Define("seal", migrations)

// version begins each sealed value.
const version = 1

// Key seals and unseals, and is safe for concurrent use. A nil Key stands for
// none: each of its methods returns [ErrNoKey].
type Key struct {
	aead        cipher.AEAD
	digestKey   []byte
	fingerprint string
	// confirmed is set once the database is known to have this key.
	confirmed atomic.Bool
}

// Open returns the key that secret stands for, or nil if it is empty, after
// creating the package's table and making the test of [Check].
func Open(ctx context.Context, store *db.Store, secret string) (*Key, error) {
	if err := keySchema.Ensure(ctx, store); err != nil {
		return nil, err
	}
	key, err := derive(secret)
	if err != nil {
		return nil, err
	}
	return key, key.check(ctx, store)
}

// Check returns [ErrWrongKey] or [ErrNoKey] if the database has secrets that
// secret cannot open. It creates nothing.
func Check(ctx context.Context, store *db.Store, secret string) error {
	if version, err := keySchema.Version(ctx, store); err != nil || version == 0 {
		return err
	}
	key, err := derive(secret)
	if err != nil {
		return err
	}
	return key.check(ctx, store)
}

func derive(secret string) (*Key, error) {
	if secret == "" {
		return nil, nil
	}
	material, err := hkdf.Key(sha256.New, []byte(secret), nil, "pawl secret key", 32+32+16)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(material[:32])
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead: aead, digestKey: material[32:64], fingerprint: hex.EncodeToString(material[64:])}, err
}

func (k *Key) check(ctx context.Context, on query.On) error {
	switch stored, err := storedFingerprint(ctx, on); {
	case err != nil || stored == "":
		return err
	case k == nil:
		return fmt.Errorf("the database has encrypted secrets, and %w", ErrNoKey)
	case stored != k.fingerprint:
		return ErrWrongKey
	}
	return nil
}

// Confirm returns [ErrWrongKey] if another process has given the database its own
// key since [Open]. Once the database has k, it makes no more calls.
func (k *Key) Confirm(ctx context.Context, on query.On) error {
	if k == nil {
		return ErrNoKey
	}
	if k.confirmed.Load() {
		return nil
	}
	stored, err := storedFingerprint(ctx, on)
	if err == nil && stored != "" && stored != k.fingerprint {
		return ErrWrongKey
	}
	k.confirmed.Store(stored == k.fingerprint)
	return err
}

func storedFingerprint(ctx context.Context, on query.On) (string, error) {
	return query.Value[string](ctx, on, "SELECT fingerprint FROM pawl_secret_key WHERE id = 1")
}

type keyRow struct {
	id          int64
	fingerprint string
}

var keyTable = query.NewTable("pawl_secret_key", "id, fingerprint", func(r *keyRow) []any { return []any{&r.id, &r.fingerprint} })

// Bind must be called in each transaction that stores a sealed value, which
// must be one from [db.Store.Tx]. It makes k the database's key, or returns
// [ErrWrongKey]. After the first time it is one read, and locks nothing.
func (k *Key) Bind(ctx context.Context, tx *db.Tx) error {
	if k == nil {
		return ErrNoKey
	}
	if stored, err := storedFingerprint(ctx, tx); err != nil || stored == k.fingerprint {
		return err
	}
	if _, err := keyTable.InsertMissing(ctx, tx, []keyRow{{1, k.fingerprint}}); err != nil {
		return err
	}
	return k.check(ctx, tx)
}

// Seal encrypts plain. The label says whose value it is, as in "goods " and an
// order's id, so that a value copied to another row does not open there.
func (k *Key) Seal(plain []byte, label string) ([]byte, error) {
	if k == nil {
		return nil, ErrNoKey
	}
	return k.aead.Seal([]byte{version}, nil, plain, []byte(label)), nil
}

// Unseal decrypts what [Key.Seal] made with the same label.
func (k *Key) Unseal(sealed []byte, label string) ([]byte, error) {
	if k == nil {
		return nil, ErrNoKey
	}
	if len(sealed) == 0 || sealed[0] != version {
		return nil, ErrUnreadable
	}
	plain, err := k.aead.Open(nil, nil, sealed[1:], []byte(label))
	if err != nil {
		return nil, ErrUnreadable
	}
	return plain, nil
}

// Digest returns 16 bytes that are equal for equal values, and tell nothing
// about a value to whoever lacks the key.
func (k *Key) Digest(plain []byte) ([]byte, error) {
	if k == nil {
		return nil, ErrNoKey
	}
	mac := hmac.New(sha256.New, k.digestKey)
	mac.Write(plain)
	return mac.Sum(nil)[:16], nil
}
