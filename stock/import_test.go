package stock_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/stock"
)

func TestRepeatsAreSkippedInEveryPool(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		r.add("cards", "a", "b")
		must(t, r.step(r.Sell, r.hold("cards", "ann")...))
		result := r.add("other", "A", "a", "b", "A", "a")
		var got []string
		for _, repeat := range result.Repeats {
			got = append(got, fmt.Sprint(repeat.Index, repeat.First, " ", repeat.Item.Pool, " ", repeat.Item.Status))
		}
		if want := []string{"1 1 cards sold", "2 2 cards free", "3 0  ", "4 1 cards sold"}; result.Added != 1 || !slices.Equal(got, want) {
			t.Errorf("%d %q", result.Added, got)
		}
	})
}

func TestOverlappingImportsAtOnce(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		const n = 1200
		var (
			imports sync.WaitGroup
			added   atomic.Int64
		)
		for i, r := range []rig{newRig(t, url), newRig(t, url), newRig(t, url)} {
			secrets := numbered("code-", n)
			if i == 1 {
				slices.Reverse(secrets)
			}
			imports.Go(func() {
				result, err := r.Import(t.Context(), fmt.Sprint("pool", i%2), secrets)
				if added.Add(int64(result.Added)); err != nil || result.Added+len(result.Repeats) != n {
					t.Error(result.Added, err)
				}
			})
		}
		if imports.Wait(); added.Load() != n {
			t.Error(added.Load())
		}
	})
}

func TestAnImportThatFailsAddsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		for field, secrets := range map[string][]string{
			"items[1]": {"a", " "}, "items[2]": {"a", "b", "\xff"}, "items[0]": {strings.Repeat("x", stock.MaxSecret+1)},
			"items": make([]string, stock.MaxImport+1),
		} {
			_, err := r.Import(t.Context(), "cards", secrets)
			if invalid, ok := errors.AsType[*pawl.InvalidError](err); !ok || invalid.Field != field {
				t.Error(field, err)
			}
		}
		rename := func(from, to string) {
			_, err := r.store.ExecContext(t.Context(), "ALTER TABLE "+from+" RENAME TO "+to)
			must(t, err)
		}
		rename("pawl_stock_tallies", "away") // which an import writes last
		secrets := numbered("code-", 1100)
		if _, err := r.Import(t.Context(), "cards", secrets); err == nil || strings.Contains(err.Error(), "code-") {
			t.Error(err)
		}
		rename("away", "pawl_stock_tallies")
		if _, err := r.Pool(t.Context(), "cards"); !errors.Is(err, pawl.ErrNotFound) {
			t.Error(err)
		}
		if result := r.add("cards", secrets...); result.Added != len(secrets) {
			t.Error(result.Added)
		}
	})
}

func TestTheFirstImportSettlesTheKey(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		is := func(err, want error) {
			t.Helper()
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		keyless, err := open(t, url, "")
		must(t, err)
		early, err := open(t, url, "another key")
		must(t, err)
		_, err = keyless.Import(t.Context(), "cards", []string{"a"})
		is(err, stock.ErrNoKey)

		newRig(t, url).add("cards", "a")
		_, err = early.Import(t.Context(), "cards", []string{"a"})
		is(err, stock.ErrWrongKey)
		for r, want := range map[rig]error{keyless: stock.ErrNoKey, early: stock.ErrWrongKey} {
			is(r.store.Tx(t.Context(), func(tx *db.Tx) error { _, err := r.Hold(t.Context(), tx, "cards", "ann"); return err }), want)
		}
		_, err = open(t, url, "another key")
		is(err, stock.ErrWrongKey)
		_, err = open(t, url, "")
		is(err, stock.ErrNoKey)
	})
}

func TestSecretsAreSealedToTheirRows(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		r.add("cards", "first-secret", "second-secret")
		sealed, err := query.Column[[]byte](t.Context(), r.store, "SELECT sealed FROM pawl_stock_secrets ORDER BY id")
		if err != nil || bytes.Contains(slices.Concat(sealed...), []byte("secret")) {
			t.Fatal(sealed, err)
		}
		claims := r.hold("cards", "ann")
		must(t, r.step(r.Sell, claims...))
		_, err = query.Exec(t.Context(), r.store, "UPDATE pawl_stock_secrets SET sealed = ?", sealed[1])
		must(t, err)
		if secret, err := r.Secret(t.Context(), claims[0]); !errors.Is(err, seal.ErrUnreadable) {
			t.Error(secret, err)
		}
	})
}

func TestListAndRemove(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		r.add("cards", "a", "b", "c", "d", "e")
		r.add("other", "f")
		claims := r.hold("cards", "ann", "bob", "cy")
		must(t, r.step(r.Sell, claims[0]))
		must(t, r.step(r.Release, claims[1]))
		list := func(filter stock.Filter, want string) []stock.Item {
			t.Helper()
			items, err := r.List(t.Context(), "cards", filter)
			var got string
			for _, item := range items {
				got += item.Secret + ":" + string(item.Status) + " "
			}
			if err != nil || got != want {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
			return items
		}
		page := list(stock.Filter{Limit: 3, Secrets: true}, "a:sold b:free c:held ")
		list(stock.Filter{After: page[2].ID, Secrets: true}, "d:free e:free ")
		list(stock.Filter{Status: stock.Held}, ":held ")

		if n, err := r.Remove(t.Context(), "other", page[1].ID); n != 0 || err != nil {
			t.Error(n, err)
		}
		if n, err := r.Remove(t.Context(), "cards", page[0].ID, page[1].ID, page[2].ID); n != 1 {
			t.Error(n, err)
		}
		if n, err := r.RemoveAll(t.Context(), "cards"); n != 2 {
			t.Error(n, err)
		}
		list(stock.Filter{Secrets: true}, "a:sold c:held ")
		if result := r.add("other", "a", "b", "c", "d"); result.Added != 2 {
			t.Error(result)
		}
	})
}

func TestLowPools(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		low := func(want bool) {
			t.Helper()
			if pool, err := r.Pool(t.Context(), "cards"); err != nil || pool.Low != want {
				t.Error(pool, err)
			}
		}
		r.add("cards", numbered("code-", 10)...)
		low(false)
		r.hold("cards", "ann")
		low(true)
		must(t, r.SetLowBelow(t.Context(), "cards", 0))
		r.add("cards", "code-0")
		low(false)
	})
}
