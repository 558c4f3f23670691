package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	millamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	millsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/components/forwarder"
	millmessage "github.com/ThreeDotsLabs/watermill/message"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/dburl"
)

// The defaults are batches of 100, a poll every second and a new channel for each message.
const (
	millBatch = 1000
	millPoll  = 20 * time.Millisecond
)

// millOutbox is Watermill's forwarder. One waits for each confirmation before it sends the
// next message, so the way to speed it up is to run many, each with an outbox table of its own.
type millOutbox struct {
	store   *db.Store
	schema  millsql.SchemaAdapter
	offsets millsql.OffsetsAdapter
	// loaded has the number of messages in each forwarder's table.
	loaded []int
	queue  *rabbitQueue
	trial  trial
	log    watermill.LoggerAdapter
	level  slog.LevelVar
}

func millTopic(shard int) string { return fmt.Sprint("outbox", shard) }

func openWatermill(ctx context.Context, t trial, queue *rabbitQueue, forwarders int) (*millOutbox, error) {
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return nil, err
	}
	store.DB().SetMaxOpenConns(forwarders + 1)
	store.DB().SetMaxIdleConns(forwarders + 1)
	m := &millOutbox{store: store, loaded: make([]int, forwarders), queue: queue, trial: t}
	m.level.Set(slog.LevelWarn)
	m.log = watermill.NewSlogLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: &m.level})))
	// Bytes are cheaper to read than the default, JSON.
	if t.kind == postgres {
		m.schema = millsql.DefaultPostgreSQLSchema{SubscribeBatchSize: millBatch, GeneratePayloadType: func(string) string { return "BYTEA" }}
		m.offsets = millsql.DefaultPostgreSQLOffsetsAdapter{}
	} else {
		m.schema = millsql.DefaultMySQLSchema{SubscribeBatchSize: millBatch, GeneratePayloadType: func(string) string { return "MEDIUMBLOB" }}
		m.offsets = millsql.DefaultMySQLOffsetsAdapter{}
	}
	tables, err := m.subscriber()
	for shard := 0; shard < forwarders && err == nil; shard++ {
		// The driver interpolates arguments, which saves a round trip for each message. MySQL then takes no bytes as JSON.
		if err = tables.SubscribeInitialize(millTopic(shard)); err == nil && t.kind != postgres {
			_, err = store.ExecContext(ctx, "ALTER TABLE watermill_"+millTopic(shard)+" MODIFY metadata BLOB")
		}
	}
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return m, nil
}

func (m *millOutbox) subscriber() (*millsql.Subscriber, error) {
	return millsql.NewSubscriber(millsql.BeginnerFromStdSQL(m.store.DB()), millsql.SubscriberConfig{
		SchemaAdapter: m.schema, OffsetsAdapter: m.offsets, PollInterval: millPoll, AckDeadline: new(time.Duration(0)),
	}, m.log)
}

// put keeps a group in one table, and so in order.
func (m *millOutbox) put(_ context.Context, batch []message, groups int) error {
	shards := make([][]*millmessage.Message, len(m.loaded))
	for _, msg := range batch {
		body, err := json.Marshal(msg)
		if err != nil {
			return err
		}
		shard := msg.N
		if groups > 0 {
			shard %= groups
		}
		shard %= len(shards)
		shards[shard] = append(shards[shard], millmessage.NewMessage(watermill.NewUUID(), body))
	}
	tables, err := millsql.NewPublisher(millsql.BeginnerFromStdSQL(m.store.DB()), millsql.PublisherConfig{SchemaAdapter: m.schema}, m.log)
	for shard, messages := range shards {
		if m.loaded[shard] += len(messages); err == nil && messages != nil {
			err = forwarder.NewPublisher(tables, forwarder.PublisherConfig{ForwarderTopic: millTopic(shard)}).Publish(m.queue.name, messages...)
		}
	}
	return err
}

func (m *millOutbox) forward(ctx context.Context) (stop func() error, err error) {
	config := millamqp.NewDurableQueueConfig(rabbitURL)
	config.Publish.ConfirmDelivery, config.Publish.ChannelPoolSize = true, len(m.loaded)
	broker, err := millamqp.NewPublisher(config, m.log)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var running errgroup.Group
	stop = func() error {
		m.level.Set(slog.LevelError + 1) // each poll that is cut short logs an error
		cancel()
		return errors.Join(running.Wait(), broker.Close())
	}
	for shard := range m.loaded {
		table, err := m.subscriber()
		if err != nil {
			return nil, errors.Join(err, stop())
		}
		f, err := forwarder.NewForwarder(table, broker, m.log, forwarder.Config{ForwarderTopic: millTopic(shard)})
		if err != nil {
			return nil, errors.Join(err, stop())
		}
		running.Go(func() error { return f.Run(ctx) })
	}
	return stop, nil
}

func (m *millOutbox) awaitRecorded(ctx context.Context) error {
	var behind []string
	for shard, count := range m.loaded {
		behind = append(behind, fmt.Sprintf("(SELECT coalesce(max(offset_acked), 0) FROM watermill_offsets_%s) < %d", millTopic(shard), count))
	}
	return m.trial.awaitEmpty(ctx, "(SELECT 1 AS one) AS one WHERE "+strings.Join(behind, " OR "))
}

func (m *millOutbox) close() error { return m.store.Close() }
