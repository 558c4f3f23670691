package storm

import (
	"fmt"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

// The two brokers are one, behind two proxies. The outbox has no retry, so one spent attempt is a dead letter.
const rabbitFile = `
brokers:
  out: {rabbitmq: {url: %q}}
  in: {rabbitmq: {url: %q}}
queues:
  outbox: {retry: [], lease: 1m, deliver: {rabbitmq: {broker: out, queue: q.parcels}}}
  inbox: {}
sources:
  parcels: {rabbitmq: {broker: in, queue: q.parcels, prefetch: %d}, to: [inbox]}
`

const prefetch = 64

// basicAck is the size, class and method of AMQP's frame of that name.
const basicAck = "\x00\x00\x00\x0d\x00\x3c\x00\x50"

type rabbitRelay struct {
	*relay
	broker  *testnode.RabbitMQ
	out, in *testdb.Proxy
	seen    map[string]int
}

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	onRelayDatabases(t, testdb.Postgres, func(t *testing.T, relay *relay, size relaySize) {
		broker := testnode.NewRabbitMQ(t, "")
		r := &rabbitRelay{relay, broker, testdb.NewProxy(t, broker.URL), testdb.NewProxy(t, broker.URL), map[string]int{}}
		r.cluster.Start(fmt.Sprintf(rabbitFile, r.out.URL, r.in.URL, prefetch))
		r.weather(size, r.killBroker, r.drained)
		if r.ctx.Err() != nil {
			return
		}
		if f := slices.Concat(r.judge(), r.judgeAttempts()); f != nil {
			f.report(t)
		}
		r.seen["repeats that were dropped"] = r.intake(r.cluster.Nodes...).Repeats
		r.expectSome(r.seen)
	})
}

// killBroker is kill -9 at a moment with all three kinds of message: stored as jobs but not
// acknowledged; confirmed, and held by the broker alone; and sent, but never received.
func (r *rabbitRelay) killBroker() {
	r.in.Swallow(basicAck)
	r.require("every node's acknowledgement to go astray", func() bool { return r.in.Swallowing() >= len(r.cluster.Nodes) })
	var held int
	r.require("confirmed messages to pile up", func() bool {
		done := r.queue("outbox").Counts.Done
		held = done - r.intake(r.cluster.Nodes...).Moved - prefetch*len(r.cluster.Nodes) // the nodes may hold that many more
		return held > 0
	})
	r.out.Swallow(parcelMark)
	r.require("a send to go astray", func() bool { return r.out.Swallowing() > 0 })
	r.seen["messages that only the broker had"] += held
	r.seen["jobs that waited for a confirmation"] += r.queue("outbox").Counts.Running

	r.broker.Kill()
	r.seen["kills of the broker"]++
	r.in.Swallow("")
	r.out.Swallow("")
	r.require("the outage to be noticed", func() bool { return r.queue("outbox").UnavailableSince != "" })
	before, _ := r.tally()
	if err := r.broker.Start(); err != nil {
		r.fail("%v", err)
	}
	after, _ := r.tally()
	r.seen["jobs enqueued while the broker was down"] += after - before
	r.require("the outage's backlog to arrive", func() bool { _, arrived := r.tally(); return arrived >= after })
}

func (r *rabbitRelay) ready() int {
	var queue amqp.Queue
	var channel *amqp.Channel
	connection, err := amqp.Dial(r.broker.URL)
	if err == nil {
		defer connection.Close()
		channel, err = connection.Channel()
	}
	if err == nil {
		queue, err = channel.QueueDeclarePassive("q.parcels", true, false, false, false, nil)
	}
	if err != nil {
		r.fail("look at the broker's queue: %v", err)
	}
	return queue.Messages
}

// drained watches the nodes for a while, since AMQP does not say how many messages they hold.
func (r *rabbitRelay) drained() bool {
	before := r.intake(r.cluster.Nodes...)
	return r.ready() == 0 && !r.await(time.Second, func() bool { return r.intake(r.cluster.Nodes...) != before })
}
