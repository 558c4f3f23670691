package server

import (
	"context"

	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/system"
)

// orderSource is a name that no source in the file can have.
const orderSource = system.Prefix + "orders"

// joinOrdersToBroker puts the broker of orders.through between the relay's queues.
func (n *node) joinOrdersToBroker() error {
	t := n.config.Orders.Through
	if t == nil {
		return nil
	}
	rabbit := n.config.Brokers[t.Broker].RabbitMQ
	n.connectors.Deliver(order.RelayOut, rabbit.Outlet(rabbitmq.Target{Queue: t.Name}))
	n.connectors.Deliver(order.RelayDead, rabbit.Outlet(rabbitmq.Target{Queue: t.DeadName()}))
	n.orders.RelayDeadLetters(n.connectors.Receive(orderSource, []string{order.RelayIn}, rabbit.Inlet(t.Origin())))
	return nil
}

func throughChecks(cfg *config.Config) (all []check) {
	t := cfg.Orders.Through
	if t == nil {
		return nil
	}
	for _, name := range []string{t.Name, t.DeadName()} {
		all = append(all, check{"orders through " + name, func(ctx context.Context) (string, error) {
			return cfg.Brokers[t.Broker].RabbitMQ.Inspect(ctx, rabbitmq.Target{Queue: name})
		}})
	}
	return all
}
