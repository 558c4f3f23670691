package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBrokersAndSources(t *testing.T) {
	c := mustLoad(t, `
brokers:
  rabbit: {rabbitmq: {url: "amqps://app@127.0.0.1/", tls: {ca: ca.pem}}}
queues:
  outbox:
    deliver: {rabbitmq: {broker: rabbit, exchange: shop, routing_key: paid}}
sources:
  inbox:
    rabbitmq: {broker: rabbit, queue: q.signups, prefetch: 16}
    to: [mail, 7, {queue: outbox}]
`, Overrides{})
	broker, source := c.Brokers["rabbit"].RabbitMQ, c.Sources["inbox"]
	if broker.Name != "rabbit" || broker.TLS.CA != filepath.Join(filepath.Dir(c.File), "ca.pem") || broker.TLS.Cert != "" {
		t.Errorf("the broker %s has %+v", broker.Name, broker.TLS)
	}
	if source.RabbitMQ.Prefetch != 16 || !slices.Equal(source.Queues(), []string{"mail", "7", "outbox"}) || c.Queues["outbox"].Deliver.RabbitMQ.RoutingKey != "paid" {
		t.Errorf("the source is %+v", source)
	}
}

func TestBadBrokersAndSources(t *testing.T) {
	const rabbit = "brokers: {r: {rabbitmq: {url: 'amqp://u:hunter2@h'}}}\n"
	const source = rabbit + "sources:\n  s:\n    rabbitmq: {broker: r, queue: q}\n    to: "
	for text, want := range map[string]string{
		"brokers: {r: {}}": "brokers.r must name exactly one of rabbitmq",
		"brokers: {r: {rabbitmq: {url: 'http://u:hunter2@h'}}}":        "brokers.r.rabbitmq.url must be like amqp://",
		"brokers: {r: {rabbitmq: {url: 'amqp://u:1/hunter2@h'}}}":      "percent-encode",
		"brokers: {r: {rabbitmq: {url: 'amqp://h', tls: {}}}}":         "url must begin with amqps://",
		"brokers: {r: {rabbitmq: {url: 'amqps://h', tls: {cert: c}}}}": "tls needs both cert and key",
		"brokers: {r: {rabbitmq: {url: 'amqps://h', auth: external}}}": "auth is external, which needs tls.cert",
		rabbit + "queues: {q: {deliver: {rabbitmq: {queue: q}}}}":      "line 2: queues.q.deliver.rabbitmq.broker must name a rabbitmq",
		rabbit + "queues: {q: {deliver: {rabbitmq: {broker: r}}}}":     "rabbitmq.queue is required",
		rabbit + "sources: {s: {to: [q]}}":                             "sources.s must name exactly one of",
		rabbit + "sources: {s: {rabbitmq: {broker: r, queue: q}}}":     "sources.s.to must list at least one queue",
		rabbit + "sources: {s: {rabbitmq: {broker: r}, to: [q]}}":      "sources.s.rabbitmq.queue is required",
		source + "[a, a]":                "line 5: sources.s.to[1] repeats a queue",
		source + "[pawl.order.fulfil]":   `sources.s.to[0] must not begin with "pawl."`,
		source + "[[a]]":                 "sources.s.to[0] must be a queue's name",
		source + "[{queue: a, wear: x}]": "sources.s.to[0].wear is unknown",
		source + "[a]\n  t: {rabbitmq: {broker: r, queue: q}, to: [b]}":           "sources.s.rabbitmq.queue is the same for the source t",
		source + "[a]\nqueues: {a: {deliver: {rabbitmq: {broker: r, queue: q}}}}": "would go round for ever",
	} {
		if _, err := load(t, text, Overrides{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}
