package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/standing"
	"github.com/pawl/pawl/internal/usertable"
)

const (
	// longestStretch bounds how long a turn reads by the cursor, and how long it
	// sweeps, before it records how far it came.
	longestStretch = time.Minute
	// shortestOverlap is the least time for which polls read a stretch of the cursor again.
	shortestOverlap = 2 * time.Second
	retryAfter      = 2 * time.Second
)

// progress is what one poll leaves for the next, on whichever node. It only
// saves work: the ledger makes it harmless to read a row again.
type progress struct {
	// Rules is a digest of what decides which rows are wanted.
	Rules string `json:"rules"`

	// A sweep reads every wanted row in the order of keys, and has come to After.
	Sweeping   bool      `json:"sweeping"`
	Hurry      bool      `json:"hurry"`
	After      place     `json:"after"`
	SweepBegan time.Time `json:"sweep_began"`
	SweptAt    time.Time `json:"swept_at"`

	// Polls read from Floor, which was the highest cursor one poll before Mark
	// was, so that they find most rows that commit late. They read Floor's own
	// rows again too, unless those are a Crowd.
	Floor    place     `json:"floor"`
	Crowd    bool      `json:"crowd"`
	Mark     place     `json:"mark"`
	MarkedAt time.Time `json:"marked_at"`

	// Due is when the next poll is. Error is why the last failed, and Flaw is about a row that it cannot send.
	Due    time.Time `json:"due"`
	Error  string    `json:"error"`
	Flaw   string    `json:"flaw"`
	FlawAt time.Time `json:"flaw_at"`
	// Since is when it last went from trouble to none, or the other way.
	Since time.Time `json:"since"`
}

func (p progress) trouble() string { return cmp.Or(p.Error, p.Flaw) }

func (s *source) readProgress(ctx context.Context) (p progress, err error) {
	stored, err := query.Value[[]byte](ctx, s.own, "SELECT progress FROM pawl_table_sources WHERE name = ?", s.Name)
	if err != nil {
		return p, err
	}
	return p, json.Unmarshal(stored, &p)
}

func (p *plan) rules() string {
	rules := fmt.Sprintf("%q %q %q", p.where, p.Table.Cursor, p.Table.Version)
	for i, to := range p.To {
		rules += fmt.Sprintf(" %q %q", to.Queue, p.routes[i].where)
	}
	return hex.EncodeToString([]byte(digest([]byte(rules), 8)))
}

// turn is one poll.
type turn struct {
	*source
	progress
	run *standing.Run
}

func (s *source) poll(ctx context.Context, run *standing.Run) error {
	before, err := s.readProgress(ctx)
	if err != nil {
		return pawl.Unavailable(retryAfter, err)
	}
	t := &turn{s, before, run}
	t.Due, t.Error = s.now().Add(s.Table.every()), ""
	switch err := t.work(ctx); {
	case ctx.Err() != nil || errors.Is(err, pawl.ErrLeaseLost):
		return pawl.NotBefore(s.now())
	case err != nil:
		t.Due, t.Error = s.now().Add(min(s.Table.every(), retryAfter)), err.Error()
	case t.Sweeping && t.Hurry:
		t.Due = s.now()
	}
	if t.Since.IsZero() || (t.trouble() == "") != (before.trouble() == "") {
		t.Since = s.now()
	}
	if t.trouble() == "" {
		s.status.Up()
	} else {
		s.status.Down(errors.New(t.trouble()))
	}
	encoded, _ := json.Marshal(t.progress)
	err = run.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "UPDATE pawl_table_sources SET progress = ? WHERE name = ?", encoded, s.Name)
		return err
	})
	if err != nil {
		return pawl.Unavailable(retryAfter, err)
	}
	return pawl.NotBefore(t.Due)
}

func (t *turn) work(ctx context.Context) (err error) {
	switch {
	case t.Rules != t.rules():
		err = t.startOver(ctx)
	case t.cursor != nil:
		err = t.follow(ctx)
	}
	if err != nil {
		return err
	}
	if !t.Sweeping && (t.cursor == nil || t.now().Sub(t.SweptAt) >= t.Table.sweep()) {
		t.beginSweep(t.cursor == nil)
	}
	return t.sweep(ctx)
}

func (t *turn) beginSweep(hurry bool) {
	t.Sweeping, t.Hurry, t.After, t.SweepBegan = true, hurry, nil, t.now()
}

