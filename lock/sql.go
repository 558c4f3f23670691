package lock

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/query"
)

// sqlStore keeps locks in the database.
type sqlStore struct {
	db                *db.Store
	changes, renewals *batch.Batcher[*change]
}

// change is one call's work on a row, and its result.
type change struct {
	name query.Raw
	// entrant is the owner who asks for a new hold, if one does.
	entrant string
	apply   func(*row) (Grant, error)

	grant   Grant
	refusal error
}

func (*change) Weight() (rows, bytes int) { return 1, 0 }

// errNoRow is the refusal of a change whose row is missing, or was passed over.
var errNoRow = errors.New("the lock has no row")

func newSQLStore(database *db.Store) *sqlStore {
	s := &sqlStore{db: database}
	s.changes, s.renewals = batch.New(s.changeBatch), batch.New(s.renewBatch)
	return s
}

func (s *sqlStore) Acquire(ctx context.Context, name, owner, token string, ttl time.Duration) (Grant, error) {
	return s.do(ctx, &change{name: query.Raw(name), entrant: owner, apply: func(r *row) (Grant, error) { return r.acquire(owner, token, ttl) }})
}

func (s *sqlStore) Renew(ctx context.Context, name, token string, ttl time.Duration) (Grant, error) {
	c := &change{name: query.Raw(name), apply: func(r *row) (Grant, error) { return r.renew(token, ttl) }}
	if err := s.renewals.Do(ctx, c); err != nil {
		return Grant{}, err
	}
	if errors.Is(c.refusal, errNoRow) { // any wait for it must not be on the reserved connection
		return s.do(ctx, c)
	}
	return c.grant, c.refusal
}

func (s *sqlStore) Release(ctx context.Context, name, token string) (int, error) {
	grant, err := s.do(ctx, &change{name: query.Raw(name), apply: func(r *row) (Grant, error) { return r.release(token) }})
	return grant.Count, err
}

func (s *sqlStore) do(ctx context.Context, c *change) (Grant, error) {
	if err := s.changes.Do(ctx, c); err != nil {
		return Grant{}, err
	}
	if errors.Is(c.refusal, errNoRow) {
		return Grant{}, ErrLost
	}
	return c.grant, c.refusal
}

func (s *sqlStore) renewBatch(ctx context.Context, changes []*change) error {
	ctx = backend.Urgent(ctx)
	return s.db.Tx(ctx, func(tx *db.Tx) error { return s.apply(ctx, tx, changes, "{skip locked}") })
}

func (s *sqlStore) changeBatch(ctx context.Context, changes []*change) error {
	changes, err := s.refuseShutOut(ctx, changes)
	if err != nil || len(changes) == 0 {
		return err
	}
	return s.db.Tx(ctx, func(tx *db.Tx) error {
		return query.Impatiently(ctx, tx, func() error {
			if slices.ContainsFunc(changes, (*change).enters) {
				// This makes or locks every row of the batch, so that all are taken in one order.
				var blank []row
				for _, name := range namesOf(changes) {
					blank = append(blank, row{name: name})
				}
				if err := lockTable.Upsert(ctx, tx, blank, 1, "fence = old.fence"); err != nil {
					return err
				}
			}
			return s.apply(ctx, tx, changes, "{lock}")
		})
	})
}

func (c *change) enters() bool { return c.entrant != "" }

// refuseShutOut answers with a plain read those who ask for another's lock, so
// that they write nothing and never stand in the way of its renewal. It returns
// the changes that are left.
func (s *sqlStore) refuseShutOut(ctx context.Context, changes []*change) (left []*change, err error) {
	if !slices.ContainsFunc(changes, (*change).enters) {
		return changes, nil
	}
	rows, err := s.readNamed(ctx, s.db, namesOf(changes), "")
	for _, c := range changes {
		if r := rows[c.name]; c.enters() && r != nil && r.shutsOut(c.entrant) {
			c.grant, c.refusal = Grant{}, ErrHeld
		} else {
			left = append(left, c)
		}
	}
	return left, err
}

