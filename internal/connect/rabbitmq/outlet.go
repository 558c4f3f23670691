package rabbitmq

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
)

// Target is a queue, or else an exchange and a routing key.
type Target struct {
	Queue      string `json:"queue"`
	Exchange   string `json:"exchange"`
	RoutingKey string `json:"routing_key"`
}

// Validate returns a *pawl.InvalidError for what is wrong.
func (t Target) Validate() error {
	switch {
	case t.Queue == "" && t.Exchange == "":
		return input.Invalid("queue", "is required, unless exchange is given")
	case t.Queue != "" && t.Exchange+t.RoutingKey != "":
		return input.Invalid("queue", "cannot be combined with exchange or routing_key")
	}
	return cmp.Or(checkLength("queue", t.Queue), checkLength("exchange", t.Exchange), checkLength("routing_key", t.RoutingKey))
}

func checkLength(field, name string) error {
	if len(name) > 255 {
		return input.Invalid(field, "must be at most 255 bytes")
	}
	return nil
}

func (t Target) String() string {
	switch {
	case t.Queue != "":
		return "queue " + t.Queue
	case t.RoutingKey == "":
		return "exchange " + t.Exchange
	}
	return "exchange " + t.Exchange + ", key " + t.RoutingKey
}

type outlet struct {
	broker Broker
	target Target
	// current is the latest connection, which may have ended.
	current atomic.Pointer[publisher]
}

// Outlet publishes to target. It declares a missing queue, but never an exchange.
func (b Broker) Outlet(target Target) connect.Outlet { return &outlet{broker: b, target: target} }

func (o *outlet) Place() connect.Place {
	return connect.Place{Kind: kind, Broker: o.broker.Name, Target: o.target.String()}
}

func (o *outlet) Hold(ctx context.Context, status *connect.Status) error {
	c, err := o.broker.open(ctx, "to "+o.target.String(), func(c *connection) error {
		if o.target.Queue == "" {
			return c.findExchange(o.target.Exchange)
		}
		return c.ensureQueue(o.target.Queue)
	})
	if err != nil {
		return err
	}
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	alarms := c.NotifyBlocked(make(chan amqp.Blocking, 1))
	p := newPublisher(c, o.target)
	o.current.Store(p)
	status.Up()
	// The library closes alarms when the connection ends, and needs it read until then.
	for alarm := range alarms {
		if p.blocked.Store(alarm.Active); alarm.Active {
			status.Down(fmt.Errorf("the broker blocks publishers: %s", alarm.Reason))
		} else {
			status.Up()
		}
	}
	<-c.alive.Done()
	return context.Cause(c.alive)
}

func (o *outlet) Publish(ctx context.Context, messages []connect.Message) []error {
	p := o.current.Load()
	return p.blameNacks(messages, p.publish(ctx, messages))
}
