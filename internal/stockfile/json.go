package stockfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/stock"
)

// listOfItems is how an import in JSON begins, whatever it is labelled.
var listOfItems = regexp.MustCompile(`^(\{\s*"items"\s*:|\[\s*")`)

// readJSON takes {"items": [...]}, or the list alone.
func readJSON(text string) (file File, err error) {
	d := jsontext.NewDecoder(strings.NewReader(text))
	// The decoder's own errors quote the text.
	next := func() (jsontext.Token, error) {
		token, err := d.ReadToken()
		if err == nil {
			return token, nil
		}
		at := len(text)
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at = min(at, int(syntax.ByteOffset))
		}
		return token, fmt.Errorf("%w at line %d: for another kind of file, say format=text, csv or xlsx", input.ErrMalformed, lineAt(text, at))
	}
	expect := func(want jsontext.Token) error {
		token, err := next()
		if err == nil && (token.Kind() != want.Kind() || token.String() != want.String()) {
			return badFile(`must be {"items": ["secret", ...]} and no more, or the list alone`)
		}
		return err
	}
	wrapped := d.PeekKind() == '{'
	if wrapped {
		err = cmp.Or(expect(jsontext.BeginObject), expect(jsontext.String("items")))
	}
	for err = cmp.Or(err, expect(jsontext.BeginArray)); err == nil && d.PeekKind() != ']'; {
		var token jsontext.Token
		if token, err = next(); err == nil {
			err = file.addToken(token)
		}
	}
	if err = cmp.Or(err, expect(jsontext.EndArray)); wrapped {
		err = cmp.Or(err, expect(jsontext.EndObject))
	}
	if _, end := d.ReadToken(); err == nil && !errors.Is(end, io.EOF) {
		err = badFile("goes on after the end of its JSON")
	}
	return file, err
}

func (f *File) addToken(token jsontext.Token) error {
	secret, flaw := trim(token.String()), ""
	switch kind := token.Kind(); {
	case len(f.Secrets) == stock.MaxImport:
		return tooManyItems()
	case kind != '"' && kind != '0':
		flaw = "must be a string: join the parts of an item into one"
	case kind == '0' && !isDigits(secret):
		flaw = "is a number with a sign, fraction or exponent: send it as a string"
	case kind == '0' && mayBeRounded(secret):
		flaw = "is a number so long that it may have been rounded: send it as a string"
	case secret == "":
		flaw = "is blank"
	default:
		flaw = flawOf(secret)
	}
	if flaw != "" {
		return input.Invalid(fmt.Sprintf("items[%d]", len(f.Secrets)), "%s", flaw)
	}
	f.add(len(f.Secrets)+1, secret)
	return nil
}
