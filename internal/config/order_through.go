package config

import (
	"cmp"
	"regexp"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
	"github.com/pawl/pawl/internal/input"
)

// Through is the broker by which paid orders travel to their fulfilment.
type Through struct {
	Broker string `json:"broker"`
	// Name is that of the queue or the topic.
	Name     string `json:"name"`
	Prefetch int    `json:"prefetch"`
	// Group is Kafka's consumer group.
	Group       string        `json:"group"`
	BypassAfter pawl.Duration `json:"bypass_after"`
}

// DeadName is that of the queue or the topic that is told of dead orders and messages.
func (t *Through) DeadName() string { return t.Name + ".dlq" }

// Origin is the queue to consume, if the broker is a RabbitMQ.
func (t *Through) Origin() rabbitmq.Origin {
	return rabbitmq.Origin{Queue: t.Name, Prefetch: t.Prefetch}
}

// throughName suits both brokers, and leaves room for the dead one's ending.
var throughName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,199}$`)

func (c *Config) checkThrough(t *Through) error {
	if t == nil {
		return nil
	}
	switch broker, known := c.Brokers[t.Broker]; {
	case !known:
		return input.Invalid("broker", "must name one of brokers")
	case !throughName.MatchString(t.Name):
		return input.Invalid("name", "must be 1 to 200 letters, digits or . _ -, and begin with a letter or digit")
	case broker.RabbitMQ == nil:
		t.Group = cmp.Or(t.Group, "pawl."+t.Name)
		return nil
	case t.Group != "":
		return input.Invalid("group", "is only for Kafka")
	}
	for _, name := range c.SourceNames() {
		if from := c.Sources[name].RabbitMQ; from != nil && from.Broker == t.Broker && from.Queue == t.Name {
			return input.Invalid("name", "is also read by the source %s, which would take the orders' messages", name)
		}
	}
	return t.Origin().Validate()
}
