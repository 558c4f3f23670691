package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/webhook"
)

// Queue is a queue's settings, and where this node delivers its jobs.
type Queue struct {
	pawl.Settings
	Deliver *Deliver `json:"deliver"`
}

// Deliver names one destination.
type Deliver struct {
	Webhook  *Webhook          `json:"webhook"`
	RabbitMQ *RabbitMQDelivery `json:"rabbitmq"`
	Kafka    *KafkaDelivery    `json:"kafka"`
}

func (d *Deliver) kinds() []option {
	return []option{{"webhook", d.Webhook != nil}, {"rabbitmq", d.RabbitMQ != nil}, {"kafka", d.Kafka != nil}}
}

// Webhook is an endpoint that is sent signed posts.
type Webhook struct {
	URL     string        `json:"url"`
	Secret  string        `json:"secret"`
	Timeout pawl.Duration `json:"timeout"`
}

// Sender returns a sender to the endpoint.
func (w *Webhook) Sender() (*webhook.Sender, error) {
	return webhook.New(w.URL, w.Secret, time.Duration(w.Timeout))
}

// QueueNames lists the queues, each after the one that gets its dead jobs.
// Declared in this order, they never form a ring with earlier settings.
func (c *Config) QueueNames() []string {
	names := slices.Sorted(maps.Keys(c.Queues))
	slices.SortStableFunc(names, func(a, b string) int { return c.deadHops(a) - c.deadHops(b) })
	return names
}

// deadHops counts how often a job can be passed on. In a ring, that is more
// often than there are queues.
func (c *Config) deadHops(name string) (hops int) {
	for ; c.Queues[name].DeadTo != "" && hops <= len(c.Queues); hops++ {
		name = c.Queues[name].DeadTo
	}
	return hops
}

func (c *Config) checkQueues() error {
	for _, name := range c.QueueNames() {
		field := input.Field("queues", name)
		if err := cmp.Or(checkOwnName(field, name), input.Within(field, c.checkQueue(c.Queues[name]))); err != nil {
			return err
		}
		if c.deadHops(name) > len(c.Queues) {
			return input.Invalid(field+".dead_to", "must not lead round in a ring")
		}
	}
	return nil
}

func (c *Config) checkQueue(q Queue) error {
	if q.DeadTo != "" {
		if err := checkOwnName("dead_to", q.DeadTo); err != nil {
			return err
		}
	}
	if q.Deliver == nil {
		return q.Check()
	}
	kind, err := chosen("deliver", q.Deliver.kinds())
	if err != nil {
		return err
	}
	return cmp.Or(q.Check(), input.Within("deliver."+kind, c.checkDelivery(q.Deliver)))
}

func (c *Config) checkDelivery(d *Deliver) error {
	if d.RabbitMQ != nil {
		return cmp.Or(c.checkBrokerIs(d.RabbitMQ.Broker, "rabbitmq"), d.RabbitMQ.Validate())
	}
	if d.Kafka != nil {
		return cmp.Or(c.checkBrokerIs(d.Kafka.Broker, "kafka"), d.Kafka.Validate())
	}
	return d.Webhook.check()
}

func (w *Webhook) check() error {
	if _, err := w.Sender(); err != nil {
		field, reason, _ := strings.Cut(err.Error(), ": ")
		return input.Invalid(field, "%s", reason)
	}
	return nil
}

func checkOwnName(field, name string) error {
	if strings.HasPrefix(name, system.Prefix) {
		return input.Invalid(field, "must not begin with %q: those names are Pawl's own", system.Prefix)
	}
	return input.CheckName(field, name)
}
