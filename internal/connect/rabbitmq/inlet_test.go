package rabbitmq

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

func TestASourceTakesAQuorumQueueAsItIs(t *testing.T) {
	r := sharedRig(t)
	r.declare(amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 2})
	first := amqp.Publishing{MessageId: "a", Body: []byte(`{"n": 1}`), Headers: amqp.Table{groupHeader: "g"}}
	nameless := amqp.Publishing{Body: []byte("2"), Headers: amqp.Table{groupHeader: 7}}
	r.publish(first, amqp.Publishing{Body: []byte("<xml/>")}, first, nameless, nameless, amqp.Publishing{MessageId: "a", Body: []byte("3")})
	r.hub.Receive("inbox", []string{"oms", "factory"}, r.broker.Inlet(Origin{Queue: r.name}))
	r.hub.Deliver("out", r.broker.Outlet(Target{Queue: r.name}))
	r.run()
	r.awaitCounts("pawl.bad-messages.inbox", pawl.Counts{Dead: 2})
	r.enqueue("4")
	r.awaitCounts("oms", pawl.Counts{Ready: 4})
	r.awaitCounts("factory", pawl.Counts{Ready: 4})
	if job := r.jobs("oms", pawl.Ready)[3]; job.Key != "inbox/a" || job.Group != "g" || string(job.Payload) != `{"n": 1}` {
		t.Errorf("the first job is %+v", job)
	}
	r.stop()
	if left := r.drain(); len(left) != 0 {
		t.Errorf("%d messages were not acknowledged", len(left))
	}
}

func TestASourceAcknowledgesOnlyWhatIsCommitted(t *testing.T) {
	r := sharedRig(t)
	r.declare(nil)
	r.hub.Receive("inbox", []string{"in"}, r.broker.Inlet(Origin{Queue: r.name, Prefetch: 3}))
	r.run()
	r.awaitUp("inbox")
	// SQLite has one writer, so nothing else commits meanwhile.
	r.must(r.engine.Store().Tx(t.Context(), func(*db.Tx) error {
		for i := range 10 {
			r.publish(amqp.Publishing{MessageId: strconv.Itoa(i), Body: []byte("{}")})
		}
		r.await("all but the prefetch to wait", func() bool {
			lag := r.health("inbox").Lag
			return lag != nil && *lag == 7
		})
		return nil
	}))
	r.awaitCounts("in", pawl.Counts{Ready: 10})
}

func TestASourceOutlivesItsQueue(t *testing.T) {
	r := sharedRig(t)
	r.hub.Receive("inbox", []string{"in"}, r.broker.Inlet(Origin{Queue: r.name}))
	r.run()
	r.awaitUp("inbox")
	before := r.health("inbox").Since
	r.deleteQueue()
	r.await("a new connection", func() bool { return r.health("inbox").Since.After(before) })
	r.awaitUp("inbox")
	r.publish(amqp.Publishing{Body: []byte("{}")})
	r.awaitCounts("in", pawl.Counts{Ready: 1})
}
