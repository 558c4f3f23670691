package table

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

// stalledAfter is how long a starting node waits for another's next page before it goes on itself.
const stalledAfter = 5 * time.Second

// passing is how far a feed has come in passing over the rows that match already.
// If that is cut short, its ends keep later rows from being taken for them.
type passing struct {
	After      place  `json:"after"`
	LastKey    place  `json:"last_key"`
	Cursor     string `json:"cursor"`
	LastCursor place  `json:"last_cursor"`
	// At is when the last page was written.
	At time.Time `json:"at"`
}

type feedRow struct {
	id, steps     int64
	source, queue string
	passing       []byte
}

var (
	newFeeds = query.NewTable("pawl_table_feeds", "source, queue, steps, passing",
		func(f *feedRow) []any { return []any{&f.source, &f.queue, &f.steps, &f.passing} })
	storedFeeds = query.NewTable("pawl_table_feeds", "id, steps, passing",
		func(f *feedRow) []any { return []any{&f.id, &f.steps, &f.passing} })
)

func (s *source) readFeed(ctx context.Context, queue string) (feedRow, error) {
	rows, err := storedFeeds.Select(ctx, s.own, "WHERE source = ? AND queue = ?", s.Name, queue)
	if len(rows) == 0 {
		return feedRow{}, err
	}
	return rows[0], err
}

// start returns once every feed has started. This is no job, because it must be
// over before the node says that it is ready: from then on no row is passed over.
func (s *source) start(ctx context.Context) error {
	return inSnapshot(ctx, s.Store, func(snapshot query.On) error {
		var ends []byte
		var fresh []feedRow
		for _, f := range s.feeds {
			row, err := s.readFeed(ctx, f.queue)
			if err == nil && s.Table.Start == Now && ends == nil && (row.id == 0 || row.passing != nil) {
				ends, err = s.ends(ctx, snapshot)
			}
			if err != nil {
				return err
			}
			if row.id == 0 {
				fresh = append(fresh, feedRow{source: s.Name, queue: f.queue, passing: ends})
			}
		}
		err := s.own.Tx(ctx, func(tx *db.Tx) error {
			_, err := newFeeds.InsertMissing(ctx, tx, fresh)
			return err
		})
		var othersAt time.Time
		for i := 0; err == nil && i < len(s.feeds); i++ {
			err = s.passOver(ctx, snapshot, s.feeds[i], ends, &othersAt)
		}
		return err
	})
}

// ends returns the passing of a new feed, and so fixes the snapshot.
func (s *source) ends(ctx context.Context, snapshot query.On) (_ []byte, err error) {
	p := passing{At: s.now()}
	if p.LastKey, err = s.highest(ctx, snapshot, s.key, s.key.SQL+" IS NOT NULL"); err == nil && s.cursor != nil {
		set, _ := s.cursorSet()
		p.Cursor = s.cursor.Name
		p.LastCursor, err = s.highest(ctx, snapshot, *s.cursor, set)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(p)
}

// passOver enters the rows that match in the ledger, a page in each transaction.
// Of nodes that start together, the one that wrote last goes on, so that all
// pages are of one snapshot. othersAt is when another node last wrote for any feed.
func (s *source) passOver(ctx context.Context, snapshot query.On, f *feed, written []byte, othersAt *time.Time) error {
	for {
		row, err := s.readFeed(ctx, f.queue)
		if f.id = row.id; err != nil || row.passing == nil {
			return err
		}
		var p passing
		if err := json.Unmarshal(row.passing, &p); err != nil {
			return err
		}
		mine := string(row.passing) == string(written)
		if !mine && p.At.After(*othersAt) {
			*othersAt = p.At
		}
		if !mine && s.now().Sub(*othersAt) < stalledAfter {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(stalledAfter / 50):
			}
			continue
		}
		if row.steps == 0 && s.Table.Start == Now {
			s.log.Info("passing over the rows that match already", "queue", f.queue)
		}
		if written, err = s.passPage(ctx, snapshot, f, row.steps, p); err != nil {
			return err
		}
	}
}

// passPage writes the next page, unless another node has, and returns the passing that follows it.
func (s *source) passPage(ctx context.Context, snapshot query.On, f *feed, steps int64, p passing) (next []byte, err error) {
	var rows []row
	if s.Table.Start == Now && p.LastKey != nil {
		rows, err = s.page(ctx, snapshot, s.key.SQL, func(st *statement) []string {
			conditions := append(s.keysAfter(st, p.After), s.routes[f.index].where, s.key.SQL+" <= "+st.bind(s.key.arg(string(p.LastKey))))
			if s.cursor != nil && s.cursor.Name == p.Cursor && p.LastCursor != nil {
				conditions = append(conditions, "("+s.cursor.SQL+" IS NULL OR "+s.cursor.SQL+" <= "+st.bind(string(p.LastCursor))+")")
			}
			return conditions
		})
	}
	if err != nil {
		return nil, err
	}
	if err := s.realStamps(ctx, rows); err != nil {
		return nil, err
	}
	if len(rows) == pageRows {
		p.After, p.At = placeOf(rows[len(rows)-1].key), s.now()
		next, _ = json.Marshal(p)
	}
	passed := make([]entry, len(rows))
	for i, r := range rows {
		passed[i] = entry{feed: f.id, name: nameOf(r.key), stamp: r.stamp}
	}
	return next, s.own.Tx(ctx, func(tx *db.Tx) error {
		now, err := query.Value[int64](ctx, tx, "SELECT steps FROM pawl_table_feeds WHERE id = ? {lock}", f.id)
		if err != nil || now != steps {
			return err
		}
		if _, err := ledger.InsertMissing(ctx, tx, passed); err != nil {
			return err
		}
		return storedFeeds.Update(ctx, tx, []feedRow{{id: f.id, steps: steps + 1, passing: next}})
	})
}
