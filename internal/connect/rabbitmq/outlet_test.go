package rabbitmq

import (
	"encoding/json"
	"net"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.opentelemetry.io/otel/propagation"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

// In the rig a job of "out" has one attempt, so an outage that spent one would leave it dead.

func TestMessagesCarryTheirJobs(t *testing.T) {
	r := sharedRig(t)
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.run()
	traced := propagation.TraceContext{}.Extract(t.Context(), propagation.MapCarrier{"traceparent": parent})
	payloadOf := func(i int) string { return `{"n": 1234567890123456789` + strconv.Itoa(i) + `, "html": "<a>"}` }
	for i := range 5 {
		_, err := r.engine.Enqueue(traced, pawl.Request{Queue: "out", Group: "order-7", Payload: json.RawMessage(payloadOf(i))})
		r.must(err)
	}
	r.awaitCounts("out", pawl.Counts{Done: 5})
	r.declare(nil) // which is refused unless the queue is durable
	ids := map[string]bool{}
	for i, d := range r.drain() {
		ids[d.MessageId] = true
		if string(d.Body) != payloadOf(i) || d.DeliveryMode != amqp.Persistent || d.ContentType != "application/json" ||
			d.Headers[groupHeader] != "order-7" || d.Headers[parentHeader] != parent || d.Timestamp.IsZero() {
			t.Errorf("message %d is %+v", i, d)
		}
	}
	if len(ids) != 5 {
		t.Errorf("the ids are %v", ids)
	}
}

// Confirmations and returns that nobody reads deadlock the library.
func TestFloodsOfConfirmationsAndReturns(t *testing.T) {
	r := sharedRig(t)
	r.hub.Deliver("out", r.broker.Outlet(Target{Exchange: r.name, RoutingKey: "paid"}))
	r.enqueue(numbered(0, 2100, 0)...)
	r.run()
	r.awaitDown("out", "no exchange")
	r.with(func(ch *amqp.Channel) error {
		return ch.ExchangeDeclare(r.name, "direct", true, false, false, false, nil)
	})
	r.awaitCounts("out", pawl.Counts{Dead: 2100})
	if cause := r.jobs("out", pawl.Dead)[0].Cause; !strings.Contains(cause, "no queue is bound") {
		t.Errorf("the cause is %q", cause)
	}

	r.declare(nil)
	r.with(func(ch *amqp.Channel) error { return ch.QueueBind(r.name, "paid", r.name, false, nil) })
	_, err := r.engine.RetryAll(t.Context(), pawl.Filter{Queue: "out", State: pawl.Dead}, nil)
	r.must(err)
	r.awaitCounts("out", pawl.Counts{Done: 2100})
	if n := len(r.drain()); n != 2100 {
		t.Errorf("%d messages arrived", n)
	}
	r.stopPromptly()
}

func TestAnExchangeThatVanishesIsAnOutage(t *testing.T) {
	r := sharedRig(t)
	r.declare(nil)
	create := func(ch *amqp.Channel) error {
		r.must(ch.ExchangeDeclare(r.name, "fanout", true, false, false, false, nil))
		return ch.QueueBind(r.name, "", r.name, false, nil)
	}
	r.with(create)
	r.hub.Deliver("out", r.broker.Outlet(Target{Exchange: r.name}))
	r.run()
	r.awaitUp("out")
	r.with(func(ch *amqp.Channel) error { return ch.ExchangeDelete(r.name, false, false) })
	r.enqueue(numbered(0, 20, 0)...)
	r.awaitDown("out", "no exchange")
	r.must(r.engine.Pause(t.Context(), "out")) // between being declared and bound, it would return them
	r.awaitCounts("out", pawl.Counts{Ready: 20})
	r.with(create)
	r.must(r.engine.Resume(t.Context(), "out"))
	r.awaitCounts("out", pawl.Counts{Done: 20})
	r.awaitUp("out")
}

func TestADeletedQueueIsDeclaredAgain(t *testing.T) {
	r := sharedRig(t)
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.run()
	r.awaitUp("out")
	r.deleteQueue()
	r.enqueue(numbered(0, 20, 0)...)
	r.awaitCounts("out", pawl.Counts{Done: 20})
	if n := len(r.drain()); n != 20 {
		t.Errorf("%d messages arrived", n)
	}
}

func TestAFullQueueHoldsJobsBack(t *testing.T) {
	r := sharedRig(t)
	r.declare(amqp.Table{"x-max-length": 3, "x-overflow": "reject-publish"})
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.enqueue(numbered(0, 5, 0)...)
	r.run()
	r.awaitDown("out", "full")
	r.must(r.engine.Pause(t.Context(), "out"))
	r.awaitCounts("out", pawl.Counts{Done: 3, Ready: 2})
	arrived := len(r.drain())
	r.must(r.engine.Resume(t.Context(), "out"))
	r.awaitCounts("out", pawl.Counts{Done: 5})
	if arrived += len(r.drain()); arrived != 5 {
		t.Errorf("%d messages arrived", arrived)
	}
}

func TestAFullQueueThatIsBeingReadSpendsNoAttempts(t *testing.T) {
	r := sharedRig(t)
	r.declare(amqp.Table{"x-max-length": 50, "x-overflow": "reject-publish"})
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.enqueue(numbered(1000, 600, 0)...)
	r.with(func(ch *amqp.Channel) error {
		r.must(ch.Qos(5, 0, false))
		deliveries, err := ch.Consume(r.name, "", false, false, false, false, nil)
		r.must(err)
		go func() {
			for d := range deliveries {
				_ = d.Ack(false) // it fails only once the test is over
			}
		}()
		r.run()
		r.await("every job to end", func() bool { n := r.counts("out"); return n.Done+n.Dead == 600 })
		return nil
	})
	if n := r.counts("out"); n.Dead > 0 {
		t.Errorf("the jobs are %+v", n)
	}
}

func TestAMessageThatNeverFitsFailsAlone(t *testing.T) {
	r := sharedRig(t)
	r.declare(amqp.Table{"x-max-length-bytes": 500, "x-overflow": "reject-publish"})
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.enqueue("1", numbered(2, 1, 600)[0], "3")
	r.run()
	r.awaitCounts("out", pawl.Counts{Done: 2, Dead: 1})
}

func TestANodeStartsAndStopsWhileItsBrokerIsSilent(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	r := newRig(t, "amqp://"+silent.Addr().String())
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.hub.Receive("inbox", []string{"in"}, r.broker.Inlet(Origin{Queue: r.name}))
	r.enqueue("1")
	r.run()
	r.awaitCounts("out", pawl.Counts{Running: 1})
	if h := r.health("inbox"); h.State != connect.Starting {
		t.Errorf("the source is %+v", h)
	}
	r.stopPromptly()
	if jobs := r.jobs("out", pawl.Ready); len(jobs) != 1 || jobs[0].Attempts != 0 {
		t.Errorf("the ready jobs are %+v", jobs)
	}
}
