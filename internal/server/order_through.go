package server

import (
	"context"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/kafka"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/system"
)

const (
	// orderSource is a name that no source in the file can have.
	orderSource = system.Prefix + "orders"
	// These are for topics that Pawl has to create.
	orderPartitions, deadPartitions = 32, 1
)

// orderPlace is a queue or a topic of orders.through. It has connected to nothing yet.
type orderPlace struct {
	outlet connect.Outlet
	inlet  connect.Inlet
	check  check
}

func orderPlaceAt(cfg *config.Config, name string, partitions int32) orderPlace {
	t, subject := cfg.Orders.Through, "orders through "+name
	broker := cfg.Brokers[t.Broker]
	if broker.Kafka != nil {
		topic := kafka.OwnTopic{Broker: *broker.Kafka, Name: name, Partitions: partitions}
		return orderPlace{topic.Outlet(), topic.Inlet(t.Group, t.Prefetch), check{subject, topic.Check}}
	}
	queue := rabbitmq.Target{Queue: name}
	return orderPlace{
		broker.RabbitMQ.Outlet(queue), broker.RabbitMQ.Inlet(rabbitmq.Origin{Queue: name, Prefetch: t.Prefetch}),
		check{subject, func(ctx context.Context) (string, error) { return broker.RabbitMQ.Inspect(ctx, queue) }},
	}
}

func orderPlaces(cfg *config.Config) (paid, dead orderPlace) {
	name := cfg.Orders.Through.Name
	return orderPlaceAt(cfg, name, orderPartitions), orderPlaceAt(cfg, name+".dlq", deadPartitions)
}

// joinOrdersToBroker puts the broker of orders.through between the relay's queues.
func (n *node) joinOrdersToBroker() {
	if n.config.Orders.Through == nil {
		return
	}
	paid, dead := orderPlaces(n.config)
	n.connectors.Deliver(order.RelayOut, paid.outlet)
	n.connectors.Deliver(order.RelayDead, dead.outlet)
	badMessages := n.connectors.Receive(orderSource, []string{order.RelayIn}, paid.inlet)
	n.orders.RelayDeadLetters(badMessages)
}

func throughChecks(cfg *config.Config) []check {
	if cfg.Orders.Through == nil {
		return nil
	}
	paid, dead := orderPlaces(cfg)
	return []check{paid.check, dead.check}
}
