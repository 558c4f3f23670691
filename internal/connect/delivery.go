package connect

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pawl/pawl"
)

// Outlet is a way out to one place at a broker.
type Outlet interface {
	// Place says where messages go.
	Place() Place
	// Hold connects, calls status.Up, and returns why the connection ended. It
	// returns promptly once ctx ends. Meanwhile it may report trouble that passes.
	Hold(ctx context.Context, status *Status) error
	// Publish returns an outcome for each message: nil once the broker has it
	// for good, one from [Refused], or any other error for an outage. It returns
	// promptly once ctx ends. Calls overlap, but messages under way never share a
	// Key. It is called only while Hold says that the far end is up, or just after.
	Publish(ctx context.Context, messages []Message) []error
}

// Refused marks the outcome of a message that the broker, though it works, did
// not take. Its job alone fails, and spends an attempt. Refused(pawl.Permanent(err))
// makes it a dead letter at once.
func Refused(err error) error { return refusal{err} }

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Each is the same outcome for all of messages.
func Each(messages []Message, err error) []error {
	outcomes := make([]error, len(messages))
	for i := range outcomes {
		outcomes[i] = err
	}
	return outcomes
}

// An [Outlet] has up to SendsAtOnce calls of Publish under way, each with up to SendSize messages.
const (
	SendSize    = 500
	SendsAtOnce = 4
)

const sendTimeout = 30 * time.Second

var (
	errNoAnswer = errors.New("the broker did not answer within " + sendTimeout.String())
	errStopping = errors.New("the node stopped before the broker answered")
	// errHandBack makes a job ready again, as if it had not been claimed.
	errHandBack = pawl.NotBefore(time.Time{})
)

type job = pawl.Job[json.RawMessage]

type delivery struct {
	hub    *Hub
	outlet Outlet
	status *Status
}

// Deliver publishes each of a queue's jobs, at least once. The queue may be one
// of Pawl's own, from system.Reserve. Its settings are left alone.
func (h *Hub) Deliver(queue string, outlet Outlet) {
	d := &delivery{h, outlet, h.Watch(About{Name: queue, Role: Delivery, Place: outlet.Place(), Queues: []string{queue}}, nil)}
	h.links = append(h.links, link{h.closed, d.status, func(ctx context.Context) error {
		// Why a send failed is seldom true of the next connection.
		defer d.status.forgetWorkTrouble()
		return outlet.Hold(ctx, d.status)
	}})
	pawl.NewQueue[json.RawMessage](h.engine, queue).HandleBatch(SendSize, d.handle, pawl.Workers(SendsAtOnce))
}

func (d *delivery) handle(ctx context.Context, jobs []*job) error {
	select {
	case <-d.status.tried:
	case <-d.hub.stopping.Done():
		return errHandBack
	case <-ctx.Done():
		return d.unavailable(errors.New("still connecting to the broker"))
	}
	messages := make([]Message, len(jobs))
	for i, j := range jobs {
		messages[i] = Message{ID: j.IdempotencyKey(), Key: j.Group, Body: j.Lease.Payload, Time: j.CreatedAt}
		messages[i].Traceparent, messages[i].Tracestate = j.Trace()
	}
	outage := d.status.farError()
	for len(jobs) > 0 && outage == nil {
		n := firstPart(messages)
		outage = d.send(ctx, jobs[:n], messages[:n])
		if jobs, messages = jobs[n:], messages[n:]; outage == nil && ctx.Err() != nil {
			for _, j := range jobs {
				j.Fail(errHandBack)
			}
			return nil
		}
	}
	for _, j := range jobs {
		j.Fail(d.unavailable(outage))
	}
	return nil
}

// send gives each job its outcome, and returns an outage if one of them met it.
func (d *delivery) send(attempt context.Context, jobs []*job, messages []Message) (outage error) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(attempt))
	defer cancel(nil)
	defer context.AfterFunc(attempt, func() {
		// To give up for one job that was cancelled would send its neighbours twice.
		if cause := context.Cause(attempt); !errors.Is(cause, pawl.ErrLeaseLost) {
			cancel(cause)
		}
	})()
	defer time.AfterFunc(sendTimeout, func() { cancel(errNoAnswer) }).Stop()
	defer context.AfterFunc(d.hub.overdue, func() { cancel(errStopping) })()
	for i, err := range d.outlet.Publish(ctx, messages) {
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		switch _, refused := errors.AsType[refusal](err); {
		case err == nil:
			d.status.moved.Add(1)
		case refused:
			d.status.refused.Add(1)
			jobs[i].Fail(err)
		default:
			outage = err
			jobs[i].Fail(d.unavailable(err))
		}
	}
	d.status.note(&d.status.workTrouble, outage)
	return outage
}

// unavailable holds the queue back, for longer as the outage goes on.
func (d *delivery) unavailable(err error) error {
	return pawl.Unavailable(min(d.status.downFor()/4, longestGap), err)
}
