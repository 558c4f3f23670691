//go:build unix

package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type kafkaOrders struct {
	t      *testing.T
	client *kgo.Client
	down   atomic.Bool
	seen   []*kgo.Record
}

func (k *kafkaOrders) publish(body string) {
	must(k.t, k.client.ProduceSync(k.t.Context(), &kgo.Record{Topic: recharges, Value: []byte(body)}).FirstErr())
}

// records returns all that a topic has had so far.
func (k *kafkaOrders) records(topic string) []*kgo.Record {
	ctx, cancel := context.WithTimeout(k.t.Context(), 100*time.Millisecond)
	defer cancel()
	k.seen = append(k.seen, k.client.PollFetches(ctx).Records()...)
	return slices.DeleteFunc(slices.Clone(k.seen), func(r *kgo.Record) bool { return r.Topic != topic })
}

func (k *kafkaOrders) dead() string {
	var all strings.Builder
	for _, r := range k.records(deadRecharges) {
		all.Write(r.Value)
	}
	return all.String()
}

func (k *kafkaOrders) setDown(down bool) { k.down.Store(down) }

func TestOrdersThroughKafkaExample(t *testing.T) {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	k := &kafkaOrders{t: t}
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		// A member may still leave, so that the test need not wait out its session.
		leaving := slices.Contains([]kmsg.Key{kmsg.ApiVersions, kmsg.FindCoordinator, kmsg.LeaveGroup}, kmsg.Key(request.Key()))
		return nil, errors.New("hang up"), k.down.Load() && !leaving
	})
	k.client, err = kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...),
		kgo.ConsumeTopics(recharges, deadRecharges), kgo.MetadataMinAge(100*time.Millisecond), kgo.MetadataMaxAge(time.Second))
	must(t, err)
	t.Cleanup(k.client.Close)

	s := newBrokerShop(t, "orders-kafka", k, "KAFKA_SEED="+cluster.ListenAddrs()[0])
	s.open()
	sold := s.run("kafka")

	topics, err := kadm.NewClient(k.client).ListTopics(t.Context(), recharges)
	must(t, err)
	if n := len(topics[recharges].Partitions); n != 32 {
		t.Errorf("the topic has %d partitions", n)
	}
	for _, id := range sold {
		isKeyed := func(r *kgo.Record) bool { return string(r.Key) == id && string(r.Value) == `{"order_id":"`+id+`"}` }
		if !slices.ContainsFunc(k.seen, isKeyed) && !eventually(func() bool { return slices.ContainsFunc(k.records(recharges), isKeyed) }) {
			t.Fatalf("no record has the key %s and only that id", id)
		}
	}
}
