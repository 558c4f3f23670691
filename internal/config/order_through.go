package config

import (
	"cmp"
	"regexp"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect/kafka"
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

// throughName suits both brokers, and leaves room for the ending ".dlq".
var throughName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,199}$`)

func (c *Config) checkThrough(t *Through) error {
	if t == nil {
		return nil
	}
	broker, known := c.Brokers[t.Broker]
	switch {
	case !known:
		return input.Invalid("broker", "must name one of brokers")
	case !throughName.MatchString(t.Name):
		return input.Invalid("name", "must be 1 to 200 letters, digits or . _ -, and begin with a letter or digit")
	case broker.Kafka != nil:
		t.Group = cmp.Or(t.Group, "pawl."+t.Name)
	case t.Group != "":
		return input.Invalid("group", "is only for Kafka")
	}
	if name := c.readerOf(brokerPlace{t.Broker, t.Name, t.Group}, ""); name != "" {
		return input.Invalid("name", "is also read by the source %s, which would take the orders' messages", name)
	}
	if broker.Kafka != nil {
		return kafka.Origin{Topic: t.Name, Group: t.Group, Prefetch: t.Prefetch}.Validate()
	}
	return rabbitmq.Origin{Queue: t.Name, Prefetch: t.Prefetch}.Validate()
}
