package kafka

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

var produces = []kmsg.Key{kmsg.Produce}

func idOf(r *kgo.Record) string { return messageOf(r, "").ID }

// firstCopies drops repeats, as a consumer would.
func firstCopies(records []*kgo.Record) []*kgo.Record {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool {
		defer func() { seen[idOf(r)] = true }()
		return seen[idOf(r)]
	})
}

func (r *rig) spentNoAttempts() {
	r.Helper()
	for _, job := range r.jobs("out") {
		if job.Attempts > 1 || len(job.Errors) > 0 {
			r.Fatalf("a job has %d attempts, and the errors %v", job.Attempts, job.Errors)
		}
	}
}

// holdNextSend keeps the next produce request unread by its broker until release.
func (r *rig) holdNextSend() (held <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	r.Cleanup(release)
	cluster, first := r.Cluster, true
	cluster.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if first {
			first = false
			close(arrived)
			cluster.SleepControl(func() { <-released })
		}
		return nil, nil, false
	})
	return arrived, release
}

func TestKeysArePartitionedAsInJava(t *testing.T) {
	r := newRig(t, 31)
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107, "a-little-bit-long-string": -985981536}
	for key := range hashes {
		r.enqueue(kgo.KeyStringRecord(key, `{"n": 12345678901234567890}`))
	}
	r.enqueue(kgo.StringRecord("null"))
	r.deliverer()
	r.awaitDone(5)
	records := firstCopies(r.records())
	if len(records) != 5 {
		t.Fatalf("got %d records with ids of their own", len(records))
	}
	for _, record := range records {
		if hash, keyed := hashes[string(record.Key)]; !keyed && record.Key != nil {
			t.Errorf("a job with no group has the key %q", record.Key)
		} else if keyed && (record.Partition != hash&0x7fffffff%31 || string(record.Value) != `{"n": 12345678901234567890}`) {
			t.Errorf("%s went to partition %d as %s", record.Key, record.Partition, record.Value)
		}
	}
}

func TestSendsAreBatchedIdempotentAndAnsweredByAllReplicas(t *testing.T) {
	r := newRig(t, 4)
	sends := r.Fault(kfake.Fault{Keys: produces, Count: -1, Observe: true, When: func(request kmsg.Request) bool {
		send := request.(*kmsg.ProduceRequest)
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(send.Topics[0].Partitions[0].Records); err != nil || send.Acks != -1 || batch.ProducerID < 0 {
			t.Errorf("got acks %d from the producer %d: %v", send.Acks, batch.ProducerID, err)
		}
		return true
	}})
	want := numbered(0, 400, 400)
	r.enqueue(want...)
	r.deliverer()
	r.awaitDone(400)
	sameByKey(t, r.records(), want)
	if n := sends.Hits(); n == 0 || n > 100 {
		t.Errorf("400 jobs took %d requests", n)
	}
}

func TestGroupsKeepTheirOrderThroughFaultsOnTwoNodes(t *testing.T) {
	r := newRig(t, 4)
	want := numbered(0, 200, 20)
	r.enqueue(want...)
	faults := []*kerr.Error{kerr.NotEnoughReplicas, kerr.RequestTimedOut, kerr.NotLeaderForPartition}
	r.deliverer()
	r.deliverer()
	for i, err := range faults {
		r.Fault(kfake.Fault{Keys: produces, Err: err, Count: 2})
		r.ShufflePartitionLeaders()
		r.awaitDone(int64(40 * (i + 1)))
	}
	r.awaitDone(200)
	sameByKey(t, r.records(), want)
	r.spentNoAttempts()
}

func TestASendThatTimedOutAndLandsLateIsDropped(t *testing.T) {
	r := newRig(t, 1)
	held, release := r.holdNextSend()
	want := numbered(0, 4, 1)
	r.enqueue(want[:3]...)
	r.deliverer()
	<-held
	if done := r.counts("out").Done; done != 0 {
		t.Fatalf("%d jobs are done before any answer", done)
	}
	r.awaitDone(3)
	late := r.Fault(kfake.Fault{Keys: produces, Count: -1, Observe: true})
	release()
	await(t, "the late send", func() bool { return late.Hits() > 0 })
	r.enqueue(want[3])
	r.awaitDone(4)
	sameByKey(t, r.records(), want)
}

func TestAnAbandonedSendThatLandsLateIsOnlyARepeat(t *testing.T) {
	r := newRig(t, 1)
	held, release := r.holdNextSend()
	want := numbered(0, 3, 1)
	r.enqueue(want...)
	first := r.deliverer()
	<-held
	began := time.Now()
	if first.stop(); time.Since(began) > 5*time.Second {
		t.Errorf("stopping took %v", time.Since(began))
	}
	r.deliverer()
	r.awaitDone(3)
	release()
	await(t, "the late send", func() bool { return r.PartitionInfo(testTopic, 0).HighWatermark == 4 })
	sameByKey(t, firstCopies(r.records()), want)
	r.spentNoAttempts()
}

