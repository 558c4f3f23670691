package api

import (
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
)

const (
	// maxBody has room for one payload and the fields around it.
	maxBody      = pawl.MaxPayload + 64<<10
	maxBatchBody = 32 << 20
	maxBatchJobs = 10_000
)

// batch is a list that stops decoding at its limit, since a short body can
// spell a great many items.
type batch[T any] []T

func (b *batch[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, (*[]T)(b))
	}
	_, err := decoder.ReadToken()
	for *b = nil; err == nil && decoder.PeekKind() != ']'; {
		if len(*b) == maxBatchJobs {
			return &json.SemanticError{JSONPointer: decoder.StackPointer().Parent(), Err: input.Invalid("", "must have at most %d items", maxBatchJobs)}
		}
		*b = append(*b, *new(T))
		err = json.UnmarshalDecode(decoder, &(*b)[len(*b)-1])
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// checkValue checks a payload or a result. It answers 413 where the engine would answer 422.
func checkValue(field string, value []byte) error {
	if len(value) > pawl.MaxPayload {
		problem := refusal(http.StatusRequestEntityTooLarge, "%s is %d bytes, and the limit is %d (1 MiB)", field, len(value), pawl.MaxPayload)
		problem.Field = field
		return problem
	}
	return input.CheckDepth(field, value)
}
