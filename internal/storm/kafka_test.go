package storm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

const kafkaFile = `
brokers:
  stream: {kafka: {seeds: [%q]}}
queues:
  outbox: {lease: 2s, deliver: {kafka: {broker: stream, topic: parcels}}}
  inbox: {lease: 2s}
sources:
  parcels: {kafka: {broker: stream, topic: parcels, group: pawl}, to: [inbox]}
`

const kafkaTopic, kafkaGroup = "parcels", "pawl"

// kafkaRelay goes through kfake, which simulates Kafka.
type kafkaRelay struct {
	*relay
	broker *kfake.Cluster
	// hold, while it is set, keeps sends unanswered until it is closed.
	hold atomic.Pointer[chan struct{}]
	held atomic.Int64
	seen map[string]int
}

func openKafkaRelay(r *relay, options ...kfake.Opt) *kafkaRelay {
	k := &kafkaRelay{relay: r, seen: map[string]int{}}
	k.broker = kfake.MustCluster(append(options, kfake.SeedTopics(32, kafkaTopic), kfake.GroupMinSessionTimeout(time.Second))...)
	r.t.Cleanup(k.broker.Close)
	k.broker.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if hold := k.hold.Load(); hold != nil {
			k.held.Add(1)
			k.broker.SleepControl(func() { <-*hold })
		}
		return nil, nil, false
	})
	if !*full { // the small form cannot wait out a dead node's whole session
		k.broker.ControlKey(kmsg.JoinGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			request.(*kmsg.JoinGroupRequest).SessionTimeoutMillis = 4000
			return nil, nil, false
		})
	}
	k.cluster.Start(fmt.Sprintf(kafkaFile, k.broker.ListenAddrs()[0]))
	return k
}

func TestKafka(t *testing.T) {
	t.Parallel()
	onRelayDatabases(t, testdb.MariaDB, func(t *testing.T, r *relay, size relaySize) {
		k := openKafkaRelay(r)
		k.weather(size, k.killSender, k.drained)
		if k.ctx.Err() != nil {
			return
		}
		if f := slices.Concat(k.judge(), k.judgeOrder()); f != nil {
			f.report(t)
		}
		k.seen["repeats that were dropped"] += k.intake(k.cluster.Nodes...).Repeats
		k.seen["jobs that were taken over"] = len(slices.DeleteFunc(k.outbox, func(job storedJob[parcel]) bool { return job.Attempts == 1 }))
		k.expectSome(k.seen)
	})
}

// killSender kills a node that has stored records whose offsets are not committed, and whose own
// send is unanswered. That send lands after its death. The group rebalances without it, and with it.
func (k *kafkaRelay) killSender() {
	nodes := len(k.cluster.Nodes)
	k.awaitMembers(nodes)
	var mu sync.Mutex
	uncommitted := map[string]bool{}
	lostCommits := k.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.RebalanceInProgress, Count: -1, When: func(request kmsg.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		uncommitted[request.(*kmsg.OffsetCommitRequest).MemberID] = true
		return true
	}})
	k.require("every node to lose a commit", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(uncommitted) >= nodes
	})

	hold := make(chan struct{})
	k.held.Store(0)
	k.hold.Store(&hold)
	victim := k.awaitStuckSender()
	k.seen["repeats that were dropped"] += k.intake(victim).Repeats
	victim.Kill()
	k.seen["kills"]++
	k.hold.Store(nil)
	close(hold)
	lostCommits.Remove()

	k.awaitMembers(nodes - 1)
	if err := victim.Start(); err != nil {
		k.fail("%v", err)
	}
	k.awaitMembers(nodes)
	k.seen["rebalances"] += 2
}

// awaitStuckSender returns a node that has held the same job in two looks since sends were stopped.
func (k *kafkaRelay) awaitStuckSender() *testnode.Node {
	victim, last := k.cluster.Nodes[0], map[string]bool{}
	k.require("a send to be stuck", func() bool {
		if k.held.Load() == 0 {
			return false
		}
		running := pages[storedJob[parcel]](k.site, "/v1/jobs?queue=outbox&state=running&limit=1000")
		for _, job := range running {
			for _, node := range k.cluster.Nodes {
				if last[job.ID] && strings.HasSuffix(job.Worker, fmt.Sprint(":", node.PID())) {
					victim = node
					return true
				}
			}
			last[job.ID] = true
		}
		return false
	})
	return victim
}

// awaitMembers returns once so many members each have some partitions.
func (k *kafkaRelay) awaitMembers(count int) {
	k.require(fmt.Sprint("a group of ", count), func() bool {
		group := k.broker.GroupInfo(kafkaGroup)
		return group != nil && group.State == "Stable" && len(group.Members) == count &&
			!slices.ContainsFunc(group.Members, func(m kfake.GroupMember) bool { return len(m.Assignment[kafkaTopic]) == 0 })
	})
}

func (k *kafkaRelay) drained() bool {
	group := k.broker.GroupInfo(kafkaGroup)
	return group != nil && !slices.ContainsFunc(k.broker.PartitionInfos(kafkaTopic), func(p *kfake.PartitionInfo) bool {
		return group.Commits[kafkaTopic][p.Partition].Offset < p.HighWatermark
	})
}

// The faults here are real, and the broker's: it copies a record under another id, and confirms one that it does not keep.
func TestTheStormFindsALostAndADoubledParcel(t *testing.T) {
	t.Parallel()
	k := openKafkaRelay(newRelay(t, testdb.URL(t, testdb.SQLite)))
	k.background(1, func(int) { k.receive() })
	k.sendSome(0, 1)
	k.settle(time.Minute, k.drained)
	k.judge().expectOnly(t, "")

	client, err := kgo.NewClient(kgo.SeedBrokers(k.broker.ListenAddrs()...), kgo.DefaultProduceTopic(kafkaTopic))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	body, _ := json.Marshal(k.acknowledged[0])
	if err := client.ProduceSync(k.ctx, kgo.KeySliceRecord([]byte(k.acknowledged[0].Group), body)).FirstErr(); err != nil {
		t.Fatal(err)
	}
	k.broker.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		sent, answer := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
		answer.Topics = []kmsg.ProduceResponseTopic{{
			Topic: sent.Topic, TopicID: sent.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: sent.Partitions[0].Partition}},
		}}
		return answer, nil, true
	})
	k.sendSome(0, 1)
	k.settle(0, k.drained)
	if f := k.judge(); !slices.Equal(f, findings{"doubled: parcel 0 became 2 jobs", "lost: parcel 1"}) {
		t.Errorf("the findings are %q", f)
	}
}
