package event

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	maxRejects = 1000
	maxReason  = 512
	maxBody    = 2 << 10
)

// Reject is an event that was refused, kept for an operator because its sender will not look.
type Reject struct {
	// At is set by Pawl.
	At time.Time `json:"at"`
	// Source says how it came, such as "segment".
	Source string `json:"source"`
	Reason string `json:"reason"`
	// Body is what was sent, cut to 2 KiB. It must hold no secret.
	Body string `json:"body"`
}

type rejectRow struct {
	at                   int64
	source, reason, body []byte
}

var rejectRows = query.NewTable("pawl_event_rejects", "at, source, reason, body",
	func(r *rejectRow) []any { return []any{&r.at, &r.source, &r.reason, &r.body} })

// KeepRejects stores rejects. Only the latest 1,000 are kept, and in a flood a
// node stores no more than that in 2 seconds.
func (h *Hub) KeepRejects(ctx context.Context, rejects ...Reject) error {
	now := h.now()
	rows := slice.Map(rejects[:h.rejects.take(now, len(rejects))], func(r Reject) rejectRow {
		return rejectRow{now, []byte(cut(r.Source, maxReason)), []byte(cut(r.Reason, maxReason)), []byte(cut(r.Body, maxBody))}
	})
	if len(rows) == 0 {
		return nil
	}
	return h.commit(ctx, &intakeCall{bytes: len(rows) * maxBody, also: func(ctx context.Context, tx *db.Tx) error {
		return rejectRows.Insert(ctx, tx, rows)
	}})
}

// Rejects returns up to limit of the kept rejects, the latest first.
func (h *Hub) Rejects(ctx context.Context, limit int) ([]Reject, error) {
	limit, err := checkLimit(limit)
	if err != nil {
		return nil, err
	}
	rows, err := rejectRows.Select(ctx, h.store, "ORDER BY id DESC LIMIT ?", limit)
	return slice.Map(rows, func(r rejectRow) Reject {
		return Reject{timeOf(r.at), string(r.source), string(r.reason), string(r.body)}
	}), err
}

// trimRejects is a [chore].
func (h *Hub) trimRejects(ctx context.Context) (next int64, err error) {
	last, err := query.Value[int64](ctx, h.store, "SELECT id FROM pawl_event_rejects ORDER BY id DESC LIMIT 1 OFFSET ?", maxRejects)
	if last == 0 {
		return 0, err
	}
	return 0, h.store.Tx(ctx, func(tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "DELETE FROM pawl_event_rejects WHERE id <= ?", last)
		return err
	})
}

// allowance bounds the rejects that are stored between two trims.
type allowance struct {
	mu    sync.Mutex
	since int64
	used  int
}

func (a *allowance) take(now int64, wanted int) (granted int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now-a.since >= upkeepGap.Milliseconds() {
		a.since, a.used = now, 0
	}
	granted = min(wanted, maxRejects-a.used)
	a.used += granted
	return granted
}

// cut returns at most limit bytes of text, as valid UTF-8.
func cut(text string, limit int) query.Raw {
	return query.Raw(strings.ToValidUTF8(text[:min(limit, len(text))], "?"))
}
