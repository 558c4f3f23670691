package stock_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/pawltest"
	"github.com/pawl/pawl/stock"
)

func TestEachStepChecksTheClaim(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		refused := func(err error) {
			t.Helper()
			if !errors.Is(err, stock.ErrNotOwner) {
				t.Errorf("got %v", err)
			}
		}
		r.add("cards", "007", "b", "c")
		r.add("other", "d")
		claims := r.hold("cards", "ann", "bob", "cy", "late")
		if len(claims) != 3 || claims[2].Owner != "cy" || len(r.hold("missing", "ann")) != 0 {
			t.Fatal(claims)
		}
		ann, bob, cy := claims[0], claims[1], claims[2]
		_, err := r.Secret(t.Context(), ann)
		refused(err)
		refused(r.step(r.Sell, ann, stock.Claim{Item: bob.Item, Owner: "BOB"}))
		refused(r.step(r.Sell, ann, stock.Claim{Item: 999, Owner: "ann"}))
		r.expect("cards", 0, 3, 0, 0)

		must(t, r.step(r.Sell, ann, cy, ann))
		must(t, r.step(r.Sell, ann))
		refused(r.step(r.Release, ann))
		must(t, r.step(r.Release, bob))
		refused(r.step(r.Retire, stock.Claim{Item: bob.Item}))
		r.expect("cards", 1, 0, 2, 0)
		if secret, err := r.Secret(t.Context(), ann); secret != "007" {
			t.Error(secret, err)
		}

		if dee := r.hold("cards", "dee"); dee[0].Item != bob.Item {
			t.Error(dee)
		}
		refused(r.step(r.Release, bob))
		refused(r.step(r.Sell, bob))
		must(t, r.step(r.Retire, ann))
		must(t, r.step(r.Retire, ann))
		refused(r.step(r.Release, ann))
		refused(r.step(r.Sell, ann))
		r.expect("cards", 0, 1, 1, 1)
	})
}

func TestCallersOwnTransaction(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		r.add("cards", "a")
		for sold, commit := range []bool{false, true} {
			tx, err := r.store.DB().BeginTx(t.Context(), nil)
			must(t, err)
			claims, err := r.Hold(t.Context(), tx, "cards", "ann", "bob")
			must(t, err)
			must(t, r.Sell(t.Context(), tx, claims...))
			if commit {
				must(t, tx.Commit())
			} else {
				must(t, tx.Rollback())
			}
			r.expect("cards", int64(1-sold), 0, int64(sold), 0)
		}
	})
}

func TestConcurrentHoldersNeverShareAnItem(t *testing.T) {
	t.Parallel()
	errGaveUp := errors.New("gave up")
	testdb.On(t, []string{testdb.SQLite, testdb.Postgres, testdb.PgBouncer, testdb.MySQL, testdb.MariaDB}, func(t *testing.T, url string) {
		const items = 600
		nodes := []rig{newRig(t, url), newRig(t, url)}
		nodes[0].add("cards", numbered("code-", items)...)
		var (
			buyers sync.WaitGroup
			sold   sync.Map
		)
		for buyer := range 12 {
			buyers.Go(func() {
				r, random := nodes[buyer%2], rand.New(rand.NewPCG(1, uint64(buyer)))
				for round := 0; ; round++ {
					var claims []stock.Claim
					err := r.store.Tx(t.Context(), func(tx *db.Tx) (err error) {
						claims, err = r.Hold(t.Context(), tx, "cards", numbered(fmt.Sprint(buyer, "/", round, "/"), 1+random.IntN(20))...)
						if err == nil && random.IntN(4) == 0 {
							return errGaveUp
						}
						return err
					})
					if errors.Is(err, errGaveUp) {
						continue
					}
					step := r.Release
					if err == nil && random.IntN(4) > 0 {
						step = r.Sell
						for _, c := range claims {
							if other, taken := sold.LoadOrStore(c.Item, c.Owner); taken {
								t.Errorf("%+v is also %s's", c, other)
							}
						}
					}
					if err = errors.Join(err, r.store.Tx(t.Context(), func(tx *db.Tx) error { return step(t.Context(), tx, claims...) })); err != nil {
						t.Error(err)
					}
					if err != nil || len(claims) == 0 {
						return
					}
				}
			})
		}
		buyers.Wait()
		nodes[1].expect("cards", 0, 0, items, 0)
		for item, err := range nodes[0].All(t.Context()) {
			if owner, _ := sold.Load(item.ID); err != nil || owner != item.Owner {
				t.Fatal(item, owner, err)
			}
		}
	})
}

func TestItemsThatOthersAreTaking(t *testing.T) {
	t.Parallel()
	testdb.Servers(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		r.add("cards", "a", "b", "c")
		open, err := r.store.DB().BeginTx(t.Context(), nil)
		must(t, err)
		defer open.Rollback()
		first, err := r.Hold(t.Context(), open, "cards", "ann")
		must(t, err)
		if next := r.hold("cards", "bob"); len(next) != 1 || next[0].Item == first[0].Item {
			t.Fatalf("an open transaction held up the next buyer: %v", next)
		}
		if last := r.hold("cards", "cy", "dee"); len(last) != 1 {
			t.Fatalf("a transaction that stays open must not be waited for: %v", last)
		}
		must(t, r.store.Tx(t.Context(), func(tx *db.Tx) error {
			time.AfterFunc(30*time.Millisecond, func() { _ = open.Rollback() })
			claims, err := r.Hold(t.Context(), tx, "cards", "dee")
			if len(claims) != 1 {
				t.Error("sold out, though the last item's holder rolled back")
			}
			return err
		}))
	})
}

func TestAnItemFreedElsewhereIsFound(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		here, there := newRig(t, url), newRig(t, url)
		here.add("cards", "a", "b", "c")
		must(t, there.step(there.Release, here.hold("cards", "ann", "bob")[0]))
		if claims := here.hold("cards", "cy", "dee", "eve"); len(claims) != 2 {
			t.Error(claims)
		}
	})
}

func TestMoreThanOneStatementTakes(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		const n = 2100
		r.add("cards", numbered("code-", n)...)
		claims := r.hold("cards", numbered("order-", n)...)
		must(t, r.step(r.Sell, claims[:n-1]...))
		r.expect("cards", 0, 1, n-1, 0)
	})
}

func TestFoldingKeepsTheCounts(t *testing.T) {
	onEach(t, func(t *testing.T, r rig) {
		r.add("cards", "a", "b", "c")
		r.add("other", "d")
		claims := r.hold("cards", "ann", "bob")
		must(t, r.step(r.Sell, claims...))
		must(t, r.step(r.Retire, claims[0]))
		must(t, r.FoldTallies(t.Context()))
		r.expect("cards", 1, 0, 1, 1)
		if rows, err := query.Value[int](t.Context(), r.store, "SELECT COUNT(*) FROM pawl_stock_tallies"); rows != 2 {
			t.Error(rows, err)
		}
	})
}

func TestWritersAskForFolding(t *testing.T) {
	t.Parallel()
	env := pawltest.New(t)
	s, err := stock.New(t.Context(), env.Client, secretKey)
	must(t, err)
	for _, secret := range numbered("code-", 3) {
		rig{s, t, env.Store}.add("cards", secret)
	}
	env.Advance(time.Minute)
	if rows, err := query.Value[int](t.Context(), env.Store, "SELECT COUNT(*) FROM pawl_stock_tallies"); rows != 1 {
		t.Error(rows, err)
	}
}
