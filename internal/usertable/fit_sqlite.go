package usertable

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// sqliteNumber matches the texts that a column of numeric affinity turns into numbers.
var sqliteNumber = regexp.MustCompile(`^[\s\v]*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[\s\v]*$`)

// sqliteFitter goes by the words in the type's name, as SQLite does to choose
// an affinity. SQLite itself refuses nothing, and converts what it can.
func (c Column) sqliteFitter(zone *time.Location) fitter {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.Type, word) })
	}
	text := c
	text.Class = Text
	if length, _, given := c.modifiers(); given {
		text.length = length
	}
	switch {
	case has("int"):
		return integerFitter(math.MinInt64, math.MaxInt64, has("bigint", "big int", "int8"))
	case has("char", "clob", "text"):
		return text.textFitter(zone)
	case has("blob"), c.Type == "", c.Type == "any":
		return func(d Datum) (any, error) {
			if d.Form == Number || d.Form == Bool {
				return fitSQLiteNumber(d)
			}
			return d.text(zone), nil
		}
	case has("real", "float", "double"):
		return floatFitter(64, 0, 0)
	case has("bool"):
		return fitBool
	case has("date", "time"):
		return c.timeFitter(zone)
	case has("num", "dec") && !has("enum"):
		return c.sqliteDecimalFitter()
	case has("json"):
		asJSON := jsonFitter(zone, false)
		return func(d Datum) (any, error) {
			if d.Form == Number {
				return fitSQLiteNumber(d)
			}
			return asJSON(d)
		}
	}
	asText := text.textFitter(zone)
	return func(d Datum) (any, error) {
		if _, same := plainInteger(d.Text); !same && sqliteNumber.MatchString(d.Text) {
			return nil, errors.New("would be changed into a number: declare the column as TEXT")
		}
		return asText(d)
	}
}

func (c Column) sqliteDecimalFitter() fitter {
	precision, scale, limited := c.modifiers()
	if !limited {
		return fitSQLiteNumber
	}
	asDecimal := decimalFitter(precision, scale)
	return func(d Datum) (any, error) {
		exact, err := asDecimal(d)
		if err != nil {
			return nil, err
		}
		return fitSQLiteNumber(Datum{Form: Number, Text: exact.(string)})
	}
}

// fitSQLiteNumber takes what an integer or a double holds, since SQLite has no decimals.
func fitSQLiteNumber(d Datum) (any, error) {
	exact, ok := parseDecimal(d.numberText(true))
	if !ok {
		return nil, errNoNumber
	}
	if n, whole := plainInteger(exact.String()); whole {
		return n, nil
	}
	if nearest, same := exact.asFloat(64); same {
		return nearest, nil
	}
	return nil, errDigits
}
