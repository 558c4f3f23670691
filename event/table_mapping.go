package event

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/usertable"
)

// mapping says what goes in each column of a [Table].
type mapping struct {
	columns   []string
	keyColumn string
	// fields has a function for each column, or nil for one that is in params.
	fields []func(*Event) usertable.Datum
	params node
}

// node is a point in the parameters that a column has, or that leads to one.
type node struct {
	columns []int
	members map[string]*node
	items   map[int]*node
}

var (
	eventFields = map[string]func(*Event) usertable.Datum{
		"id":        func(e *Event) usertable.Datum { return textOrNull(e.ID) },
		"key":       func(e *Event) usertable.Datum { return textOrNull(e.Key) },
		"topic":     func(e *Event) usertable.Datum { return textOrNull(e.Topic) },
		"user_id":   func(e *Event) usertable.Datum { return textOrNull(e.UserID) },
		"timestamp": func(e *Event) usertable.Datum { return usertable.Datum{Form: usertable.Instant, Time: e.Time} },
	}
	pathStep = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\[(0|[1-9]\d{0,8})\]|\["([^"]*)"\])`)

	errNoField = errors.New(`must be id, topic, user_id, timestamp, key, params, or a path such as params.items[0].sku or params["a.b"]`)
)

func textOrNull(text string) usertable.Datum {
	if text == "" {
		return usertable.Datum{}
	}
	return usertable.Datum{Form: usertable.String, Text: text}
}

func (m *mapping) add(column, source string) error {
	m.columns, m.fields = append(m.columns, column), append(m.fields, eventFields[source])
	if source == "key" {
		m.keyColumn = column
	}
	if eventFields[source] != nil {
		return nil
	}
	path, inParams := strings.CutPrefix(source, "params")
	if !inParams {
		return errNoField
	}
	at := &m.params
	for path != "" {
		step := pathStep.FindStringSubmatch(path)
		if step == nil {
			return errNoField
		}
		at, path = at.child(step[1]+step[2]+step[3]), path[len(step[0]):]
	}
	at.columns = append(at.columns, len(m.columns)-1)
	return nil
}

// child adds a step. A number finds an array's item, or an object's member of that name.
func (p *node) child(name string) *node {
	if p.members == nil {
		p.members, p.items = map[string]*node{}, map[int]*node{}
	}
	if p.members[name] == nil {
		p.members[name] = &node{}
		if index, err := strconv.Atoi(name); err == nil && strconv.Itoa(index) == name {
			p.items[index] = p.members[name]
		}
	}
	return p.members[name]
}

// forget undoes what an earlier member of the same name has set.
func (p *node) forget(row []usertable.Datum) {
	for _, column := range p.columns {
		row[column] = usertable.Datum{}
	}
	for _, child := range p.members {
		child.forget(row)
	}
}

// rowReader makes rows of events, with one pass over each one's parameters.
type rowReader struct {
	*mapping
	tokens jsontext.Decoder
	input  bytes.Buffer
	// whole is the parameters that are being read.
	whole []byte
}

var forgiving = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (m *mapping) newReader() *rowReader { return &rowReader{mapping: m} }

func (r *rowReader) read(e *Event, row []usertable.Datum) error {
	for i, field := range r.fields {
		if field != nil {
			row[i] = field(e)
		}
	}
	if r.params.members == nil {
		return r.params.take(e.Params, row)
	}
	r.whole, r.input = e.Params, *bytes.NewBuffer(e.Params)
	r.tokens.Reset(&r.input, forgiving...)
	return r.visit(&r.params, row)
}

// visit reads the next value, which is at p. Nothing is wanted of it if p is nil.
func (r *rowReader) visit(p *node, row []usertable.Datum) error {
	kind := r.tokens.PeekKind()
	if p == nil || p.members == nil || kind != '{' && kind != '[' {
		value, err := r.tokens.ReadValue()
		if err != nil || p == nil {
			return err
		}
		return p.take(value, row)
	}
	_, err := r.tokens.ReadToken()
	start := r.tokens.InputOffset() - 1
	for index := 0; err == nil && r.tokens.PeekKind() != '}' && r.tokens.PeekKind() != ']'; index++ {
		var child *node
		if kind == '[' {
			child = p.items[index]
		} else if child, err = r.member(p); err != nil {
			return err
		} else if child != nil && child.members != nil {
			child.forget(row)
		}
		err = r.visit(child, row)
	}
	if err == nil {
		_, err = r.tokens.ReadToken()
	}
	if err != nil {
		return err
	}
	return p.take(r.whole[start:r.tokens.InputOffset()], row)
}

// member reads the name of an object's next member, and returns its node.
func (r *rowReader) member(p *node) (*node, error) {
	quoted, err := r.tokens.ReadValue()
	if err != nil {
		return nil, err
	}
	name, _ := unquote(quoted) // a name that is not Unicode is in no path
	return p.members[string(name)], nil
}

func unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	return jsontext.AppendUnquote(nil, quoted)
}

// take gives a JSON value to the node's columns.
func (p *node) take(value []byte, row []usertable.Datum) error {
	if len(p.columns) == 0 {
		return nil
	}
	var d usertable.Datum
	switch jsontext.Value(value).Kind() {
	case '"':
		text, err := unquote(value)
		if err != nil {
			return fmt.Errorf("a string in the parameters is not Unicode: %w", err)
		}
		d = usertable.Datum{Form: usertable.String, Text: string(text)}
	case '0':
		d = usertable.Datum{Form: usertable.Number, Text: string(value)}
	case 't', 'f':
		d = usertable.Datum{Form: usertable.Bool, Text: string(value)}
	case '{', '[':
		d = usertable.Datum{Form: usertable.Nested, Text: string(value)}
	}
	for _, column := range p.columns {
		row[column] = d
	}
	return nil
}
