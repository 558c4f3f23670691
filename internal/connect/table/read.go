package table

import (
	"context"
	"encoding/hex"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/usertable"
)

const (
	pageRows = 1000
	// listKeys is the most keys in one list. MariaDB would turn a thousand into a join.
	listKeys = 512
	// pageTimeLimit ends a query whose connection has gone silent.
	pageTimeLimit = 10 * time.Minute
)

// row is a row of the user's table, as one query saw it.
type row struct {
	// key is in hex if the column is binary.
	key    string
	cursor string
	stamp  stamp
	// wanted says, for each destination, whether the row matches.
	wanted []bool
	// members is the payload less its includes and its last brace, if it was kept.
	members []byte
	// flaw says why the row cannot be handed out.
	flaw error
}

// nameOf is a row's key in the ledger and in its jobs' keys.
func nameOf(key string) query.Raw {
	const longest = 300
	if len(key) <= longest {
		return query.Raw(key)
	}
	return "sha256:" + query.Raw(hex.EncodeToString([]byte(digest([]byte(key), 32))))
}

func namesOf(rows []row) []query.Raw {
	return slice.Map(rows, func(r row) query.Raw { return nameOf(r.key) })
}

// text selects the column's value in a form that [column.arg] gives back exactly.
func (c column) text() string {
	if c.Binary() {
		return c.SQL
	}
	return c.Text()
}

func (c column) textOf(value any) string {
	if c.Binary() {
		return hex.EncodeToString([]byte(textOf(value)))
	}
	return textOf(value)
}

func (c column) arg(text string) any {
	if c.Binary() {
		bytes, _ := hex.DecodeString(text)
		return bytes
	}
	// SQLite converts text only for a column that has a type. Elsewhere text is the safer: MySQL takes '7a' for the number 7.
	if c.kind == backend.SQLite && c.Class == usertable.Integer {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return n
		}
	}
	return text
}

// wantedByAny is the condition of rows that some destination wants.
func (p *plan) wantedByAny() string {
	return p.key.SQL + " IS NOT NULL AND " + p.where + " AND (" + strings.Join(slice.Map(p.routes, func(r route) string { return r.where }), " OR ") + ")"
}

func (p *plan) wantedFlag(r route) string {
	return "CASE WHEN " + p.where + " AND " + r.where + " THEN 1 ELSE 0 END"
}

// read calls each for the rows that s chooses, whose text follows WHERE. A
// row's members are read only if whole is set, and last only for the call.
func (p *plan) read(ctx context.Context, on query.On, s statement, whole bool, each func(row)) error {
	selects := []string{p.key.text(), "NULL", p.stamper.selects}
	if p.cursor != nil {
		selects[1] = p.cursor.text()
	}
	selects = append(selects, slice.Map(p.routes, p.wantedFlag)...)
	firstField := len(selects)
	if whole {
		selects = append(selects, selectList(p.fields))
	}
	s.text = "SELECT " + strings.Join(selects, ", ") + " FROM " + p.table.SQL + " WHERE " + s.text
	var members []byte
	return s.each(ctx, on, nil, func(values []any) bool {
		r := row{key: p.key.textOf(values[0]), cursor: textOf(values[1])}
		r.wanted = slice.Map(values[3:firstField], func(flag any) bool { return flag == int64(1) })
		if whole {
			members, r.flaw = appendMembers(append(members[:0], '{'), p.fields, values[firstField:])
			r.members = members
		}
		r.stamp = p.stamper.of(values[2], r.members)
		each(r)
		return true
	})
}

// page returns the first wanted rows that meet the conditions that narrow gives.
func (p *plan) page(ctx context.Context, on query.On, order string, narrow func(*statement) []string) (rows []row, err error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeLimit)
	defer cancel()
	s := statement{kind: p.kind}
	conditions := append([]string{p.wantedByAny()}, narrow(&s)...)
	s.text = strings.Join(conditions, " AND ") + " ORDER BY " + order + " LIMIT " + strconv.Itoa(pageRows)
	err = p.read(ctx, on, s, p.stamper.coarse, func(r row) {
		r.members = nil
		rows = append(rows, r)
	})
	return rows, err
}