// startOver moves the cursor to the table's end, and leaves all before it to a sweep.
func (t *turn) startOver(ctx context.Context) error {
	if t.cursor != nil {
		top, err := t.top(ctx)
		if err != nil {
			return err
		}
		crowd, err := t.crowded(ctx, top)
		if err != nil {
			return err
		}
		t.Floor, t.Crowd, t.Mark, t.MarkedAt = top, crowd, top, t.now()
	}
	t.Rules = t.rules()
	t.beginSweep(true)
	return nil
}

// sweep reads on, for a tenth of the time between polls unless it is in a hurry.
func (t *turn) sweep(ctx context.Context) error {
	stretch := t.Table.every() / 10
	if t.Hurry {
		stretch = max(t.Table.every(), time.Second)
	}
	for began := time.Now(); t.Sweeping; {
		rows, err := t.page(ctx, t.Store, t.key.SQL, func(s *statement) []string { return t.keysAfter(s, t.After) })
		if err != nil {
			return err
		}
		if err := t.offerPage(ctx, rows); err != nil {
			return err
		}
		if len(rows) < pageRows {
			if t.Sweeping, t.SweptAt = false, t.now(); t.FlawAt.Before(t.SweepBegan) {
				t.Flaw = ""
			}
		} else if t.After = placeOf(rows[len(rows)-1].key); time.Since(began) >= min(stretch, longestStretch) {
			break
		}
	}
	return nil
}

// top is the highest cursor. A time in the future is left out, since polls would pass over all rows until then.
func (t *turn) top(ctx context.Context) (place, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeLimit)
	defer cancel()
	condition, _ := t.cursorSet()
	if t.cursor.Class == usertable.Time {
		condition += " AND " + t.cursor.SQL + " <= " + t.cursor.Now()
	}
	return t.highest(ctx, t.Store, *t.cursor, condition)
}

// crowded reports whether more than a page of rows have one cursor, as after a bulk load.
func (t *turn) crowded(ctx context.Context, at place) (bool, error) {
	if at == nil {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, pageTimeLimit)
	defer cancel()
	s := statement{kind: t.kind}
	s.text = "SELECT 1 FROM " + t.table.SQL + " WHERE " + t.cursor.SQL + " = " + s.bind(string(at)) + " LIMIT 1 OFFSET " + strconv.Itoa(pageRows)
	found, err := s.first(ctx, t.Store)
	return found != nil, err
}

// follow offers the rows that the cursor shows as recent, and those that it cannot show.
func (t *turn) follow(ctx context.Context) error {
	top, err := t.top(ctx)
	if err != nil {
		return err
	}
	began, pages := t.now(), 0
	for last := (*row)(nil); pages == 0 || last != nil; pages++ {
		if t.now().Sub(began) > longestStretch { // a sweep can stop and go on
			return t.startOver(ctx)
		}
		if last, err = t.offerRecent(ctx, last); err != nil {
			return err
		}
	}
	if top != nil && began.Sub(t.MarkedAt) >= shortestOverlap {
		if !bytes.Equal(t.Floor, t.Mark) {
			t.Crowd = false
		} else if pages > 1 && !t.Crowd {
			if t.Crowd, err = t.crowded(ctx, t.Floor); err != nil {
				return err
			}
		}
		t.Floor, t.Mark, t.MarkedAt = t.Mark, top, began
	}
	if _, unset := t.cursorSet(); unset != "" {
		rows, err := t.page(ctx, t.Store, t.key.SQL+" DESC", func(*statement) []string { return []string{unset} })
		if err != nil {
			return err
		}
		if err := t.offerPage(ctx, rows); err != nil {
			return err
		}
	}
	return t.offerWatched(ctx)
}

// offerRecent offers a page in the order of the cursor, and returns its last row unless no page follows.
func (t *turn) offerRecent(ctx context.Context, after *row) (*row, error) {
	cursor := t.cursor.SQL
	rows, err := t.page(ctx, t.Store, cursor+", "+t.key.SQL, func(s *statement) []string {
		switch set, _ := t.cursorSet(); {
		case after != nil:
			return []string{
				cursor + " >= " + s.bind(after.cursor),
				"(" + cursor + " > " + s.bind(after.cursor) + " OR " + t.key.SQL + " > " + s.bind(t.key.arg(after.key)) + ")",
			}
		case t.Floor == nil:
			return []string{set}
		case t.Crowd:
			return []string{cursor + " > " + s.bind(string(t.Floor))}
		}
		return []string{cursor + " >= " + s.bind(string(t.Floor))}
	})
	if err != nil {
		return nil, err
	}
	if err := t.offerPage(ctx, rows); err != nil || len(rows) < pageRows {
		return nil, err
	}
	return &rows[len(rows)-1], nil
}
