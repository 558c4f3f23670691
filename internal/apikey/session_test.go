package apikey

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

func TestALinkWorksOnceOnAnyNode(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		ctx, nodes := t.Context(), []*Store{open(t, url), open(t, url)}
		token, err := nodes[0].FirstLink(ctx)
		if second, again := nodes[1].FirstLink(ctx); err != nil || again != nil || token == "" || second != "" {
			t.Fatalf("got %q, %v and then %q, %v", token, err, second, again)
		}
		if _, err := nodes[0].Session(ctx, token); !errors.Is(err, ErrNoSession) {
			t.Errorf("a link as a session: %v", err)
		}
		var admitted atomic.Int64
		var racing sync.WaitGroup
		for i := range 8 {
			racing.Go(func() {
				if _, err := nodes[i%2].UseLink(ctx, token); err == nil {
					admitted.Add(1)
				} else if !errors.Is(err, ErrNoSession) {
					t.Error(err)
				}
			})
		}
		if racing.Wait(); admitted.Load() != 1 {
			t.Errorf("the link admitted %d", admitted.Load())
		}
	})
}

func TestSessionsAreBoundedAndEndWithTheAdminKey(t *testing.T) {
	t.Parallel()
	var ticks atomic.Int64
	ctx, store := t.Context(), testdb.Open(t, testdb.URL(t, testdb.SQLite), db.WithClock(func() time.Time { return time.UnixMilli(ticks.Add(1)) }))
	keys, err := Open(ctx, store, "old")
	var token string
	for i := 0; i < maxSessions+5 && err == nil; i++ {
		token, err = keys.StartSession(ctx, keys.admin)
	}
	if err != nil {
		t.Fatal(err)
	}
	if n, err := query.Value[int](ctx, store, "SELECT COUNT(*) FROM pawl_sessions"); err != nil || n != maxSessions {
		t.Errorf("there are %d sessions: %v", n, err)
	}
	for secret, want := range map[string]error{"old": nil, "new": ErrNoSession} {
		restarted, err := Open(ctx, store, secret)
		if err == nil {
			_, err = restarted.Session(ctx, token)
		}
		if !errors.Is(err, want) {
			t.Errorf("with the %s admin key: %v", secret, err)
		}
	}
}