// place is a value of the key or the cursor, or nil for none. It is bytes so that JSON keeps it exactly.
type place []byte

func placeOf(text string) place { return append(place{}, text...) }

// keysAfter is the condition of a page in the order of keys. The database does
// all comparing, so any collation will do.
func (p *plan) keysAfter(s *statement, after place) []string {
	if after == nil {
		return nil
	}
	return []string{p.key.SQL + " > " + s.bind(p.key.arg(string(after)))}
}

// highest returns the greatest value of a column among the rows that meet a condition.
func (p *plan) highest(ctx context.Context, on query.On, c column, condition string) (top place, err error) {
	s := statement{text: "SELECT " + c.text() + " FROM " + p.table.SQL + " WHERE " + condition + " ORDER BY " + c.SQL + " DESC LIMIT 1"}
	err = s.each(ctx, on, nil, func(values []any) bool {
		top = placeOf(c.textOf(values[0]))
		return false
	})
	return top, err
}

// cursorSet and cursorUnset tell rows that have a cursor from those that have
// NULL or a zero date. The second is empty if there can be none.
func (p *plan) cursorSet() (set, unset string) {
	c := p.cursor
	switch {
	case p.kind == backend.MySQL && c.Class == usertable.Time:
		return c.SQL + " >= '1000-01-01'", "(" + c.SQL + " IS NULL OR " + c.SQL + " < '1000-01-01')"
	case c.Nullable():
		unset = c.SQL + " IS NULL"
	}
	return c.SQL + " IS NOT NULL", unset
}

// sound drops the rows of a page whose keys cannot be used, and says why if there are any.
func (p *plan) sound(rows []row) (kept []row, flaw error) {
	seen := make(map[string]bool, len(rows))
	kept = slice.Filter(rows, func(r row) bool {
		switch {
		case seen[r.key]:
			flaw = p.notUnique(r.key)
		case !utf8.ValidString(r.key):
			flaw = fmt.Errorf("the key %.80q is not valid UTF-8, so its row is not sent", r.key)
		default:
			seen[r.key] = true
			return true
		}
		return false
	})
	return kept, flaw
}

func (p *plan) notUnique(key string) error {
	return fmt.Errorf("the key is not unique: several rows of %s have the %s %.80q", p.table.Name, p.key.Name, key)
}

// byKeys returns the rows that have keys, whether or not they match. It keeps
// their members until those pass budget bytes.
func (p *plan) byKeys(ctx context.Context, on query.On, keys []string, budget int) (map[string]row, error) {
	found := make(map[string]row, len(keys))
	for part := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(keys))), listKeys) {
		s := statement{kind: p.kind}
		list := make([]string, 1<<bits.Len(uint(len(part)-1))) // few lengths, since drivers cache statements
		for i := range list {
			list[i] = s.bind(p.key.arg(part[min(i, len(part)-1)]))
		}
		s.text = p.key.SQL + " IN (" + strings.Join(list, ", ") + ")"
		err := p.read(ctx, on, s, budget > 0 || p.version != nil, func(r row) {
			if _, asked := slices.BinarySearch(part, r.key); !asked {
				return // the collation takes it for one that was
			}
			if twin, twice := found[r.key]; twice {
				r.flaw = p.notUnique(r.key)
				for i := range r.wanted {
					r.wanted[i] = r.wanted[i] || twin.wanted[i]
				}
			}
			members := r.members
			if r.members = nil; len(members) > pawl.MaxPayload {
				r.flaw = errTooLarge
			} else if budget > 0 {
				r.members, budget = slices.Clone(members), budget-len(members)
			}
			found[r.key] = r
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
