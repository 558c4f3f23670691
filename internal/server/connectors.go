package server

import (
	"context"
	"fmt"
	"net/url"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
)

// openConnectors adds the file's deliveries and sources. Other services may add
// their own to n.connectors until the node runs.
func (n *node) openConnectors() error {
	n.connectors = connect.New(n.engine, n.Log)
	n.undo = append(n.undo, n.connectors.Close)
	n.alerts.Poll(n.connectors.Alerts)
	for _, name := range n.config.QueueNames() {
		if err := n.openDelivery(name, n.config.Queues[name].Deliver); err != nil {
			return fmt.Errorf("deliver queue %s: %w", name, err)
		}
	}
	for _, name := range n.config.SourceNames() {
		if source := n.config.Sources[name]; source.RabbitMQ != nil {
			n.connectors.Receive(name, source.Queues(), n.config.Brokers[source.RabbitMQ.Broker].RabbitMQ.Inlet(source.RabbitMQ.Origin))
		} else if source.Kafka != nil {
			n.connectors.Receive(name, source.Queues(), n.config.Brokers[source.Kafka.Broker].Kafka.Inlet(source.Kafka.Origin))
		}
	}
	return nil
}

func (n *node) openDelivery(queue string, to *config.Deliver) error {
	switch {
	case to == nil:
	case to.Webhook != nil:
		sender, err := to.Webhook.Sender()
		if err != nil {
			return err
		}
		n.undo = append(n.undo, sender.Close)
		address, _ := url.Parse(to.Webhook.URL) // as the sender did
		n.connectors.Webhook(queue, address.Host, sender)
	case to.RabbitMQ != nil:
		n.connectors.Deliver(queue, n.config.Brokers[to.RabbitMQ.Broker].RabbitMQ.Outlet(to.RabbitMQ.Target))
	case to.Kafka != nil:
		n.connectors.Deliver(queue, n.config.Brokers[to.Kafka.Broker].Kafka.Outlet(to.Kafka.Target))
	}
	return nil
}

func connectorChecks(cfg *config.Config) (all []check) {
	inspect := func(subject, broker string, target rabbitmq.Target) {
		all = append(all, check{subject, func(ctx context.Context) (string, error) { return cfg.Brokers[broker].RabbitMQ.Inspect(ctx, target) }})
	}
	for _, name := range cfg.BrokerNames() {
		if broker := cfg.Brokers[name]; broker.RabbitMQ != nil {
			all = append(all, check{"broker " + name, broker.RabbitMQ.Ping})
		} else {
			all = append(all, check{"broker " + name, broker.Kafka.Ping})
		}
	}
	for _, name := range cfg.QueueNames() {
		switch to := cfg.Queues[name].Deliver; {
		case to == nil:
		case to.Webhook != nil:
			all = append(all, check{"webhook of " + name, func(ctx context.Context) (string, error) { return checkHost(ctx, to.Webhook.URL) }})
		case to.RabbitMQ != nil:
			inspect("delivery of "+name, to.RabbitMQ.Broker, to.RabbitMQ.Target)
		case to.Kafka != nil:
			all = append(all, check{"delivery of " + name, func(ctx context.Context) (string, error) {
				return cfg.Brokers[to.Kafka.Broker].Kafka.InspectTarget(ctx, to.Kafka.Target)
			}})
		}
	}
	for _, name := range cfg.SourceNames() {
		if from := cfg.Sources[name].RabbitMQ; from != nil {
			inspect("source "+name, from.Broker, rabbitmq.Target{Queue: from.Queue})
		}
		if from := cfg.Sources[name].Kafka; from != nil {
			all = append(all, check{"source " + name, func(ctx context.Context) (string, error) {
				return cfg.Brokers[from.Broker].Kafka.InspectOrigin(ctx, from.Origin)
			}})
		}
	}
	return all
}
