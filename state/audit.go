package state

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// AuditEntry is a report that was a [Conflict] or was [Parked].
type AuditEntry struct {
	Machine string `json:"machine"`
	ID      string `json:"id"`
	// Status is the one that was reported.
	Status  string    `json:"status"`
	Outcome Outcome   `json:"outcome"`
	Error   string    `json:"error"`
	At      time.Time `json:"at"`
}

// AuditFilter chooses entries. A zero field chooses all.
type AuditFilter struct{ Machine, ID string }

type auditRow struct {
	serial, at               int64
	machine, status, outcome string
	name, message            query.Raw
}

func (a *auditRow) fields() []any {
	return []any{&a.at, &a.machine, &a.name, &a.status, &a.outcome, &a.message}
}

const auditColumns = "at, machine, name, status, outcome, message"

var (
	newAudits    = query.NewTable("pawl_state_audit", auditColumns, (*auditRow).fields)
	storedAudits = query.NewTable("pawl_state_audit", "id, "+auditColumns, func(a *auditRow) []any { return append([]any{&a.serial}, a.fields()...) })
)

type auditRows []auditRow

func (rows auditRows) Weight() (n, bytes int) { return len(rows), 0 }

func (m *Machine) auditRowOf(id, status string, outcome Outcome, message string) auditRow {
	const longest = 1000
	message = strings.ToValidUTF8(message[:min(len(message), longest)], "")
	return auditRow{at: m.now(), machine: m.def.Name, name: m.nameOf(id), status: status, outcome: string(outcome), message: query.Raw(message)}
}

func (m *Machine) audit(ctx context.Context, tx *db.Tx, rows []auditRow) error {
	if len(rows) == 0 {
		return nil
	}
	if err := newAudits.Insert(ctx, tx, rows); err != nil {
		return err
	}
	return m.suggestUpkeep(ctx, tx)
}

// Audit returns a page of the audit log of the machines on client's database,
// newest first, and the cursor of the next page, which is empty after the last.
// It needs the tables that [New] creates.
func Audit(ctx context.Context, client *pawl.Client, filter AuditFilter, page pawl.Page) (entries []AuditEntry, next string, err error) {
	limit, before, err := readPage(page)
	if err != nil {
		return nil, "", err
	}
	match, args, err := filter.match(ctx, client.Store())
	if err != nil {
		return nil, "", err
	}
	rows, err := storedAudits.Select(ctx, client.Store(), match+" id < ? ORDER BY id DESC LIMIT ?", append(args, cmp.Or(before, math.MaxInt64), limit+1)...)
	if len(rows) > limit {
		rows, next = rows[:limit], strconv.FormatInt(rows[limit-1].serial, 10)
	}
	return slice.Map(rows, func(a auditRow) AuditEntry {
		return AuditEntry{a.machine, string(a.name[len(a.machine)+1:]), a.status, Outcome(a.outcome), string(a.message), timeOf(a.at)}
	}), next, err
}

// match begins the condition of a query.
func (f AuditFilter) match(ctx context.Context, store *db.Store) (text string, args []any, err error) {
	machines := []string{f.Machine}
	switch {
	case f == AuditFilter{}:
		return "WHERE", nil, nil
	case f.Machine == "":
		machines, err = query.Column[string](ctx, store, "SELECT machine FROM pawl_state_machines")
	default:
		err = pawl.CheckName("machine", f.Machine)
	}
	if f.ID == "" {
		return "{index pawl_state_audit_machine} WHERE machine = ? AND", []any{f.Machine}, err
	}
	names := slice.Map(machines, func(machine string) query.Raw { return nameOf(machine, f.ID) })
	return "{index pawl_state_audit_name} WHERE name IN (?) AND", []any{names}, err
}

func readPage(page pawl.Page) (limit int, cursor int64, err error) {
	if limit = cmp.Or(page.Limit, 100); limit < 1 || limit > pawl.MaxBatch {
		return 0, 0, invalid("limit", "must be from 1 to %d", pawl.MaxBatch)
	}
	if cursor, err = strconv.ParseInt(cmp.Or(page.Cursor, "0"), 10, 64); err != nil {
		return 0, 0, invalid("cursor", "must be the next of an earlier page")
	}
	return limit, cursor, nil
}

// expireAudit removes old entries, and has upkeep return for the rest.
func (m *Machine) expireAudit(ctx context.Context) error {
	keep := m.def.AuditFor
	for {
		oldest, err := query.Select(ctx, m.store, func(a *auditRow) []any { return []any{&a.serial, &a.at} },
			"SELECT id, at FROM pawl_state_audit {index pawl_state_audit_machine} WHERE machine = ? ORDER BY id LIMIT ?", m.def.Name, step)
		if err != nil || len(oldest) == 0 {
			return err
		}
		expired := slice.Filter(oldest, func(a auditRow) bool { return a.at <= m.now()-keep.Milliseconds() })
		if len(expired) == 0 { // a little late, so that a run finds more than one
			return m.upkeepAt(ctx, timeOf(oldest[0].at).Add(keep+keep/100))
		}
		err = m.store.Tx(ctx, func(tx *db.Tx) error {
			return query.Delete(ctx, tx, storedAudits, slice.Map(expired, func(a auditRow) int64 { return a.serial }))
		})
		if err != nil {
			return err
		}
	}
}
