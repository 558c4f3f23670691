package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
)

const (
	defaultPrefetch = 256
	maxPrefetch     = 10_000
	lagEvery        = 2 * time.Second
)

// Origin is a queue to consume.
type Origin struct {
	Queue string `json:"queue"`
	// Prefetch is how many messages a node holds unacknowledged. 0 is the default.
	Prefetch int `json:"prefetch"`
}

// Validate returns a *pawl.InvalidError for what is wrong.
func (o Origin) Validate() error {
	switch {
	case o.Queue == "":
		return input.Invalid("queue", "is required")
	case o.Prefetch < 0 || o.Prefetch > maxPrefetch:
		return input.Invalid("prefetch", "must be from 1 to %d", maxPrefetch)
	}
	return checkLength("queue", o.Queue)
}

type inlet struct {
	broker Broker
	Origin
}

// Inlet consumes a queue, and declares it if it is missing.
func (b Broker) Inlet(origin Origin) connect.Inlet {
	origin.Prefetch = cmp.Or(origin.Prefetch, defaultPrefetch)
	return inlet{b, origin}
}

func (in inlet) Place() connect.Place {
	return connect.Place{Kind: kind, Broker: in.broker.Name, Target: "queue " + in.Queue}
}

// consumer is a subscription, with all that it has been sent and has not yet taken.
type consumer struct {
	channel *amqp.Channel
	closed  chan *amqp.Error
	// arrived is closed when the broker cancels the consumer, or the channel closes.
	arrived chan amqp.Delivery
}

func (in inlet) subscribe(c *connection) (*consumer, error) {
	channel, err := c.Channel()
	if err != nil {
		return nil, err
	}
	s := &consumer{channel, channel.NotifyClose(make(chan *amqp.Error, 1)), make(chan amqp.Delivery, in.Prefetch)}
	if err := channel.Qos(in.Prefetch, 0, false); err != nil {
		return nil, err
	}
	deliveries, err := channel.Consume(in.Queue, "", false, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(s.arrived)
		for d := range deliveries {
			s.arrived <- d
		}
	}()
	return s, nil
}

func (in inlet) Consume(ctx context.Context, inbox *connect.Inbox) error {
	var s *consumer
	c, err := in.broker.open(ctx, "from queue "+in.Queue, func(c *connection) (err error) {
		if err := c.ensureQueue(in.Queue); err != nil {
			return err
		}
		if s, err = in.subscribe(c); err != nil {
			return fmt.Errorf("consume queue %s: %w", in.Queue, explain(err))
		}
		return nil
	})
	if err != nil {
		return err
	}
	inbox.Up()
	measured := make(chan struct{})
	go func() {
		defer close(measured)
		in.measureLag(c, inbox.Status)
	}()
	defer func() {
		c.close()
		for range s.arrived { // the broker has them back
		}
		<-measured
	}()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case first, open := <-s.arrived:
			if s.channel.IsClosed() {
				return fmt.Errorf("consume queue %s: %w", in.Queue, closeReason(s.closed))
			}
			if !open {
				return fmt.Errorf("the broker cancelled the consumer: queue %s was deleted or has moved", in.Queue)
			}
			if err := s.take(ctx, inbox, first); err != nil {
				return err
			}
		}
	}
}

// take commits first and all that has arrived since, and then acknowledges them.
func (s *consumer) take(ctx context.Context, inbox *connect.Inbox, first amqp.Delivery) error {
	messages, last := []connect.Message{messageOf(first)}, first
	for range len(s.arrived) {
		last = <-s.arrived
		messages = append(messages, messageOf(last))
	}
	if err := inbox.Take(ctx, messages); err != nil {
		return err
	}
	if err := last.Ack(true); err != nil {
		return fmt.Errorf("acknowledge messages: %w", explain(err))
	}
	return nil
}

func messageOf(d amqp.Delivery) connect.Message {
	header := func(name string) string {
		text, _ := d.Headers[name].(string)
		return text
	}
	return connect.Message{
		ID: d.MessageId, Body: d.Body, Key: header(groupHeader), Traceparent: header(parentHeader), Tracestate: header(stateHeader),
	}
}

func (in inlet) measureLag(c *connection, status *connect.Status) {
	for tick := time.Tick(lagEvery); ; {
		// The consumer learns of any trouble by itself.
		if ready, err := c.findQueue(in.Queue); err == nil {
			status.SetLag(int64(ready))
		}
		select {
		case <-tick:
		case <-c.alive.Done():
			return
		}
	}
}
