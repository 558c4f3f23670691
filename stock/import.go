package stock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// MaxImport is the most items in one import.
	MaxImport = 100_000
	// MaxSecret is the most bytes in an item's secret.
	MaxSecret = 8 << 10
)

// Imported is what came of an import.
type Imported struct {
	Added int
	// Repeats are the secrets that were skipped, in their order.
	Repeats []Repeat
}

// Repeat is a secret that was in stock already, or earlier in the same import.
type Repeat struct {
	// Index is the secret's position in the import, from 0, and First that of its
	// first appearance there, which may be Index itself.
	Index, First int
	// Item is the one that had the secret before this import, or has ID 0 if none did.
	Item Item
}

// Import adds free items to a pool, and makes the pool if it is new. It adds all
// or none, but skips each secret that any pool has, whatever its status, so it is
// safe to repeat. Secrets are UTF-8, and are kept and compared exactly as given.
func (s *Stock) Import(ctx context.Context, pool string, secrets []string) (result Imported, err error) {
	if err := checkImport(pool, secrets); err != nil {
		return Imported{}, err
	}
	rows, err := s.sealAll(secrets)
	if err != nil {
		return Imported{}, err
	}
	err = s.inTurn(ctx, func(tx *db.Tx) error {
		known, err := findDigests(ctx, tx, slice.Map(rows, func(r secretRow) query.Raw { return r.digest }))
		if err != nil {
			return err
		}
		fresh, repeats := sortOut(rows, known)
		result = Imported{len(fresh), repeats}
		return s.add(ctx, tx, pool, fresh)
	})
	if err != nil {
		return Imported{}, fmt.Errorf("import into %s: %w", pool, err)
	}
	return result, nil
}

func checkImport(pool string, secrets []string) error {
	if len(secrets) == 0 || len(secrets) > MaxImport {
		return invalid("items", "must have 1 to %d entries", MaxImport)
	}
	for i, secret := range secrets {
		if strings.TrimSpace(secret) == "" || len(secret) > MaxSecret || !utf8.ValidString(secret) {
			return invalid(fmt.Sprintf("items[%d]", i), "must be 1 to %d bytes of UTF-8, and not blank", MaxSecret)
		}
	}
	return CheckPoolName(pool)
}

func (s *Stock) sealAll(secrets []string) ([]secretRow, error) {
	rows, now := make([]secretRow, len(secrets)), s.now()
	for i, secret := range secrets {
		digest, err := s.key.Digest([]byte(secret))
		if err != nil {
			return nil, err
		}
		rows[i] = secretRow{digest: query.Raw(digest), addedAt: now}
		if rows[i].sealed, err = s.key.Seal([]byte(secret), rows[i].label()); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

type turnRow struct{ id, takenAt int64 }

var turnTable = query.NewTable("pawl_stock_turn", "id, taken_at", func(t *turnRow) []any { return []any{&t.id, &t.takenAt} })

// inTurn runs fn in a transaction during which no other adds or removes an item.
func (s *Stock) inTurn(ctx context.Context, fn func(*db.Tx) error) error {
	return s.store.Tx(ctx, func(tx *db.Tx) error {
		if err := turnTable.Upsert(ctx, tx, []turnRow{{1, s.now()}}, 1, "taken_at = new.taken_at"); err != nil {
			return err
		}
		return fn(tx)
	})
}

// findDigests returns the items that have any of digests, which it sorts.
func findDigests(ctx context.Context, tx *db.Tx, digests []query.Raw) (map[query.Raw]Item, error) {
	slices.Sort(digests)
	known := map[query.Raw]Item{}
	for part := range slices.Chunk(digests, step-1) { // MySQL takes that many in one list
		found, err := query.Select(ctx, tx, func(r *secretRow) []any { return []any{&r.id, &r.digest} },
			"SELECT id, digest FROM pawl_stock_secrets WHERE digest IN (?)", part)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			continue
		}
		digestOf := make(map[int64]query.Raw, len(found))
		for _, r := range found {
			digestOf[r.id] = r.digest
		}
		rows, err := readItems(ctx, tx, slice.Map(found, func(r secretRow) int64 { return r.id }), "")
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			known[digestOf[r.id]] = itemOf(r)
		}
	}
	return known, nil
}

func sortOut(rows []secretRow, known map[query.Raw]Item) (fresh []secretRow, repeats []Repeat) {
	firsts := make(map[query.Raw]int, len(rows))
	for i, r := range rows {
		first, seen := firsts[r.digest]
		if !seen {
			first, firsts[r.digest] = i, i
		}
		if item, stocked := known[r.digest]; seen || stocked {
			repeats = append(repeats, Repeat{i, first, item})
		} else {
			fresh = append(fresh, r)
		}
	}
	return fresh, repeats
}

func (s *Stock) add(ctx context.Context, tx *db.Tx, pool string, secrets []secretRow) error {
	if err := s.key.Bind(ctx, tx); err != nil {
		return err
	}
	ids, err := newSecrets.InsertNumbered(ctx, tx, secrets)
	if err != nil {
		return err
	}
	now := s.now()
	if err := itemTable.Insert(ctx, tx, slice.Map(ids, func(id int64) itemRow { return itemRow{id: id, pool: pool, place: id, changedAt: now} })); err != nil {
		return err
	}
	if _, err := poolTable.InsertMissing(ctx, tx, []Pool{{Name: pool, LowBelow: defaultLowBelow}}); err != nil {
		return err
	}
	return s.tally(ctx, tx, tallies{pool: {items: int64(len(ids))}})
}
