package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/usertable"
)

// plan is a source whose names and SQL its database has accepted.
type plan struct {
	Source
	kind  backend.Kind
	table *usertable.Table
	key   column
	// These are nil if the source has none.
	version, cursor *column
	// where is the source's condition, and routes has each destination's.
	where    string
	routes   []route
	fields   []field
	includes []include
	stamper  stamper
}

// column has its table's name before its SQL, or ORDER BY would take it for the text that is selected.
type column struct {
	usertable.Column
	kind backend.Kind
}

// route is a destination's SQL. A missing statement is nil.
type route struct {
	where          string
	onDone, onFail *usertable.Statement
}

// include is a query for child rows.
type include struct {
	name      string
	statement *usertable.Statement
	// fields is set on SQLite, where untyped hides the columns' types.
	fields []field
	// prepare is set if it has a value that only a prepared query gives exactly.
	prepare bool
}

func newPlan(ctx context.Context, source Source) (p *plan, err error) {
	p = &plan{Source: source, kind: source.Store.Backend().Kind}
	if p.table, err = usertable.Describe(ctx, p.Store, p.Table.Name); backend.Passing(err) {
		return nil, err
	} else if err != nil {
		return nil, input.Invalid("table.name", "is wrong: %v", err)
	}
	for _, step := range []func(context.Context) error{p.findColumns, p.findFields, p.readRoutes, p.readIncludes, p.makeStamper} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) column(field, name string) (*column, error) {
	if name == "" {
		return nil, nil
	}
	c, err := p.table.Column(name)
	if err != nil {
		return nil, input.Invalid("table."+field, "is wrong: %v", err)
	}
	c.SQL = p.table.SQL + "." + c.SQL
	return &column{c, p.kind}, nil
}

// ordered reports whether the column compares with its own text as it sorts. MySQL's enums do not.
func (c column) ordered() bool { return c.Class != usertable.Other && c.Type != "enum" }

func (p *plan) findColumns(context.Context) error {
	key, err := p.column("key", p.Table.Key)
	if err != nil {
		return err
	}
	if p.key = *key; !key.Binary() && (!key.ordered() || key.Class == usertable.Time) {
		return input.Invalid("table.key", "must be a column of whole numbers, text, UUIDs or bytes, and %s is of the type %q", key.Name, key.Type)
	}
	if p.cursor, err = p.column("cursor", p.Table.Cursor); err != nil {
		return err
	}
	if c := p.cursor; c != nil && (!c.ordered() || c.Binary()) {
		return input.Invalid("table.cursor", "must be a column of times, whole numbers or text, and %s is of the type %q", c.Name, c.Type)
	}
	p.version, err = p.column("version", p.Table.Version)
	return err
}

func (p *plan) findFields(ctx context.Context) error {
	names := []string{"*"}
	if p.Table.Columns != nil {
		names = nil
	}
	for i, name := range p.Table.Columns {
		field := input.Field("columns", strconv.Itoa(i))
		c, err := p.column(field, name)
		if err != nil {
			return err
		}
		if c == nil || slices.Contains(names, c.SQL) {
			return input.Invalid("table."+field, "must name a column that is not listed yet")
		}
		names = append(names, c.SQL)
	}
	var err error
	if p.fields, err = (statement{text: "SELECT " + strings.Join(names, ", ") + " FROM " + p.table.SQL + " LIMIT 0"}).fields(ctx, p.Store); err != nil {
		return blame("table.name", err)
	}
	texts, err := p.table.JSONTexts(ctx, p.Store)
	for i, f := range p.fields {
		if slices.Contains(texts, f.name) {
			p.fields[i].form = asJSON
		}
	}
	return err
}

