package query

import (
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/slice"
)

// Raw is a string that is stored and compared as bytes, so it may hold NUL,
// and differs from another by case or a trailing space.
type Raw string

// Value implements [driver.Valuer].
func (r Raw) Value() (driver.Value, error) { return []byte(r), nil }

// Scan implements [database/sql.Scanner], and reads NULL as empty.
func (r *Raw) Scan(source any) error {
	bytes, ok := source.([]byte)
	if !ok && source != nil {
		return fmt.Errorf("cannot read a %T as bytes", source)
	}
	*r = Raw(bytes)
	return nil
}

var (
	indexMark = regexp.MustCompile(`\{index (\w+)\}`)
	indexForm = [...]string{backend.SQLite: "INDEXED BY $1", backend.Postgres: "", backend.MySQL: "FORCE INDEX ($1)"}
	markForms = [...]*strings.Replacer{
		backend.SQLite: strings.NewReplacer("{lock}", "", "{skip locked}", "", "{primary}", ""),
		backend.Postgres: strings.NewReplacer("{lock}", "FOR UPDATE", "{skip locked}", "FOR UPDATE SKIP LOCKED",
			"{primary}", ""),
		backend.MySQL: strings.NewReplacer("{lock}", "FOR UPDATE", "{skip locked}", "FOR UPDATE SKIP LOCKED",
			"{primary}", "FORCE INDEX (PRIMARY)"),
	}
	// split holds, for each kind, statements cut at their placeholders. Values
	// never appear in a statement's text, so it stays small.
	split [3]sync.Map
)

func pieces(kind backend.Kind, statement string) []string {
	if known, ok := split[kind].Load(statement); ok {
		return known.([]string)
	}
	cut := strings.Split(markForms[kind].Replace(indexMark.ReplaceAllString(statement, indexForm[kind])), "?")
	split[kind].Store(statement, cut)
	return cut
}

// translate returns a statement and its arguments as the driver wants them.
func translate(kind backend.Kind, lead []any, statement string, args []any) (string, []any) {
	cut := pieces(kind, statement)
	if len(cut) != len(args)+1 {
		panic(fmt.Sprintf("query: %d arguments for %q", len(args), statement))
	}
	t := newText(kind, lead)
	for i, arg := range args {
		switch list := arg.(type) {
		case []int64:
			writeNumbers(t, cut[i], list)
		case []string:
			writeList(t, cut[i], list)
		case []Raw:
			writeList(t, cut[i], list)
		case Part:
			t.WriteString(cut[i])
			list(t)
		default:
			t.WriteString(cut[i])
			t.bind(arg)
		}
	}
	t.WriteString(cut[len(args)])
	return t.String(), t.args
}

// mysqlList is the longest list that MariaDB does not turn into a join, whose
// plan ignores the index that the statement names.
const mysqlList = 999

// inParts returns args once, or once for each part of a list that is too long.
func inParts(kind backend.Kind, args []any) (parts [][]any) {
	for i := 0; kind == backend.MySQL && i < len(args); i++ {
		list := reflect.ValueOf(args[i])
		if list.Kind() != reflect.Slice || list.Type().Elem().Kind() == reflect.Uint8 || list.Len() <= mysqlList {
			continue
		}
		for start := 0; start < list.Len(); start += mysqlList {
			part := slices.Clone(args)
			part[i] = list.Slice(start, min(start+mysqlList, list.Len())).Interface()
			parts = append(parts, part)
		}
		return parts
	}
	return [][]any{args}
}

// text is a native statement in the making.
type text struct {
	strings.Builder
	kind  backend.Kind
	args  []any
	bound int
}

func newText(kind backend.Kind, lead []any) *text { return &text{kind: kind, args: slices.Clone(lead)} }

func (t *text) bind(arg any) {
	if raw, ok := arg.(Raw); ok {
		arg = []byte(raw)
	}
	t.args = append(t.args, arg)
	t.bound++
	if t.kind == backend.Postgres {
		t.WriteString("$" + strconv.Itoa(t.bound))
	} else {
		t.WriteByte('?')
	}
}

// writeNumbers is writeList, except that consecutive numbers, as the ids of
// jobs in order are, become a range, which costs one search of an index. MySQL
// would lock the row after the range too.
func writeNumbers(t *text, before string, list []int64) {
	consecutive := len(list) > 1 && t.kind != backend.MySQL
	for i := 1; consecutive && i < len(list); i++ {
		consecutive = list[i] == list[i-1]+1
	}
	if !consecutive {
		writeList(t, before, list)
		return
	}
	t.WriteString(strings.TrimSuffix(before, "IN (") + "BETWEEN ")
	t.bind(list[0])
	t.WriteString(" AND (")
	t.bind(list[len(list)-1])
}

// writeList writes before, which ends in "IN (", and then the list. The text
// is the same for a list of any length, except on MySQL, which keeps no plans.
func writeList[T int64 | string | Raw](t *text, before string, list []T) {
	raws, isRaw := any(list).([]Raw)
	switch t.kind {
	case backend.Postgres:
		t.WriteString(strings.TrimSuffix(before, "IN (") + "= ANY(")
		if isRaw {
			t.bind(slice.Map(raws, func(r Raw) []byte { return []byte(r) }))
		} else {
			t.bind(list)
		}
	case backend.SQLite:
		var encoded []byte
		if isRaw {
			t.WriteString(before + "SELECT unhex(value) FROM json_each(")
			encoded, _ = json.Marshal(slice.Map(raws, func(r Raw) string { return hex.EncodeToString([]byte(r)) }))
		} else {
			t.WriteString(before + "SELECT value FROM json_each(")
			encoded, _ = json.Marshal(append([]T{}, list...))
		}
		t.bind(string(encoded))
		t.WriteByte(')')
	case backend.MySQL:
		t.WriteString(before)
		if len(list) == 0 {
			t.WriteString("NULL")
		}
		for i, value := range list {
			if i > 0 {
				t.WriteByte(',')
			}
			t.bind(value)
		}
	}
}
