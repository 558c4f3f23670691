package state

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/usertable"
)

const (
	// MaxData is the size in bytes of the largest data in a report.
	MaxData = 512 << 10

	maxID       = 512
	maxName     = 100
	maxStatuses = 256
	day         = 24 * time.Hour
)

// Definition describes a machine. Give every node the same one.
type Definition struct {
	// Name is up to 100 letters, digits or . _ - :
	Name string
	// Statuses lists the statuses in their order. Give this or Edges.
	Statuses []string
	// Edges has, for each status, those that may follow it. It has no cycles.
	Edges map[string][]string
	// NoSkip makes a report that is more than one step ahead a [Conflict], as
	// is a first report of a status that has another before it.
	NoSkip bool
	// Notify names a queue that gets each [Change], in order for each id.
	Notify string
	// Table, if set, keeps the records in a table of yours.
	Table *Table
	// ParkFor is how long a parked report is tried before it is a dead letter: 24h.
	ParkFor time.Duration
	// AuditFor is how long the audit log keeps an entry: 30 days.
	AuditFor time.Duration
}

// Table is an existing table whose rows are a machine's records. Pawl never
// adds or removes a row, and other programs may go on writing to it.
type Table struct {
	// Name may have a schema before it, as in "shop.orders".
	Name string
	// ID and Status name columns. An id matches only the row that has exactly
	// that text, whatever the column's collation.
	ID, Status string
	// Version names an integer column that each change raises. Without one,
	// the version counts Pawl's changes to the row.
	Version string
	// Touch names a column that each change sets to the database's time.
	Touch string
	// Values says how each status is stored, such as "1" for PAID. Without it
	// statuses are stored by their names.
	Values map[string]string
	// Cache lets caches answer repeats. Set it only if no program moves a row
	// back, or deletes one and uses its id again.
	Cache bool
	// Store, if set, is the table's database, which is not the client's. The
	// history and the notification then follow the change, in a transaction of
	// their own, and there is no Cache and no [Machine.ReportTx].
	Store *db.Store `json:"-"`
}

// Check returns a [pawl.InvalidError] for the first field that is wrong. It
// does not look at the database.
func (d Definition) Check() error {
	_, err := d.compile()
	return err
}

func (d Definition) compile() (*graph, error) {
	if len(d.Name) > maxName {
		return nil, invalid("name", "must have at most %d characters", maxName)
	}
	g, err := newGraph(d)
	err = cmp.Or(pawl.CheckName("name", d.Name), err, checkNotify(d.Notify), checkSpan("park_for", d.ParkFor), checkSpan("audit_for", d.AuditFor))
	if err == nil && d.Table != nil {
		err = d.Table.check(g)
	}
	return g, err
}

func checkNotify(queue string) error {
	switch {
	case queue == "":
		return nil
	case strings.HasPrefix(queue, system.Prefix):
		return invalid("notify", "must not begin with %q: those names are Pawl's own", system.Prefix)
	}
	return pawl.CheckName("notify", queue)
}

func checkSpan(field string, span time.Duration) error {
	if span != 0 && (span < time.Second || span > 3650*day) {
		return invalid(field, "must be from 1s to 3650d")
	}
	return nil
}

func (t *Table) check(g *graph) error {
	if err := usertable.CheckTableName(t.Name); err != nil {
		return invalid("table.name", "%v", err)
	}
	taken := map[string]bool{}
	for _, c := range []struct {
		field, name string
		optional    bool
	}{{"id", t.ID, false}, {"status", t.Status, false}, {"version", t.Version, true}, {"touch", t.Touch, true}} {
		if c.optional && c.name == "" {
			continue
		}
		if err := usertable.CheckColumnName(c.name); err != nil {
			return invalid("table."+c.field, "%v", err)
		}
		if taken[strings.ToLower(c.name)] {
			return invalid("table."+c.field, "must be a column of its own")
		}
		taken[strings.ToLower(c.name)] = true
	}
	return t.checkValues(g)
}

func (t *Table) checkValues(g *graph) error {
	if len(t.Values) == 0 {
		return nil
	}
	owners := map[string]string{}
	for _, status := range slices.Sorted(maps.Keys(t.Values)) {
		if !g.knows(status) {
			return g.unknown("table.values", status)
		}
		if other, taken := owners[t.Values[status]]; taken {
			return invalid("table.values", "gives %s and %s the same value", other, status)
		}
		owners[t.Values[status]] = status
	}
	for _, status := range g.statuses {
		if _, given := t.Values[status]; !given {
			return invalid("table.values", "has no value for %s", status)
		}
	}
	return nil
}

// fingerprint changes with anything that gives a stored status another meaning.
func (d Definition) fingerprint() string {
	text, _ := json.Marshal(Definition{Statuses: d.Statuses, Edges: d.Edges, NoSkip: d.NoSkip, Table: d.Table})
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func invalid(field, format string, args ...any) error {
	return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}
