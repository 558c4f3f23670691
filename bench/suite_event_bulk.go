package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5"

	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/query"
)

// bulkSettings are how many connections insert, and how many rows each puts in a transaction.
type bulkSettings struct {
	Connections, Rows int
	// LoadData chooses MySQL's LOAD DATA LOCAL over prepared INSERTs of many rows. PostgreSQL always has COPY.
	LoadData bool
}

func (t trial) bulkSettings(ctx context.Context) (all []bulkSettings, err error) {
	if t.kind == sqlite {
		return []bulkSettings{{1, 1000, false}, {1, 10_000, false}}, nil
	}
	all = []bulkSettings{{1, 10_000, false}, {2, 1000, false}, {2, 10_000, false}, {4, 1000, false}}
	if t.kind == postgres {
		return all, nil
	}
	allowed, err := query.Value[bool](ctx, t.observer, "SELECT @@local_infile")
	if allowed {
		all = append(all, bulkSettings{1, 10_000, true}, bulkSettings{2, 10_000, true})
	}
	return all, err
}

// bulkRate times rows that were made beforehand. There are enough for each user to come up about twice.
func (e *eventTable) bulkRate(ctx context.Context, t trial) (outcome, error) {
	const ready = 2 * eventUsers
	settings, err := t.bulkSettings(ctx)
	var cells []any
	for n := 0; n < ready && err == nil; n++ {
		cells, err = e.appendRow(cells, trackedEvent(n))
	}
	if err != nil {
		return outcome{}, err
	}
	return bestOf(ctx, t, e, settings, func(s bulkSettings) (outcome, error) {
		store, err := dburl.Open(ctx, t.url)
		if err != nil {
			return outcome{}, err
		}
		defer store.Close()
		insert, err := e.bulkInserter(ctx, t.kind, store.DB(), s)
		if err != nil {
			return outcome{}, err
		}
		return e.timeArrival(ctx, t, s.Connections, s.Rows, func(ctx context.Context, first int) error {
			return insert(ctx, cells[first%ready*len(e.columns):][:s.Rows*len(e.columns)])
		})
	})
}

// bulkInserter returns a function that commits rows, which follow each other in cells.
func (e *eventTable) bulkInserter(ctx context.Context, kind string, pool *sql.DB, s bulkSettings) (func(ctx context.Context, cells []any) error, error) {
	switch {
	case kind == postgres:
		return func(ctx context.Context, cells []any) error { return e.copyFrom(ctx, pool, cells) }, nil
	case s.LoadData:
		return func(ctx context.Context, cells []any) error { return e.loadData(ctx, pool, cells) }, nil
	}
	lengths := []int{1000, 100, 1}
	if kind == sqlite { // its driver slows down with the square of a statement's length
		lengths = []int{25, 1}
	}
	statements := make([]*sql.Stmt, len(lengths))
	for i, rows := range lengths {
		var err error
		if statements[i], err = pool.PrepareContext(ctx, e.insertText(kind, rows)); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, cells []any) error {
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback()
		for i, rows := range lengths {
			for n := rows * len(e.columns); len(cells) >= n; cells = cells[n:] {
				if _, err := tx.StmtContext(ctx, statements[i]).ExecContext(ctx, cells[:n]...); err != nil {
					return err
				}
			}
		}
		return tx.Commit()
	}, nil
}

func (e *eventTable) copyFrom(ctx context.Context, pool *sql.DB, cells []any) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	width := len(e.columns)
	rows := pgx.CopyFromSlice(len(cells)/width, func(i int) ([]any, error) { return cells[i*width:][:width], nil })
	return errors.Join(conn.Raw(func(raw any) error {
		_, err := raw.(interface{ Conn() *pgx.Conn }).Conn().CopyFrom(ctx, pgx.Identifier{e.name}, e.columns, rows)
		return err
	}), conn.Close())
}

// loadData escapes nothing, since no value here has a tab, a newline or a backslash.
func (e *eventTable) loadData(ctx context.Context, pool *sql.DB, cells []any) error {
	text := make([]byte, 0, 32*len(cells))
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			text = append(text, cell...)
		case []byte:
			text = append(text, cell...)
		case int64:
			text = strconv.AppendInt(text, cell, 10)
		case time.Time:
			text = cell.AppendFormat(text, "2006-01-02 15:04:05.000")
		default:
			return fmt.Errorf("LOAD DATA cannot take a %T", cell)
		}
		if text = append(text, '\t'); (i+1)%len(e.columns) == 0 {
			text[len(text)-1] = '\n'
		}
	}
	file := rand.Text()
	mysqldriver.RegisterReaderHandler(file, func() io.Reader { return bytes.NewReader(text) })
	defer mysqldriver.DeregisterReaderHandler(file)
	_, err := pool.ExecContext(ctx, "LOAD DATA LOCAL INFILE 'Reader::"+file+"' INTO TABLE "+e.name+" ("+strings.Join(e.columns, ", ")+")")
	return err
}
