// Package intake turns the bodies of requests into tracking events: Pawl's own
// form with [Read], and Segment's with [ReadEnvelope]. An event that is wrong
// is rejected by itself.
package intake

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pawl/pawl/event"
)

const (
	// MaxEvents is the most that one body may have, good or bad.
	MaxEvents = 10_000

	// itemCost is about the memory that an item needs besides its text, with its result or rejection.
	itemCost = 320
)

// ErrTooLarge is returned for a body that is past a limit.
var ErrTooLarge = errors.New("the request is too large")

var errTooMany = fmt.Errorf("%w: it may have at most %d events", ErrTooLarge, MaxEvents)

// Rejection is an event that was not accepted.
type Rejection struct {
	Index int    `json:"index" doc:"The event's place in the request, from 0. Blank lines are not counted."`
	Error string `json:"error"`
}

// Batch collects what one body holds. Its events may share memory with that body.
type Batch struct {
	// Reserve, if set, is told about how many bytes the batch takes besides the
	// body, as it grows. An error ends the reading.
	Reserve func(bytes int) error
	// Events have yet to pass the hub's own checks.
	Events []event.Event

	rejected       []Rejection
	size, reserved int
}

// Len counts the events, good or bad.
func (b *Batch) Len() int { return len(b.Events) + len(b.rejected) }

// add takes an event for which built bytes were allocated, or else the reason for its rejection.
func (b *Batch) add(e event.Event, built int, reason error) error {
	const step = 16 << 10
	if b.Len() == MaxEvents {
		return errTooMany
	}
	if b.size += itemCost + built; b.size > b.reserved+step && b.Reserve != nil {
		b.reserved = b.size
		if err := b.Reserve(b.size); err != nil {
			return err
		}
	}
	if reason != nil {
		b.rejected = append(b.rejected, Rejection{b.Len(), reason.Error()})
	} else {
		b.Events = append(b.Events, e)
	}
	return nil
}

// Rejections returns all of them in order, given the hub's results for Events. It is never nil.
func (b *Batch) Rejections(results []event.Result) []Rejection {
	all, earlier := append([]Rejection{}, b.rejected...), 0
	for i, result := range results {
		for earlier < len(b.rejected) && b.rejected[earlier].Index <= i+earlier {
			earlier++
		}
		if result.Err != nil {
			all = append(all, Rejection{i + earlier, result.Err.Error()})
		}
	}
	slices.SortFunc(all, func(a, b Rejection) int { return a.Index - b.Index })
	return all
}
