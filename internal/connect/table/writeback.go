package table

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/usertable"
)

var (
	doneParameters = []string{"key", "queue", "job", "attempt", "worker", "result"}
	failParameters = []string{"key", "queue", "job", "attempt", "worker", "error", "dead"}
)

// outcome is an attempt as a write-back needs it, and the payload of one in another database.
type outcome struct {
	Key     string          `json:"key"`
	Queue   string          `json:"queue"`
	Job     pawl.ID         `json:"job"`
	State   pawl.State      `json:"state"`
	Attempt int             `json:"attempt"`
	Worker  string          `json:"worker"`
	Error   string          `json:"error,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
}

func (r route) writesBack() bool { return r.onDone != nil || r.onFail != nil }

// statementFor returns the write-back of an attempt that left its job in state, or nil.
func (r route) statementFor(state pawl.State) (name string, s *usertable.Statement) {
	switch state {
	case pawl.Cancelled:
		return "", nil
	case pawl.Done:
		return "on_done", r.onDone
	}
	return "on_fail", r.onFail
}

// settled writes an attempt back in the job's transaction, or there enqueues the job that will.
func (f *feed) settled(ctx context.Context, tx *db.Tx, job pawl.Settlement) error {
	_, s := f.routes[f.index].statementFor(job.State)
	if s == nil {
		return nil
	}
	var ref reference
	if err := json.Unmarshal(job.Payload, &ref); err != nil {
		return err
	}
	o := outcome{Key: ref.Key, Queue: job.Queue, Job: job.ID, State: job.State, Attempt: job.Attempt, Worker: job.Worker, Error: job.Error}
	if s.Uses("result") {
		o.Result = job.Result
	}
	if f.Store != f.own {
		_, err := f.writes.EnqueueTx(system.Allow(ctx), tx, o, pawl.Group(string(nameOf(o.Key))))
		return err
	}
	heard, err := f.writeBack(ctx, tx, tx, o)
	if err != nil {
		return err
	}
	return writeEchoes(ctx, tx, heard, 0)
}

// writeElsewhere is the job of a write-back to another database. Its echoes are
// stored before that commits, so no poll can see the write without them.
func (s *source) writeElsewhere(ctx context.Context, job *pawl.Job[outcome]) error {
	f := s.feedInto(job.Payload.Queue)
	if f == nil {
		return fmt.Errorf("%w: the table source %s, into queue %s", pawl.ErrNoSource, s.Name, job.Payload.Queue)
	}
	var heard []echo
	err := s.Store.Tx(ctx, func(tx *db.Tx) error {
		return query.Impatiently(ctx, tx, func() (err error) {
			if heard, err = f.writeBack(ctx, tx, s.own, job.Payload); err != nil {
				return err
			}
			return job.Checkpoint(ctx, func(ctx context.Context, own *db.Tx) error { return writeEchoes(ctx, own, heard, 1) })
		})
	})
	switch {
	case err != nil && s.Store.Backend().Classify(err) == backend.Locked: // other rows can go on
		return pawl.NotBefore(s.now().Add(retryAfter))
	case backend.Passing(err):
		return pawl.Unavailable(retryAfter, err)
	case err != nil:
		return err
	}
	job.OnDone(func(ctx context.Context, own *db.Tx) error {
		for _, e := range heard {
			_, err := query.Exec(ctx, own, "UPDATE pawl_table_echoes SET pending = 0 WHERE source = ? AND row_key = ? AND stamp_after = ?", e.source, e.key, e.after)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func writeEchoes(ctx context.Context, own *db.Tx, heard []echo, pending int64) error {
	for i := range heard {
		heard[i].pending = pending
	}
	return echoes.Upsert(ctx, own, heard, 2,
		"pending = new.pending, stamp_before = new.stamp_before, stamp_after = new.stamp_after, stands_for = new.stands_for")
}

// writeBack runs the user's statement, and returns what it did to the row's
// stamp in each source on this table. The row is locked from before the first
// reading, so all that lies between the two is Pawl's own.
func (f *feed) writeBack(ctx context.Context, tx *db.Tx, own query.On, o outcome) (heard []echo, err error) {
	name, s := f.routes[f.index].statementFor(o.State)
	if s == nil { // the configuration has changed
		return nil, nil
	}
	before, err := f.stampsOf(ctx, tx, o.Key)
	if err != nil {
		return nil, err
	}
	if err := bound(s, f.parameters(o)).exec(ctx, tx); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	after, err := f.stampsOf(ctx, tx, o.Key)
	if err != nil {
		return nil, err
	}
	for i, other := range f.versioned {
		was, is := before[i], after[i]
		if was.stamp == "" || is.stamp == "" || other.stamper.same(was.stamp, is.stamp) {
			continue
		}
		earlier, err := other.readEchoes(ctx, own, []query.Raw{nameOf(was.key)})
		if err != nil {
			return nil, err
		}
		heard = append(heard, echo{
			source: other.Name, key: nameOf(was.key), before: was.stamp, after: is.stamp,
			standsFor: other.stamper.real(was.stamp, earlier[nameOf(was.key)]),
		})
	}
	return heard, nil
}

// stampsOf locks a row, and returns it as each of the versioned sources sees it.
func (s *source) stampsOf(ctx context.Context, tx *db.Tx, key string) ([]row, error) {
	lock := [...]string{backend.Postgres: " FOR NO KEY UPDATE", backend.MySQL: " FOR UPDATE"}[s.kind]
	rows := make([]row, len(s.versioned))
	for i, other := range s.versioned {
		st := statement{kind: s.kind}
		st.text = s.key.SQL + " = " + st.bind(s.key.arg(key)) + lock
		if err := other.read(ctx, tx, st, true, func(r row) { rows[i] = row{key: r.key, stamp: r.stamp} }); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// parameters travel as text, which every database converts to the type of its place.
func (p *plan) parameters(o outcome) map[string]any {
	values := map[string]any{
		"key": p.key.arg(o.Key), "queue": o.Queue, "job": o.Job.String(), "attempt": strconv.Itoa(o.Attempt),
		"worker": o.Worker, "error": o.Error, "dead": "0",
	}
	if o.State == pawl.Dead {
		values["dead"] = "1"
	}
	if len(o.Result) > 0 {
		values["result"] = string(o.Result)
	}
	return values
}
