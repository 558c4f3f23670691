package table

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

// watchFor is how long polls look at a withdrawn row by its key. After that the sweep finds it.
const watchFor = 24 * time.Hour

// reference is the stored payload of a row's job.
type reference struct {
	Source string `json:"source"`
	Key    string `json:"key"`
}

// offer is what a poll found for one feed.
type offer struct {
	*feed
	// fresh rows have no entry.
	fresh []row
	// doubted has, by their keys, the entries of rows that may need another job.
	doubted map[string]entry
}

// offerPage makes the jobs that a page's rows need.
func (t *turn) offerPage(ctx context.Context, rows []row) error {
	rows, flaw := t.sound(rows)
	if flaw != nil {
		t.Flaw, t.FlawAt = flaw.Error(), t.now()
	}
	if err := t.realStamps(ctx, rows); err != nil {
		return err
	}
	offers := make([]offer, len(t.feeds))
	for i, f := range t.feeds {
		wanted := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.wanted[i] })
		known, err := readEntries(ctx, t.own, f.id, namesOf(wanted))
		if err != nil {
			return err
		}
		offers[i] = offer{feed: f, doubted: map[string]entry{}}
		for _, r := range wanted {
			if e, found := known[nameOf(r.key)]; !found {
				offers[i].fresh = append(offers[i].fresh, r)
			} else if e.withdrawn != 0 || !t.stamper.same(e.stamp, r.stamp) {
				offers[i].doubted[r.key] = e
			}
		}
	}
	return t.settleOffers(ctx, offers)
}

// offerWatched looks at the rows that a cursor has passed too soon: those that
// were withdrawn, and those that changed while their job was out.
func (t *turn) offerWatched(ctx context.Context) error {
	offers := make([]offer, len(t.feeds))
	for i, f := range t.feeds {
		watched, err := ledger.Select(ctx, t.own,
			"{index pawl_table_ledger_watched} WHERE watched_at > 0 AND watched_at > ? AND feed = ? ORDER BY watched_at DESC LIMIT ?",
			t.now().Add(-watchFor).UnixMilli(), f.id, pageRows)
		if err != nil {
			return err
		}
		offers[i] = offer{feed: f, doubted: map[string]entry{}}
		for _, e := range watched {
			offers[i].doubted[string(e.name)] = e
		}
	}
	return t.settleOffers(ctx, offers)
}

// settleOffers reads doubted rows again, because only a row that is read after
// its entry can show a change: an older reading may be of a version that has
// been superseded and sent since.
func (t *turn) settleOffers(ctx context.Context, offers []offer) error {
	var keys []string
	for _, o := range offers {
		keys = slices.AppendSeq(keys, maps.Keys(o.doubted))
	}
	rows, unsure, err := t.lookUntilSure(ctx, keys, func(keys []string) (map[string]row, error) {
		ctx, cancel := context.WithTimeout(ctx, pageTimeLimit)
		defer cancel()
		return t.byKeys(ctx, t.Store, keys, 0)
	})
	if err != nil {
		return err
	}
	for _, o := range offers {
		maps.DeleteFunc(o.doubted, func(key string, e entry) bool { return e.withdrawn != 0 && !o.wants(rows[key]) })
		if len(o.fresh) == 0 && len(o.doubted) == 0 {
			continue
		}
		made := 0
		err := t.run.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) (err error) {
			made, err = t.write(ctx, tx, o, rows, unsure)
			return err
		})
		if err != nil {
			return err
		}
		t.status.Count(made)
	}
	return nil
}

func (f *feed) wants(r row) bool { return r.wanted != nil && r.wanted[f.index] }

// write makes a feed's jobs and their entries, and counts the jobs. A row has
// at most one job that has not finished, so its changes go in order.
func (t *turn) write(ctx context.Context, tx *db.Tx, o offer, rows map[string]row, unsure map[string]bool) (int, error) {
	keys := slices.Sorted(maps.Keys(o.doubted))
	names := slice.Map(keys, nameOf)
	locked, err := lockEntries(ctx, tx, o.id, names)
	if err != nil {
		return 0, err
	}
	live, err := liveJobs(ctx, tx, locked)
	if err != nil {
		return 0, err
	}
	due := slices.Clone(o.fresh)
	var changed []entry
	for i, key := range keys {
		e, found := locked[names[i]]
		if !found {
			continue
		}
		r := rows[key]
		running, unfinished := live[e.job]
		isNew := e.withdrawn != 0 || !t.stamper.same(e.stamp, r.stamp)
		switch e.watchedAt = 0; {
		case locked[e.name] != o.doubted[key], unsure[key], running:
			e.watchedAt = t.watchedNow()
		case !o.wants(r), !isNew:
		case unfinished: // it will be handed out as it is by then
			e.stamp, e.watchedAt = r.stamp, t.watchedNow()
		case e.withdrawn == 0 && !t.stamper.comparable(e.stamp): // the source has a new version column
			e.stamp = r.stamp
		default:
			due = append(due, r)
			continue
		}
		if e != locked[e.name] {
			changed = append(changed, e)
		}
	}
	made, err := t.enqueue(ctx, tx, o.feed, due, locked)
	if err != nil {
		return 0, err
	}
	return len(made), writeEntries(ctx, tx, append(changed, made...))
}

// enqueue makes a job for each row, and returns their entries.
func (t *turn) enqueue(ctx context.Context, tx *db.Tx, f *feed, rows []row, earlier entries) ([]entry, error) {
	made, requests := make([]entry, len(rows)), make([]pawl.Request, len(rows))
	for i, r := range rows {
		name := nameOf(r.key)
		made[i] = entry{feed: f.id, name: name, jobs: earlier[name].jobs + 1, stamp: r.stamp}
		payload, _ := json.Marshal(reference{t.Name, r.key})
		requests[i] = pawl.Request{Queue: f.queue, Payload: payload, Key: fmt.Sprintf("%s%s/%s/%d", system.RowKey, t.Name, name, made[i].jobs)}
	}
	receipts, err := t.engine.EnqueueTx(ctx, tx, requests...)
	for i, receipt := range receipts {
		made[i].job = int64(receipt.ID)
	}
	return made, err
}

// watchedNow is 0 without a cursor, since every poll then reads every matching row.
func (s *source) watchedNow() int64 {
	if s.cursor == nil {
		return 0
	}
	return s.now().UnixMilli()
}
