package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/connect/kafka"
	"github.com/pawl/pawl/internal/connect/rabbitmq"
)

var rabbitURL = os.Getenv("PAWL_TEST_RABBITMQ")

// rabbitQueue is a durable classic queue.
type rabbitQueue struct {
	name       string
	connection *amqp.Connection
	channel    *amqp.Channel
}

func openRabbitQueue(context.Context, trial) (q *rabbitQueue, err error) {
	q = &rabbitQueue{name: "bench-" + rand.Text()}
	if q.connection, err = amqp.Dial(rabbitURL); err != nil {
		return nil, err
	}
	if q.channel, err = q.connection.Channel(); err == nil {
		_, err = q.channel.QueueDeclare(q.name, true, false, false, false, nil)
	}
	if err != nil {
		return nil, errors.Join(err, q.connection.Close())
	}
	return q, nil
}

func (q *rabbitQueue) outlet() connect.Outlet {
	return rabbitmq.Broker{URL: rabbitURL}.Outlet(rabbitmq.Target{Queue: q.name})
}

func (q *rabbitQueue) inlet() connect.Inlet {
	return rabbitmq.Broker{URL: rabbitURL}.Inlet(rabbitmq.Origin{Queue: q.name})
}

func (q *rabbitQueue) fill(ctx context.Context, bodies [][]byte) error {
	err := q.channel.Confirm(false)
	var last *amqp.DeferredConfirmation
	for i := 0; i < len(bodies) && err == nil; i++ {
		last, err = q.channel.PublishWithDeferredConfirmWithContext(ctx, "", q.name, false, false,
			amqp.Publishing{MessageId: rand.Text(), Body: bodies[i], DeliveryMode: amqp.Persistent})
	}
	if err == nil {
		_, err = last.WaitContext(ctx)
	}
	return err
}

// waiting leaves out what a consumer holds, which AMQP does not tell.
func (q *rabbitQueue) waiting(context.Context) (int, error) {
	queue, err := q.channel.QueueDeclarePassive(q.name, true, false, false, false, nil)
	return queue.Messages, err
}

func (q *rabbitQueue) read(ctx context.Context, count int) (bodies [][]byte, err error) {
	deliveries, err := q.channel.ConsumeWithContext(ctx, q.name, "", true, false, false, false, nil)
	if err != nil {
		return nil, err
	}
	for d := range deliveries {
		if d.DeliveryMode != amqp.Persistent {
			err = errors.New("a message is not persistent")
		}
		if bodies = append(bodies, d.Body); len(bodies) == count {
			break
		}
	}
	return bodies, errors.Join(err, ctx.Err())
}

func (q *rabbitQueue) close() error {
	_, err := q.channel.QueueDelete(q.name, false, false, false)
	return errors.Join(err, q.connection.Close())
}

// fakeTopic is a topic of kfake, which simulates Kafka in this process and writes nothing
// to disk. So its figures are a ceiling that Pawl and the database set, and not Kafka's.
type fakeTopic struct{ broker *kfake.Cluster }

const fakeName = "bench" // of the topic, and of its consumers' group

func openFakeTopic(context.Context, trial) (*fakeTopic, error) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(32, fakeName))
	return &fakeTopic{broker}, err
}

func (f *fakeTopic) outlet() connect.Outlet {
	return kafka.Broker{Seeds: f.broker.ListenAddrs()}.Outlet(kafka.Target{Topic: fakeName})
}

func (f *fakeTopic) inlet() connect.Inlet {
	return kafka.Broker{Seeds: f.broker.ListenAddrs()}.Inlet(kafka.Origin{Topic: fakeName, Group: fakeName})
}

func (f *fakeTopic) fill(ctx context.Context, bodies [][]byte) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.broker.ListenAddrs()...), kgo.DefaultProduceTopic(fakeName))
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, len(bodies))
	for i, body := range bodies {
		records[i] = kgo.SliceRecord(body)
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

func (f *fakeTopic) waiting(context.Context) (sum int, err error) {
	group := f.broker.GroupInfo(fakeName)
	for _, p := range f.broker.PartitionInfos(fakeName) {
		if sum += int(p.HighWatermark); group != nil {
			sum -= int(group.Commits[fakeName][p.Partition].Offset)
		}
	}
	return sum, nil
}

func (f *fakeTopic) read(ctx context.Context, count int) (bodies [][]byte, err error) {
	client, err := kgo.NewClient(kgo.SeedBrokers(f.broker.ListenAddrs()...), kgo.ConsumeTopics(fakeName))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for len(bodies) < count && err == nil {
		fetches := client.PollFetches(ctx)
		fetches.EachRecord(func(r *kgo.Record) { bodies = append(bodies, r.Value) })
		err = fetches.Err()
	}
	return bodies, err
}

func (f *fakeTopic) close() error {
	f.broker.Close()
	return nil
}
