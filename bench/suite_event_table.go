package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/query"
)

// eventTable is where a scenario's events end. Every contender writes these columns of the same table.
type eventTable struct {
	kind, name string
	columns    []string
	// sink is what has Pawl write there, in a topic's configuration.
	sink   string
	create func(context.Context, trial) error
	// appendRow adds an event's values to cells.
	appendRow func(cells []any, e tracked) ([]any, error)
}

var ownEventTable = &eventTable{
	kind: "own", name: "pawl_events", columns: []string{"at", "stored_at", "topic", "user_id", "params"},
	create: func(ctx context.Context, t trial) error {
		return withHub(ctx, t, event.Config{}, func(*pawl.Client, *event.Hub) error { return nil })
	},
	appendRow: func(cells []any, e tracked) ([]any, error) {
		return append(cells, e.Timestamp, time.Now().UnixMilli(), e.Topic, []byte(e.UserID), []byte(e.Params)), nil
	},
}

var userEventTable = &eventTable{
	kind: "user", name: "read_log", columns: []string{"user_id", "image_id", "page", "read_at"},
	sink: "sink: {table: {name: read_log, columns: {user_id: user_id, image_id: params.imageId, page: params.page, read_at: timestamp}}}",
	create: func(ctx context.Context, t trial) error {
		serial, moment := "BIGINT AUTO_INCREMENT", "DATETIME(3)"
		switch t.kind {
		case sqlite:
			serial, moment = "INTEGER", "DATETIME"
		case postgres:
			serial, moment = "BIGSERIAL", "TIMESTAMP(3)"
		}
		_, err := t.observer.ExecContext(ctx, "CREATE TABLE read_log (id "+serial+
			" PRIMARY KEY, user_id VARCHAR(64) NOT NULL, image_id BIGINT, page VARCHAR(200), read_at "+moment+" NOT NULL)")
		if err == nil {
			_, err = t.observer.ExecContext(ctx, "CREATE INDEX read_log_user ON read_log (user_id, read_at)")
		}
		return err
	},
	appendRow: func(cells []any, e tracked) ([]any, error) {
		var params struct {
			ImageID int64  `json:"imageId"`
			Page    string `json:"page"`
		}
		err := json.Unmarshal(e.Params, &params)
		return append(cells, e.UserID, params.ImageID, params.Page, time.UnixMilli(e.Timestamp).UTC()), err
	},
}

// insertText is an INSERT of so many rows.
func (e *eventTable) insertText(kind string, rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		marks := make([]string, len(e.columns))
		for j := range marks {
			if marks[j] = "?"; kind == postgres {
				marks[j] = fmt.Sprint("$", i*len(marks)+j+1)
			}
		}
		tuples[i] = "(" + strings.Join(marks, ",") + ")"
	}
	return "INSERT INTO " + e.name + " (" + strings.Join(e.columns, ", ") + ") VALUES " + strings.Join(tuples, ",")
}

// timeArrival has callers repeat send, which is to store size events, and stops the clock
// when the last is in the table. So do the calls that warm up, before the clock starts.
func (e *eventTable) timeArrival(ctx context.Context, t trial, callers, size int, send func(ctx context.Context, first int) error) (outcome, error) {
	var sent atomic.Int64
	repeat := func(ctx context.Context, span time.Duration) (arrived time.Time, err error) {
		end := time.Now().Add(span)
		err = together(ctx, callers, func(ctx context.Context) error {
			for {
				if err := send(ctx, int(sent.Add(int64(size)))-size); err != nil || time.Now().After(end) {
					return errors.Join(err, ctx.Err())
				}
			}
		})
		if err != nil {
			return arrived, err
		}
		return e.awaitRows(ctx, t, int(sent.Load()))
	}
	if _, err := repeat(ctx, t.span/10); err != nil {
		return outcome{}, err
	}
	warmUp, began := sent.Load(), time.Now()
	var arrived time.Time
	_, err := timed(ctx, func(ctx context.Context) (err error) {
		arrived, err = repeat(ctx, t.span)
		return err
	})
	return rate(int(sent.Load()-warmUp), "events", arrived.Sub(began)), err
}

// awaitRows returns when the count began that found want rows. Counting takes
// the cores from the contender, so it first waits for the ids to allow that many.
func (e *eventTable) awaitRows(ctx context.Context, t trial, want int) (time.Time, error) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		began := time.Now()
		rows, err := e.idSpan(ctx, t)
		if err == nil && rows >= want {
			began = time.Now()
			if rows, err = query.Value[int](ctx, t.observer, "SELECT count(*) FROM "+e.name); rows >= want {
				return began, expect("rows in "+e.name, rows, want)
			}
		}
		if err != nil {
			return began, fmt.Errorf("wait for %d rows in %s: %w", want, e.name, err)
		}
	}
}

// idSpan is at least the number of rows, and is quick to find.
func (e *eventTable) idSpan(ctx context.Context, t trial) (int, error) {
	return query.Value[int](ctx, t.observer, "SELECT (SELECT max(id) FROM "+e.name+") - (SELECT min(id) FROM "+e.name+") + 1")
}

// bestOf runs a baseline at each of its settings, on an empty table, and gives the best.
func bestOf[S any](ctx context.Context, t trial, table *eventTable, settings []S, run func(S) (outcome, error)) (best outcome, err error) {
	if err := table.create(ctx, t); err != nil {
		return outcome{}, err
	}
	empty := "TRUNCATE TABLE "
	if t.kind == sqlite {
		empty = "DELETE FROM "
	}
	for _, setting := range settings {
		if _, err := t.observer.ExecContext(ctx, empty+table.name); err != nil {
			return outcome{}, err
		}
		result, err := run(setting)
		if err != nil {
			return outcome{}, fmt.Errorf("with %+v: %w", setting, err)
		}
		fmt.Fprintf(os.Stderr, "  %+v: %s\n", setting, number(result.figures[0].value))
		if best.figures == nil || result.figures[0].value > best.figures[0].value {
			best = result
		}
	}
	return best, nil
}
