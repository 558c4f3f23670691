package state

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/batch"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

const (
	// A parked report waits for a twelfth of its age, within these bounds.
	firstParkGap = 5 * time.Second
	lastParkGap  = 5 * time.Minute
	// auditGap is how often a node audits the repeats of one parked report.
	auditGap = time.Minute
)

// parking keeps undecided reports as jobs, into which their repeats merge.
type parking struct {
	queue  *pawl.Queue[parkedReport]
	audits *batch.Batcher[auditRows]
	// auditedAt has, by merge key, when this node last audited a report.
	auditedAt *otter.Cache[string, time.Time]
}

type parkedReport struct {
	Report
	Nonce int64 `json:"nonce,string"`
}

func (m *Machine) startParking() {
	m.parking = parking{
		queue:     pawl.NewQueue[parkedReport](m.client, system.Reserve("state."+m.def.Name+".parked"), pawl.Retention(time.Hour)),
		auditedAt: otter.Must(&otter.Options[string, time.Time]{MaximumSize: 10_000}),
		audits: batch.New(func(ctx context.Context, items []auditRows) error {
			return m.store.Tx(ctx, func(tx *db.Tx) error { return m.audit(ctx, tx, slices.Concat(items...)) })
		}),
	}
	m.parking.queue.HandleBatch(rowsAtOnce, m.retryParked, pawl.Workers(2))
}

// mergeKey is the same for repeats of a report, whatever their data. One that
// may have been applied keeps a job of its own, and so its nonce.
func (p *pending) mergeKey() string {
	identity := parkedReport{Report: p.Report}
	if identity.Data = nil; p.unsure {
		identity.Nonce = p.nonce
	}
	sum := sha256.Sum256(encode(identity))
	return hex.EncodeToString(sum[:16])
}

func (m *Machine) parkingRequest(p *pending) pawl.Request {
	return pawl.Request{
		Queue: m.ParkedQueue(), Payload: encode(parkedReport{p.Report, p.nonce}),
		MergeKey: p.mergeKey(), Delay: min(firstParkGap, m.def.ParkFor),
	}
}

func (p *pending) whyParked() string {
	if p.cause != nil {
		return p.cause.Error()
	}
	return p.result.Reason
}

func (m *Machine) parkedAuditRow(p *pending) auditRow {
	return m.auditRowOf(p.ID, p.Status, Parked, p.whyParked())
}

// park audits reports, and then stores them as jobs.
func (m *Machine) park(ctx context.Context, reports []*pending) error {
	if len(reports) == 0 {
		return nil
	}
	err := m.auditParked(ctx, reports)
	if err == nil {
		_, err = m.client.Enqueue(system.Allow(ctx), slice.Map(reports, m.parkingRequest)...)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, db.ErrUnknown), slices.ContainsFunc(reports, func(p *pending) bool { return p.unsure }):
		return backend.Mark(db.ErrUnknown, fmt.Errorf("park a report: %w", err))
	}
	return backend.Mark(db.ErrUnavailable, fmt.Errorf("park a report: %w", err))
}

func (m *Machine) auditParked(ctx context.Context, reports []*pending) error {
	now, due := m.store.Now(), map[string]bool{}
	var rows auditRows
	for _, p := range reports {
		key := p.mergeKey()
		if last, _ := m.parking.auditedAt.GetIfPresent(key); now.Sub(last) >= auditGap && !due[key] {
			rows, due[key] = append(rows, m.parkedAuditRow(p)), true
		}
	}
	if len(rows) == 0 {
		return nil
	}
	if err := m.parking.audits.Do(ctx, rows); err != nil {
		return err
	}
	for key := range due {
		m.parking.auditedAt.Set(key, now)
	}
	return nil
}

func (m *Machine) parkTx(ctx context.Context, tx *db.Tx, reports []*pending) error {
	if len(reports) == 0 {
		return nil
	}
	if _, err := m.client.EnqueueTx(system.Allow(ctx), tx, slice.Map(reports, m.parkingRequest)...); err != nil {
		return err
	}
	return m.audit(ctx, tx, slice.Map(reports, m.parkedAuditRow))
}

// retryParked tries reports once more, each id's in the machine's order.
func (m *Machine) retryParked(ctx context.Context, jobs []*pawl.Job[parkedReport]) error {
	jobs = slice.Filter(jobs, func(job *pawl.Job[parkedReport]) bool {
		err := m.check(&job.Payload.Report)
		if err != nil { // the machine has changed
			job.Fail(pawl.Permanent(err))
		}
		return err == nil
	})
	slices.SortFunc(jobs, func(a, b *pawl.Job[parkedReport]) int {
		return cmp.Or(m.graph.compare(a.Payload.Status, b.Payload.Status), cmp.Compare(a.ID, b.ID))
	})
	reports := slice.Map(jobs, func(job *pawl.Job[parkedReport]) *pending {
		return &pending{Report: job.Payload.Report, nonce: job.Payload.Nonce, unsure: true, patient: true}
	})
	failed, err := try(ctx, m.slow, callsOf(reports))
	if err != nil {
		return err
	}
	giveUp(failed)
	if err := m.tryApart(ctx, slice.Filter(failed, func(c *call) bool { return len(c.reports) > 1 && c.refused() })); err != nil {
		return err
	}
	for i, p := range reports {
		if p.isParked() {
			jobs[i].Fail(m.keepParked(jobs[i].CreatedAt, p))
		} else {
			m.counted.answer(p.result.Outcome)
		}
	}
	return nil
}

// tryApart tries each call's reports one at a time. Together they are a single
// update to the furthest status, which a constraint or a trigger may refuse.
func (m *Machine) tryApart(ctx context.Context, calls []*call) error {
	for i := 0; len(calls) > 0; i++ {
		failed, err := try(ctx, m.slow, callsOf(slice.Map(calls, func(c *call) *pending { return c.reports[i] })))
		if err != nil {
			return err
		}
		giveUp(failed)
		calls = slice.Filter(calls, func(c *call) bool { return len(c.reports) > i+1 })
	}
	return nil
}

func (m *Machine) keepParked(since time.Time, p *pending) error {
	now := m.store.Now()
	age := now.Sub(since)
	if age >= m.def.ParkFor {
		return pawl.Permanent(fmt.Errorf("parked for %v: %s", pawl.Duration(m.def.ParkFor), p.whyParked()))
	}
	return pawl.NotBefore(now.Add(min(max(firstParkGap, age/12), lastParkGap, m.def.ParkFor-age)))
}
