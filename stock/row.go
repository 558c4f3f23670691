package stock

import (
	"slices"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// Status is where an item is in its life.
type Status string

// The statuses of an item. A retired one is never sold again.
const (
	Free    Status = "free"
	Held    Status = "held"
	Sold    Status = "sold"
	Retired Status = "retired"
)

// statuses are stored by their position here.
var statuses = []Status{Free, Held, Sold, Retired}

// span is how many places each status has.
const span int64 = 1 << 56

// base is the place of an item with this status, less its id.
func (s Status) base() int64 { return int64(slices.Index(statuses, s)) * span }

// inRange chooses a pool's items between two places, and leaves both out.
const inRange = "{index pawl_stock_items_place} WHERE pool = ? AND place > ? AND place < ?"

// firstByPlace follows [inRange], and takes a limit. PostgreSQL's statistics lag
// behind an import, and if it expects fewer rows than the limit it reads and sorts
// them all. With a limit that it cannot see, it walks the index.
func firstByPlace(on query.On) string {
	if on.Backend().Kind == backend.Postgres {
		return " ORDER BY place LIMIT (SELECT ?::bigint)"
	}
	return " ORDER BY place LIMIT ?"
}

type itemRow struct {
	id, place, changedAt int64
	pool                 string
	owner                query.Raw
}

func (r itemRow) status() Status { return statuses[r.place/span] }

func idOf(r itemRow) int64 { return r.id }

var itemTable = query.NewTable("pawl_stock_items", "id, pool, place, owner, changed_at",
	func(r *itemRow) []any { return []any{&r.id, &r.pool, &r.place, &r.owner, &r.changedAt} })

type secretRow struct {
	id, addedAt int64
	digest      query.Raw
	sealed      []byte
}

// label ties a sealed secret to its digest.
func (r secretRow) label() string { return "stock " + string(r.digest) }

var (
	newSecrets = query.NewTable("pawl_stock_secrets", "digest, sealed, added_at",
		func(r *secretRow) []any { return []any{&r.digest, &r.sealed, &r.addedAt} })
	storedSecrets = query.NewTable("pawl_stock_secrets", "id, digest, sealed, added_at",
		func(r *secretRow) []any { return []any{&r.id, &r.digest, &r.sealed, &r.addedAt} })
)
