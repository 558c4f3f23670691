package event

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/usertable"
)

const (
	// tableRest is how long a table that takes nothing is left alone.
	tableRest = time.Second
	// keyRoom holds any [Event.Key].
	keyRoom = 64
)

// Table describes a table of yours that gets a row for each event.
type Table struct {
	// Name is "table" or "schema.table".
	Name string
	// Columns maps each column to id, topic, user_id, timestamp, params, or a
	// path such as params.items[0].sku or params["a.b"]. What an event lacks is NULL.
	Columns map[string]string
	// Zone is for the times whose column or text has no zone: UTC if nil.
	Zone *time.Location
	// Store is set for a table outside the hub's database. A crash can then write
	// a batch twice, unless a text column with a unique index is mapped to key: see [Event.Key].
	Store *db.Store
}

// Check returns a [*pawl.InvalidError] for the first thing that is wrong. It does not look at the database.
func (t Table) Check() error {
	_, err := t.compile()
	return err
}

func (t Table) compile() (*mapping, error) {
	if err := usertable.CheckTableName(t.Name); err != nil {
		return nil, invalid("name", "%v", err)
	}
	if len(t.Columns) == 0 {
		return nil, invalid("columns", "must map at least one column to a field, as in {user_id: user_id}")
	}
	m := &mapping{}
	for _, column := range slices.Sorted(maps.Keys(t.Columns)) {
		if err := cmp.Or(usertable.CheckColumnName(column), m.add(column, t.Columns[column])); err != nil {
			return nil, invalid("columns."+column, "%v", err)
		}
	}
	return m, nil
}

// Verify checks the table as [ToTable] does, and that this database user may
// insert into it. It changes nothing. own is the hub's store.
func (t Table) Verify(ctx context.Context, own *db.Store) error {
	sink, err := t.open(ctx, own)
	if err != nil {
		return err
	}
	return sink.rows.Verify(ctx)
}

// ToTable returns a sink for a table of yours, after checking its columns. own
// is the hub's store, in which each event makes a row exactly once.
//
// An event with a value that its column cannot hold unchanged, or that breaks a
// constraint, becomes a dead letter. While the table is missing, locked or out
// of reach, events wait.
func ToTable(ctx context.Context, own *db.Store, table Table) (Sink, error) {
	sink, err := table.open(ctx, own)
	switch {
	case err != nil:
		return nil, err
	case sink.store != own:
		return outsideSink{table: sink}, nil
	}
	return sink, nil
}

type tableSink struct {
	name    string
	store   *db.Store
	mapping *mapping
	rows    *usertable.Inserter
	// findKeys selects the keys that have rows. It is empty if no column has them.
	findKeys string
}

func (t Table) open(ctx context.Context, own *db.Store) (s *tableSink, err error) {
	s = &tableSink{name: t.Name, store: cmp.Or(t.Store, own)}
	if s.mapping, err = t.compile(); err != nil {
		return nil, err
	}
	if s.rows, err = usertable.NewInserter(ctx, s.store, t.Name, s.mapping.columns, cmp.Or(t.Zone, time.UTC)); err != nil {
		return nil, err
	}
	if s.mapping.keyColumn == "" {
		return s, nil
	}
	if s.store == own {
		return nil, invalid("columns."+s.mapping.keyColumn, "can be key only in another database: in Pawl's own, each row is written once without it")
	}
	described, err := usertable.Describe(ctx, s.store, t.Name)
	if err != nil {
		return nil, err
	}
	key, err := described.Column(s.mapping.keyColumn)
	if err != nil {
		return nil, err
	}
	if _, err := key.Canonical(strings.Repeat("k", keyRoom)); err != nil || key.Class != usertable.Text || !key.Indexed {
		return nil, fmt.Errorf("the column %s of %s has the events' keys, so it must hold %d characters, and have a unique index", key.Name, t.Name, keyRoom)
	}
	s.findKeys = "SELECT " + key.Text() + " FROM " + described.SQL + " WHERE " + key.In()
	return s, nil
}

func (s *tableSink) Write(ctx context.Context, tx *db.Tx, events []Event) error {
	return blame(s.insert(ctx, tx, events))
}

func (s *tableSink) insert(ctx context.Context, tx *db.Tx, events []Event) error {
	reader := s.mapping.newReader()
	return s.rows.Insert(ctx, tx, len(events), func(i int, row []usertable.Datum) error { return reader.read(&events[i], row) })
}

// send writes to another database.
func (s *tableSink) send(ctx context.Context, events []Event) error {
	var missing []Event
	var committing bool
	err := s.store.Tx(ctx, func(tx *db.Tx) error {
		return query.Impatiently(ctx, tx, func() (err error) {
			if missing, err = s.withoutRows(ctx, tx, events); err != nil {
				return err
			}
			err = s.insert(ctx, tx, missing)
			committing = err == nil
			return err
		})
	})
	if committing && !backend.Passing(err) {
		return err // as of a deferred constraint: the hub finds out which event breaks it
	}
	if errors.Is(err, usertable.ErrMisfit) {
		// An attempt that lost its lease may just have committed the same keys.
		if still, failed := s.withoutRows(ctx, s.store, missing); failed != nil || len(still) < len(missing) {
			err = cmp.Or(failed, errors.New("another attempt is writing the same events"))
		}
	}
	return blame(err)
}

// withoutRows returns the events that are not known to be in the table.
func (s *tableSink) withoutRows(ctx context.Context, on query.On, events []Event) ([]Event, error) {
	if s.findKeys == "" {
		return events, nil
	}
	found, err := query.Column[string](ctx, on, s.findKeys, slice.Map(events, func(e Event) string { return e.Key }))
	slices.Sort(found)
	return slices.DeleteFunc(slices.Clone(events), func(e Event) bool {
		_, has := slices.BinarySearch(found, e.Key)
		return has
	}), err
}

// blame tells the hub whether an insert failed for its events or for its table.
func blame(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, usertable.ErrMisfit):
		return pawl.Permanent(err)
	case errors.Is(err, usertable.ErrRefused):
		return err // other events will show which
	}
	return pawl.Unavailable(tableRest, err)
}
