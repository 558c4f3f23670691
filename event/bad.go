package event

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

const (
	// badTries failures that count make a dead letter.
	badTries  = 10
	badAtOnce = 16
	// A sink that took events within lately is up.
	lately = 3 * time.Second
)

func badRequest(e Event, doubtful bool) pawl.Request {
	request := requestsFor(badQueueOf(e.Topic), []Event{e}, 1, pawl.MaxPayload)[0]
	if doubtful {
		request.Payload = append(request.Payload[:len(request.Payload)-1], `,"doubtful":true}`...)
	}
	return request
}

func (d *dispatcher) enqueueBad(ctx context.Context, tx *db.Tx, requests []pawl.Request) error {
	if _, err := d.client.EnqueueTx(system.Allow(ctx), tx, requests...); err != nil {
		return err
	}
	return d.tally(ctx, tx, tally{at: d.now(), topic: d.topic.Name, waiting: -int64(len(requests))})
}

// handleBad tries events that have failed alone, each by itself.
func (d *dispatcher) handleBad(ctx context.Context, jobs []*job) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var trouble error
	for _, j := range jobs {
		err := d.deliver(ctx, j.Payload.Events, false, func(fn write) error { return d.bad.Commit(ctx, []*job{j}, nil, fn) })
		if err == nil {
			continue
		}
		switch permanent, outage := d.judge(ctx, err); {
		case outage != nil:
			d.noteTrouble(ctx, err)
			return outage
		case permanent:
			j.Fail(err)
		case d.sinkIsUp(ctx, j):
			j.Fail(errors.New(err.Error())) // less any pawl.Cancel, which would lose the event
		default:
			j.Fail(pawl.Unavailable(retryGap, err))
			trouble = err
		}
	}
	if trouble != nil {
		d.noteTrouble(ctx, trouble)
	}
	return nil
}

// sinkIsUp reports whether a failure counts against an event. In a quiet topic
// there is only what the sink did when the event was set aside to go by.
func (d *dispatcher) sinkIsUp(ctx context.Context, j *job) bool {
	total, err := d.recentTotal(ctx, d.store, d.topic.Name)
	return err == nil && (d.now()-total.deliveredAt <= lately.Milliseconds() || total.waiting <= 0 && !j.Payload.Doubtful)
}
