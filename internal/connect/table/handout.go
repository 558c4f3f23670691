package table

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// A claim's rows are read for at most readTimeLimit. Those that come after
	// claimBytes, or after a quarter of that time, are left for the next claim.
	readTimeLimit = 10 * time.Second
	claimBytes    = 32 << 20
)

var (
	errTooLarge   = errors.New("the row is larger than a payload's limit of 1 MiB: name fewer columns, or include less")
	errWithdrawn  = pawl.Cancel("the row no longer matches, and comes back if it matches again")
	errSuperseded = pawl.Cancel("the row has a later job")
	errLater      = pawl.NotBefore(time.Time{})
)

// handout is a claimed job on its way to a worker.
type handout struct {
	*pawl.Lease
	key string
	row row
	// err, if set, keeps it from the worker.
	err error
}

// handOut gives each job its row as it is now, or else says what becomes of the job.
func (f *feed) handOut(ctx context.Context, leases []*pawl.Lease) []error {
	jobs := slice.Map(leases, func(lease *pawl.Lease) *handout {
		var ref reference
		_ = json.Unmarshal(lease.Payload, &ref) // only a poll can have written it
		return &handout{Lease: lease, key: ref.Key}
	})
	err := f.fill(ctx, jobs)
	if err == nil {
		err = f.record(ctx, jobs)
	}
	if err != nil {
		if err = fmt.Errorf("source %s: %w", f.Name, err); f.shared { // the queue's other sources may be well
			f.log.Warn("rows cannot be read, and their jobs wait", "queue", f.queue, "error", err)
			err = pawl.NotBefore(f.now().Add(retryAfter))
		} else {
			err = pawl.Unavailable(retryAfter, err)
		}
	}
	return slice.Map(jobs, func(job *handout) error {
		if err != nil {
			return err
		}
		return job.err
	})
}

// fill reads the jobs' rows with one query, and their children in the same snapshot.
func (f *feed) fill(ctx context.Context, jobs []*handout) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeLimit)
	defer cancel()
	keys := slice.Map(jobs, func(job *handout) string { return job.key })
	var failed *handout
	read := func(on query.On) (map[string]row, error) {
		rows, err := f.byKeys(ctx, on, keys, claimBytes)
		if err == nil {
			failed = f.complete(ctx, on, jobs, rows)
		}
		return rows, err
	}
	rows, unsure, err := f.look(ctx, keys, func() (rows map[string]row, err error) {
		if len(f.includes) == 0 {
			return read(f.Store)
		}
		err = inSnapshot(ctx, f.Store, func(on query.On) (err error) {
			rows, err = read(on)
			return err
		})
		return rows, err
	})
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if job.row = rows[job.key]; unsure[job.key] {
			job.err = errLater
		}
		job.Edition = f.stamper.edition(job.row.stamp)
	}
	if failed != nil {
		return f.judge(ctx, failed)
	}
	return nil
}

// complete makes the payloads. It stops at a job whose children cannot be read, and returns it.
func (f *feed) complete(ctx context.Context, on query.On, jobs []*handout, rows map[string]row) (failed *handout) {
	deadline, _ := ctx.Deadline()
	enough, bytes := time.Now().Add(time.Until(deadline)/4), 0
	for _, job := range jobs {
		switch r := rows[job.key]; {
		case !f.wants(r):
			job.err = errWithdrawn
		case r.flaw != nil:
			job.err = pawl.Permanent(r.flaw)
		case r.members == nil, failed != nil, bytes > claimBytes, bytes > 0 && time.Now().After(enough):
			job.err = errLater
		default:
			payload, flaw, err := f.withChildren(ctx, on, job.key, r.members)
			if bytes += len(payload); err != nil {
				job.err, failed = err, job
			} else if flaw != nil {
				job.err = pawl.Permanent(flaw)
			} else {
				job.Payload = payload
			}
		}
	}
	return failed
}

// judge finds out whether it is the row's fault that its children could not be
// read. If the query fails for no row too, the trouble is the database's.
func (f *feed) judge(ctx context.Context, job *handout) error {
	if backend.Passing(job.err) {
		return job.err
	}
	for _, in := range f.includes {
		if _, err := bound(in.statement, nil).first(ctx, f.Store); err != nil {
			return fmt.Errorf("include %s: %w", in.name, err)
		}
	}
	switch _, _, err := f.withChildren(ctx, f.Store, job.key, []byte("{")); {
	case backend.Passing(err):
		return err
	case err == nil:
		job.err = errLater
	}
	return nil
}

// withChildren returns a row's payload, or the flaw for which it has none.
func (p *plan) withChildren(ctx context.Context, on query.On, key string, members []byte) (payload []byte, flaw, err error) {
	payload = members[:len(members):len(members)]
	for _, in := range p.includes {
		s, fields := bound(in.statement, map[string]any{"key": p.key.arg(key)}), in.fields
		s.prepare = in.prepare
		describe := func(types []*sql.ColumnType) { fields = fieldsOf(p.kind, types) }
		if fields != nil {
			s.text, describe = "SELECT "+selectList(fields)+" FROM ("+s.text+"\n)", nil
		}
		payload, _ = jsontext.AppendQuote(payload, in.name)
		payload = append(payload, ":["...)
		err := s.each(ctx, on, describe, func(values []any) bool {
			payload, flaw = appendMembers(append(payload, '{'), fields, values)
			payload = append(closed(payload, '}'), ',')
			return flaw == nil && len(payload) <= pawl.MaxPayload
		})
		if err != nil {
			return nil, nil, fmt.Errorf("include %s: %w", in.name, err)
		}
		if payload = append(closed(payload, ']'), ','); flaw != nil || len(payload) > pawl.MaxPayload {
			return nil, cmp.Or(flaw, errTooLarge), nil
		}
	}
	return closed(append([]byte{}, payload...), '}'), nil, nil
}

// record enters in the ledger what is handed out or withdrawn, before any
// worker sees it. The fence keeps a claim that has stalled from undoing a later one.
func (f *feed) record(ctx context.Context, jobs []*handout) error {
	names := slice.Map(jobs, func(job *handout) query.Raw { return nameOf(job.key) })
	changes := func(known entries) (changed []entry) {
		for i, job := range jobs {
			old := known[names[i]]
			e := old
			switch {
			case old.job != int64(job.ID):
				job.err = errSuperseded
			case old.fence > job.Fence:
				job.err = errLater
			case errors.Is(job.err, errLater):
			case errors.Is(job.err, errWithdrawn):
				e.withdrawn, e.watchedAt, e.fence = 1, f.watchedNow(), job.Fence
			case f.version != nil || old.withdrawn != 0:
				e.withdrawn, e.stamp, e.fence = 0, job.row.stamp, job.Fence
			}
			if e != old {
				changed = append(changed, e)
			}
		}
		return changed
	}
	if f.version == nil { // then there is seldom anything to write
		if known, err := readEntries(ctx, f.own, f.id, names); err != nil || len(changes(known)) == 0 {
			return err
		}
	}
	return f.own.Tx(ctx, func(tx *db.Tx) error {
		locked, err := lockEntries(ctx, tx, f.id, names)
		if err != nil {
			return err
		}
		return writeEntries(ctx, tx, changes(locked))
	})
}
