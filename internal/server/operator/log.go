package operator

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

//go:embed migrations/*.sql
var migrations embed.FS

var logSchema = schema.Define("operator", migrations)

const (
	// keptEntries is how many of the newest entries the log keeps.
	keptEntries  = 100_000
	writeTimeout = 10 * time.Second
	// silence is how long a bulk action may report nothing before its node is taken for dead.
	silence = 5 * time.Minute
)

// Status says how far an action got.
type Status string

// Only a bulk action is ever anything but Finished.
const (
	Running  Status = "running"
	Finished Status = "finished"
	Stopped  Status = "stopped" // by an error, or with its node
)

// Entry is one action in the log.
type Entry struct {
	ID     int64
	At     time.Time
	By     string
	Action Action
	// Target is an id or a name. For a bulk action it is the queue, or empty for all.
	Target string
	Status Status
	// Filter is nil unless this is a bulk action. Jobs is how many that has
	// changed, and Expected how many its author was told, or 0.
	Filter         *pawl.Filter
	Jobs, Expected int64
}

type entryRow struct {
	id, at, updatedAt, jobs, expected int64
	status, action                    string
	actor, target, chosen             query.Raw
}

const entryColumns = "at, updated_at, jobs, expected, status, action, actor, target, chosen"

func (r *entryRow) fields() []any {
	return []any{&r.at, &r.updatedAt, &r.jobs, &r.expected, &r.status, &r.action, &r.actor, &r.target, &r.chosen}
}

var (
	newEntries    = query.NewTable("pawl_actions", entryColumns, (*entryRow).fields)
	storedEntries = query.NewTable("pawl_actions", entryColumns+", id", func(r *entryRow) []any { return append(r.fields(), &r.id) })
)

// Search chooses entries. A zero field chooses all.
type Search struct {
	By, Target string
	// Before is an entry's id.
	Before int64
}

// Entries returns up to limit entries, newest first.
func (d *Desk) Entries(ctx context.Context, s Search, limit int) ([]Entry, error) {
	match, args := "WHERE id < ?", []any{cmp.Or(s.Before, math.MaxInt64)}
	if s.By != "" {
		match, args = match+" AND actor = ?", append(args, query.Raw(s.By))
	}
	if s.Target != "" {
		match, args = match+" AND target = ?", append(args, query.Raw(s.Target))
	}
	return d.read(ctx, match+" ORDER BY id DESC LIMIT ?", append(args, limit)...)
}

// Entry returns one entry, or [pawl.ErrNotFound].
func (d *Desk) Entry(ctx context.Context, id int64) (Entry, error) {
	entries, err := d.read(ctx, "WHERE id = ?", id)
	if err != nil || len(entries) == 0 {
		return Entry{}, cmp.Or(err, fmt.Errorf("action %d: %w", id, pawl.ErrNotFound))
	}
	return entries[0], nil
}

func (d *Desk) read(ctx context.Context, rest string, args ...any) ([]Entry, error) {
	store := d.Engine.Store()
	rows, err := storedEntries.Select(ctx, store, rest, args...)
	entries := make([]Entry, len(rows))
	for i, row := range rows {
		e := &entries[i]
		*e = Entry{
			ID: row.id, At: time.UnixMilli(row.at).UTC(), By: string(row.actor), Action: Action(row.action),
			Target: string(row.target), Status: Status(row.status), Jobs: row.jobs, Expected: row.expected,
		}
		if e.Status == Running && store.Now().Sub(time.UnixMilli(row.updatedAt)) > silence {
			e.Status = Stopped
		}
		if row.chosen != "" {
			err = cmp.Or(err, json.Unmarshal([]byte(row.chosen), &e.Filter))
		}
	}
	return entries, err
}

// Record logs an action, unless err says that it failed, and returns err. A
// feature calls it for actions of its own.
func (o Operator) Record(ctx context.Context, action Action, target string, err error) error {
	if err == nil {
		o.announce(ctx, action, target)
		o.desk.report(o.add(ctx, entryRow{action: string(action), target: query.Raw(target), status: string(Finished)}))
	}
	return err
}

func (o Operator) announce(ctx context.Context, action Action, target string, more ...slog.Attr) {
	o.desk.Log.LogAttrs(ctx, slog.LevelInfo, string(action), append([]slog.Attr{slog.String("by", o.name), slog.String("target", target)}, more...)...)
}

// report is for an entry whose action has taken effect, and so must not fail with it.
func (d *Desk) report(_ int64, err error) {
	if err != nil {
		d.Log.Error("an action is missing from the stored log", "error", err)
	}
}

// add stores an entry, and drops those that it pushes out.
func (o Operator) add(ctx context.Context, row entryRow) (id int64, err error) {
	row.actor, row.at = query.Raw(o.name), o.desk.Engine.Store().Now().UnixMilli()
	row.updatedAt = row.at
	err = o.desk.write(ctx, func(ctx context.Context, tx *db.Tx) error {
		ids, err := newEntries.InsertNumbered(ctx, tx, []entryRow{row})
		if err != nil {
			return err
		}
		if id = ids[0]; id > o.desk.kept {
			_, err = query.Exec(ctx, tx, "DELETE FROM pawl_actions WHERE id <= ?", id-o.desk.kept)
		}
		return err
	})
	return id, err
}

func (d *Desk) update(ctx context.Context, id int64, status Status, jobs int) {
	d.report(id, d.write(ctx, func(ctx context.Context, tx *db.Tx) error {
		_, err := query.Exec(ctx, tx, "UPDATE pawl_actions SET status = ?, jobs = ?, updated_at = ? WHERE id = ?",
			string(status), jobs, d.Engine.Store().Now().UnixMilli(), id)
		return err
	}))
}

// write goes ahead even if the caller has gone, since what they did has happened.
func (d *Desk) write(ctx context.Context, fn func(context.Context, *db.Tx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	return d.Engine.Store().Tx(ctx, func(tx *db.Tx) error { return fn(ctx, tx) })
}