func TestAProducerThatGaveUpSendsNoMore(t *testing.T) {
	r := newRig(t, 1)
	outlet := r.broker.Outlet(Target{testTopic})
	n := r.start(func(hub *connect.Hub) { hub.Deliver("out", outlet) })
	n.awaitState(connect.Up)
	// The record may have landed, so the producer would repeat it for ever.
	fault := r.Fault(kfake.Fault{Keys: produces, Err: kerr.NotEnoughReplicas, Count: -1})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _ = fault.Wait(ctx, 1); cancel() }()
	if err := outlet.Publish(ctx, []connect.Message{{ID: "a", Key: "key-1", Body: []byte("0")}})[0]; err == nil {
		t.Fatal("a send with no answer succeeded")
	}
	want := numbered(1, 2, 2)
	r.enqueue(want...)
	fault.Remove()
	r.awaitDone(1)
	sameByKey(t, r.records(), want)
}

func TestABrokerRestartSpendsNoAttempts(t *testing.T) {
	r := newRig(t, 3, kfake.DataDir(t.TempDir()))
	want := numbered(0, 200, 10)
	r.enqueue(want[:150]...)
	n := r.deliverer()
	r.awaitDone(30)
	r.Close()
	r.enqueue(want[150:]...)
	if h := n.awaitState(connect.Down); *h.Lag < 50 {
		t.Errorf("got a lag of %d", *h.Lag)
	}
	r.reopen()
	r.awaitDone(200)
	n.awaitState(connect.Up)
	sameByKey(t, firstCopies(r.records()), want)
	r.spentNoAttempts()
}

func TestARecordTooLargeFailsAlone(t *testing.T) {
	r := newRig(t, 0)
	must(t, r.CreateTopic(testTopic, 1, map[string]string{"max.message.bytes": "5000"}))
	noise := func(n int) (text string) {
		for len(text) < n {
			text += rand.Text()
		}
		return strconv.Quote(text)
	}
	var want []*kgo.Record
	for i := range 40 {
		// Each of the others fits, though not all in one batch.
		record := kgo.KeyStringRecord(strconv.Itoa(i%30), noise(1000))
		if i == 3 || i == 17 {
			record.Value = []byte(noise(9000))
		} else {
			want = append(want, record)
		}
		r.enqueue(record)
	}
	r.deliverer()
	r.awaitDone(38)
	await(t, "the dead letters", func() bool { return r.counts("out").Dead == 2 })
	sameByKey(t, r.records(), want)
	for _, job := range r.jobs("out") {
		if job.Attempts != 1 || job.State == pawl.Dead && !strings.Contains(job.Cause, "max.message.bytes") {
			t.Errorf("a job is %s after %d attempts: %s", job.State, job.Attempts, job.Cause)
		}
	}
}

func TestTheLargestPayloadIsSent(t *testing.T) {
	r := newRig(t, 1)
	want := kgo.KeyStringRecord(strings.Repeat("k", 512), strconv.Quote(strings.Repeat("x", pawl.MaxPayload-2)))
	r.enqueue(want)
	r.deliverer()
	r.awaitDone(1)
	sameByKey(t, r.records(), []*kgo.Record{want})
}

func TestDeliveriesWaitForTheirTopic(t *testing.T) {
	r := newRig(t, 0, kfake.AllowAutoTopicCreation())
	n := r.deliverer()
	for round := range 2 {
		if h := n.awaitState(connect.Down); !strings.Contains(h.Error, "the topic orders does not exist") {
			t.Errorf("got %q", h.Error)
		}
		want := numbered(0, 5, 1)
		r.enqueue(want...)
		must(t, r.CreateTopic(testTopic, 2, nil))
		r.awaitDone(int64(5 * (round + 1)))
		sameByKey(t, r.records(), want)
		n.awaitState(connect.Up)
		must(t, r.DeleteTopic(testTopic))
	}
	r.spentNoAttempts()
}

func TestSendsThatKeepFailingAreOneOutage(t *testing.T) {
	t.Parallel()
	for cause, text := range map[*kerr.Error]string{kerr.TopicAuthorizationFailed: "TOPIC_AUTHORIZATION_FAILED", kerr.NotEnoughReplicas: pawl.ErrTimeout.Error()} {
		t.Run(cause.Message, func(t *testing.T) {
			r := newRig(t, 1)
			must(t, r.engine.Configure(t.Context(), "out", pawl.Settings{Timeout: pawl.Duration(time.Second)}))
			fault := r.Fault(kfake.Fault{Keys: produces, Err: cause, Count: -1})
			producers := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Count: -1, Observe: true})
			want := numbered(0, 2, 1)
			r.enqueue(want...)
			n := r.deliverer()
			first := n.awaitState(connect.Down)
			await(t, "more producers", func() bool { return producers.Hits() >= 3 })
			if h := n.health(); !h.Since.Equal(first.Since) || !strings.Contains(h.Error, text) {
				t.Errorf("got %+v after %+v", h, first)
			}
			fault.Remove()
			r.awaitDone(2)
			n.awaitState(connect.Up)
			sameByKey(t, firstCopies(r.records()), want)
			r.spentNoAttempts()
		})
	}
}
