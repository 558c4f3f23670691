package table

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// stamp is a row's version, as four digests: of the version column's name, of
// its value, of the payload's columns, and of their values. The last two are
// missing where those were not read, and all are if the source has no version.
type stamp = query.Raw

// Where the first three digests end.
const (
	columnEnd  = 4
	versionEnd = columnEnd + 8
	layoutEnd  = versionEnd + 4
)

// stamper makes and compares a source's stamps.
type stamper struct {
	// selects is the version in SQL.
	selects        string
	field          field
	column, layout stamp
	// coarse is set if two changes can have one version, so that the values count too.
	coarse bool
}

func digest(data []byte, size int) stamp {
	sum := sha256.Sum256(data)
	return stamp(sum[:size])
}

func (p *plan) makeStamper(ctx context.Context) error {
	if p.version == nil {
		p.stamper.selects = "NULL"
		return nil
	}
	s := stamper{selects: untyped(p.kind, p.version.SQL), column: digest([]byte(p.version.Name), columnEnd), coarse: p.version.Coarse()}
	// MySQL shows a TIMESTAMP in the connection's time zone, and a new zone is no change of a row.
	zone := "NULL"
	if p.kind == backend.MySQL {
		if zone = "CAST(FROM_UNIXTIME(1000000000) AS CHAR)"; p.version.Type == "timestamp" {
			s.selects = "UNIX_TIMESTAMP(" + s.selects + ")"
		}
	}
	fields, err := statement{text: "SELECT " + s.selects + " FROM " + p.table.SQL + " LIMIT 0"}.fields(ctx, p.Store)
	if err != nil {
		return blame("table.version", err)
	}
	epoch, err := statement{text: "SELECT " + zone}.first(ctx, p.Store)
	s.field, s.layout = fields[0], digest(fmt.Append(nil, p.fields, epoch), layoutEnd-versionEnd)
	p.stamper = s
	return err
}

// of returns the stamp of a row whose payload's members are given, or nil.
func (s stamper) of(version any, members []byte) stamp {
	if s.column == "" {
		return ""
	}
	text, _ := s.field.append(nil, version)
	made := s.column + digest(text, versionEnd-columnEnd)
	if members != nil {
		made += s.layout + digest(members, 8)
	}
	return made
}

// comparable reports whether an earlier stamp is of the present version column.
func (s stamper) comparable(earlier stamp) bool {
	return len(earlier) >= versionEnd && earlier[:columnEnd] == s.column
}

// same reports whether two stamps are of one change of a row.
func (s stamper) same(a, b stamp) bool {
	if !s.comparable(a) || !s.comparable(b) || a[:versionEnd] != b[:versionEnd] {
		return s.column == ""
	}
	return !s.coarse || len(a) < layoutEnd || len(b) < layoutEnd || a[:layoutEnd] != b[:layoutEnd] || a == b
}

// edition tells the idempotency keys of a row's changes apart.
func (s stamper) edition(of stamp) string {
	if of == "" {
		return ""
	}
	if !s.coarse {
		of = of[:versionEnd]
	}
	return "_" + hex.EncodeToString([]byte(digest([]byte(of), 8)))
}

// echo is what one of Pawl's own write-backs did to a row's stamp.
type echo struct {
	source                   string
	key                      query.Raw
	pending                  int64
	before, after, standsFor stamp
}

var echoes = query.NewTable("pawl_table_echoes", "source, row_key, pending, stamp_before, stamp_after, stands_for",
	func(e *echo) []any { return []any{&e.source, &e.key, &e.pending, &e.before, &e.after, &e.standsFor} })

// real returns the stamp of the last change of a row that was not Pawl's own.
// A write that is pending may have rolled back, and left its version to someone
// else's change, so then the values must be the same too.
func (s stamper) real(seen stamp, e echo) stamp {
	if seen != "" && (seen == e.after || e.pending == 0 && s.same(seen, e.after) || s.same(seen, e.before)) {
		return e.standsFor
	}
	return seen
}

// readEchoes returns the echoes of rows, by their names in the ledger.
func (p *plan) readEchoes(ctx context.Context, own query.On, names []query.Raw) (map[query.Raw]echo, error) {
	if p.version == nil || len(names) == 0 {
		return nil, nil
	}
	list, err := echoes.Select(ctx, own, "{primary} WHERE source = ? AND row_key IN (?)", p.Name, names)
	found := make(map[query.Raw]echo, len(list))
	for _, e := range list {
		found[e.key] = e
	}
	return found, err
}
