package usertable

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// statementBytes keeps a statement inside MariaDB's default packet of 16 MiB, even if every byte is escaped.
const statementBytes = 4 << 20

// statementCells is below the number of placeholders that MySQL can prepare.
// SQLite's driver takes time with the square of their number.
var statementCells = [...]int{backend.SQLite: 256, backend.Postgres: 1 << 20, backend.MySQL: 30_000}

func (p *plan) insert(ctx context.Context, tx *db.Tx, cells []any) (err error) {
	send := p.insertArrays
	switch p.kind {
	case backend.Postgres:
		if p.copies && query.WorthCopying(tx, len(cells)/len(p.targets)) {
			send = p.copy
		}
	case backend.SQLite:
		send = func(ctx context.Context, tx *db.Tx, cells []any) error {
			return p.insertTuples(ctx, tx, "INSERT", cells)
		}
	case backend.MySQL:
		send = p.insertStrictly
	}
	for len(cells) > 0 && err == nil {
		n := p.statementLength(cells)
		err, cells = send(ctx, tx, cells[:n]), cells[n:]
	}
	if err == nil {
		return nil
	}
	if mark := p.blame(err); mark != nil {
		return backend.Mark(mark, err)
	}
	return fmt.Errorf("insert into %s: %w", p.Name, tx.Backend().Explain(err))
}

// statementLength is how many of cells go in one statement. On SQLite that is
// a power of two of rows, so that few statements need compiling.
func (p *plan) statementLength(cells []any) int {
	width, rows := len(p.targets), 0
	for size := 0; rows*width < min(len(cells), statementCells[p.kind]) && size < statementBytes; rows++ {
		for _, cell := range cells[rows*width:][:width] {
			text, _ := cell.(string)
			size += len(text)
		}
	}
	if p.kind == backend.SQLite {
		rows = 1 << (bits.Len(uint(rows)) - 1)
	}
	return rows * width
}

func (p *plan) insertTuples(ctx context.Context, tx *db.Tx, verb string, cells []any) error {
	tuple := "(?" + strings.Repeat(",?", len(p.targets)-1) + ")"
	_, err := tx.ExecContext(ctx, verb+" INTO "+p.target+" VALUES "+tuple+strings.Repeat(","+tuple, len(cells)/len(p.targets)-1), cells...)
	return err
}

func (p *plan) copy(ctx context.Context, tx *db.Tx, cells []any) error {
	const aboutOneCell = 32
	rows := query.NewCopy(aboutOneCell * len(cells))
	for row := range slices.Chunk(cells, len(p.targets)) {
		rows.Add(row)
	}
	return rows.Send(ctx, tx, p.target)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// insertArrays sends PostgreSQL one array for each column. Unnested in the
// select list, they are never stored as a table.
func (p *plan) insertArrays(ctx context.Context, tx *db.Tx, cells []any) error {
	args, selected := slices.Clone(tx.Backend().InsertArgs), make([]string, len(p.targets))
	for at, c := range p.targets {
		var array strings.Builder
		var room [32]byte
		array.WriteByte('{')
		for i := at; i < len(cells); i += len(p.targets) {
			if i > at {
				array.WriteByte(',')
			}
			switch cell := cells[i].(type) {
			case nil:
				array.WriteString("NULL")
			case int64:
				array.Write(strconv.AppendInt(room[:0], cell, 10))
			case float64:
				array.Write(strconv.AppendFloat(room[:0], cell, 'g', -1, 64))
			case string:
				array.WriteByte('"')
				_, _ = arrayEscapes.WriteString(&array, cell) // a Builder never fails
				array.WriteByte('"')
			}
		}
		array.WriteByte('}')
		args, selected[at] = append(args, array.String()), fmt.Sprintf("unnest($%d::%s[])", at+1, c.Type)
	}
	_, err := tx.ExecContext(ctx, "INSERT INTO "+p.target+" SELECT "+strings.Join(selected, ", "), args...)
	return err
}

// insertStrictly reads MySQL's warnings, since outside strict mode it stores
// what it can of a value. They have the code of an error too.
func (p *plan) insertStrictly(ctx context.Context, tx *db.Tx, cells []any) error {
	verb, err := p.placeInstants(ctx, tx, cells)
	if err != nil {
		return err
	}
	refusal := p.insertTuples(ctx, tx, verb, cells)
	if refusal != nil && tx.Backend().Classify(refusal) != backend.Refused {
		return refusal
	}
	type warning struct {
		level, message string
		code           int
	}
	warnings, err := query.Select(ctx, tx, func(w *warning) []any { return []any{&w.level, &w.code, &w.message} }, "SHOW WARNINGS")
	for _, w := range warnings {
		if mark := blameOnMySQL(w.code, w.message); mark != nil && (refusal == nil || w.level == "Error") {
			return fmt.Errorf("%w: %s (error %d)", mark, w.message, w.code)
		}
	}
	return errors.Join(refusal, err)
}

// placeInstants writes the times for TIMESTAMP columns in the offset that the
// connection has now, and returns a verb that fixes it for one statement. A
// zone would repeat an hour each year, and UTC would shift defaults of NOW().
func (p *plan) placeInstants(ctx context.Context, tx *db.Tx, cells []any) (verb string, err error) {
	if !slices.ContainsFunc(p.targets, Column.takesInstants) {
		return "INSERT", nil
	}
	seconds, err := query.Value[int](ctx, tx, "SELECT TIMESTAMPDIFF(SECOND, UTC_TIMESTAMP(), NOW())")
	zone := time.FixedZone("", seconds)
	for i, cell := range cells {
		if t, ok := cell.(time.Time); ok {
			cells[i] = t.In(zone).Format(wallClock)
		}
	}
	setting := time.Time{}.In(zone).Format("time_zone = '-07:00'")
	return "/*M! SET STATEMENT " + setting + " FOR */ INSERT /*+ SET_VAR(" + setting + ") */", err
}
