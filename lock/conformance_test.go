package lock_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/lock"
)

// Every store must pass each of these, with a and b as two nodes.
var conformance = map[string]func(t *testing.T, a, b node){
	"only the holder holds and releases": func(t *testing.T, a, b node) {
		before := time.Now()
		first := a.take("one")
		if left := first.ExpiresAt.Sub(before); left < 59*time.Second || left > 90*time.Second {
			t.Errorf("the default ttl is %v", left)
		}
		if first.Fence < before.UnixMicro() || first.Fence > time.Now().UnixMicro() {
			t.Errorf("the fence %d is not the time", first.Fence)
		}
		a.expectShutOut("one")
		b.expectShutOut("one")
		b.expectGone("one", lock.Grant{Token: "guess"})
		b.expectGone("another", first)
		b.release("one", first, 0)
		if second := b.take("one"); second.Fence <= first.Fence {
			t.Errorf("fence %d follows %d", second.Fence, first.Fence)
		}
		a.expectGone("one", first)
		a.expectShutOut("one")
	},

	"an owner enters again, and each token releases one level": func(t *testing.T, a, b node) {
		outer, inner := a.take("again", lock.Owner("me")), b.take("again", lock.Owner("me"))
		if inner.Fence != outer.Fence || inner.Token == outer.Token || outer.Count != 1 || inner.Count != 2 {
			t.Fatalf("got %+v and %+v", outer, inner)
		}
		_, err := b.Try(t.Context(), "again", lock.Owner("Me"))
		expect(t, err, lock.ErrHeld)
		a.release("again", outer, 1)
		a.expectGone("again", outer)
		b.expectShutOut("again")
		a.release("again", inner, 0)
		if next := a.take("again", lock.Owner("me")); next.Fence <= outer.Fence || next.Count != 1 {
			t.Errorf("got %+v after %+v", next, outer)
		}
	},

	"each level has its own time": func(t *testing.T, a, b node) {
		outer := a.take("levels", lock.Owner("me"))
		unheard := a.take("levels", lock.Owner("me"), lock.TTL(short))
		eventually(t, func() bool {
			renewed, err := a.Renew(t.Context(), "levels", outer.Token, short)
			if must(t, err); renewed.ExpiresAt.Before(outer.ExpiresAt) {
				t.Fatal("a renewal shortened the hold")
			}
			return renewed.Count == 1
		})
		a.expectGone("levels", unheard)
		b.expectShutOut("levels")
		a.release("levels", outer, 0)
	},

	"a repeated acquire adds nothing": func(t *testing.T, a, _ node) {
		for range 2 {
			grant, err := a.Store().Acquire(t.Context(), "repeat", "me", "token", time.Minute)
			if err != nil || grant.Count != 1 {
				t.Fatalf("got %+v, %v", grant, err)
			}
		}
	},

	"a dead holder's lock expires, and not early": func(t *testing.T, a, b node) {
		asked := time.Now()
		dead := a.take("dead", lock.TTL(short))
		if next := b.take("dead"); time.Since(asked) < short || next.Fence <= dead.Fence {
			t.Errorf("got %+v only %v after %+v", next, time.Since(asked), dead)
		}
		a.expectGone("dead", dead)
	},

	"a lock renews itself while others try": func(t *testing.T, a, b node) {
		held := a.hold("kept", lock.TTL(2*time.Second))
		for range time.Tick(20 * time.Millisecond) {
			b.expectShutOut("kept")
			info, err := b.Holder(t.Context(), "kept")
			if must(t, err); info.ExpiresAt.Sub(info.AcquiredAt) > 4500*time.Millisecond {
				break
			}
		}
		must(t, held.Context().Err())
		must(t, a.hold("kept", lock.Owner(held.Owner())).Release())
		must(t, errors.Join(held.Release(), held.Release()))
		expect(t, context.Cause(held.Context()), context.Canceled)
		_, err := b.Holder(t.Context(), "kept")
		expect(t, err, pawl.ErrNotFound)
	},

	"a wait ends at its limit, or with its context": func(t *testing.T, a, b node) {
		a.take("busy")
		began := time.Now()
		_, err := b.Wait(t.Context(), "busy", short)
		if expect(t, err, lock.ErrHeld); time.Since(began) < short {
			t.Errorf("it waited for %v", time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), short)
		defer cancel()
		_, err = b.Wait(ctx, "busy", time.Hour)
		expect(t, err, context.DeadlineExceeded)
	},

	"waiters with one owner enter together": func(t *testing.T, a, b node) {
		blocker := a.take("team")
		var team sync.WaitGroup
		for _, n := range []node{a, a, b} {
			team.Go(func() { _, _ = n.Acquire(t.Context(), "team", time.Hour, lock.Owner("us")) })
		}
		eventually(t, func() bool { return a.Waiting("team")+b.Waiting("team") == 3 })
		a.release("team", blocker, 0)
		eventually(t, func() bool { return a.count("team") == 3 })
		team.Wait()
	},

	"waiters take turns": func(t *testing.T, a, b node) {
		var inside, lastFence atomic.Int64
		var all sync.WaitGroup
		for i := range 30 {
			all.Go(func() {
				held, err := []node{a, b}[i%2].Wait(t.Context(), "turns", patience)
				if err != nil {
					t.Error(err)
					return
				}
				if inside.Add(1) != 1 || lastFence.Swap(held.Fence()) >= held.Fence() {
					t.Error("two hold the lock, or its fence fell")
				}
				time.Sleep(time.Millisecond) // the work
				inside.Add(-1)
				if err := held.Release(); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	},

	"names are bytes, and are listed in their order": func(t *testing.T, a, b node) {
		names := []string{"a", "A", "a ", "a\x00", "é", "e\u0301", "{}", "{x}", "}{", "*", "a/b?c", `"'\`, "订单:1", "😀", longestName}
		for i := range 120 {
			names = append(names, fmt.Sprint("many-", i))
		}
		for _, name := range names {
			a.take(name, lock.Owner("所有者\x00 "))
		}
		a.release("released", a.take("released"), 0)
		a.take("expired", lock.TTL(short))
		eventually(t, func() bool { return a.count("expired") == 0 })
		var listed []string
		for page := (pawl.Page{Limit: 40}); ; {
			held, next, err := b.List(t.Context(), page)
			must(t, err)
			for _, info := range held {
				if info.Owner == "所有者\x00 " && info.Count == 1 || info.Name == "released" || info.Name == "expired" {
					listed = append(listed, info.Name)
				}
			}
			if page.Cursor = next; next == "" {
				break
			}
		}
		if slices.Sort(names); !slices.Equal(listed, names) {
			t.Errorf("got %q", listed)
		}
	},
}

func TestConformance(t *testing.T) {
	eachStore(t, func(t *testing.T, s site) {
		a, b := s.node(t), s.node(t)
		for name, test := range conformance {
			t.Run(name, func(t *testing.T) {
				a.t, b.t = t, t
				test(t, a, b)
			})
		}
	})
}

func TestAnOwnerMayEnterOnlySoOften(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sql", onRedis} {
		t.Run(kind, func(t *testing.T) {
			n := localSite(t, kind).node(t)
			var all sync.WaitGroup
			for range 10 {
				all.Go(func() {
					for range lock.MaxCount / 10 {
						_, _ = n.Acquire(t.Context(), "deep", 0, lock.Owner("me"), lock.TTL(time.Hour))
					}
				})
			}
			all.Wait()
			_, err := n.Wait(t.Context(), "deep", time.Hour, lock.Owner("me"))
			if expect(t, err, lock.ErrTooDeep); n.count("deep") != lock.MaxCount {
				t.Errorf("the count is %d", n.count("deep"))
			}
		})
	}
}

func TestBadInputIsRefused(t *testing.T) {
	t.Parallel()
	n, ctx := localSite(t, "sql").node(t), t.Context()
	second := func(_ any, err error) error { return err }
	_, _, badCursor := n.List(ctx, pawl.Page{Cursor: "?"})
	for _, test := range []struct {
		field string
		err   error
	}{
		{"name", second(n.Try(ctx, ""))},
		{"name", second(n.Try(ctx, longestName+"n"))},
		{"name", second(n.Try(ctx, "\xff"))},
		{"owner", second(n.Try(ctx, "a", lock.Owner(strings.Repeat("o", 201))))},
		{"ttl", second(n.Try(ctx, "a", lock.TTL(99*time.Millisecond)))},
		{"ttl", second(n.Renew(ctx, "a", "token", 25*time.Hour))},
		{"wait", second(n.Wait(ctx, "a", -1))},
		{"token", second(n.Release(ctx, "a", ""))},
		{"cursor", badCursor},
	} {
		if invalid, ok := errors.AsType[*pawl.InvalidError](test.err); !ok || invalid.Field != test.field {
			t.Errorf("got %v for a bad %s", test.err, test.field)
		}
	}
}
