package input

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
)

// Exact is a string that identifies something. It refuses invalid UTF-8 and
// lone surrogates, since mending them would make distinct keys equal.
type Exact string

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Exact) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(e)) != nil {
		return errors.New("must be a string in valid UTF-8, with no lone surrogate")
	}
	return nil
}

// Invalid returns a [*pawl.InvalidError].
func Invalid(field, format string, args ...any) error {
	return &pawl.InvalidError{Field: field, Reason: fmt.Sprintf(format, args...)}
}

// Within puts parent before the field that err names, if it names one.
func Within(parent string, err error) error {
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok {
		return Invalid(parent+"."+invalid.Field, "%s", invalid.Reason)
	}
	return err
}

// CheckName is [pawl.CheckName], which here tells a missing name from a bad one.
func CheckName(field, name string) error {
	if name == "" {
		return Invalid(field, "is required")
	}
	return pawl.CheckName(field, name)
}
