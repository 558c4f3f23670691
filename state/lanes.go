package state

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// retryGaps are the waits of a report that fails while its caller waits.
var retryGaps = [...]time.Duration{100 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond}

var (
	errBusy      = errors.New("another transaction holds the record's row")
	errTableBusy = errors.New("another transaction holds the whole table")
	errRaced     = errors.New("another transaction changed the record meanwhile")
)

// call is one caller's reports for one id, which stay together and in order.
type call struct {
	id      string
	reports []*pending
	// err is why the latest try gave them no answer.
	err error
}

func (c *call) Weight() (rows, bytes int) {
	for _, p := range c.reports {
		bytes += len(p.Data)
	}
	return len(c.reports), bytes
}

func (c *call) failed() bool { return c.err != nil }

// refused reports whether the failure may be the fault of one of the reports.
func (c *call) refused() bool {
	return !backend.Passing(c.err) && !errors.Is(c.err, errBusy) && !errors.Is(c.err, errTableBusy)
}

func (c *call) unsure() bool {
	return slices.ContainsFunc(c.reports, func(p *pending) bool { return p.unsure })
}

func callsOf(reports []*pending) (calls []*call) {
	if len(reports) == 1 {
		return []*call{{id: reports[0].ID, reports: reports}}
	}
	byID := make(map[string]*call, len(reports))
	for _, p := range reports {
		if byID[p.ID] == nil {
			byID[p.ID] = &call{id: p.ID}
			calls = append(calls, byID[p.ID])
		}
		byID[p.ID].reports = append(byID[p.ID].reports, p)
	}
	return calls
}

// decide gives each report its result: from a cache, from the database, or by parking it.
func (m *Machine) decide(ctx context.Context, reports []*pending) error {
	if err := m.caches.answer(ctx, reports); err != nil {
		return err
	}
	failed, err := try(ctx, m.fast, callsOf(slice.Filter(reports, (*pending).isOpen)))
	if err == nil {
		failed, err = try(ctx, m.slow, failed)
	}
	for i := 0; err == nil && len(failed) > 0 && i < len(retryGaps); i++ {
		for _, c := range failed {
			m.counted.retries.Add(int64(len(c.reports)))
		}
		select {
		case <-time.After(retryGaps[i]):
		case <-ctx.Done():
		}
		failed, err = try(ctx, m.slow, failed)
	}
	if err != nil {
		return err
	}
	giveUp(failed)
	return m.park(ctx, slice.Filter(reports, (*pending).isParked))
}

// try runs calls in a lane, and returns those that failed. If ctx has ended it
// returns an error instead, and calls may still be in use.
func try(ctx context.Context, lane *batch.Batcher[*call], calls []*call) (failed []*call, err error) {
	if len(calls) == 0 {
		return nil, nil
	}
	errs := lane.DoEach(ctx, calls)
	if ctx.Err() != nil && errors.Join(errs...) != nil {
		return nil, backend.Mark(db.ErrUnknown, ctx.Err())
	}
	for i, c := range calls {
		if errs[i] != nil {
			c.err = errs[i]
		}
		if errors.Is(c.err, db.ErrUnknown) {
			for _, p := range c.reports {
				p.unsure = true
			}
		}
	}
	return slice.Filter(calls, (*call).failed), nil
}

// giveUp marks the reports of failed calls for parking.
func giveUp(failed []*call) {
	for _, c := range failed {
		for _, p := range c.reports {
			p.result, p.cause = Result{Outcome: Parked, Reason: "the record could not be written: the audit log says why"}, c.err
		}
	}
}

func (m *Machine) runFast(ctx context.Context, calls []*call) error {
	err := m.commit(ctx, calls, skipLocked)
	if errors.Is(err, errRaced) || errors.Is(err, backend.ErrLocked) && len(calls) == 1 || m.table.failsAll(ctx, err) {
		return failAll(calls, err) // the slow lane sorts these out
	}
	return err
}

func (m *Machine) runSlow(ctx context.Context, calls []*call) error {
	err := m.commit(ctx, calls, waitForLocks)
	// Only waiting shows whether an unknown commit is still creating a record.
	if errors.Is(err, backend.ErrLocked) && len(calls) > 1 && (m.table != nil || !slices.ContainsFunc(calls, (*call).unsure)) {
		err = m.commit(ctx, calls, skipLocked)
	}
	if m.table.failsAll(ctx, err) {
		return failAll(calls, err)
	}
	if errors.Is(err, backend.ErrLocked) && len(calls) == 1 {
		return failAll(calls, errBusy) // or the batcher would keep it waiting, and not let it be parked
	}
	return err
}

func failAll(calls []*call, err error) error {
	for _, c := range calls {
		c.err = err
	}
	return nil
}

// commit decides calls in one transaction of Pawl's own.
func (m *Machine) commit(ctx context.Context, calls []*call, mode lockMode) error {
	if m.table.isElsewhere() {
		return m.commitElsewhere(ctx, calls, mode)
	}
	var r *round
	var seen proof
	err := m.store.Tx(ctx, func(tx *db.Tx) (err error) {
		r = m.newRound(calls, mode)
		if run := func() error { return r.run(ctx, tx) }; m.table == nil && mode == skipLocked {
			err = run() // only creating records can wait, and that sets its own limit
		} else {
			err = query.Impatiently(ctx, tx, run)
		}
		if err == nil {
			seen, err = m.caches.witness(ctx, tx)
		}
		return err
	})
	if err == nil {
		m.caches.remember(r.records, seen)
	}
	return err
}
