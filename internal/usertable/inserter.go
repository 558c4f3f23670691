package usertable

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// An insert's error that is neither of these is the table's or the database's,
// and the same rows may go in later.
var (
	// ErrMisfit marks an insert that failed for what is in its rows.
	ErrMisfit = errors.New("a row does not fit")
	// ErrRefused marks one that may have, though every row could fail alike: by a
	// trigger, for want of a partition, or because the table's ids have run out.
	ErrRefused = errors.New("the table refuses a row")
)

const (
	// planLife is how long a change to a table can go unseen, if it fails no insert.
	planLife = time.Second
	// describeLimit also ends the wait for a second connection, inside a transaction.
	describeLimit = 2 * time.Second
)

// Inserter adds rows to a user's table in bulk, each value unchanged or not at
// all. It follows changes to the table, and is safe for concurrent use.
type Inserter struct {
	store   *db.Store
	table   string
	columns []string
	zone    *time.Location
	known   atomic.Pointer[plan]
}

// plan is how to insert into the table as it was at readAt.
type plan struct {
	*Table
	readAt  time.Time
	targets []Column
	fitters []fitter
	// target is the table and the list of its targets.
	target string
	// These are read only on PostgreSQL. copies says that COPY does what INSERT
	// would, as it does not for a view, rules or row security.
	partitioned, copies bool
}

// NewInserter checks that a row can be made of these columns alone. Times that
// have no zone of their own are written, and read, in zone.
func NewInserter(ctx context.Context, store *db.Store, table string, columns []string, zone *time.Location) (*Inserter, error) {
	in := &Inserter{store: store, table: table, columns: columns, zone: zone}
	if _, err := in.describe(ctx, store); err != nil {
		return nil, err
	}
	return in, nil
}

func (in *Inserter) describe(ctx context.Context, on query.On) (*plan, error) {
	p := &plan{readAt: time.Now()}
	var err error
	if p.Table, err = Describe(ctx, on, in.table); err != nil {
		return nil, err
	}
	if !p.Transactional {
		return nil, fmt.Errorf("the table %s has no transactions: convert it to InnoDB", in.table)
	}
	if err := p.findJSON(ctx, on); err != nil {
		return nil, err
	}
	if p.kind == backend.Postgres {
		if err := p.readTraits(ctx, on); err != nil {
			return nil, err
		}
	}
	var quoted []string
	for _, name := range in.columns {
		c, err := p.Column(name)
		if err != nil {
			return nil, err
		}
		fit := c.fitter(in.zone)
		switch {
		case slices.Contains(quoted, c.SQL):
			return nil, fmt.Errorf("the column %s of %s is named twice", c.Name, in.table)
		case c.generated:
			return nil, fmt.Errorf("the column %s of %s is generated, so nothing can be written to it", c.Name, in.table)
		case fit == nil:
			return nil, fmt.Errorf("the column %s of %s has the type %s, which Pawl does not write", c.Name, in.table, c.declared)
		}
		p.targets, p.fitters, quoted = append(p.targets, c), append(p.fitters, fit), append(quoted, c.SQL)
	}
	for _, c := range p.columns {
		if c.notNull && !c.defaulted && !c.generated && !slices.Contains(quoted, c.SQL) {
			return nil, fmt.Errorf("the column %s of %s is NOT NULL and has no default: give it one, or a value", c.Name, in.table)
		}
	}
	p.target = p.SQL + " (" + strings.Join(quoted, ", ") + ")"
	in.known.Store(p)
	return p, nil
}

func (p *plan) readTraits(ctx context.Context, on query.On) error {
	_, err := query.Select(ctx, on, func(*struct{}) []any { return []any{&p.partitioned, &p.copies} },
		"SELECT relkind = 'p', relkind IN ('r', 'p') AND NOT relhasrules AND NOT relrowsecurity FROM pg_class WHERE oid = to_regclass(?)", p.SQL)
	return err
}

var validJSON = regexp.MustCompile("json_valid\\([`\"]?(.+?)[`\"]?\\)")

// findJSON gives their type to MariaDB's JSON columns, which are text with a constraint.
func (t *Table) findJSON(ctx context.Context, on query.On) error {
	if t.kind != backend.MySQL || !slices.ContainsFunc(t.columns, func(c Column) bool { return c.Type == "longtext" }) {
		return nil
	}
	// A view's answer has four columns, and no constraints.
	var definition string
	show := Statement{native: "SHOW CREATE TABLE " + t.SQL}
	err := show.Query(ctx, on, nil, func(columns []string, scan func(...any) error) error {
		if len(columns) != 2 {
			return nil
		}
		return scan(new(string), &definition)
	})
	for _, found := range validJSON.FindAllStringSubmatch(definition, -1) {
		if at := slices.IndexFunc(t.columns, func(c Column) bool { return c.Name == found[1] }); at >= 0 {
			t.columns[at].Type = "json text"
		}
	}
	return err
}

// Verify has the database plan an insert without running it, which finds a missing privilege.
func (in *Inserter) Verify(ctx context.Context) error {
	p := in.known.Load()
	explain := Statement{native: "EXPLAIN INSERT INTO " + p.target + " VALUES (NULL" + strings.Repeat(", NULL", len(p.targets)-1) + ")"}
	err := explain.Query(ctx, in.store, nil, func([]string, func(...any) error) error { return nil })
	if err != nil && p.blame(err) == nil { // PostgreSQL may try the NULLs against a domain
		return fmt.Errorf("insert into %s: %w", in.table, err)
	}
	return nil
}

// Insert adds n rows in tx, which must be rolled back after an error. read
// sets one datum for each column, in a row of Nulls; its error is an [ErrMisfit] too.
func (in *Inserter) Insert(ctx context.Context, tx *db.Tx, n int, read func(i int, row []Datum) error) (err error) {
	p, began := in.known.Load(), time.Now()
	if began.Sub(p.readAt) > planLife {
		if p, err = in.describe(ctx, tx); err != nil {
			return err
		}
	}
	cells, err := p.fit(n, read)
	if err == nil {
		err = p.insert(ctx, tx, cells)
	}
	if !errors.Is(err, ErrMisfit) || !p.readAt.Before(began) {
		return err
	}
	// The rows are not to blame if the table has changed. PostgreSQL's tx answers nothing more.
	limited, cancel := context.WithTimeout(ctx, describeLimit)
	defer cancel()
	now, failed := in.describe(limited, in.store)
	if failed == nil && !slices.Equal(now.columns, p.columns) {
		failed = fmt.Errorf("the table %s has just changed", in.table)
	}
	if failed != nil {
		return failed
	}
	return err
}

// fit returns the values of all rows, one row after another.
func (p *plan) fit(n int, read func(int, []Datum) error) ([]any, error) {
	width := len(p.targets)
	cells, row := make([]any, n*width), make([]Datum, width)
	for i := range n {
		clear(row)
		err := read(i, row)
		for j := 0; j < width && err == nil; j++ {
			cells[i*width+j], err = p.fitCell(j, row[j])
		}
		if err != nil {
			return nil, backend.Mark(ErrMisfit, err)
		}
	}
	return cells, nil
}

func (p *plan) fitCell(at int, d Datum) (cell any, err error) {
	c := &p.targets[at]
	switch {
	case d.Form != Null:
		cell, err = p.fitters[at](d)
	case c.notNull:
		err = errors.New("is missing, and the column is NOT NULL")
	}
	if err != nil {
		return nil, fmt.Errorf("the value for %s.%s (%s) %w", p.Name, c.Name, c.declared, err)
	}
	return cell, nil
}
