package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/connect"
)

// publisher sends batches over one connection.
type publisher struct {
	*connection
	target  Target
	idle    chan *lane
	blocked atomic.Bool
	// proven is the size of a body that this broker is known to accept.
	proven atomic.Int64
	// queued is the size of a body for which the queues are known to have had room.
	queued atomic.Int64
}

// lane is a channel that one batch at a time has to itself, so whatever comes
// back on it, and whatever closes it, is that batch's.
type lane struct {
	*amqp.Channel
	// These have room for all that can come, so the library never waits for a reader.
	returns chan amqp.Return
	closed  chan *amqp.Error
}

func newPublisher(c *connection, target Target) *publisher {
	p := &publisher{connection: c, target: target, idle: make(chan *lane, connect.SendsAtOnce)}
	for range cap(p.idle) {
		go p.addLane()
	}
	return p
}

func (p *publisher) addLane() {
	channel, err := p.Channel()
	if err == nil {
		err = channel.Confirm(false)
	}
	if err != nil {
		p.sever(fmt.Errorf("open a channel: %w", explain(err)))
		return
	}
	p.idle <- &lane{
		Channel: channel,
		returns: channel.NotifyReturn(make(chan amqp.Return, connect.SendSize)),
		closed:  channel.NotifyClose(make(chan *amqp.Error, 1)),
	}
}

// publish sends alone each message that is larger than any so far. One past the
// broker's max_message_size closes its channel, and would take the confirmations
// of its neighbours with it.
func (p *publisher) publish(ctx context.Context, messages []connect.Message) []error {
	outcomes := make([]error, 0, len(messages))
	for len(messages) > 0 {
		n := slices.IndexFunc(messages, func(m connect.Message) bool { return int64(len(m.Body)) > p.proven.Load() })
		if n < 0 {
			n = len(messages)
		}
		part := messages[:max(n, 1)]
		answers, err := p.send(ctx, part)
		switch {
		case err == nil && n == 0:
			p.proven.Store(max(p.proven.Load(), int64(len(part[0].Body))))
		case hasCode(err, amqp.PreconditionFailed) && len(part) == 1:
			answers, err = []error{connect.Refused(fmt.Errorf("the broker refused the message: %w", err))}, nil
		case hasCode(err, amqp.PreconditionFailed):
			p.proven.Store(0) // the limit was lowered
		}
		if outcomes = append(outcomes, answers...); err != nil {
			outcomes = append(outcomes, connect.Each(messages[len(answers):], err)...)
			break
		}
		messages = messages[len(part):]
	}
	return outcomes
}

var errNack = errors.New("the broker did not take the message: a queue is full or is not running")

// blameNacks tells a message that cannot fit, which spends an attempt, from a queue
// that is full for now, which is an outage. A full queue takes a message whenever a
// consumer makes room, so that a later one was taken is not enough: the message
// must also be larger than any that was.
func (p *publisher) blameNacks(messages []connect.Message, outcomes []error) []error {
	lastTaken := 0
	for i, err := range outcomes {
		if err == nil {
			lastTaken = i
			p.queued.Store(max(p.queued.Load(), int64(len(messages[i].Body))))
		}
	}
	for i, err := range outcomes[:lastTaken] {
		if errors.Is(err, errNack) && int64(len(messages[i].Body)) > p.queued.Load() {
			outcomes[i] = connect.Refused(err)
		}
	}
	return outcomes
}

// send returns the broker's answers. With an error, those of the last messages are missing.
func (p *publisher) send(ctx context.Context, messages []connect.Message) (answers []error, err error) {
	select {
	case l := <-p.idle:
		if answers, err = p.sendOn(ctx, l, messages); err == nil {
			p.idle <- l
			return answers, nil
		}
		go func() {
			_ = l.Close()
			p.addLane()
		}()
	case <-p.alive.Done():
	case <-ctx.Done():
		err = ctx.Err()
	}
	// A blocked connection is kept: it alone will say when the alarm is over.
	if ctx.Err() != nil && !p.blocked.Load() {
		p.sever(context.Cause(ctx))
	}
	return answers, cmp.Or(context.Cause(p.alive), err)
}

func (p *publisher) sendOn(ctx context.Context, l *lane, messages []connect.Message) (answers []error, err error) {
	// Deferred confirmations, since NotifyPublish can turn an early nack into an ack.
	confirmations := make([]*amqp.DeferredConfirmation, 0, len(messages))
	for _, m := range messages {
		confirmation, failure := l.PublishWithDeferredConfirmWithContext(ctx,
			p.target.Exchange, cmp.Or(p.target.Queue, p.target.RoutingKey), true, false, publishingOf(m))
		if err = explain(failure); err != nil {
			break
		}
		confirmations = append(confirmations, confirmation)
	}
	for _, confirmation := range confirmations {
		taken, failure := confirmation.WaitContext(ctx)
		if err = cmp.Or(failure, err); failure != nil || !taken && l.IsClosed() {
			break
		}
		if taken {
			answers = append(answers, nil)
		} else {
			answers = append(answers, errNack)
		}
	}
	if len(answers) < len(messages) && l.IsClosed() {
		err = closeReason(l.closed)
	}
	// A return comes before its confirmation, so those of answers are all here.
	returned := map[string]bool{}
	for len(l.returns) > 0 {
		returned[(<-l.returns).MessageId] = true
	}
	for i := range answers {
		if returned[messages[i].ID] {
			answers[i] = p.unrouted()
		}
	}
	return answers, err
}

// unrouted is the outcome of a message that reached no queue.
func (p *publisher) unrouted() error {
	if p.target.Queue == "" {
		return connect.Refused(fmt.Errorf("the broker returned the message: no queue is bound to %v", p.target))
	}
	p.sever(fmt.Errorf("%v was deleted", p.target)) // the next connection declares it
	return context.Cause(p.alive)
}

func publishingOf(m connect.Message) amqp.Publishing {
	headers := amqp.Table{}
	for _, header := range [][2]string{{groupHeader, m.Key}, {parentHeader, m.Traceparent}, {stateHeader, m.Tracestate}} {
		if header[1] != "" {
			headers[header[0]] = header[1]
		}
	}
	return amqp.Publishing{
		MessageId: m.ID, Body: m.Body, Timestamp: m.Time, Headers: headers,
		DeliveryMode: amqp.Persistent, ContentType: "application/json",
	}
}
