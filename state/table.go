package state

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/usertable"
)

// userTable is a [Table] whose columns are known to fit.
type userTable struct {
	*usertable.Table
	store     *db.Store
	elsewhere bool
	// version and touch have no name if the table has none.
	id, status, version, touch usertable.Column
	// values has each status as it is stored, and statuses is its inverse.
	values, statuses map[string]string
	counts           countCache
}

// CheckTable looks at the definition's Table, which is in store unless it names
// its own, as [New] would, and changes nothing. Its warnings are about speed.
func (d Definition) CheckTable(ctx context.Context, store *db.Store) (warnings []string, err error) {
	g, err := d.compile()
	if err != nil || d.Table == nil {
		return nil, err
	}
	t, err := openTable(ctx, store, d.Table, g)
	if err == nil && !t.id.Indexed {
		warnings = append(warnings, fmt.Sprintf("no index begins with %s, so each batch of reports reads the whole table", t.id.Name))
	}
	return warnings, err
}

func openTable(ctx context.Context, own *db.Store, def *Table, g *graph) (_ *userTable, err error) {
	t := &userTable{store: cmp.Or(def.Store, own), values: map[string]string{}, statuses: map[string]string{}}
	if t.elsewhere = t.store != own; t.elsewhere && def.Cache {
		return nil, invalid("table.cache", "cannot be used for a table in another database, whose restore Pawl could not see")
	}
	if t.Table, err = usertable.Describe(ctx, t.store, def.Name); err != nil {
		return nil, err
	}
	if !t.Transactional {
		return nil, fmt.Errorf("the table %s has no transactions: convert it to InnoDB", def.Name)
	}
	err = cmp.Or(
		t.find(&t.id, def.ID, "integers, text or UUIDs", usertable.Integer, usertable.Text, usertable.UUID),
		t.find(&t.status, def.Status, "integers, text or an enum", usertable.Integer, usertable.Text),
		t.find(&t.version, def.Version, "integers", usertable.Integer),
		t.find(&t.touch, def.Touch, "times, integers or text", usertable.Time, usertable.Integer, usertable.Text),
	)
	if err != nil {
		return nil, err
	}
	for _, status := range g.statuses {
		value, mapped := def.Values[status]
		if !mapped {
			value = status
		}
		if _, err := t.status.Canonical(value); err != nil {
			return nil, invalid("table.values", "must say how to store %s: %q %v", status, value, err)
		}
		t.values[status], t.statuses[value] = value, status
	}
	return t, nil
}

func (t *userTable) find(column *usertable.Column, name, needs string, classes ...usertable.Class) (err error) {
	if name == "" {
		return nil
	}
	if *column, err = t.Column(name); err == nil && !slices.Contains(classes, column.Class) {
		return fmt.Errorf("the column %s of %s has the type %q, and must hold %s", name, t.Name, column.Type, needs)
	}
	return err
}

func (t *userTable) isElsewhere() bool { return t != nil && t.elsewhere }

func (t *userTable) hasVersion() bool { return t.version.Name != "" }

// fitID writes id as the table does, or says why no row can have it.
func (t *userTable) fitID(id *string) error {
	if t == nil {
		return nil
	}
	canonical, err := t.id.Canonical(*id)
	if err != nil {
		return invalid("id", "%v", err)
	}
	*id = canonical
	return nil
}

// tableRow is a row of a user's table, as text.
type tableRow struct {
	id              string
	status, version sql.NullString
}

// read returns the rows that the database takes to have ids, look-alikes among them.
func (t *userTable) read(ctx context.Context, on query.On, ids []string, ending string) ([]tableRow, error) {
	version := "NULL"
	if t.hasVersion() {
		version = t.version.Text()
	}
	return query.Select(ctx, on, func(r *tableRow) []any { return []any{&r.id, &r.status, &r.version} },
		"SELECT "+t.id.Text()+", "+t.status.Text()+", "+version+" FROM "+t.SQL+" WHERE "+t.id.In()+ending, ids)
}

// failsAll reports whether err is the whole table's, which is locked or has lost
// its name or a column. Smaller batches would then only fail one after another.
func (t *userTable) failsAll(ctx context.Context, err error) bool {
	switch {
	case errors.Is(err, errTableBusy):
		return true
	case t == nil, err == nil, backend.Passing(err):
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	columns := slice.Filter([]string{t.id.SQL, t.status.SQL, t.version.SQL, t.touch.SQL}, func(name string) bool { return name != "" })
	_, err = query.Select(ctx, t.store, func(*struct{}) []any { return nil }, "SELECT "+strings.Join(columns, ", ")+" FROM "+t.SQL+" WHERE 1 = 0")
	return err != nil
}

// load sets a record from its row. A NULL version counts as 0.
func (t *userTable) load(rec *record, row tableRow) {
	version, err := strconv.ParseInt(cmp.Or(row.version.String, "0"), 10, 64)
	status, known := t.statuses[row.status.String]
	switch {
	case rec.stored:
		rec.flaw = "several rows have this id"
	case !row.status.Valid:
		rec.flaw, status = "the stored status is NULL", none
	case !known:
		rec.flaw, status = fmt.Sprintf("the stored status %.100q is not one of the machine's", row.status.String), row.status.String
	case err != nil:
		rec.flaw = fmt.Sprintf("the stored version %.100q is not a whole number", row.version.String)
	}
	rec.status, rec.version, rec.stored = status, version, true
}
