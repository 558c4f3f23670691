package state

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
)

// Record is a record as it was when it was read.
type Record struct {
	ID string `json:"id"`
	// Status is the stored text itself if the machine does not know it.
	Status  string `json:"status"`
	Version int64  `json:"version"`
	// UpdatedAt is zero for a record in a [Table].
	UpdatedAt time.Time `json:"updated_at,omitzero"`
	// Problem says why a row in a [Table] can take no report, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// Change is one applied report. It is also the payload of a notification.
type Change struct {
	Machine string `json:"machine"`
	ID      string `json:"id"`
	// From is empty if the change created the record.
	From    string          `json:"from"`
	Status  string          `json:"status"`
	Version int64           `json:"version"`
	Data    json.RawMessage `json:"data,omitempty"`
	At      time.Time       `json:"at"`
}

type changeRow struct {
	name                       query.Raw
	serial, version, nonce, at int64
	from, status               string
	data                       []byte
}

const changeColumns = "name, version, nonce, at, from_status, status, data"

func (c *changeRow) fields() []any {
	return []any{&c.name, &c.version, &c.nonce, &c.at, &c.from, &c.status, &c.data}
}

var (
	newChanges    = query.NewTable("pawl_state_history", changeColumns, (*changeRow).fields)
	storedChanges = query.NewTable("pawl_state_history", "id, "+changeColumns, func(c *changeRow) []any { return append([]any{&c.serial}, c.fields()...) })
)

func (m *Machine) changeOf(c changeRow) Change {
	return Change{m.def.Name, m.idOf(c.name), c.from, c.status, c.version, c.data, timeOf(c.at)}
}

func timeOf(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// Get reads a record from the database, never from a cache. It returns
// [pawl.ErrNotFound] if there is none.
func (m *Machine) Get(ctx context.Context, id string) (Record, error) {
	if err := checkID(id); err != nil {
		return Record{}, err
	}
	var found []Record
	var err error
	if m.table == nil {
		found, err = m.getOwn(ctx, m.nameOf(id))
	} else if m.table.fitID(&id) == nil {
		found, err = m.getInTable(ctx, id)
	}
	if err != nil {
		return Record{}, err
	}
	if len(found) == 0 {
		return Record{}, fmt.Errorf("record %.100q of machine %s: %w", id, m.def.Name, pawl.ErrNotFound)
	}
	return found[0], nil
}

func (m *Machine) getOwn(ctx context.Context, name query.Raw) ([]Record, error) {
	rows, err := recordRows.Select(ctx, m.store, "WHERE name = ?", name)
	return slice.Map(rows, func(row recordRow) Record {
		return Record{ID: m.idOf(name), Status: row.status, Version: row.version, UpdatedAt: timeOf(row.updatedAt)}
	}), err
}

func (m *Machine) getInTable(ctx context.Context, id string) ([]Record, error) {
	// A shadow's version belongs to the row if it is the same before and after reading that.
	for shadowed := int64(0); ; {
		rows, err := m.table.read(ctx, m.table.store, []string{id}, "")
		var rec record
		for _, row := range slice.Filter(rows, func(row tableRow) bool { return row.id == id }) {
			m.table.load(&rec, row)
		}
		if err != nil || !rec.stored {
			return nil, err
		}
		if !m.table.hasVersion() {
			rec.version, err = query.Value[int64](ctx, m.store, "SELECT version FROM pawl_state_records WHERE name = ?", m.shadowOf(id))
		}
		if err != nil || m.table.hasVersion() || rec.version == shadowed {
			return []Record{{ID: id, Status: rec.status, Version: rec.version, Problem: rec.flaw}}, err
		}
		shadowed = rec.version
	}
}

// History returns a page of at most 100 of a record's changes, oldest first, and
// the cursor of the next page, which is empty after the last. It has none that
// other programs made.
func (m *Machine) History(ctx context.Context, id string, page pawl.Page) (changes []Change, next string, err error) {
	if err := checkID(id); err != nil {
		return nil, "", err
	}
	limit, after, err := readPage(page)
	if err != nil || m.table.fitID(&id) != nil {
		return nil, "", err
	}
	limit = min(limit, 100) // each may have MaxData
	rows, err := storedChanges.Select(ctx, m.store, "{index pawl_state_history_name} WHERE name = ? AND id > ? ORDER BY id LIMIT ?", m.nameOf(id), after, limit+1)
	if len(rows) > limit {
		rows, next = rows[:limit], strconv.FormatInt(rows[limit-1].serial, 10)
	}
	return slice.Map(rows, m.changeOf), next, err
}
