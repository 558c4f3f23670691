package state

import "fmt"

// record is a record as one transaction sees and changes it.
type record struct {
	id      string
	status  string
	version int64
	// flaw says why a row in a user's table can take no report.
	flaw string
	// busy is set if another transaction has the row locked. Nothing else is known then.
	busy bool
	// stored is set if a row exists, if only as a placeholder.
	stored bool
	// was and steps are the status before this transaction, and its changes since.
	was   string
	steps int64
}

func (r *record) changed() bool { return r.steps > 0 }

const reasonMissing = "no row has exactly this id yet"

// judge says what becomes of a report for a record, and changes neither.
func (m *Machine) judge(rec *record, p *pending) Result {
	g := m.graph
	// conflict is for good, unless the record may yet get to where the report needs it.
	conflict := func(early bool, format string, args ...any) Result {
		reason := fmt.Sprintf(format, args...)
		if early && p.patient {
			return Result{Outcome: Parked, Reason: reason}
		}
		return Result{Outcome: Conflict, Status: rec.status, Version: rec.version, Reason: reason}
	}
	ahead := g.precedes(rec.status, p.Status)
	switch {
	case m.table != nil && !rec.stored:
		return Result{Outcome: Parked, Reason: reasonMissing}
	case rec.flaw != "":
		return conflict(false, "%s", rec.flaw)
	case rec.status != none && !g.knows(rec.status):
		return conflict(false, "the stored status %q is not one of the machine's", rec.status)
	case p.From != "" && p.From != rec.status:
		return conflict(ahead && g.precedes(rec.status, p.From), "expected %s, and found %s", p.From, describe(rec.status))
	case p.Version != nil && *p.Version != rec.version:
		return conflict(ahead && rec.version < *p.Version, "expected version %d, and found %d", *p.Version, rec.version)
	case g.covers(rec.status, p.Status):
		return Result{Outcome: Stale, Status: rec.status, Version: rec.version}
	case !ahead:
		return conflict(false, "%s is on another branch than %s", p.Status, rec.status)
	case g.noSkip && !g.steps[edge{rec.status, p.Status}]:
		return conflict(true, "going from %s to %s would skip a step", describe(rec.status), p.Status)
	}
	return Result{Outcome: Applied, Status: p.Status, Version: rec.version + 1}
}

func describe(status string) string {
	if status == none {
		return "no record"
	}
	return status
}