func (s *sqlStore) apply(ctx context.Context, tx *db.Tx, changes []*change, locking string) error {
	rows, err := s.readNamed(ctx, tx, namesOf(changes), locking)
	if err != nil {
		return err
	}
	if err := startAtFloor(ctx, tx, rows); err != nil {
		return err
	}
	changed := map[query.Raw]*row{}
	for _, c := range changes {
		if r := rows[c.name]; r == nil {
			c.grant, c.refusal = Grant{}, errNoRow
		} else if c.grant, c.refusal = c.apply(r); c.refusal == nil {
			changed[c.name] = r
		}
	}
	updates := make([]row, 0, len(changed))
	for _, r := range changed {
		r.encode()
		updates = append(updates, *r)
	}
	return lockTable.Update(ctx, tx, updates)
}

// startAtFloor puts new rows above any that their names had before. The rows are
// locked, so the sweep that removed such a one has committed.
func startAtFloor(ctx context.Context, tx *db.Tx, rows map[query.Raw]*row) error {
	fresh := slices.DeleteFunc(slices.Collect(maps.Values(rows)), func(r *row) bool { return r.fence != 0 })
	if len(fresh) == 0 {
		return nil
	}
	floor, err := query.Value[int64](ctx, tx, "SELECT fence FROM pawl_lock_floor")
	for _, r := range fresh {
		r.fence = floor
	}
	return err
}

func namesOf(changes []*change) []query.Raw {
	names := make([]query.Raw, len(changes))
	for i, c := range changes {
		names[i] = c.name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s *sqlStore) readNamed(ctx context.Context, on query.On, names []query.Raw, locking string) (map[query.Raw]*row, error) {
	rows, err := s.read(ctx, on, "{primary} WHERE name IN (?) ORDER BY name "+locking, names)
	named := make(map[query.Raw]*row, len(rows))
	for i := range rows {
		named[rows[i].name] = &rows[i]
	}
	return named, err
}

// read takes the time from the server itself. The store's own estimate may trail
// it, and a hold counted from that would end sooner than its holder believes.
func (s *sqlStore) read(ctx context.Context, on query.On, rest string, args ...any) ([]row, error) {
	b := s.db.Backend()
	fromServer, clock := b.NowSQL != "" && b.Clock == nil, "0"
	if fromServer {
		clock = "(" + b.NowSQL + ")"
	}
	now := s.db.Now().UnixMicro()
	rows, err := query.Select(ctx, on, func(r *row) []any { return append(lockTable.Fields(r), &r.now) },
		"SELECT "+lockTable.Columns()+", "+clock+" FROM pawl_locks "+rest, args...)
	for i := range rows {
		if !fromServer {
			rows[i].now = now
		}
		err = errors.Join(err, rows[i].decode())
	}
	return rows, err
}

func (s *sqlStore) Holders(ctx context.Context, names []string) ([]Info, error) {
	return s.holdersOn(ctx, s.db, names)
}

// holdersDuring is Holders for a caller who is inside tx. The snapshot of tx may
// be old, and transactions that wait for tx may have taken the whole pool.
func (s *sqlStore) holdersDuring(ctx context.Context, tx *db.Tx, names []string) (held []Info, err error) {
	if s.db.Backend().Kind == backend.SQLite { // tx is the one writer, so it sees everything
		return s.holdersOn(ctx, tx, names)
	}
	err = s.db.Tx(backend.Urgent(ctx), func(own *db.Tx) (err error) {
		held, err = s.holdersOn(ctx, own, names)
		return err
	})
	return held, err
}

func (s *sqlStore) holdersOn(ctx context.Context, on query.On, names []string) ([]Info, error) {
	raw := make([]query.Raw, len(names))
	for i, name := range names {
		raw[i] = query.Raw(name)
	}
	rows, err := s.read(ctx, on, "{primary} WHERE name IN (?)", raw)
	return appendHeld(nil, rows), err
}

func (s *sqlStore) List(ctx context.Context, after string, limit int) (held []Info, err error) {
	for len(held) < limit {
		wanted := limit - len(held)
		rows, err := s.read(ctx, s.db, "WHERE name > ? AND expires_at > ? ORDER BY name LIMIT ?", query.Raw(after), s.db.Now().UnixMicro(), wanted)
		if held = appendHeld(held, rows); err != nil || len(rows) < wanted {
			return held, err
		}
		after = string(rows[wanted-1].name)
	}
	return held, nil
}

func appendHeld(held []Info, rows []row) []Info {
	for _, r := range rows {
		if len(r.holds) > 0 {
			held = append(held, r.info())
		}
	}
	return held
}
