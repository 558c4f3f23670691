package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

// Target is where a delivery sends.
type Target struct {
	Topic string `json:"topic"`
}

// Validate returns a [*pawl.InvalidError] for what is wrong.
func (t Target) Validate() error { return checkTopic(t.Topic) }

// An outlet's producer repeats a send until it is answered, and the broker drops those
// repeats. But once a job is handed back, any node may send it and then the rest of its
// group. So a producer that has an unanswered send is closed before its job is handed back.
type outlet struct {
	broker Broker
	Target
	producer atomic.Pointer[producer]
}

// Outlet sends to a topic, which must exist.
func (b Broker) Outlet(target Target) connect.Outlet { return &outlet{broker: b, Target: target} }

func (o *outlet) Place() connect.Place { return o.broker.place(o.Topic) }

// producer is a client that sends.
type producer struct {
	*client
	topic atomic.Pointer[topic]
	// ended is done, with the reason, once the producer must send no more.
	ended context.Context
	end   context.CancelCauseFunc
	// closed is closed once it cannot.
	closed chan struct{}
	// turns is shared by sends, or held by one that must be alone.
	turns *semaphore.Weighted
}

const (
	shared int64 = 1
	alone  int64 = math.MaxInt32
)

// Hold outlasts a producer that a send has ended, so that the connector
// stays down with that send's error until another succeeds.
func (o *outlet) Hold(ctx context.Context, status *connect.Status) error {
	for {
		err := o.produce(ctx, status)
		if _, bySend := errors.AsType[sendError](err); !bySend {
			return err
		}
	}
}

// produce keeps one producer, and returns why it was closed.
func (o *outlet) produce(ctx context.Context, status *connect.Status) error {
	cl, err := o.broker.open(
		// The defaults are the idempotent producer, answers from all replicas in sync, and
		// Java's partitioner. Retries have no limit: a send's context, or the watch, ends them.
		kgo.DefaultProduceTopic(o.Topic), kgo.UnknownTopicRetries(-1), kgo.ProduceRequestTimeout(answerTimeout),
		kgo.ProducerLinger(0),
		// Any job fits, so that only the broker calls one too large.
		kgo.ProducerBatchMaxBytes(pawl.MaxPayload+16<<10),
	)
	if err != nil {
		return err
	}
	p := &producer{client: cl, closed: make(chan struct{}), turns: semaphore.NewWeighted(alone)}
	p.ended, p.end = context.WithCancelCause(ctx)
	context.AfterFunc(p.ended, func() { cl.close(); close(p.closed) })

	t, err := cl.describe(p.ended, o.Topic, kmsg.ACLOperationWrite)
	if err == nil {
		p.topic.Store(&t)
		o.producer.Store(p)
		status.Up()
		err = cl.watch(p.ended, t, kmsg.ACLOperationWrite, func(t topic) { p.topic.Store(&t) })
		if _, hopeless := errors.AsType[topicError](err); !hopeless && p.ended.Err() == nil {
			// Sends under way keep their time: if the broker returns, they make no repeats.
			status.Down(err)
			if p.turns.Acquire(p.ended, alone) == nil {
				defer p.turns.Release(alone)
			}
		}
	}
	p.end(err)
	<-p.closed
	return err
}

func (o *outlet) Publish(ctx context.Context, messages []connect.Message) []error {
	p := o.producer.Load()
	outcomes := p.send(ctx, shared, messages)
	p.sift(ctx, messages, outcomes)
	return outcomes
}

// sift finds out whose fault each refusal is. A broker refuses a whole batch, and the
// producer then fails all that it has for the partition, other calls' records included.
// So those go again in halves, with nothing else under way, until one fails alone.
func (p *producer) sift(ctx context.Context, messages []connect.Message, outcomes []error) {
	var places []int
	var suspects []connect.Message
	for i, err := range outcomes {
		if isRefusal(err) {
			places, suspects = append(places, i), append(suspects, messages[i])
		}
	}
	for from, size := 0, (len(suspects)+1)/2; from < len(suspects); from += size {
		half := suspects[from:min(from+size, len(suspects))]
		verdicts := p.send(ctx, alone, half)
		if len(half) > 1 {
			p.sift(ctx, half, verdicts)
		} else if isRefusal(verdicts[0]) {
			verdicts[0] = refusal(half[0], verdicts[0])
		}
		for i, err := range verdicts {
			outcomes[places[from+i]] = err
		}
	}
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// isRefusal reports whether the broker objected to records, and so stored none of their batch.
func isRefusal(err error) bool {
	return isTooLarge(err) || errors.Is(err, kerr.InvalidRecord) || errors.Is(err, kerr.CorruptMessage)
}

func refusal(m connect.Message, err error) error {
	switch {
	case isTooLarge(err):
		return connect.Refused(pawl.Permanent(errors.New("the record is larger than the topic's max.message.bytes")))
	case m.Key == "":
		return connect.Refused(fmt.Errorf("the broker refused a record with no key (a compacted topic needs jobs with a group): %w", err))
	}
	return connect.Refused(fmt.Errorf("the broker refused the record: %w", err))
}

// send leaves nothing under way: each message has been answered, or the producer is closed.
func (p *producer) send(ctx context.Context, turn int64, messages []connect.Message) []error {
	if err := p.turns.Acquire(ctx, turn); err != nil {
		return connect.Each(messages, err)
	}
	defer p.turns.Release(turn)
	if p.ended.Err() != nil {
		return connect.Each(messages, context.Cause(p.ended))
	}
	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(messages))
	for i, m := range messages {
		p.Produce(context.Background(), recordOf(m), func(_ *kgo.Record, err error) {
			if err != nil && !isRefusal(err) {
				p.giveUp(p.explain(err))
				return
			}
			answers <- answer{i, err}
		})
	}
	defer context.AfterFunc(ctx, func() { p.giveUp(context.Cause(ctx)) })()
	outcomes := connect.Each(messages, errUnanswered)
	for range messages {
		select {
		case a := <-answers:
			outcomes[a.index] = a.err
		case <-p.closed:
			for len(answers) > 0 {
				a := <-answers
				outcomes[a.index] = a.err
			}
			for i, err := range outcomes {
				if errors.Is(err, errUnanswered) {
					outcomes[i] = context.Cause(p.ended)
				}
			}
			return outcomes
		}
	}
	return outcomes
}

var errUnanswered = errors.New("unanswered")

// sendError is why a send ended its producer. It wraps nothing, since other calls get it too.
type sendError string

func (e sendError) Error() string { return string(e) }

func (p *producer) giveUp(why error) {
	text := "send to the topic " + p.topic.Load().name + ": " + why.Error()
	if shortfall := p.topic.Load().shortfall(); shortfall != "" {
		text += "; " + shortfall
	}
	p.end(sendError(text))
}

// recordOf leaves the time to the producer. With the job's own, retention could delete a
// record that had waited long as soon as it arrived.
func recordOf(m connect.Message) *kgo.Record {
	record := &kgo.Record{Value: m.Body}
	if m.Key != "" {
		record.Key = []byte(m.Key)
	}
	for _, header := range [][2]string{{idHeader, m.ID}, {traceparentHeader, m.Traceparent}, {tracestateHeader, m.Tracestate}} {
		if header[1] != "" {
			record.Headers = append(record.Headers, kgo.RecordHeader{Key: header[0], Value: []byte(header[1])})
		}
	}
	return record
}
