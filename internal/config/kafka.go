package config

import (
	"cmp"

	"github.com/pawl/pawl/internal/connect/kafka"
	"github.com/pawl/pawl/internal/input"
)

// KafkaDelivery is the topic to which a queue's jobs go.
type KafkaDelivery struct {
	Broker string `json:"broker"`
	kafka.Target
}

// KafkaSource is a topic, and the group that reads it.
type KafkaSource struct {
	Broker string `json:"broker"`
	kafka.Origin
}

func (c *Config) checkKafkaSource(s Source) error {
	from := s.Kafka
	return cmp.Or(
		input.Within("kafka", cmp.Or(c.checkBrokerIs(from.Broker, "kafka"), from.Validate(), c.checkOnlyReader(from))),
		c.checkBrokerQueues(s, func(d *Deliver) bool {
			return d.Kafka != nil && d.Kafka.Broker == from.Broker && d.Kafka.Topic == from.Topic
		}))
}

// checkOnlyReader refuses two sources that would each get a part of one topic.
func (c *Config) checkOnlyReader(from *KafkaSource) error {
	for _, name := range c.SourceNames() {
		other := c.Sources[name].Kafka
		if other != nil && other != from && other.Broker == from.Broker && other.Topic == from.Topic && other.Group == from.Group {
			return input.Invalid("group", "also reads this topic for the source %s, so each would miss records", name)
		}
	}
	return nil
}
