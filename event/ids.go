package event

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// idMemory is how long a topic remembers an event's id.
const idMemory = 24 * time.Hour

// errRaced has the group commit run again.
var errRaced = errors.New("another transaction has just stored one of the ids")

// digest stands for a topic and an id.
type digest = query.Raw

const digestBytes = 16

type idRow struct {
	digest digest
	at     int64
}

var idRows = query.NewTable("pawl_event_ids", "digest, at", func(r *idRow) []any { return []any{&r.digest, &r.at} })

func (call *intakeCall) digestIDs() {
	var text []byte
	for i := range call.events {
		e := &call.events[i]
		if e.ID == "" {
			continue
		}
		if call.digests == nil {
			call.digests, call.repeats = make([]digest, len(call.events)), make([]bool, len(call.events))
		}
		text = append(append(append(text[:0], e.Topic...), 0), e.ID...)
		sum := sha256.Sum256(text)
		call.digests[i] = digest(sum[:digestBytes])
	}
}

// idSet is the ids of one transaction.
type idSet struct {
	taken map[digest]bool
	fresh []digest
}

func (in *intake) readIDs(ctx context.Context, tx *db.Tx) (*idSet, error) {
	var wanted []digest
	for _, call := range in.calls {
		wanted = append(wanted, call.digests...)
	}
	if wanted = slices.DeleteFunc(wanted, func(d digest) bool { return d == "" }); len(wanted) == 0 {
		return &idSet{}, nil
	}
	found, err := query.Column[digest](ctx, tx, "SELECT digest FROM pawl_event_ids {primary} WHERE digest IN (?)", wanted)
	ids := &idSet{taken: make(map[digest]bool, len(wanted))}
	for _, d := range found {
		ids.taken[d] = true
	}
	return ids, err
}

// claim reports whether d is new.
func (s *idSet) claim(d digest) bool {
	if s.taken[d] {
		return false
	}
	s.taken[d], s.fresh = true, append(s.fresh, d)
	return true
}

// release undoes all claims but the first keep.
func (s *idSet) release(keep int) {
	for _, d := range s.fresh[keep:] {
		delete(s.taken, d)
	}
	s.fresh = s.fresh[:keep]
}

func (s *idSet) store(ctx context.Context, tx *db.Tx, now int64) error {
	slices.Sort(s.fresh)
	stored, err := idRows.InsertMissing(ctx, tx, slice.Map(s.fresh, func(d digest) idRow { return idRow{d, now} }))
	if err == nil && stored < int64(len(s.fresh)) {
		return errRaced
	}
	return err
}

// expireIDs is a [chore].
func (h *Hub) expireIDs(ctx context.Context) (next int64, err error) {
	now, memory := h.now(), idMemory.Milliseconds()
	oldest, err := query.Value[int64](ctx, h.store, "SELECT MIN(at) FROM pawl_event_ids")
	if err != nil || oldest == 0 {
		return 0, err
	}
	if oldest+memory > now {
		return oldest + memory, nil
	}
	return now, h.store.Tx(ctx, func(tx *db.Tx) error {
		old, err := query.Column[digest](ctx, tx,
			"SELECT digest FROM pawl_event_ids {index pawl_event_ids_at} WHERE at <= ? ORDER BY at LIMIT ? {lock}", now-memory, step)
		if err != nil {
			return err
		}
		return query.Delete(ctx, tx, idRows, old)
	})
}
