package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/input"
)

const space = " \t\r\n"

// Bad text must not end the reading, since it concerns only its own event.
var tolerant = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// scanner walks JSON, and gives out parts of it without copying them. Its errors are [input.ErrMalformed].
type scanner struct {
	text    []byte
	source  bytes.Buffer // which the decoder reads in place
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func scan(text []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.reset(text)
	return s
}

func (s *scanner) reset(text []byte) {
	s.text, s.source = text, *bytes.NewBuffer(text)
	s.decoder.Reset(&s.source, tolerant)
}

func (s *scanner) close() {
	s.reset(nil)
	scanners.Put(s)
}

func (s *scanner) offset() int { return int(s.decoder.InputOffset()) }

func (s *scanner) at(kind jsontext.Kind) bool { return s.decoder.PeekKind() == kind }

func (s *scanner) value() ([]byte, error) {
	value, err := s.decoder.ReadValue()
	if err != nil {
		return nil, malformed(err)
	}
	end := s.offset()
	return s.text[end-len(value) : end : end], nil
}

// each calls read, which must consume what it is called for, for all that an array or an object holds.
func (s *scanner) each(closer jsontext.Kind, read func() error) error {
	if _, err := s.decoder.ReadToken(); err != nil {
		return malformed(err)
	}
	for !s.at(closer) {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := s.decoder.ReadToken()
	return malformed(err)
}

// member is a name and a value, both as JSON.
type member struct{ quoted, value []byte }

func (m member) name() []byte {
	if bytes.IndexByte(m.quoted, '\\') < 0 {
		return m.quoted[1 : len(m.quoted)-1]
	}
	name, _ := jsontext.AppendUnquote(nil, m.quoted) // a mended name is merely unknown
	return name
}

// members visits those of the object that comes next.
func (s *scanner) members(visit func(member)) error {
	return s.each('}', func() (err error) {
		var m member
		if m.quoted, err = s.value(); err != nil {
			return err
		}
		if m.value, err = s.value(); err == nil {
			visit(m)
		}
		return err
	})
}

// end checks that nothing is left.
func (s *scanner) end() error {
	if rest := bytes.TrimLeft(s.text[s.offset():], space); len(rest) > 0 {
		return fmt.Errorf("%w at byte %d: more follows the value", input.ErrMalformed, len(s.text)-len(rest))
	}
	return nil
}

func malformed(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d: %w", input.ErrMalformed, syntax.ByteOffset, syntax.Err)
	}
	return fmt.Errorf("%w: %w", input.ErrMalformed, io.ErrUnexpectedEOF)
}
