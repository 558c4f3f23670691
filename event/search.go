package event

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// tailReach is how far back [Hub.Tail] looks, since no index has a topic in the order of storing.
const tailReach = 100_000

// Filter chooses events in Pawl's own table. A zero field matches all.
type Filter struct {
	// Topic is a name or a numeric id.
	Topic  string
	UserID string
	// From and Before bound the events' own times: From <= Time < Before.
	From, Before time.Time
	// ParamsPrefix is the bytes with which the parameters begin. It has no index.
	ParamsPrefix string
}

// Stored is an event in Pawl's own table.
type Stored struct {
	Event
	// Seq rises as events are stored.
	Seq      int64     `json:"seq,string"`
	StoredAt time.Time `json:"stored_at"`
}

type eventRow struct {
	seq, at, storedAt       int64
	topic                   string
	userID, eventID, params []byte
}

const eventColumns = "at, stored_at, topic, user_id, event_id, params"

func (r *eventRow) fields() []any {
	return []any{&r.at, &r.storedAt, &r.topic, &r.userID, &r.eventID, &r.params}
}

var (
	newEvents    = query.NewTable("pawl_events", eventColumns, (*eventRow).fields)
	storedEvents = query.NewTable("pawl_events", "id, "+eventColumns, func(r *eventRow) []any { return append([]any{&r.seq}, r.fields()...) })
)

func (r eventRow) stored() Stored {
	return Stored{Event{ID: string(r.eventID), Topic: r.topic, UserID: string(r.userID), Time: timeOf(r.at), Params: r.params}, r.seq, timeOf(r.storedAt)}
}

// writeOwn is the sink for Pawl's own table. It takes events of any topics.
func (h *Hub) writeOwn(ctx context.Context, tx *db.Tx, events []Event) error {
	now, text := h.now(), make([]byte, 0, 16*len(events))
	orNull := func(s string) []byte {
		if s == "" {
			return nil
		}
		text = append(text, s...)
		return text[len(text)-len(s):]
	}
	return newEvents.Load(ctx, tx, slice.Map(events, func(e Event) eventRow {
		return eventRow{at: e.Time.UnixMilli(), storedAt: now, topic: e.Topic, userID: orNull(e.UserID), eventID: orNull(e.ID), params: e.Params}
	}))
}

// expireEvents is a [chore] that removes events from the front of the table.
func (h *Hub) expireEvents(ctx context.Context) (next int64, err error) {
	retention, err := query.Value[int64](ctx, h.store, "SELECT retention FROM pawl_event_settings WHERE id = 1")
	if err != nil {
		return 0, err
	}
	first, err := query.Select(ctx, h.store, func(r *eventRow) []any { return []any{&r.seq, &r.storedAt} },
		"SELECT id, stored_at FROM pawl_events ORDER BY id LIMIT 1")
	if len(first) == 0 || retention == 0 {
		return 0, err
	}
	now := h.now()
	if next = first[0].storedAt + retention; next > now {
		return next, nil
	}
	return now, h.store.Tx(ctx, func(tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "DELETE FROM pawl_events WHERE id >= ? AND id < ? AND stored_at <= ?", first[0].seq, first[0].seq+step, now-retention)
		return err
	})
}

// position is where an event stands in a search.
type position struct{ at, seq int64 }

func latestFirst(a, b position) int {
	return cmp.Or(cmp.Compare(b.at, a.at), cmp.Compare(b.seq, a.seq))
}

func (p *position) fields() []any { return []any{&p.at, &p.seq} }

