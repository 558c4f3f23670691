package stock_test

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/stock"
)

const secretKey = "a key that only these tests use"

// rig is one process's stock.
type rig struct {
	*stock.Stock
	t     *testing.T
	store *db.Store
}

func open(t *testing.T, url, key string) (rig, error) {
	t.Helper()
	store := testdb.Open(t, url)
	client, err := pawl.New(t.Context(), store, pawl.WithLogger(slog.New(slog.DiscardHandler)))
	must(t, err)
	s, err := stock.New(t.Context(), client, key)
	return rig{s, t, store}, err
}

// newRig checks, when the test ends, that the counts agree with the items.
func newRig(t *testing.T, url string) rig {
	t.Helper()
	r, err := open(t, url, secretKey)
	must(t, err)
	t.Cleanup(r.checkCounts)
	return r
}

func onEach(t *testing.T, test func(t *testing.T, r rig)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) { test(t, newRig(t, url)) })
}

func (r rig) checkCounts() {
	counted := map[string]int64{}
	for item, err := range r.All(context.Background()) {
		must(r.t, err)
		if counted[item.Pool+" "+string(item.Status)]++; (item.Owner == "") != (item.Status == stock.Free) {
			r.t.Errorf("%+v", item)
		}
	}
	pools, err := r.Pools(context.Background())
	must(r.t, err)
	for _, p := range pools {
		if p.Free != counted[p.Name+" free"] || p.Held != counted[p.Name+" held"] || p.Sold != counted[p.Name+" sold"] || p.Retired != counted[p.Name+" retired"] {
			r.t.Errorf("the counts are %+v, and the items %v", p, counted)
		}
	}
}

func numbered(prefix string, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprint(prefix, i)
	}
	return texts
}

func (r rig) add(pool string, secrets ...string) stock.Imported {
	r.t.Helper()
	result, err := r.Import(r.t.Context(), pool, secrets)
	must(r.t, err)
	return result
}

func (r rig) hold(pool string, owners ...string) (claims []stock.Claim) {
	r.t.Helper()
	must(r.t, r.store.Tx(r.t.Context(), func(tx *db.Tx) (err error) {
		claims, err = r.Hold(r.t.Context(), tx, pool, owners...)
		return err
	}))
	return claims
}

// step commits whatever the step returns, to show that a refused one has changed nothing.
func (r rig) step(step func(context.Context, db.Transaction, ...stock.Claim) error, claims ...stock.Claim) (err error) {
	r.t.Helper()
	must(r.t, r.store.Tx(r.t.Context(), func(tx *db.Tx) error {
		err = step(r.t.Context(), tx, claims...)
		return nil
	}))
	return err
}

func (r rig) expect(pool string, free, held, sold, retired int64) {
	r.t.Helper()
	p, err := r.Pool(r.t.Context(), pool)
	if err != nil || p.Free != free || p.Held != held || p.Sold != sold || p.Retired != retired {
		r.t.Errorf("got %+v, %v; want %d free, %d held, %d sold, %d retired", p, err, free, held, sold, retired)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
