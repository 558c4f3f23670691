package apikey

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/testdb"
)

func open(t *testing.T, url string) *Store {
	t.Helper()
	keys, err := Open(t.Context(), testdb.Open(t, url), "root")
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestKeysOnTwoNodes(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		ctx, here, there := t.Context(), open(t, url), open(t, url)
		for _, secret := range []string{"", "roo", NewSecret()} {
			if _, err := there.Verify(ctx, secret); !errors.Is(err, ErrUnknownKey) {
				t.Errorf("%q: %v", secret, err)
			}
		}
		_, secret, err := here.Create(ctx, "shop", []Scope{"read", "work:a:b"})
		if err != nil {
			t.Fatal(err)
		}
		if _, _, err := there.Create(ctx, "shop", []Scope{"admin"}); !errors.Is(err, ErrNameTaken) {
			t.Errorf("a second key of one name: %v", err)
		}
		for _, node := range []*Store{here, there} {
			if key, err := node.Verify(ctx, secret); err != nil || key.Name != "shop" || key.Permit(Work, "a:b") != nil {
				t.Fatalf("got %+v, %v", key, err)
			}
		}
		if rows, err := keyRows.Select(ctx, here.db, ""); err != nil || strings.Contains(string(rows[0].hash), secret[len(prefix):]) {
			t.Errorf("stored %v, %v", rows, err)
		}

		if err := here.Revoke(ctx, "shop"); err != nil {
			t.Fatal(err)
		}
		limit := time.Now().Add(maxAge)
		if _, err := here.Verify(ctx, secret); !errors.Is(err, ErrUnknownKey) {
			t.Errorf("on the node that revoked it: %v", err)
		}
		for now := range time.Tick(20 * time.Millisecond) {
			if _, err := there.Verify(ctx, secret); errors.Is(err, ErrUnknownKey) {
				break
			} else if now.After(limit) {
				t.Fatalf("on the other node, after %v: %v", maxAge, err)
			}
		}
		if err := there.Revoke(ctx, "shop"); !errors.Is(err, pawl.ErrNotFound) {
			t.Errorf("a second revocation: %v", err)
		}
	})
}

func TestUnknownSecretsShareReads(t *testing.T) {
	t.Parallel()
	keys, began := open(t, testdb.URL(t, testdb.SQLite)), time.Now()
	var seen sync.Map
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			_, _ = keys.Verify(t.Context(), NewSecret())
			seen.Store(keys.cache.latest.Load(), true)
		})
	}
	callers.Wait()
	reads := 0
	for range seen.Range {
		reads++
	}
	if most := 1 + int(time.Since(began)/readGap); reads > most {
		t.Errorf("%d reads, want at most %d", reads, most)
	}
}

func TestScopes(t *testing.T) {
	for _, test := range []struct {
		scope    Scope
		action   Action
		resource string
		allowed  bool
	}{
		{"admin", Work, "mail", true},
		{"read", Read, "", true},
		{"read", Admin, "", false},
		{"work:*", Work, "mail", true},
		{"work:*", Enqueue, "mail", false},
		{"work:*", Read, "", false},
		{"work:mail", Work, "Mail", false},
		{"work:mail", Work, "mail:eu", false},
		{"work:mail", Work, "*", false},
	} {
		if err := (&Key{Scopes: []Scope{test.scope}}).Permit(test.action, test.resource); (err == nil) != test.allowed {
			t.Errorf("%+v: %v", test, err)
		}
	}
	for _, scope := range []Scope{"", "*", "work", "work:", "work:a*", "work:a admin", "admin:mail", "read:mail", "fly:mail"} {
		if scope.check("scope") == nil {
			t.Errorf("%q was accepted", scope)
		}
	}
}
