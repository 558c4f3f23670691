package usertable

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl/internal/backend"
)

// Class is a family of column types.
type Class int

// The classes. Enums are Text, and decimals count as Integer where they can hold whole numbers alone.
const (
	Other Class = iota
	Integer
	Text
	UUID
	Time
)

// Column is one column of a [Table].
type Column struct {
	// Name is as the database has it, and SQL as a statement needs it.
	Name, SQL string
	// Type is the database's name for the column's type, in lower case.
	Type  string
	Class Class
	// Indexed reports that an index begins with the column.
	Indexed bool

	kind   backend.Kind
	labels string
	length int
	shape
}

var uuidText = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// Canonical returns text as [Column.Text] gives it for a row that holds it. If
// no row can, the error says why, and follows the name of a field.
func (c Column) Canonical(text string) (string, error) {
	switch {
	case c.Class == Integer && !c.holdsInteger(text):
		return "", fmt.Errorf("must be a whole number with no leading zeros or spaces, as the column %s holds", c.Name)
	case c.Class == UUID && !uuidText.MatchString(text):
		return "", fmt.Errorf("must be a UUID with its hyphens, as the column %s holds", c.Name)
	case c.Class == UUID:
		return strings.ToLower(text), nil
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", errors.New("must be valid UTF-8 with no NUL")
	case c.labels != "" && !strings.Contains(c.labels, "'"+strings.ReplaceAll(text, "'", "''")+"'"):
		return "", fmt.Errorf("must be one of the values of the enum column %s", c.Name)
	case c.length > 0 && utf8.RuneCountInString(text) > c.length:
		return "", fmt.Errorf("must have at most %d characters, as the column %s holds", c.length, c.Name)
	}
	return text, nil
}

func (c Column) holdsInteger(text string) bool {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10) == text
	}
	n, err := strconv.ParseUint(text, 10, 64)
	return err == nil && strconv.FormatUint(n, 10) == text && (c.kind == backend.MySQL || c.Type == "numeric")
}

// Text is the column's value as text that compares byte for byte. No index serves it.
func (c Column) Text() string {
	switch {
	case c.kind == backend.SQLite:
		return "CAST(" + c.SQL + " AS TEXT) COLLATE BINARY"
	case c.kind == backend.Postgres && c.Type == "numeric":
		return "trim_scale(" + c.SQL + ")::text"
	case c.kind == backend.Postgres:
		return c.SQL + `::text COLLATE "C"`
	case c.Type == "varbinary":
		return c.SQL
	case c.Class == Integer:
		return "CAST(" + c.SQL + " + 0 AS BINARY)" // the sum drops ZEROFILL's padding
	}
	return "CAST(CONVERT(" + c.SQL + " USING utf8mb4) AS BINARY)"
}

// In is a condition that an index serves, on one []string of canonical texts.
// It may match look-alikes too: tell them apart by [Column.Text].
func (c Column) In() string {
	if c.kind == backend.Postgres {
		return c.SQL + " IN (?::text[]::" + c.widestType() + "[])"
	}
	return c.SQL + " IN (?)"
}

// Param is a placeholder for a canonical text that is stored in the column.
func (c Column) Param() string {
	if c.kind == backend.Postgres {
		return "?::text::" + c.widestType()
	}
	return "?"
}

// widestType is one to which a canonical text is cast without overflow or truncation.
func (c Column) widestType() string {
	if c.Class == Integer && c.Type != "numeric" {
		return "bigint"
	}
	return c.Type
}

// Now is the present time as the column stores it: for integers since 1970, in
// milliseconds in a BIGINT and otherwise in seconds.
func (c Column) Now() string {
	forms := [...]struct{ time, seconds, millis string }{
		backend.SQLite:   {"CURRENT_TIMESTAMP", "unixepoch()", "CAST(unixepoch('subsec') * 1000 AS INTEGER)"},
		backend.Postgres: {"CURRENT_TIMESTAMP", "floor(extract(epoch FROM now()))", "floor(extract(epoch FROM now()) * 1000)"},
		backend.MySQL:    {"CURRENT_TIMESTAMP(6)", "UNIX_TIMESTAMP()", "FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)"},
	}[c.kind]
	switch {
	case c.Class != Integer:
		return forms.time
	case c.Type == "bigint":
		return forms.millis
	}
	return forms.seconds
}
