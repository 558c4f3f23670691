package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestKafka(t *testing.T) {
	c := mustLoad(t, `
brokers:
  stream: {kafka: {seeds: ["127.0.0.1:9092", "[::1]:9092"], tls: {ca: ca.pem}, sasl: {mechanism: scram-sha-512, user: app, password: 1234}}}
queues:
  outbox: {deliver: {kafka: {broker: stream, topic: orders}}}
sources:
  inbox: {kafka: {broker: stream, topic: orders, group: shop, prefetch: 16}, to: [mail]}
`, Overrides{})
	broker := c.Brokers["stream"].Kafka
	if broker.Name != "stream" || broker.TLS.CA != filepath.Join(filepath.Dir(c.File), "ca.pem") || broker.SASL.Password != "1234" {
		t.Errorf("the broker %s has %+v and the %v", broker.Name, broker.TLS, broker.SASL)
	}
	if from := c.Sources["inbox"].Kafka; from.Prefetch != 16 || from.Group != "shop" || c.Queues["outbox"].Deliver.Kafka.Topic != "orders" {
		t.Errorf("the source is %+v", from)
	}
}

func TestBadKafka(t *testing.T) {
	const broker = "brokers: {k: {kafka: {seeds: ['h:1']}}}\n"
	const source = "{kafka: {broker: k, topic: t, group: g}, to: [q]}"
	for _, test := range [][2]string{
		{"brokers: {k: {kafka: {}}}", "brokers.k.kafka.seeds must list"},
		{"brokers: {k: {kafka: {seeds: ['h:1', 'u:hunter2@h:1']}}}", "seeds[1] must be one host and port"},
		{"brokers: {k: {kafka: {seeds: ['a:1,b:1']}}}", "seeds[0] must be one host and port"},
		{"brokers: {k: {kafka: {seeds: ['h:1'], tls: {key: k}}}}", "tls needs both cert and key"},
		{"brokers: {k: {kafka: {seeds: ['h:1'], sasl: {user: u, password: hunter2}}}}", "sasl.mechanism must be PLAIN"},
		{"brokers: {k: {kafka: {seeds: ['h:1'], sasl: {mechanism: PLAIN, password: hunter2}}}}", "sasl needs both"},
		{broker + "queues: {q: {deliver: {kafka: {broker: r, topic: t}}}}", "line 2: queues.q.deliver.kafka.broker must name a kafka"},
		{broker + "queues: {q: {deliver: {kafka: {broker: k, topic: a/b}}}}", "kafka.topic must be"},
		{broker + "sources: {s: {kafka: {broker: k, topic: t}, to: [q]}}", "sources.s.kafka.group must name"},
		{broker + "sources: {s: {kafka: {broker: k, topic: t, group: g, prefetch: 1001}, to: [q]}}", "prefetch must be from 1 to 1000"},
		{broker + "sources: {a: " + source + ", b: " + source + "}", "for the source b, so each would miss messages"},
		{broker + "sources: {s: " + source + "}\nqueues: {q: {deliver: {kafka: {broker: k, topic: t}}}}", "would go round for ever"},
	} {
		if _, err := load(t, test[0], Overrides{}); err == nil || !strings.Contains(err.Error(), test[1]) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q\n got %v\nwant %s", test[0], err, test[1])
		}
	}
}
