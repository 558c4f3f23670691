package order

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/system"
)

// Relay has paid orders leave by one queue and come back by another, before they
// are fulfilled. What lies between, such as a broker, may lose, repeat or invent messages.
type Relay struct {
	// BypassAfter is how long a paid order waits to come back, before it is fulfilled anyway: 1m.
	BypassAfter time.Duration
}

// A relay's queues. The caller empties RelayOut and RelayDead, and fills RelayIn.
// A job that goes out has its order's id as its group.
var (
	RelayOut  = system.Reserve(queuePrefix + "to-broker")
	RelayIn   = system.Reserve(queuePrefix + "from-broker")
	RelayDead = system.Reserve(queuePrefix + "to-dlq")
)

const (
	// problemBadMessage is that of a message, and never of an order.
	problemBadMessage ProblemKind = "bad_message"
	// longestQuote keeps a notice well within what any broker takes.
	longestQuote = 64 << 10
)

var errNoOrder = errors.New("the message has no order_id that names an order")

// deadNotice is the payload of RelayDead. An order's has no reason, which may quote its provider.
type deadNotice struct {
	Problem ProblemKind `json:"problem"`
	Order   string      `json:"order_id,omitempty"`
	// Job is the dead letter of a bad message, and Payload is that job's.
	Job     pawl.ID         `json:"job_id,omitzero"`
	Reason  string          `json:"reason,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// relayedJobs sends an order out, and has it fulfilled later in any case. That
// job is in the usual queue, so it depends on no broker and no configuration.
func (r *Relay) relayedJobs(o *row) []pawl.Request {
	return []pawl.Request{
		{Queue: RelayOut, Payload: encode(work{Order: o.id}), Group: o.id},
		{Queue: queueOf(fulfilTask, ""), Payload: encode(work{Order: o.id, Bypass: true}), Delay: r.BypassAfter},
	}
}

func (s *Service) startRelay(stored []pawl.QueueInfo, options ...pawl.QueueOption) {
	switch {
	case s.config.Relay != nil:
		pawl.NewQueue[work](s.client, RelayOut, options...)
		pawl.NewQueue[deadNotice](s.client, RelayDead, options...)
	case slices.ContainsFunc(stored, func(q pawl.QueueInfo) bool { return q.Name == RelayOut }):
		// The relay has left the configuration, so what had yet to go out has nothing to wait for.
		pawl.NewQueue[work](s.client, RelayOut).HandleBatch(fulfilBatch, s.fulfil)
	default:
		return
	}
	pawl.NewQueue[json.RawMessage](s.client, RelayIn, options...).HandleBatch(fulfilBatch, s.takeBack)
	s.RelayDeadLetters(RelayIn)
}

// takeBack reads nothing of a message but the order that it names.
func (s *Service) takeBack(ctx context.Context, jobs []*pawl.Job[json.RawMessage]) error {
	changes := make([]*change, len(jobs))
	for i, job := range jobs {
		var message struct {
			Order string `json:"order_id"`
		}
		_ = json.Unmarshal(job.Payload, &message) // one of another shape names no order
		changes[i] = s.beginning(work{Order: message.Order})
	}
	for i, err := range s.changes.DoEach(ctx, changes) {
		if err != nil {
			jobs[i].Fail(err)
		} else if changes[i].order == nil {
			jobs[i].Fail(pawl.Permanent(errNoOrder))
		}
	}
	return nil
}

// RelayDeadLetters has each job that dies in queue told of in RelayDead, if
// there is a relay. It is for messages that could not be taken.
func (s *Service) RelayDeadLetters(queue string) {
	if s.config.Relay == nil {
		return
	}
	s.client.Hook(queue, pawl.Hooks{OnSettle: func(ctx context.Context, tx *db.Tx, job pawl.Settlement) error {
		if job.State != pawl.Dead {
			return nil
		}
		notice := deadNotice{Problem: problemBadMessage, Job: job.ID, Reason: job.Error}
		if len(job.Payload) <= longestQuote {
			notice.Payload = job.Payload
		}
		return s.enqueue(ctx, tx, []pawl.Request{{Queue: RelayDead, Payload: encode(notice)}})
	}})
}

// relayDead tells of a new problem, if it is one that stops the order's fulfilment.
func (o *sheet) relayDead(p problem) {
	stopped := p.Kind == ProblemFailed || p.Kind == ProblemUnknown || p.Task == fulfilTask || p.Task == providerTask
	if stopped && o.book.config.Relay != nil {
		o.start(pawl.Request{Queue: RelayDead, Payload: encode(deadNotice{Problem: p.Kind, Order: o.id}), Group: o.id})
	}
}
