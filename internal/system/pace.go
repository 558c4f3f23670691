package system

import (
	"context"
	"time"
)

// Pace has a batch handler wait until a batch is worth claiming.
type Pace struct {
	// Age is how long after its creation the first ready job waits for others.
	Age time.Duration
	// Full reports whether enough is waiting to go sooner.
	Full func(context.Context) (bool, error)
	// Bytes returns the size of payloads past which the next claim stops.
	Bytes func() int
}

// Steered is an error from pawl.Permanent, pawl.Unavailable and their like.
type Steered interface {
	error
	Steering() Steering
}

// Steering is what such an error asks for.
type Steering struct {
	Permanent bool
	// Later asks for another try after Wait, or at Until.
	Later bool
	Wait  time.Duration
	Until time.Time
}
