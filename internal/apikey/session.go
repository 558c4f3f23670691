package apikey

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// ErrNoSession is returned for a session or link that is unknown, spent or
// expired, or whose key is gone.
var ErrNoSession = errors.New("the session is not valid")

// How long a session and a sign-in link last.
const (
	SessionLife = 7 * 24 * time.Hour
	LinkLife    = 15 * time.Minute
)

// maxSessions is for each key. Past it, the oldest go.
const maxSessions = 200

// purpose is hashed with a token, so that a link is no session.
type purpose string

const (
	forSession purpose = "session "
	forLink    purpose = "link "
)

func (p purpose) hash(token string) query.Raw {
	sum := hashOf(string(p) + token)
	return query.Raw(sum[:])
}

type sessionRow struct {
	hash      query.Raw
	keyName   string
	proof     []byte
	expiresAt int64
}

var sessionRows = query.NewTable("pawl_sessions", "hash, key_name, proof, expires_at",
	func(s *sessionRow) []any { return []any{&s.hash, &s.keyName, &s.proof, &s.expiresAt} })

// proof changes with the key's secret, and without the token says nothing about it.
func (k *Key) proof(token string) []byte {
	mac := hmac.New(sha256.New, k.hash[:])
	mac.Write([]byte(token))
	return mac.Sum(nil)
}

// StartSession returns a token that stands for key, on every node that accepts that key.
func (s *Store) StartSession(ctx context.Context, key *Key) (token string, err error) {
	return s.issue(ctx, forSession, key, SessionLife)
}

// Session returns the key that a session stands for, or [ErrNoSession].
func (s *Store) Session(ctx context.Context, token string) (*Key, error) {
	return s.holder(ctx, forSession, token)
}

// EndSession ends a session on every node.
func (s *Store) EndSession(ctx context.Context, token string) error {
	_, err := s.spend(ctx, forSession, token)
	return err
}

// NewLink returns a token that [Store.UseLink] trades for key, once.
func (s *Store) NewLink(ctx context.Context, key *Key) (token string, err error) {
	return s.issue(ctx, forLink, key, LinkLife)
}

// LinkPath is where, on the main port, the console takes a link's token.
func LinkPath(token string) string { return "/console/sign-in?token=" + token }

// FirstLink is [Store.NewLink] for the admin key the first time that it is
// called on a database. After that the token is empty.
func (s *Store) FirstLink(ctx context.Context) (token string, err error) {
	mark := sessionRow{hash: "first link", proof: []byte{0}, expiresAt: math.MaxInt64}
	var added int64
	err = s.db.Tx(ctx, func(tx *db.Tx) (err error) {
		added, err = sessionRows.InsertMissing(ctx, tx, []sessionRow{mark})
		return err
	})
	if err != nil || added == 0 {
		return "", err
	}
	return s.NewLink(ctx, s.admin)
}

// UseLink spends a link and returns its key, or [ErrNoSession].
func (s *Store) UseLink(ctx context.Context, token string) (*Key, error) {
	key, err := s.holder(ctx, forLink, token)
	if err != nil {
		return nil, err
	}
	if spent, err := s.spend(ctx, forLink, token); err != nil || spent == 0 {
		return nil, cmp.Or(err, ErrNoSession)
	}
	return key, nil
}

func (s *Store) issue(ctx context.Context, p purpose, key *Key, life time.Duration) (string, error) {
	token, now := strings.ToLower(rand.Text()), s.db.Now()
	row := sessionRow{p.hash(token), key.Name, key.proof(token), now.Add(life).UnixMilli()}
	return token, s.db.Tx(ctx, func(tx *db.Tx) error {
		surplus, err := query.Value[int64](ctx, tx,
			"SELECT expires_at FROM pawl_sessions WHERE key_name = ? ORDER BY expires_at DESC LIMIT 1 OFFSET ?", key.Name, maxSessions-1)
		if err != nil {
			return err
		}
		_, err = query.Exec(ctx, tx, "DELETE FROM pawl_sessions WHERE expires_at <= ? OR key_name = ? AND expires_at <= ?",
			now.UnixMilli(), key.Name, surplus)
		if err != nil {
			return err
		}
		return sessionRows.Insert(ctx, tx, []sessionRow{row})
	})
}

// holder reads the key afresh, so that revoking it ends its sessions at once.
func (s *Store) holder(ctx context.Context, p purpose, token string) (*Key, error) {
	sessions, err := sessionRows.Select(ctx, s.db, "WHERE hash = ? AND expires_at > ?", p.hash(token), s.db.Now().UnixMilli())
	if err != nil || len(sessions) == 0 {
		return nil, cmp.Or(err, ErrNoSession)
	}
	key := s.admin
	if name := sessions[0].keyName; name != adminName {
		rows, err := keyRows.Select(ctx, s.db, "WHERE name = ?", name)
		if err != nil || len(rows) == 0 {
			return nil, cmp.Or(err, ErrNoSession)
		}
		key = new(rows[0].key())
	}
	if !hmac.Equal(sessions[0].proof, key.proof(token)) {
		return nil, ErrNoSession
	}
	return key, nil
}

func (s *Store) spend(ctx context.Context, p purpose, token string) (removed int64, err error) {
	err = s.db.Tx(ctx, func(tx *db.Tx) (err error) {
		removed, err = query.Exec(ctx, tx, "DELETE FROM pawl_sessions WHERE hash = ?", p.hash(token))
		return err
	})
	return removed, err
}