// Search returns a page of the events in Pawl's own table, the latest Time
// first, and the cursor of the next page, or "" after the last.
func (h *Hub) Search(ctx context.Context, filter Filter, page pawl.Page) (events []Stored, next string, err error) {
	limit, err := h.checkSearch(&filter, page.Limit)
	if err != nil {
		return nil, "", err
	}
	from, last := filter.span()
	after := position{last, math.MaxInt64}
	if page.Cursor != "" {
		if _, err := fmt.Sscanf(page.Cursor, "%d-%d", &after.at, &after.seq); err != nil {
			return nil, "", invalid("cursor", "must be what the page before gave as next")
		}
	}
	filters := []Filter{filter}
	if filter.Topic == "" && filter.UserID == "" { // merge the topics, and save an index
		totals, err := readTotals(ctx, h.store)
		if err != nil {
			return nil, "", err
		}
		filters = slice.Map(slices.Collect(maps.Keys(totals)), func(topic string) Filter {
			return Filter{Topic: topic, ParamsPrefix: filter.ParamsPrefix}
		})
	}
	var found []position
	for _, f := range filters {
		index := "pawl_events_topic"
		if f.UserID != "" {
			index = "pawl_events_user"
		}
		match, args := f.match(from, min(last, after.at))
		more, err := query.Select(ctx, h.store, (*position).fields,
			"SELECT at, id FROM pawl_events {index "+index+"} WHERE "+match+" AND (at < ? OR id < ?) ORDER BY at DESC, id DESC LIMIT ?",
			append(args, after.at, after.seq, limit+1)...)
		if err != nil {
			return nil, "", err
		}
		found = append(found, more...)
		if slices.SortFunc(found, latestFirst); len(found) > limit {
			found, from = found[:limit+1], found[limit].at
		}
	}
	if len(found) > limit {
		found, next = found[:limit], fmt.Sprintf("%d-%d", found[limit-1].at, found[limit-1].seq)
	}
	rows, err := storedEvents.Select(ctx, h.store, "{primary} WHERE id IN (?)", slice.Map(found, func(p position) int64 { return p.seq }))
	slices.SortFunc(rows, func(a, b eventRow) int { return latestFirst(position{a.at, a.seq}, position{b.at, b.seq}) })
	return slice.Map(rows, eventRow.stored), next, err
}

// Tail returns up to limit of the last 100,000 events that were stored, those
// with a Seq above after, the last first. It is for watching: commits overlap,
// so following it by Seq can miss an event.
func (h *Hub) Tail(ctx context.Context, filter Filter, after int64, limit int) ([]Stored, error) {
	limit, err := h.checkSearch(&filter, limit)
	if err != nil {
		return nil, err
	}
	newest, err := query.Value[int64](ctx, h.store, "SELECT MAX(id) FROM pawl_events")
	if err != nil {
		return nil, err
	}
	match, args := filter.match(filter.span())
	// The CASE keeps every planner on the primary key.
	rows, err := query.Select(ctx, h.store, storedEvents.Fields, "SELECT "+storedEvents.Columns()+" FROM pawl_events {primary} WHERE id > ? AND (CASE WHEN "+
		match+" THEN 1 ELSE 0 END) > 0 ORDER BY id DESC LIMIT ?", slices.Concat([]any{max(after, newest-tailReach)}, args, []any{limit})...)
	return slice.Map(rows, eventRow.stored), err
}

// checkSearch gives the filter its topic's name, and returns the limit with its default.
func (h *Hub) checkSearch(filter *Filter, limit int) (int, error) {
	if t, known := h.Topic(filter.Topic); known {
		filter.Topic = t.Name
	} else if filter.Topic != "" {
		if err := checkTopicName("topic", filter.Topic); err != nil {
			return 0, err
		}
	}
	return checkLimit(limit)
}

func checkLimit(limit int) (int, error) {
	if limit < 0 || limit > pawl.MaxBatch {
		return 0, invalid("limit", "must be from 1 to %d", pawl.MaxBatch)
	}
	return cmp.Or(limit, 100), nil
}

// span returns the first and last millisecond that match.
func (f Filter) span() (from, last int64) {
	roundedUp := func(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }
	if f.Before.IsZero() {
		return roundedUp(f.From), lastMilli
	}
	return roundedUp(f.From), roundedUp(f.Before) - 1
}

func (f Filter) match(from, last int64) (string, []any) {
	text, args := "at >= ? AND at <= ?", []any{from, last}
	if f.Topic != "" {
		text, args = text+" AND topic = ?", append(args, f.Topic)
	}
	if f.UserID != "" {
		text, args = text+" AND user_id = ?", append(args, query.Raw(f.UserID))
	}
	if f.ParamsPrefix != "" {
		text, args = text+" AND SUBSTR(params, 1, ?) = ?", append(args, len(f.ParamsPrefix), []byte(f.ParamsPrefix))
	}
	return text, args
}
