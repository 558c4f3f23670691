package query

import (
	"context"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/pawl/pawl/internal/backend"
)

// copyRows is the number of rows from which COPY is cheaper than a prepared INSERT.
const copyRows = 100

// WorthCopying reports whether so many rows should be sent to on as a [Copy].
func WorthCopying(on On, rows int) bool { return on.Backend().Copies && rows >= copyRows }

// Copy collects rows in the text format of PostgreSQL's COPY.
type Copy struct{ text []byte }

// NewCopy has room for about size bytes.
func NewCopy(size int) *Copy { return &Copy{make([]byte, 0, size)} }

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// Add appends a row. Each cell is nil, an int64, a float64, a string, or one of a [Table]'s fields.
func (c *Copy) Add(cells []any) {
	for _, cell := range cells {
		switch cell := cell.(type) {
		case nil:
			c.addNull()
		case int64:
			c.text = strconv.AppendInt(c.text, cell, 10)
		case *int64:
			c.text = strconv.AppendInt(c.text, *cell, 10)
		case float64:
			c.text = strconv.AppendFloat(c.text, cell, 'g', -1, 64)
		case string:
			c.text = append(c.text, copyEscapes.Replace(cell)...)
		case *string:
			c.text = append(c.text, copyEscapes.Replace(*cell)...)
		case *Raw:
			c.addBytes([]byte(*cell))
		case *[]byte:
			if *cell == nil {
				c.addNull()
			} else {
				c.addBytes(*cell)
			}
		default:
			panic(unsupported(cell))
		}
		c.text = append(c.text, '\t')
	}
	c.text[len(c.text)-1] = '\n'
}

func (c *Copy) addNull() { c.text = append(c.text, `\N`...) }

func (c *Copy) addBytes(value []byte) { c.text = hex.AppendEncode(append(c.text, `\\x`...), value) }

// Send stores the rows in target, which is a table and a list of its columns.
// Its error is the driver's own.
func (c *Copy) Send(ctx context.Context, on On, target string) error {
	_, err := on.ExecContext(ctx, "COPY "+target+" FROM STDIN", backend.CopyData(c.text))
	return err
}

// Load is [Table.Insert] for a table that often gets thousands of rows at a time.
func (t Table[T]) Load(ctx context.Context, on On, rows []T) error {
	if !WorthCopying(on, len(rows)) {
		return t.Insert(ctx, on, rows)
	}
	row := rows[0]
	fields := t.fields(&row)
	const aboutOneCell = 16
	c := NewCopy(min(len(rows)*(2*sizeOf(fields)+aboutOneCell*len(fields)), chunkBytes))
	for _, row = range rows {
		c.Add(fields)
	}
	return on.Backend().Explain(c.Send(ctx, on, t.name+" ("+t.list+")"))
}
