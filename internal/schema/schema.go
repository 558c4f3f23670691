// Package schema creates and upgrades the tables of Pawl's packages.
//
// A package embeds its migrations as migrations/*.sql, applied in the order of
// their names. Statements end with a semicolon at the end of a line, and each
// must be safe to repeat, since MySQL cannot roll them back. These marks stand
// for what differs between databases:
//
//	{serial}      a generated primary key whose values rise and are never reused
//	{id}          an integer primary key
//	{name}        a short ASCII name, compared as bytes
//	{key}         up to 700 bytes, compared as bytes
//	{bytes}       any number of bytes
//	{table}       ends a CREATE TABLE whose primary key is one integer
//	{keyed table} ends any other CREATE TABLE
//	{where ...}   makes an index partial, where the database can
//	{postgres}    starts a statement for PostgreSQL alone
package schema

import (
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/backend"
)

// Schema is one package's migrations.
type Schema struct {
	name  string
	steps []string
}

var known struct {
	sync.Mutex
	schemas []*Schema
}

// Define reads a package's migrations, and adds them to [All].
func Define(name string, files fs.FS) *Schema {
	s := &Schema{name: name}
	paths, _ := fs.Glob(files, "migrations/*.sql")
	for _, path := range paths {
		step, err := fs.ReadFile(files, path)
		if err != nil {
			panic(err)
		}
		s.steps = append(s.steps, string(step))
	}
	known.Lock()
	defer known.Unlock()
	known.schemas = append(known.schemas, s)
	return s
}

// All returns the schemas of every package in the program, lower layers first.
func All() []*Schema {
	known.Lock()
	defer known.Unlock()
	return slices.Clone(known.schemas)
}

// Script returns, for an administrator to run, the SQL that brings the schema
// up to date from version from, which is 0 in an empty database.
func (s *Schema) Script(kind backend.Kind, from int) string {
	var script strings.Builder
	for _, statement := range s.statements(kind, from) {
		script.WriteString(statement + ";\n\n")
	}
	return script.String()
}

// A row for each applied step, so that a slow node can never lower the version.
const versionsTable = `CREATE TABLE IF NOT EXISTS pawl_schema (
  name    {name} NOT NULL,
  version BIGINT NOT NULL,
  PRIMARY KEY (name, version)
) {keyed table};
`

func (s *Schema) statements(kind backend.Kind, from int) []string {
	if from >= len(s.steps) {
		return nil
	}
	record := "INSERT INTO pawl_schema (name, version) VALUES ('%s', %d) ON CONFLICT DO NOTHING"
	if kind == backend.MySQL {
		record = "INSERT IGNORE INTO pawl_schema (name, version) VALUES ('%s', %d)"
	}
	all := render(kind, versionsTable)
	for i := from; i < len(s.steps); i++ {
		all = append(all, render(kind, s.steps[i])...)
		all = append(all, fmt.Sprintf(record, s.name, i+1))
	}
	return all
}

var (
	comment   = regexp.MustCompile(`(?m)^\s*--.*\n|\s+--.*$`)
	whereMark = regexp.MustCompile(` \{where ([^}]*)\}`)
	typeForms = [...]*strings.Replacer{
		backend.SQLite: strings.NewReplacer(
			"{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{id}", "INTEGER PRIMARY KEY",
			"{name}", "TEXT", "{key}", "BLOB", "{bytes}", "BLOB", " {table}", "", "{keyed table}", "WITHOUT ROWID"),
		backend.Postgres: strings.NewReplacer(
			"{serial}", "BIGSERIAL PRIMARY KEY", "{id}", "BIGINT PRIMARY KEY",
			"{name}", `TEXT COLLATE "C"`, "{key}", "BYTEA", "{bytes}", "BYTEA", " {table}", "", " {keyed table}", "",
			"{postgres} ", ""),
		backend.MySQL: strings.NewReplacer(
			"{serial}", "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY", "{id}", "BIGINT NOT NULL PRIMARY KEY",
			"{name}", "VARBINARY(200)", "{key}", "VARBINARY(700)", "{bytes}", "LONGBLOB",
			"{table}", "ENGINE=InnoDB ROW_FORMAT=DYNAMIC", "{keyed table}", "ENGINE=InnoDB ROW_FORMAT=DYNAMIC",
			"CREATE INDEX IF NOT EXISTS", "CREATE INDEX"),
	}
)

func render(kind backend.Kind, step string) (statements []string) {
	partial := " WHERE $1"
	if kind == backend.MySQL {
		partial = ""
	}
	step = comment.ReplaceAllString(strings.ReplaceAll(step, "\r\n", "\n"), "")
	for statement := range strings.SplitSeq(typeForms[kind].Replace(whereMark.ReplaceAllString(step, partial)), ";\n") {
		if statement = strings.TrimSpace(statement); statement != "" && !strings.HasPrefix(statement, "{postgres}") {
			statements = append(statements, statement)
		}
	}
	return statements
}
