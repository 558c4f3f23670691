package event

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/batch"
)

func TestACallThatIsGivenUpKeepsItsEventsOnlyIfABatchHasThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := batch.NewPair(commitRows, func(context.Context, []*intakeCall) error { <-t.Context().Done(); return nil })
		for _, inBatch := range []bool{true, true, false} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			call := &intakeCall{events: make([]Event, 1)}
			err := call.join(ctx, stuck)
			if cancel(); errors.Is(err, db.ErrUnknown) != inBatch || (call.events != nil) != inBatch {
				t.Errorf("got %v with %d events kept, and in a batch: %v", err, len(call.events), inBatch)
			}
		}
	})
}
