package table

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/backend"
)

// form says how a column's values are written where the driver's Go type leaves that open.
type form int

const (
	asIs form = iota
	asInteger
	asBits
	asDecimal
	asFloat32
	asBoolean
	asJSON
	asBytes
	asDate
	asLocalTime
	asInstant
)

// field is a column of a payload.
type field struct {
	name string
	form form
	kind backend.Kind
}

// roundedAsText reports whether the field is MySQL's FLOAT, which a query that is not prepared gives with six digits.
func (f field) roundedAsText() bool { return f.kind == backend.MySQL && f.form == asFloat32 }

func fieldsOf(kind backend.Kind, types []*sql.ColumnType) []field {
	fields := make([]field, len(types))
	for i, t := range types {
		fields[i] = field{t.Name(), formOf(kind, t.DatabaseTypeName()), kind}
	}
	return fields
}

func formOf(kind backend.Kind, typeName string) form {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.ToUpper(typeName), "UNSIGNED "), "(")
	switch name = strings.TrimSpace(name); name {
	case "DECIMAL", "NUMERIC":
		return asDecimal
	case "BOOL", "BOOLEAN":
		return asBoolean
	case "JSON", "JSONB":
		return asJSON
	}
	if kind == backend.SQLite { // where any other value has a type of its own
		return asIs
	}
	switch name {
	case "BIGINT":
		return asInteger
	case "BIT":
		if kind == backend.MySQL {
			return asBits
		}
	case "FLOAT4", "FLOAT":
		return asFloat32
	case "BYTEA", "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return asBytes
	case "DATE":
		return asDate
	case "DATETIME", "TIMESTAMP":
		return asLocalTime
	case "TIMESTAMPTZ":
		return asInstant
	}
	return asIs
}

// appendMembers writes values as the members of a JSON object, each followed by a comma.
func appendMembers(out []byte, fields []field, values []any) (_ []byte, flaw error) {
	for i, f := range fields {
		out, _ = jsontext.AppendQuote(out, f.name)
		var err error
		if out, err = f.append(append(out, ':'), values[i]); err != nil {
			flaw = fmt.Errorf("the column %s holds text that is not valid UTF-8", f.name)
		}
		out = append(out, ',')
	}
	return out, flaw
}

// closed ends a list or an object, in place of its last comma.
func closed(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, bracket)
}

// append writes a value from the driver as JSON. It fails only for text that is not UTF-8.
func (f field) append(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case nil:
		return append(out, "null"...), nil
	case bool:
		return strconv.AppendBool(out, value), nil
	case int64:
		if f.form == asBoolean && (value == 0 || value == 1) {
			return strconv.AppendBool(out, value == 1), nil
		}
		return f.appendInteger(out, strconv.FormatInt(value, 10))
	case uint64:
		return f.appendInteger(out, strconv.FormatUint(value, 10))
	case float32:
		return f.appendFloat(out, float64(value), 32)
	case float64:
		if f.form == asFloat32 {
			return f.appendFloat(out, value, 32)
		}
		return f.appendFloat(out, value, 64)
	case time.Time:
		return jsontext.AppendQuote(out, f.timeText(value))
	case []byte:
		switch {
		case f.form == asBytes || f.kind == backend.SQLite:
			return append(base64.StdEncoding.AppendEncode(append(out, '"'), value), '"'), nil
		case f.form == asBits:
			return f.appendInteger(out, new(big.Int).SetBytes(value).String())
		}
	}
	return f.appendText(out, textOf(value))
}

// appendInteger quotes what a reader that has only doubles, such as JavaScript, would round.
func (f field) appendInteger(out []byte, digits string) ([]byte, error) {
	const safe = 1<<53 - 1
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && -safe <= n && n <= safe && f.form != asDecimal {
		return strconv.AppendInt(out, n, 10), nil
	}
	return jsontext.AppendQuote(out, digits)
}

func (f field) appendFloat(out []byte, value float64, bits int) ([]byte, error) {
	switch {
	case math.IsInf(value, 0):
		return jsontext.AppendQuote(out, strings.TrimPrefix(strconv.FormatFloat(value, 'g', -1, bits), "+")+"inity")
	case f.form == asDecimal || math.IsNaN(value):
		return jsontext.AppendQuote(out, strconv.FormatFloat(value, 'f', -1, bits))
	}
	return jsontext.AppendFloat(out, value, bits), nil
}

func (f field) appendText(out []byte, text string) ([]byte, error) {
	switch f.form {
	case asInteger:
		return f.appendInteger(out, text)
	case asLocalTime:
		text = strings.Replace(text, " ", "T", 1)
	case asJSON:
		if json.Valid([]byte(text)) && strings.ToValidUTF8(text, "") == text {
			return append(out, text...), nil
		}
	}
	return jsontext.AppendQuote(out, text)
}

func (f field) timeText(t time.Time) string {
	const zeroDate = "0000-00-00T00:00:00" // which MySQL's driver, with parseTime, gives as the zero time
	layout := "2006-01-02T15:04:05.999999"
	switch f.form {
	case asInstant:
		return t.UTC().Format(layout) + "Z"
	case asDate:
		layout = time.DateOnly
	}
	if f.kind == backend.MySQL && t.IsZero() {
		return zeroDate[:min(len(layout), len(zeroDate))]
	}
	return t.Format(layout)
}