// condition returns a user's condition in a form that can be joined with others.
func (p *plan) condition(ctx context.Context, field, text string) (string, error) {
	if text = strings.TrimRight(text, "; \t\r\n"); text == "" {
		return "1 = 1", nil
	}
	// The line's end closes a comment. The bare form refuses brackets that would pair with the added ones.
	enclosed := "(" + text + "\n)"
	for _, condition := range []string{text + "\n", enclosed} {
		probe := "SELECT 1 FROM " + p.table.SQL + " WHERE " + condition + " LIMIT 0"
		if _, err := usertable.ParseStatement(p.kind, probe); err != nil {
			return "", input.Invalid(field, "must be one SQL condition, with no parameters, and with its quotations and comments closed")
		}
		if _, err := (statement{text: probe}).first(ctx, p.Store); err != nil {
			return "", blame(field, err)
		}
	}
	return enclosed, nil
}

func (p *plan) readRoutes(ctx context.Context) (err error) {
	if p.where, err = p.condition(ctx, "table.where", p.Table.Where); err != nil {
		return err
	}
	p.routes = make([]route, len(p.To))
	for i, to := range p.To {
		r := &p.routes[i]
		if r.where, err = p.condition(ctx, destinationField(i, "where"), to.Where); err != nil {
			return err
		}
		if r.onDone, err = p.writeBack(ctx, destinationField(i, "on_done"), to.OnDone, doneParameters); err != nil {
			return err
		}
		if r.onFail, err = p.writeBack(ctx, destinationField(i, "on_fail"), to.OnFail, failParameters); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) writeBack(ctx context.Context, field, text string, parameters []string) (*usertable.Statement, error) {
	if text == "" {
		return nil, nil
	}
	s, err := usertable.ParseStatement(p.kind, text, parameters...)
	switch {
	case err != nil:
		return nil, input.Invalid(field, "%v", err)
	case !s.Uses("key"):
		return nil, input.Invalid(field, "must use :key, to say which row it is about")
	case p.version != nil && !p.table.Transactional:
		return nil, input.Invalid(field, "cannot be told from other changes of the version in a table that is not InnoDB")
	}
	return s, blame(field, p.Store.Tx(ctx, func(tx *db.Tx) error { return s.Verify(ctx, tx) }))
}

func (p *plan) readIncludes(ctx context.Context) error {
	for _, name := range p.Table.includeNames() {
		at := input.Field("table.include", name)
		if slices.ContainsFunc(p.fields, func(f field) bool { return f.name == name }) {
			return input.Invalid(at, "has the name of a column of the payload")
		}
		s, err := usertable.ParseStatement(p.kind, p.Table.Include[name], "key")
		if err != nil {
			return input.Invalid(at, "%v", err)
		}
		if !s.Says("SELECT") {
			return input.Invalid(at, "must be a SELECT")
		}
		probe := bound(s, nil)
		if p.kind == backend.SQLite { // which would let it write
			probe.text = "SELECT * FROM (" + probe.text + "\n)"
		}
		var fields []field
		err = inSnapshot(ctx, p.Store, func(on query.On) (err error) {
			fields, err = probe.fields(ctx, on)
			return err
		})
		if err != nil {
			return blame(at, err)
		}
		for i, f := range fields {
			if slices.ContainsFunc(fields[:i], func(other field) bool { return other.name == strings.TrimSuffix(f.name, ":1") }) {
				return input.Invalid(at, "has two columns named %s: rename one with AS", strings.TrimSuffix(f.name, ":1"))
			}
		}
		in := include{name: name, statement: s, prepare: slices.ContainsFunc(fields, field.roundedAsText)}
		if p.kind == backend.SQLite {
			in.fields = fields
		}
		p.includes = append(p.includes, in)
	}
	return nil
}

// untyped keeps SQLite's driver from parsing the text of a column that is declared as a time.
func untyped(kind backend.Kind, column string) string {
	if kind == backend.SQLite {
		return "+" + column
	}
	return column
}

func selectList(fields []field) string {
	return strings.Join(slice.Map(fields, func(f field) string {
		name := usertable.QuoteName(f.kind, f.name)
		if f.roundedAsText() {
			return name + " + 0e0" // a double
		}
		return untyped(f.kind, name)
	}), ", ")
}

// rowsOf names what the keys in a source's ledger mean.
func (p *plan) rowsOf() string { return fmt.Sprintf("%s (%s)", p.table.Name, p.key.Name) }
