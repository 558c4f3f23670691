//go:build unix

package main

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/testdb"
)

type rabbitOrders struct {
	t       *testing.T
	proxy   *testdb.Proxy
	channel *amqp.Channel
	seen    string
}

func (r *rabbitOrders) publish(body string) {
	must(r.t, r.channel.Publish("", recharges, false, false, amqp.Publishing{Body: []byte(body)}))
}

func (r *rabbitOrders) dead() string {
	message, _, err := r.channel.Get(deadRecharges, true)
	must(r.t, err)
	r.seen += string(message.Body)
	return r.seen
}

func (r *rabbitOrders) setDown(down bool) { r.proxy.SetDown(down) }

func TestOrdersThroughRabbitMQExample(t *testing.T) {
	t.Parallel()
	address := testdb.Server(t, "rabbitmq")
	conn, err := amqp.Dial(address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	r := &rabbitOrders{t: t, proxy: testdb.NewProxy(t, address)}
	// The example's names are fixed, so runs on one broker take turns, by an exclusive queue.
	if !eventually(func() bool {
		r.channel, err = conn.Channel()
		must(t, err)
		_, err = r.channel.QueueDeclare("pawl-test-example-turn", false, false, true, false, nil)
		return err == nil
	}) {
		t.Fatal(err)
	}
	deleteQueues := func() {
		for _, queue := range []string{recharges, deadRecharges} {
			_, err := r.channel.QueueDelete(queue, false, false, false)
			must(t, err)
		}
	}
	deleteQueues()
	t.Cleanup(deleteQueues)

	s := newBrokerShop(t, "orders-rabbitmq", r, "RABBITMQ_URL="+r.proxy.URL)
	s.open()
	s.run("rabbitmq")
}
