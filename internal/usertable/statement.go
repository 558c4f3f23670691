package usertable

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
)

// Statement is one SQL statement of a user's, whose :name parameters are bound.
type Statement struct {
	native string
	names  []string // one for each placeholder
	words  []string
}

// tokens match, at the start of a text, a piece inside which a colon means nothing.
var tokens = func() (all [3]*regexp.Regexp) {
	const (
		plain   = `'[^']*'|"[^"]*"`
		escaped = `'(?:[^'\\]|\\.|'')*'`
		common  = `|::+|:?[\pL_][\pL\pN_$]*|\pN+`
	)
	for kind, pattern := range [...]string{
		backend.SQLite:   plain + "|`[^`]*`" + `|\[[^\]]*\]|--[^\n]*|/\*.*?\*/`,
		backend.Postgres: `[eE]` + escaped + `|` + plain + `|--[^\n]*`,
		backend.MySQL:    escaped + `|"(?:[^"\\]|\\.)*"` + "|`[^`]*`" + `|--(?:\n|[ \t\r][^\n]*|$)|#[^\n]*|/\*.*?\*/`,
	} {
		all[kind] = regexp.MustCompile(`(?s)^(?:` + pattern + common + `)`)
	}
	return all
}()

var (
	dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)
	word        = regexp.MustCompile(`^[\pL_][\pL\pN_$]*$`)
	positional  = [...]*regexp.Regexp{
		backend.SQLite:   regexp.MustCompile(`^(\?|[$@]\w|:\d)`),
		backend.Postgres: regexp.MustCompile(`^\$\d`),
		backend.MySQL:    regexp.MustCompile(`^\?`),
	}
	transactionWords = []string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"}
)

// ParseStatement reads a statement in a database's own dialect. A colon begins
// no parameter in a string, a quoted name, a comment, a :: cast or an array's
// slice. Each parameter must be one of known, less case and underscores, so
// :infoId is info_id. The error follows the name of a field.
func ParseStatement(kind backend.Kind, text string, known ...string) (*Statement, error) {
	s, ended, previous := &Statement{}, false, ""
	var native strings.Builder
	for text != "" {
		token, err := nextToken(kind, text)
		if err != nil {
			return nil, err
		}
		text = text[len(token):]
		inSlice := kind == backend.Postgres && strings.HasPrefix(text, "]") && endsValue.MatchString(previous)
		previous = token
		switch {
		case strings.TrimSpace(token) == "", token == ";" && ended, isComment(kind, token):
			if ended {
				continue
			}
		case ended:
			return nil, errors.New("must be one statement, with nothing after its semicolon")
		case token == ";":
			ended = true
			continue
		case token[0] == ':' && word.MatchString(token[1:]) && !inSlice:
			at := slices.IndexFunc(known, func(name string) bool { return loosely(name) == loosely(token[1:]) })
			if at < 0 {
				return nil, fmt.Errorf("has the unknown parameter %s; there are :%s", token, strings.Join(known, ", :"))
			}
			s.names, token = append(s.names, known[at]), "?"
			if kind == backend.Postgres {
				token = " $" + strconv.Itoa(len(s.names))
			}
		case word.MatchString(token):
			s.words = append(s.words, strings.ToUpper(token))
		}
		native.WriteString(token)
	}
	switch s.native = native.String(); {
	case len(s.words) == 0:
		return nil, errors.New("must be a SQL statement")
	case slices.Contains(transactionWords, s.words[0]):
		return nil, errors.New("must not begin or end a transaction: Pawl does that")
	}
	return s, nil
}

var endsValue = regexp.MustCompile(`[\pL\pN_)]$`)

func loosely(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func isComment(kind backend.Kind, token string) bool {
	return strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || kind == backend.MySQL && token[0] == '#'
}

// nextToken returns the first piece of text, which is one byte unless it has a meaning here.
func nextToken(kind backend.Kind, text string) (string, error) {
	if token := tokens[kind].FindString(text); token != "" {
		return token, nil
	}
	unclosed := errors.New("has a quotation or a comment that is never closed")
	if tag := dollarQuote.FindString(text); tag != "" && kind == backend.Postgres {
		body, _, closed := strings.Cut(text[len(tag):], tag)
		if !closed {
			return "", unclosed
		}
		return tag + body + tag, nil
	}
	switch {
	case strings.HasPrefix(text, "/*"):
		// Only PostgreSQL's comments, which nest, can still be closed.
		for i, depth := 0, 0; i+1 < len(text); i++ {
			switch text[i : i+2] {
			case "/*":
				i, depth = i+1, depth+1
			case "*/":
				if i, depth = i+1, depth-1; depth == 0 {
					return text[:i+1], nil
				}
			}
		}
		return "", unclosed
	case text[0] == '\'', text[0] == '"', text[0] == '`' && kind != backend.Postgres:
		return "", unclosed
	case positional[kind].MatchString(text):
		return "", errors.New("must write its parameters as :name")
	}
	return text[:1], nil
}

// Uses reports whether the statement has a parameter, named as it is in known.
func (s *Statement) Uses(name string) bool { return slices.Contains(s.names, name) }

// Says reports whether these upper-case keywords follow one another in the
// statement, outside its strings and comments.
func (s *Statement) Says(keywords ...string) bool {
	return strings.Contains(" "+strings.Join(s.words, " ")+" ", " "+strings.Join(keywords, " ")+" ")
}

// Values are a statement's arguments, by their names in known. They travel as
// text, which every database converts to the type of its place. A missing one is NULL.
type Values map[string]string

func (s *Statement) args(on query.On, values Values) []any {
	args := slices.Clone(on.Backend().LeadArgs)
	for _, name := range s.names {
		if value, given := values[name]; given {
			args = append(args, value)
		} else {
			args = append(args, nil)
		}
	}
	return args
}

// Exec runs the statement.
func (s *Statement) Exec(ctx context.Context, on query.On, values Values) error {
	_, err := on.ExecContext(ctx, s.native, s.args(on, values)...)
	return on.Backend().Explain(err)
}

// Query runs the statement, and calls each with the columns' names and a
// function that scans, once for every row.
func (s *Statement) Query(ctx context.Context, on query.On, values Values, each func(columns []string, scan func(...any) error) error) error {
	rows, err := on.QueryContext(ctx, s.native, s.args(on, values)...)
	if err != nil {
		return on.Backend().Explain(err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		err = each(columns, rows.Scan)
	}
	return on.Backend().Explain(errors.Join(err, rows.Err()))
}

// Verify has the database read the statement without running it, which finds
// bad syntax, and tables and columns that do not exist.
func (s *Statement) Verify(ctx context.Context, tx *db.Tx) error {
	if tx.Backend().Kind == backend.SQLite {
		// Its driver reads nothing when it prepares, and EXPLAIN goes by the schema as it was last read.
		_, err := tx.ExecContext(ctx, "SELECT COUNT(*) FROM sqlite_master; EXPLAIN "+s.native, s.args(tx, nil)...)
		return tx.Backend().Explain(err)
	}
	prepared, err := tx.PrepareContext(ctx, s.native)
	if err != nil {
		return tx.Backend().Explain(err)
	}
	return prepared.Close()
}
