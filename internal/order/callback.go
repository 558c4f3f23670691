package order

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// maxCallbackLines bounds a timeline, since anyone who has seen a callback can
	// send it again. One that changes something has its line all the same.
	maxCallbackLines = 100
	// keptRefusals is how many are kept with a good signature, and how many without.
	keptRefusals = 1000
	// A node logs at most refusalBurst of each sort in a refusalWindow, and only counts the rest.
	refusalBurst  = 100
	refusalWindow = 10 * time.Second
)

// Callback verifies a channel's notification and commits what follows from it.
// Give the result to that channel's Reply. A refusal is a [*pay.Rejection], and
// a channel that is not configured is [pawl.ErrNotFound].
func (s *Service) Callback(ctx context.Context, channel string, header http.Header, body []byte) error {
	from := s.Channel(channel)
	if from == nil {
		return notFound("channel", channel)
	}
	notice, err := from.Verify(ctx, header, body)
	if err == nil && notice.State != "" {
		err = s.takeNotice(ctx, channel, notice)
	}
	if rejection, refused := errors.AsType[*pay.Rejection](err); refused {
		s.logRefusal(ctx, channel, rejection)
	} else if err == nil {
		s.counted.add(func(stats *Stats) { stats.Callbacks++ })
	}
	return err
}

func (s *Service) takeNotice(ctx context.Context, channel string, n pay.Notice) error {
	_, err := s.commit(ctx, &change{id: n.OrderID, payment: paymentID(channel, n.TradeNo), apply: func(o *sheet) error {
		o.note(EventCallback, "%s: %s", channel, pay.Clean(n.Event+" "+n.TradeNo, 200))
		line := o.Events
		refusal := o.observe(channel, n)
		if o.Events == line && o.Callbacks >= maxCallbackLines {
			o.dropLastNote()
		} else {
			o.Callbacks++
		}
		return refusal
	}})
	if errors.Is(err, pawl.ErrNotFound) {
		return pay.Reject(pay.StepOrder, "there is no such order, for a trade of %s yuan that is %s", pay.FormatYuan(max(0, n.Amount)), n.State).For(n.OrderID)
	}
	return err
}

// Refusal is a callback that was refused.
type Refusal struct {
	At      time.Time `json:"at"`
	Channel string    `json:"channel"`
	Step    pay.Step  `json:"step"`
	Reason  string    `json:"reason"`
	// OrderID is set only if the signature was good.
	OrderID string `json:"order_id,omitempty"`
}

type refusalRow struct {
	// genuine is 1 if the signature was good. Forgeries never push those out, and
	// nor do replays, since only the latest with each finding is kept.
	id, at, genuine int64
	finding
}

type finding struct {
	channel, step   string
	reason, orderID query.Raw
}

func (refusalRow) Weight() (rows, bytes int) { return 1, 0 }

func (r *refusalRow) fields() []any {
	return []any{&r.at, &r.genuine, &r.channel, &r.step, &r.reason, &r.orderID}
}

const refusalColumns = "at, genuine, channel, step, reason, order_id"

var (
	newRefusals    = query.NewTable("pawl_order_refusals", refusalColumns, (*refusalRow).fields)
	storedRefusals = query.NewTable("pawl_order_refusals", "id, "+refusalColumns, func(r *refusalRow) []any { return append([]any{&r.id}, r.fields()...) })
)

type refusalLog struct {
	batcher *batch.Batcher[refusalRow]

	mu     sync.Mutex
	window int64
	logged [2]int
	// seen has the genuine findings that were logged in this window.
	seen []finding
}

func (l *refusalLog) admits(r refusalRow) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if window := r.at / refusalWindow.Milliseconds(); window > l.window {
		l.window, l.logged, l.seen = window, [2]int{}, nil
	}
	if l.logged[r.genuine] == refusalBurst || slices.Contains(l.seen, r.finding) {
		return false
	}
	if l.logged[r.genuine]++; r.genuine == 1 {
		l.seen = append(l.seen, r.finding)
	}
	return true
}

func (s *Service) logRefusal(ctx context.Context, channel string, r *pay.Rejection) {
	s.counted.add(func(stats *Stats) { stats.Refused[r.Step]++ })
	row := refusalRow{
		at: s.now(), genuine: oneIf(r.Step.AfterSignature()),
		finding: finding{channel, string(r.Step), query.Raw(r.Reason), query.Raw(r.OrderID)},
	}
	if !s.refusals.admits(row) {
		return
	}
	if r.Step != pay.StepProbe {
		s.log.Warn("callback refused", "channel", channel, "step", r.Step, "reason", r.Reason, "order", r.OrderID)
	}
	if err := s.refusals.batcher.Do(ctx, row); err != nil && ctx.Err() == nil {
		s.log.Warn("store a refused callback", "error", err)
	}
}

func (s *Service) storeRefusals(ctx context.Context, rows []refusalRow) error {
	return s.store.Tx(ctx, func(tx *db.Tx) error {
		if err := dropEarlierFindings(ctx, tx, rows); err != nil {
			return err
		}
		if err := newRefusals.Insert(ctx, tx, rows); err != nil {
			return err
		}
		var old []int64
		for genuine := range int64(2) {
			ids, err := query.Column[int64](ctx, tx, "SELECT id FROM pawl_order_refusals WHERE genuine = ? ORDER BY id DESC LIMIT ? OFFSET ?",
				genuine, keptRefusals, keptRefusals)
			if err != nil {
				return err
			}
			old = append(old, ids...)
		}
		return query.Delete(ctx, tx, storedRefusals, old)
	})
}

// dropEarlierFindings removes the genuine refusals that rows repeat.
func dropEarlierFindings(ctx context.Context, tx *db.Tx, rows []refusalRow) error {
	var earlier []int64
	for _, r := range slice.Filter(rows, func(r refusalRow) bool { return r.genuine == 1 }) {
		ids, err := query.Column[int64](ctx, tx, "SELECT id FROM pawl_order_refusals WHERE genuine = 1 AND channel = ? AND step = ? AND reason = ? AND order_id = ?",
			r.channel, r.step, r.reason, r.orderID)
		if err != nil {
			return err
		}
		earlier = append(earlier, ids...)
	}
	return query.Delete(ctx, tx, storedRefusals, earlier)
}

// Refusals returns a page of refused callbacks, newest first, and the cursor of the next page.
func (s *Service) Refusals(ctx context.Context, page pawl.Page) (refusals []Refusal, next string, err error) {
	limit, err := limitOf(page)
	if err != nil {
		return nil, "", err
	}
	before, err := strconv.ParseInt(cmp.Or(page.Cursor, "0"), 10, 64)
	if err != nil {
		return nil, "", errCursor
	}
	rows, err := storedRefusals.Select(ctx, s.store, "WHERE id < ? ORDER BY id DESC LIMIT ?", cmp.Or(before, math.MaxInt64), limit+1)
	if len(rows) > limit {
		rows, next = rows[:limit], strconv.FormatInt(rows[limit-1].id, 10)
	}
	return slice.Map(rows, func(r refusalRow) Refusal {
		return Refusal{timeOf(r.at), r.channel, pay.Step(r.step), string(r.reason), string(r.orderID)}
	}), next, err
}
