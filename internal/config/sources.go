package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/table"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/slice"
)

// Source names one place that work comes from, and the queues that it goes to.
type Source struct {
	RabbitMQ *RabbitMQSource `json:"rabbitmq"`
	Kafka    *KafkaSource    `json:"kafka"`
	Table    *TableSource    `json:"table"`
	To       []Destination   `json:"to"`
}

func (s Source) kinds() []option {
	return []option{{"table", s.Table != nil}, {"rabbitmq", s.RabbitMQ != nil}, {"kafka", s.Kafka != nil}}
}

// Queues returns the names of the destinations.
func (s Source) Queues() []string {
	return slice.Map(s.To, func(d Destination) string { return d.Queue })
}

// Destination is one of a source's queues. In the file it may be just the name.
type Destination table.Destination

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (d *Destination) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	type object Destination
	switch decoder.PeekKind() {
	case '{':
		return json.UnmarshalDecode(decoder, (*object)(d))
	case '[':
		return errors.New("must be a queue's name, or an object")
	}
	return json.UnmarshalDecode(decoder, &d.Queue)
}

// SourceNames lists the sources in order.
func (c *Config) SourceNames() []string { return slices.Sorted(maps.Keys(c.Sources)) }

func (c *Config) checkSources() error {
	for _, name := range c.SourceNames() {
		field, source := input.Field("sources", name), c.Sources[name]
		if len(name) > connect.MaxSourceName {
			return input.Invalid(field, "must have a name of at most %d characters", connect.MaxSourceName)
		}
		_, err := chosen(field, source.kinds())
		if err = cmp.Or(checkOwnName(field, name), err, input.Within(field, source.checkDestinations())); err != nil {
			return err
		}
		if err := input.Within(field, c.checkSource(name, source)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) checkSource(name string, s Source) error {
	if s.Table != nil {
		return c.checkTableSource(s.Table)
	}
	var err error
	shared := "rabbitmq.queue"
	if s.Kafka != nil {
		shared, err = "kafka.group", input.Within("kafka", cmp.Or(c.checkBrokerIs(s.Kafka.Broker, "kafka"), s.Kafka.Validate()))
	} else {
		err = input.Within("rabbitmq", cmp.Or(c.checkBrokerIs(s.RabbitMQ.Broker, "rabbitmq"), s.RabbitMQ.Validate()))
	}
	if other := c.readerOf(s.place(), name); err == nil && other != "" {
		return input.Invalid(shared, "is the same for the source %s, so each would miss messages; one source can list several queues under to", other)
	}
	return cmp.Or(err, c.checkBrokerQueues(s))
}

func destinationField(i int) string { return input.Field("to", strconv.Itoa(i)) }

func (s Source) checkDestinations() error {
	if len(s.To) == 0 {
		return input.Invalid("to", "must list at least one queue")
	}
	queues := s.Queues()
	for i, queue := range queues {
		if err := checkOwnName(destinationField(i), queue); err != nil {
			return err
		}
		if slices.Contains(queues[:i], queue) {
			return input.Invalid(destinationField(i), "repeats a queue")
		}
	}
	return nil
}

// checkBrokerQueues checks the destinations of a source at a broker.
func (c *Config) checkBrokerQueues(s Source) error {
	for i, to := range s.To {
		if to != (Destination{Queue: to.Queue}) {
			return input.Invalid(destinationField(i), "must be a queue's name: only a table's destinations have conditions and statements")
		}
		if c.Queues[to.Queue].Deliver.feeds(s.place()) {
			return input.Invalid(destinationField(i), "is delivered to where this source reads, so its jobs would go round for ever")
		}
	}
	return nil
}

// option is one of several keys, of which exactly one must be given.
type option struct {
	key   string
	given bool
}

// chosen returns the key of that one.
func chosen(field string, options []option) (key string, err error) {
	given := slices.DeleteFunc(slices.Clone(options), func(o option) bool { return !o.given })
	if len(given) != 1 {
		return "", input.Invalid(field, "must name exactly one of %s", strings.Join(slice.Map(options, func(o option) string { return o.key }), ", "))
	}
	return given[0].key, nil
}
