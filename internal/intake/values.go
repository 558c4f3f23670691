package intake

import (
	"bytes"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/input"
)

// These functions take well-formed JSON values, or nil for one that was not given.

func absent(value []byte) bool { return len(value) == 0 || value[0] == 'n' }

func isString(value []byte) bool { return len(value) > 0 && value[0] == '"' }

func isObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

func isNumber(value []byte) bool {
	return len(value) > 0 && (value[0] == '-' || '0' <= value[0] && value[0] <= '9')
}

// unquote refuses to mend an escape, which would make distinct ids equal. The hub checks the other bytes.
func unquote(field string, value []byte) ([]byte, error) {
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1], nil
	}
	text, err := jsontext.AppendUnquote(nil, value)
	if err != nil {
		return nil, input.Invalid(field, "must be valid UTF-8, with no lone surrogate")
	}
	return text, nil
}

// identifier reads a string, or a number as it was written.
func identifier(field string, value []byte) (string, error) {
	switch {
	case absent(value):
		return "", nil
	case isNumber(value):
		return string(value), nil
	case isString(value):
		text, err := unquote(field, value)
		return string(text), err
	}
	return "", input.Invalid(field, "must be a string or a number")
}

const (
	// A count below firstMilli, which is in 1973, is far more likely one of seconds.
	firstMilli = 1e11
	// endMilli begins the year 10000. Counts of microseconds lie beyond it.
	endMilli = 253402300800000
)

// moment reads epoch milliseconds, which may be in a string, or RFC 3339. An absent time is zero.
func moment(field string, value []byte) (time.Time, error) {
	if absent(value) {
		return time.Time{}, nil
	}
	text, _ := identifier(field, value)
	if millis, err := strconv.ParseInt(text, 10, 64); err == nil {
		return fromMillis(field, float64(millis))
	}
	if isNumber(value) {
		millis, _ := strconv.ParseFloat(text, 64) // out of range is infinite
		return fromMillis(field, millis)
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil { // Java and Android write an offset with no colon
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	switch {
	case err != nil:
		return t, input.Invalid(field, "must be epoch milliseconds, or RFC 3339 with a zone, such as 2030-01-02T15:04:05Z")
	case t.Unix() < 0 || t.UnixMilli() >= endMilli:
		return t, input.Invalid(field, "must be in the years 1970 to 9999")
	}
	return t, nil
}

func fromMillis(field string, millis float64) (time.Time, error) {
	switch {
	case millis < firstMilli:
		return time.Time{}, input.Invalid(field, "is before 1973: it must be epoch milliseconds, not seconds")
	case millis >= endMilli:
		return time.Time{}, input.Invalid(field, "is after the year 9999: it must be epoch milliseconds, not a smaller unit")
	}
	return time.UnixMilli(int64(millis)), nil
}
