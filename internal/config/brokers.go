package config

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/kafka"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
	"github.com/pawl/pawl/internal/input"
)

// Broker names one kind of broker.
type Broker struct {
	RabbitMQ *rabbitmq.Broker `json:"rabbitmq"`
	Kafka    *kafka.Broker    `json:"kafka"`
}

func (b Broker) kinds() []option {
	return []option{{"rabbitmq", b.RabbitMQ != nil}, {"kafka", b.Kafka != nil}}
}

// RabbitMQDelivery is where at a RabbitMQ a queue's jobs go.
type RabbitMQDelivery struct {
	Broker string `json:"broker"`
	rabbitmq.Target
}

// RabbitMQSource is a queue at a RabbitMQ.
type RabbitMQSource struct {
	Broker string `json:"broker"`
	rabbitmq.Origin
}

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

// BrokerNames lists the brokers in order.
func (c *Config) BrokerNames() []string { return slices.Sorted(maps.Keys(c.Brokers)) }

func (c *Config) checkBrokers() error {
	for _, name := range c.BrokerNames() {
		field := input.Field("brokers", name)
		if err := input.CheckName(field, name); err != nil {
			return err
		}
		kind, err := chosen(field, c.Brokers[name].kinds())
		if err != nil {
			return err
		}
		if err := input.Within(field+"."+kind, c.checkBroker(name, c.Brokers[name])); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) checkBroker(name string, b Broker) error {
	if b.Kafka != nil {
		b.Kafka.Name = name
		return cmp.Or(c.placeTLS(b.Kafka.TLS), b.Kafka.Validate())
	}
	b.RabbitMQ.Name = name
	if err := c.placeTLS(b.RabbitMQ.TLS); err != nil {
		return err
	}
	return b.RabbitMQ.Validate()
}

// placeTLS checks a broker's tls, if it has one, and resolves its paths.
func (c *Config) placeTLS(files *connect.TLS) error {
	if files == nil {
		return nil
	}
	if (files.Cert == "") != (files.Key == "") {
		return input.Invalid("tls", "needs both cert and key, or neither")
	}
	for _, path := range []*string{&files.CA, &files.Cert, &files.Key} {
		if *path != "" {
			*path = c.resolve(*path)
		}
	}
	return nil
}

// checkBrokerIs checks the key "broker" of a delivery or a source.
func (c *Config) checkBrokerIs(name, kind string) error {
	if !slices.Contains(c.Brokers[name].kinds(), option{kind, true}) {
		return input.Invalid("broker", "must name a %s under brokers", kind)
	}
	return nil
}

// brokerPlace is a queue or a topic. Readers with equal places share its messages.
type brokerPlace struct{ broker, name, group string }

// place is zero for a table.
func (s Source) place() brokerPlace {
	switch {
	case s.RabbitMQ != nil:
		return brokerPlace{s.RabbitMQ.Broker, s.RabbitMQ.Queue, ""}
	case s.Kafka != nil:
		return brokerPlace{s.Kafka.Broker, s.Kafka.Topic, s.Kafka.Group}
	}
	return brokerPlace{}
}

// feeds reports whether d, which may be nil, sends straight to p.
func (d *Deliver) feeds(p brokerPlace) bool {
	return d != nil && (d.RabbitMQ != nil && d.RabbitMQ.Broker == p.broker && d.RabbitMQ.Queue == p.name ||
		d.Kafka != nil && d.Kafka.Broker == p.broker && d.Kafka.Topic == p.name)
}

// readerOf returns a source, other than except, that reads at p, or "".
func (c *Config) readerOf(p brokerPlace, except string) string {
	for _, name := range c.SourceNames() {
		if name != except && c.Sources[name].place() == p {
			return name
		}
	}
	return ""
}
