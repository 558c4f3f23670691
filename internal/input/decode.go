// Package input reads what users write, in requests and in the configuration,
// strictly and with errors that name the field.
package input

import (
	"bytes"
	"encoding"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl"
)

// ErrMalformed is returned for text that is not JSON.
var ErrMalformed = errors.New("malformed JSON")

// Decoder reads JSON in one pass. Names must match exactly, and a
// [stdjson.RawMessage] gets its bytes untouched.
type Decoder struct{ options json.Options }

// NewDecoder returns a Decoder that reads some types in ways of their own.
func NewDecoder(special ...*json.Unmarshalers) Decoder {
	return Decoder{json.JoinOptions(
		json.RejectUnknownMembers(true),
		// What a payload holds is its owner's business. Keys are guarded by Exact.
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true),
		json.WithUnmarshalers(json.JoinUnmarshalers(append(special, json.UnmarshalFromFunc(readRetry))...)),
	)}
}

// Decode fills target. Its error is [ErrMalformed] or a [*pawl.InvalidError].
func (d Decoder) Decode(data []byte, target any) error {
	err := json.Unmarshal(TrimBOM(data), target, d.options)
	if err == nil {
		return nil
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if ok && stdjson.Valid(TrimBOM(data)) {
		return &pawl.InvalidError{Field: fieldAt(wrong.JSONPointer), Reason: reason(wrong)}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d: %w", ErrMalformed, syntax.ByteOffset, syntax.Err)
	}
	return ErrMalformed
}

// TrimBOM removes the byte-order mark that Windows programs write.
func TrimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// readRetry stands in for the policy's own method, whose errors lose their place.
func readRetry(decoder *jsontext.Decoder, policy *pawl.RetryPolicy) error {
	type backoff pawl.RetryPolicy
	switch decoder.PeekKind() {
	case '[':
		return json.UnmarshalDecode(decoder, &policy.Gaps)
	case '{', 'n':
		return json.UnmarshalDecode(decoder, (*backoff)(policy))
	}
	return errors.New("must be a list of gaps, or an object of attempts, first, factor and max")
}

// Field names a member or an element of parent, as in "jobs[2].key".
func Field(parent, child string) string {
	if _, err := strconv.ParseUint(child, 10, 32); err == nil {
		return parent + "[" + child + "]"
	}
	// A slip such as {secret:abc} makes a value part of a name.
	child = afterName.ReplaceAllString(child, "$1…")
	if parent == "" {
		return child
	}
	return parent + "." + child
}

var afterName = regexp.MustCompile(`(?s)^([^:=]{128}|[^:=]*[:=]).+`)

func fieldAt(pointer jsontext.Pointer) (field string) {
	for token := range pointer.Tokens() {
		field = Field(field, token)
	}
	return field
}

func reason(wrong *json.SemanticError) string {
	t := wrong.GoType
	if invalid, ok := errors.AsType[*pawl.InvalidError](wrong.Err); ok {
		return invalid.Reason
	}
	switch {
	case errors.Is(wrong.Err, json.ErrUnknownName):
		return "is unknown: expected " + fieldNames(t)
	case errors.Is(wrong.Err, strconv.ErrRange):
		return "is out of range"
	case t == reflect.TypeFor[time.Time]():
		return NotATime
	case t == reflect.TypeFor[pawl.Duration]() && wrong.JSONKind != '"':
		return `must be a duration such as "30s"`
	case wrong.Err != nil && !errors.Is(wrong.Err, strconv.ErrSyntax) && (wrong.JSONKind == '"' || !isText(t)):
		return wrong.Err.Error()
	}
	return "must be " + kindOf(t)
}

// NotATime is the reason for refusing a time.
const NotATime = "must be a time in RFC 3339, such as 2030-01-02T15:04:05Z"

func isText(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func kindOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String, isText(t):
		return "a string"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Slice:
		return "a list"
	case kind == reflect.Struct, kind == reflect.Map:
		return "an object"
	}
	return "a whole number"
}

func fieldNames(t reflect.Type) string {
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && field.Tag.Get("hidden") == "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return "no fields"
	}
	return "one of " + strings.Join(names, ", ")
}
