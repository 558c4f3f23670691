package usertable

import (
	"context"
	"strings"

	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// described is a column as a database's catalog has it.
type described struct {
	name, typeName string
	// labels lists an enum's values as SQL literals.
	labels                 string
	length                 int
	indexed, transactional bool
	shape
}

// shape is what an insert needs to know of a column.
type shape struct {
	// declared is the type with its modifiers, such as decimal(10,2) unsigned.
	declared                      string
	notNull, defaulted, generated bool
}

var catalogs = [...]string{
	backend.SQLite: `
		SELECT c.name, lower(c.type), '', 0,
			c.pk = 1 OR EXISTS (SELECT 1 FROM pragma_index_list(t.name, t.schema) i, pragma_index_info(i.name, t.schema) k
				WHERE k.seqno = 0 AND k.name = c.name),
			TRUE, lower(c.type), c."notnull", c.dflt_value IS NOT NULL OR c.pk = 1 AND lower(c.type) = 'integer', c.hidden > 1
		FROM (SELECT COALESCE(NULLIF(?, ''), 'main') AS schema, ? AS name) t, pragma_table_xinfo(t.name, t.schema) c
		ORDER BY c.cid`,
	// A domain counts as its base type.
	backend.Postgres: `
		SELECT a.attname, format_type(base.oid, -1),
			COALESCE((SELECT string_agg(quote_literal(enumlabel), ',') FROM pg_enum WHERE enumtypid = base.oid), ''),
			CASE WHEN base.typname IN ('varchar', 'bpchar') THEN GREATEST(a.atttypmod - 4, t.typtypmod - 4, 0) ELSE 0 END,
			EXISTS (SELECT 1 FROM pg_index i WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum),
			TRUE, format_type(base.oid, GREATEST(a.atttypmod, t.typtypmod)), a.attnotnull OR t.typnotnull,
			a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL, a.attgenerated <> '' OR a.attidentity = 'a'
		FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
			JOIN pg_type base ON base.oid = COALESCE(NULLIF(t.typbasetype, 0), t.oid)
		WHERE a.attrelid = to_regclass(?) AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY a.attnum`,
	backend.MySQL: `
		SELECT column_name, IF(data_type = 'decimal' AND numeric_scale > 0, column_type, data_type),
			IF(data_type = 'enum', column_type, ''), COALESCE(character_maximum_length, 0), column_key <> '',
			COALESCE((SELECT MAX(engine) FROM information_schema.tables
				WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?), 'InnoDB') = 'InnoDB',
			column_type, is_nullable = 'NO',
			column_default IS NOT NULL OR extra LIKE '%auto_increment%' OR data_type = 'enum', COALESCE(generation_expression, '') <> ''
		FROM information_schema.columns
		WHERE table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?
		ORDER BY ordinal_position`,
}

func readCatalog(ctx context.Context, on query.On, t *Table) ([]described, error) {
	schema, name, qualified := strings.Cut(t.Name, ".")
	if !qualified {
		schema, name = "", t.Name
	}
	args := [...][]any{
		backend.SQLite: {schema, name}, backend.Postgres: {t.SQL}, backend.MySQL: {schema, name, schema, name},
	}
	return query.Select(ctx, on, func(d *described) []any {
		return []any{
			&d.name, &d.typeName, &d.labels, &d.length, &d.indexed, &d.transactional,
			&d.declared, &d.notNull, &d.defaulted, &d.generated,
		}
	}, catalogs[t.kind], args[t.kind]...)
}

func (d described) column(kind backend.Kind) Column {
	return Column{
		Name: d.name, SQL: quote(kind, d.name), Type: d.typeName, Class: d.class(kind), Indexed: d.indexed,
		kind: kind, labels: d.labels, length: d.length, shape: d.shape,
	}
}

func (d described) class(kind backend.Kind) Class {
	name := d.typeName
	switch {
	case d.labels != "":
		return Text
	case strings.HasPrefix(name, "timestamp"), strings.HasPrefix(name, "date"):
		return Time
	case kind == backend.SQLite: // which takes any name for a type, and stores any value under it
		switch {
		case strings.Contains(name, "int"), strings.HasPrefix(name, "num"), strings.HasPrefix(name, "decimal"):
			return Integer
		case name == "", name == "blob", name == "real", name == "float", name == "double":
			return Other
		}
		return Text
	}
	switch name {
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint", "numeric", "decimal":
		return Integer
	case "char", "bpchar", "varchar", "character varying", "varbinary", "citext", "tinytext", "text", "mediumtext", "longtext":
		return Text
	case "uuid":
		return UUID
	}
	return Other
}
