package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
)

// Report says that a record has reached a status.
type Report struct {
	// ID is 1 to 512 bytes of UTF-8, and compares as bytes.
	ID     string `json:"id"`
	Status string `json:"status"`
	// From and Version, if set, are what the record must have, or else the
	// report is a [Conflict]. A record that Pawl has yet to create has version 0.
	From    string `json:"from,omitempty"`
	Version *int64 `json:"version,omitempty"`
	// Data is any JSON. It goes to the history and the notification.
	Data json.RawMessage `json:"data,omitempty"`
}

func (r *Report) expects() bool { return r.From != "" || r.Version != nil }

// Outcome is what became of a report.
type Outcome string

// The outcomes.
const (
	// Applied means that the record moved to the reported status.
	Applied Outcome = "applied"
	// Stale means that the record is at that status already, or past it.
	Stale Outcome = "stale"
	// Conflict means that the record cannot take the report. It is audited.
	Conflict Outcome = "conflict"
	// Parked means that the report is stored and audited, and will be tried
	// again: its row does not exist yet, or could not be written.
	Parked Outcome = "parked"
	// Invalid is given only among many reports, to one whose id no row of the
	// machine's [Table] can have. Alone, that report gets a [pawl.InvalidError].
	Invalid Outcome = "invalid"
)

// Result answers a report.
type Result struct {
	Outcome Outcome `json:"outcome"`
	// Status and Version are the record's after the report. They are zero if
	// there is no record, or the report is parked.
	Status  string `json:"status"`
	Version int64  `json:"version"`
	// Cached means that a cache answered, so the record may be further on.
	Cached bool `json:"cached,omitempty"`
	// Reason explains any outcome but Applied and Stale.
	Reason string `json:"reason,omitempty"`
}

// pending is a report on its way to an answer.
type pending struct {
	Report
	// nonce marks the change that the report makes.
	nonce int64
	// unsure is set if an earlier try may have committed.
	unsure bool
	// patient is set if the report comes from parking, where the reports that
	// must precede it may still be waiting.
	patient bool

	result Result
	// cause is the error for which the report is parked, if any.
	cause error
}

// Report stores a report, and returns once its outcome is committed.
// Concurrent calls share a transaction.
//
// An unknown status is a [pawl.InvalidError]. Any other error means that the
// report could not even be parked: send it again. After [pawl.ErrUnknown] it
// may have been applied, and its repeat is then stale, or a conflict if it
// has From or Version.
func (m *Machine) Report(ctx context.Context, report Report) (Result, error) {
	if err := m.check(&report); err != nil {
		return Result{}, err
	}
	if result, hit := m.caches.answerLocally(&report); hit {
		m.counted.answer(Stale)
		return result, nil
	}
	p := newPending(report)
	if err := m.decide(ctx, []*pending{p}); err != nil {
		return Result{}, err
	}
	m.counted.answer(p.result.Outcome)
	return p.result, nil
}

// ReportMany is [Machine.Report] for each of reports, in their order for each
// id. If one is malformed, none is stored. After any other error some may be.
func (m *Machine) ReportMany(ctx context.Context, reports []Report) ([]Result, error) {
	return m.many(reports, func(all []*pending) error { return m.decide(ctx, all) })
}

// ReportTx is like [Machine.Report] in a transaction of yours on the client's
// database. It locks the record until that ends, uses no cache and is not
// retried. Roll back after any error but a [pawl.InvalidError].
func (m *Machine) ReportTx(ctx context.Context, tx db.Transaction, report Report) (Result, error) {
	if err := m.check(&report); err != nil {
		return Result{}, err
	}
	results, err := m.ReportManyTx(ctx, tx, []Report{report})
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// ReportManyTx is like [Machine.ReportMany] in a transaction of yours.
func (m *Machine) ReportManyTx(ctx context.Context, tx db.Transaction, reports []Report) ([]Result, error) {
	if m.table.isElsewhere() {
		return nil, fmt.Errorf("machine %s cannot join a transaction, since its table is in another database", m.def.Name)
	}
	return m.many(reports, func(all []*pending) error {
		joined := m.store.Join(tx)
		if err := m.newRound(callsOf(all), waitForLocks).run(ctx, joined); err != nil {
			return err
		}
		return m.parkTx(ctx, joined, slice.Filter(all, (*pending).isParked))
	})
}

func (m *Machine) many(reports []Report, decide func([]*pending) error) ([]Result, error) {
	all := make([]*pending, len(reports))
	for i, report := range reports {
		if bad, ok := errors.AsType[*pawl.InvalidError](m.checkForm(&report)); ok {
			return nil, invalid(fmt.Sprintf("reports[%d].%s", i, bad.Field), "%s", bad.Reason)
		}
		err := m.table.fitID(&report.ID)
		if all[i] = newPending(report); err != nil {
			all[i].result = Result{Outcome: Invalid, Reason: err.Error()}
		}
	}
	if open := slice.Filter(all, (*pending).isOpen); len(open) > 0 {
		if err := decide(open); err != nil {
			return nil, err
		}
	}
	return slice.Map(all, func(p *pending) Result {
		m.counted.answer(p.result.Outcome)
		return p.result
	}), nil
}

func newPending(report Report) *pending {
	// A batch can outlive a caller who gives up.
	report.Data = bytes.Clone(report.Data)
	if report.Version != nil {
		report.Version = new(*report.Version)
	}
	return &pending{Report: report, nonce: rand.Int64()}
}

func (p *pending) isOpen() bool   { return p.result.Outcome == "" }
func (p *pending) isParked() bool { return p.result.Outcome == Parked }

func (m *Machine) check(r *Report) error {
	if err := m.checkForm(r); err != nil {
		return err
	}
	return m.table.fitID(&r.ID)
}

func (m *Machine) checkForm(r *Report) error {
	var err error
	switch {
	case !m.graph.knows(r.Status):
		err = m.graph.unknown("status", r.Status)
	case r.From != "" && !m.graph.knows(r.From):
		err = m.graph.unknown("from", r.From)
	case len(r.Data) > MaxData:
		err = invalid("data", "is %d bytes, and the limit is %d (512 KiB)", len(r.Data), MaxData)
	case len(r.Data) == 0:
		r.Data = nil
	case !utf8.Valid(r.Data) || !json.Valid(r.Data):
		err = invalid("data", "must be valid JSON in UTF-8")
	}
	return cmp.Or(checkID(r.ID), err)
}

func checkID(id string) error {
	if id == "" || len(id) > maxID || !utf8.ValidString(id) {
		return invalid("id", "must be 1 to %d bytes of UTF-8", maxID)
	}
	return nil
}
