package usertable

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend"
)

// Form is what a [Datum] is, before a column gives it a type.
type Form int

// The forms. All but Instant are JSON's, and Nested is an object or an array.
const (
	Null Form = iota
	String
	Number
	Bool
	Nested
	Instant
)

// Datum is a value on its way into a column.
type Datum struct {
	Form Form
	// Text is a String's own text, and the JSON of a Number, Bool or Nested.
	Text string
	// Time is an Instant's.
	Time time.Time
}

// fitter turns a datum that is not Null into a driver's argument which the
// column stores unchanged. Its error, which follows "the value", never quotes it.
type fitter func(Datum) (any, error)

var (
	errNoNumber = errors.New("is not a number")
	errFraction = errors.New("is not a whole number")
	errRange    = errors.New("is out of range")
	errDigits   = errors.New("has more digits than can be kept")
)

var (
	modifiers   = regexp.MustCompile(`\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)`)
	integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64}
)

// modifiers returns the numbers in a type such as decimal(10,2).
func (c Column) modifiers() (first, second int, given bool) {
	found := modifiers.FindStringSubmatch(c.declared)
	if found == nil {
		return 0, 0, false
	}
	first, _ = strconv.Atoi(found[1])
	second, _ = strconv.Atoi(found[2])
	return first, second, true
}

// fitter is nil for a type in which the database could change a value unseen.
func (c Column) fitter(zone *time.Location) fitter {
	name, _, _ := strings.Cut(c.Type, "(")
	precision, scale, limited := c.modifiers()
	switch bits := integerBits[name]; {
	case c.kind == backend.SQLite:
		return c.sqliteFitter(zone)
	case c.labels != "":
		return c.textFitter(zone)
	case bits > 0 && strings.Contains(c.declared, "unsigned"):
		return integerFitter(0, math.MaxUint64>>(64-bits), bits == 64)
	case bits > 0:
		return integerFitter(math.MinInt64>>(64-bits), math.MaxInt64>>(64-bits), bits == 64)
	case name == "bit" && c.kind == backend.MySQL:
		return integerFitter(0, math.MaxUint64>>(64-precision), false)
	}
	switch name {
	case "boolean":
		return fitBool
	case "numeric", "decimal":
		if !limited {
			precision, scale = 131072+16383, 16383 // PostgreSQL's most
		}
		return decimalFitter(precision, scale)
	case "real", "float":
		return floatFitter(32, precision, scale)
	case "double precision", "double":
		return floatFitter(64, precision, scale)
	case "json", "jsonb", "json text":
		return jsonFitter(zone, c.kind == backend.MySQL && name == "json")
	case "date", "datetime", "timestamp", "time",
		"timestamp with time zone", "timestamp without time zone", "time without time zone":
		return c.timeFitter(zone)
	case "bytea", "tinyblob", "blob", "mediumblob", "longblob", "inet", "inet4", "inet6", "cidr", "macaddr", "interval", "ltree":
		return c.textFitter(zone) // the server refuses what it cannot read
	}
	if c.Class == Text || c.Class == UUID {
		return c.textFitter(zone)
	}
	return nil
}

// numberText gives a datum as a number's JSON, if it can be one.
func (d Datum) numberText(millis bool) string {
	switch {
	case d.Form == Instant && millis:
		return strconv.FormatInt(d.Time.UnixMilli(), 10)
	case d.Form == Instant:
		return strconv.FormatInt(d.Time.Unix(), 10)
	case d.Form == Bool && d.Text == "true":
		return "1"
	case d.Form == Bool:
		return "0"
	}
	return d.Text
}

func integerFitter(least int64, most uint64, millis bool) fitter {
	return func(d Datum) (any, error) {
		text := d.numberText(millis)
		n, plain := plainInteger(text)
		if !plain {
			exact, ok := parseDecimal(text)
			if !ok {
				return nil, errNoNumber
			} else if exact.exponent < 0 {
				return nil, errFraction
			}
			text = exact.String()
			if n, plain = plainInteger(text); !plain {
				if large, err := strconv.ParseUint(text, 10, 64); err == nil && large <= most {
					return large, nil
				}
			}
		}
		if !plain || n < least || n > 0 && uint64(n) > most {
			return nil, errRange
		}
		return n, nil
	}
}

func decimalFitter(precision, scale int) fitter {
	const millisDigits = 13
	return func(d Datum) (any, error) {
		exact, ok := parseDecimal(d.numberText(precision-scale >= millisDigits))
		switch {
		case !ok:
			return nil, errNoNumber
		case !exact.fits(precision, scale):
			return nil, errDigits
		}
		return exact.String(), nil
	}
}

// floatFitter gives a fraction the nearest float, which is what the type is
// for, but changes no whole number. MySQL's floats may have a precision too.
func floatFitter(bits, precision, scale int) fitter {
	return func(d Datum) (any, error) {
		exact, ok := parseDecimal(d.numberText(true))
		if !ok {
			return nil, errNoNumber
		}
		switch nearest, same := exact.asFloat(bits); {
		case math.IsInf(nearest, 0), nearest == 0 && !same:
			return nil, errRange
		case !same && exact.exponent >= 0, precision > 0 && !exact.fits(precision, scale):
			return nil, errDigits
		default:
			return nearest, nil
		}
	}
}

func fitBool(d Datum) (any, error) {
	switch d.Text {
	case "true", "1":
		return int64(1), nil
	case "false", "0":
		return int64(0), nil
	}
	return nil, errors.New("is not true, false, 1 or 0")
}

// text gives any datum as text.
func (d Datum) text(zone *time.Location) string {
	if d.Form == Instant {
		return d.Time.In(zone).Format("2006-01-02T15:04:05.000Z07:00")
	}
	return d.Text
}

func (c Column) textFitter(zone *time.Location) fitter {
	return func(d Datum) (any, error) {
		text, err := c.Canonical(d.text(zone))
		switch {
		case err != nil:
			return nil, err
		case c.Type == "bytea":
			return fmt.Sprintf(`\x%x`, text), nil
		}
		return text, nil
	}
}

// jsonFitter checks the numbers if the column keeps them as integers and doubles, as MySQL's does.
func jsonFitter(zone *time.Location, binaryNumbers bool) fitter {
	return func(d Datum) (any, error) {
		if d.Form == String || d.Form == Instant {
			quoted, err := jsontext.AppendQuote(nil, d.text(zone))
			return string(quoted), err
		}
		if binaryNumbers && mayHaveLongNumber(d.Text) {
			tokens := jsontext.NewDecoder(strings.NewReader(d.Text), jsontext.AllowDuplicateNames(true))
			for token, err := tokens.ReadToken(); err == nil; token, err = tokens.ReadToken() {
				if token.Kind() == '0' && !survivesAsBinary(token.String()) {
					return nil, errDigits
				}
			}
		}
		return d.Text, nil
	}
}

// mayHaveLongNumber looks for an exponent, or more digits than every double keeps.
func mayHaveLongNumber(text string) bool {
	run := 0
	for _, char := range []byte(text) {
		switch {
		case '0' <= char && char <= '9', char == '.':
			if run++; run > 15 {
				return true
			}
		case run > 0 && (char == 'e' || char == 'E'):
			return true
		default:
			run = 0
		}
	}
	return false
}

func survivesAsBinary(number string) bool {
	_, signed := plainInteger(number)
	if _, err := strconv.ParseUint(number, 10, 64); signed || err == nil {
		return true
	}
	exact, ok := parseDecimal(number)
	_, same := exact.asFloat(64)
	return ok && same
}
