package kafka

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

var commits = []kmsg.Key{kmsg.OffsetCommit}

// failToStore has the database refuse the job with this payload, until mend.
func (r *rig) failToStore(payload string) (mend func()) {
	exec := func(statement string) {
		_, err := r.engine.Store().DB().ExecContext(r.Context(), statement)
		must(r.T, err)
	}
	exec("CREATE TRIGGER outage BEFORE INSERT ON pawl_jobs WHEN CAST(NEW.payload AS TEXT) = '" + payload + "' BEGIN SELECT RAISE(ABORT, 'outage'); END")
	return func() { exec("DROP TRIGGER outage") }
}

func (n *node) awaitOutage() {
	n.t.Helper()
	await(n.t, "the outage", func() bool { return strings.Contains(n.health().Error, "outage") })
}

func (r *rig) deadLetters(n int64) []*pawl.JobInfo {
	r.Helper()
	const queue = "pawl.bad-messages.src"
	await(r.T, "the dead letters", func() bool { return r.counts(queue).Dead >= n })
	jobs := r.jobs(queue)
	if len(jobs) != int(n) {
		r.Fatalf("got %d dead letters, want %d", len(jobs), n)
	}
	return jobs
}

func (r *rig) setOffset(at int64, metadata string) {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: testTopic, At: at, LeaderEpoch: -1, Metadata: metadata})
	must(r.T, kadm.NewClient(r.client()).CommitAllOffsets(r.Context(), testGroup, offsets))
}

func TestNoCommitPassesAnUnfinishedRecord(t *testing.T) {
	r := newRig(t, 1)
	want := numbered(0, 78, 78)
	r.produce(want...)
	mend := r.failToStore("50")
	n := r.receiver(10)
	n.awaitOutage()
	n.awaitLag(28)
	if n.stop(); r.committed() != 50 || len(r.taken(50)) != 50 {
		t.Fatalf("the offset is %d, with %d jobs", r.committed(), len(r.taken(0)))
	}
	mend()
	r.receiver(10).awaitLag(0)
	sameByKey(t, r.taken(78), want)
}

func TestAMemberThatJoinsWhileABatchIsUnwrittenLosesNothing(t *testing.T) {
	r := newRig(t, 8)
	want := numbered(0, 300, 30)
	r.produce(want...)
	mend := r.failToStore("100")
	first := r.receiver(500)
	first.awaitOutage()
	// The outage outlasts the rebalance timeout, so the second gets the first one's records.
	second := r.receiver(500)
	second.awaitOutage()
	mend()
	first.awaitLag(0)
	_, err := r.WaitGroupStable(t.Context(), testGroup, 2)
	must(t, err)
	sameByKey(t, r.taken(300), want)
}

func TestALateCommitDoesNotRewindTheNewOwner(t *testing.T) {
	r := newRig(t, 1)
	r.produce(numbered(0, 30, 1)...)
	mend := r.failToStore("5")
	old := r.receiver(10)
	old.awaitOutage()
	owner := r.client(kgo.ConsumerGroup(testGroup), kgo.ConsumeTopics(testTopic), kgo.Balancers(kgo.StickyBalancer()),
		kgo.RebalanceTimeout(rebalanceTimeout), kgo.HeartbeatInterval(heartbeatEvery), kgo.DisableAutoCommit())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, owner.CommitRecords(ctx, owner.PollFetches(ctx).Records()...))
	mend()
	await(t, "the refusal", func() bool { return strings.Contains(old.health().LastError, "commit the offsets") })
	if r.committed() != 30 {
		t.Errorf("the offset went back to %d", r.committed())
	}
}

func TestRebalancesAndARestartLoseAndDoubleNothing(t *testing.T) {
	r := newRig(t, 8, kfake.DataDir(t.TempDir()))
	want := numbered(0, 240, 25)
	nodes := []*node{r.receiver(7)}
	for i, part := range slices.Collect(slices.Chunk(want, 40)) {
		r.produce(part...)
		nodes = append(nodes, r.receiver(7))
		await(t, "some progress", func() bool { c := r.counts("in"); return int(c.Ready+c.Blocked) > 40*i })
		switch i {
		case 1, 2, 4:
			nodes[0].stop()
			nodes = nodes[1:]
		case 3:
			r.Close()
			nodes[0].awaitState(connect.Down)
			r.reopen()
		default:
			r.ShufflePartitionLeaders()
		}
	}
	nodes[len(nodes)-1].awaitLag(0)
	sameByKey(t, r.taken(240), want)
}

func TestRepeatsAreDroppedByIDOrPosition(t *testing.T) {
	r := newRig(t, 1)
	withID := func(value string) *kgo.Record {
		return &kgo.Record{Value: []byte(value), Headers: []kgo.RecordHeader{{Key: idHeader, Value: []byte("id-" + value)}}}
	}
	r.produce(withID("1"), withID("1"), kgo.StringRecord("2"), kgo.StringRecord("2"))
	r.Fault(kfake.Fault{Keys: commits, Err: kerr.UnknownServerError})
	n := r.receiver(0)
	n.awaitLag(0)
	sameByKey(t, r.taken(3), []*kgo.Record{withID("1"), kgo.StringRecord("2"), kgo.StringRecord("2")})
	if h := n.health(); h.Repeats != 5 {
		t.Errorf("got %d repeats, want 1 and then all 4", h.Repeats)
	}
}

// twins are alike in all, their time included, but for the topic that they go to.
func twins() []*kgo.Record {
	records := numbered(0, 3, 1)
	for _, r := range records {
		r.Timestamp = r.Timestamp.AddDate(2099, 0, 0)
	}
	return records
}

func TestATopicMadeAgainHasNewRecords(t *testing.T) {
	r := newRig(t, 1)
	r.produce(twins()...)
	n := r.receiver(0)
	await(t, "the commit", func() bool { return r.committed() == 3 })
	stale := r.GroupInfo(testGroup).Commits[testTopic][0].Metadata
	remake := func() {
		must(t, r.DeleteTopic(testTopic))
		must(t, r.CreateTopic(testTopic, 1, nil))
		r.produce(twins()...)
	}
	remake()
	r.taken(6)
	// An offset that outlives its topic must not pass over the next one's records.
	n.stop()
	remake()
	r.setOffset(3, stale)
	r.receiver(0)
	sameByKey(t, r.taken(9), slices.Concat(twins(), twins(), twins()))
}

func TestAnotherClusterHasNewRecords(t *testing.T) {
	r := newRig(t, 1)
	r.produce(twins()...)
	r.receiver(0)
	r.taken(3)
	r.Close()
	r.reopen(kfake.ClusterID("other"), kfake.SeedTopics(1, testTopic))
	r.produce(twins()...)
	sameByKey(t, r.taken(6), slices.Concat(twins(), twins()))
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	r := newRig(t, 1)
	producer := r.client(kgo.TransactionalID("tx"))
	begin := func(records []*kgo.Record) {
		must(t, producer.BeginTransaction())
		must(t, producer.ProduceSync(t.Context(), records...).FirstErr())
	}
	n := r.receiver(0)
	n.awaitState(connect.Up)
	for i, end := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		begin(numbered(3*i, 3*i+3, 1))
		must(t, producer.EndTransaction(t.Context(), end))
	}
	begin(numbered(9, 12, 1))
	await(t, "the commit past the last marker", func() bool { return r.committed() == 12 })
	n.awaitLag(0)
	sameByKey(t, r.taken(3), numbered(3, 6, 1))
	r.deadLetters(0)
}

func TestBadRecordsBlockNothing(t *testing.T) {
	r := newRig(t, 1)
	key := []byte("k")
	good := []*kgo.Record{kgo.KeyStringRecord("k", "1"), kgo.KeyStringRecord("k", "2")}
	r.produce(good[0], &kgo.Record{Key: key}, kgo.KeyStringRecord("k", "<xml/>"), kgo.KeySliceRecord(key, []byte{0, 0xff}),
		kgo.KeyStringRecord("k", strconv.Quote(strings.Repeat("x", 3<<20))), good[1])
	r.receiver(0).awaitLag(0)
	sameByKey(t, r.taken(2), good)
	for i, job := range r.deadLetters(4) {
		if !strings.Contains(string(job.Payload), "orders/0/"+strconv.Itoa(i+1)) {
			t.Errorf("got %.200s", job.Payload)
		}
	}
}

func TestOffsetsDeletedUnreadAreReported(t *testing.T) {
	r := newRig(t, 1)
	r.setOffset(0, "")
	all := numbered(0, 20, 1)
	r.produce(all[:10]...)
	must(t, r.DeleteRecords(testTopic, 0, 4))
	n := r.receiver(0)
	await(t, "the commit", func() bool { return r.committed() == 10 })
	// And while the source runs.
	stall := r.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: kerr.KafkaStorageError, Count: -1})
	must(t, stall.Wait(t.Context(), 1))
	r.produce(all[10:]...)
	must(t, r.DeleteRecords(testTopic, 0, 15))
	stall.Remove()
	sameByKey(t, r.taken(11), slices.Concat(all[4:10], all[15:]))
	n.awaitLag(0)
	for i, job := range r.deadLetters(2) {
		if span := []string{"orders/0/0-3", "orders/0/10-14"}[i]; job.Cause != reasonDeleted || !strings.Contains(string(job.Payload), span) {
			t.Errorf("got %s: %s", job.Cause, job.Payload)
		}
	}
}

func TestAnOffsetPastTheEndIsReported(t *testing.T) {
	r := newRig(t, 1)
	want := numbered(0, 3, 1)
	r.produce(want...)
	r.setOffset(10, "")
	r.receiver(0)
	sameByKey(t, r.taken(3), want)
	if job := r.deadLetters(1)[0]; job.Cause != reasonTruncated || !strings.Contains(string(job.Payload), "orders/0/3-9") {
		t.Errorf("got %s: %s", job.Cause, job.Payload)
	}
}

func TestABatchThatUnpacksTooFarBlocksNothing(t *testing.T) {
	r := newRig(t, 1)
	want := numbered(0, 4, 1)
	r.produce(want[:3]...)
	packer := r.client(kgo.ProducerBatchMaxBytes(2*maxUnpacked), kgo.BrokerMaxWriteBytes(2*maxUnpacked), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	must(t, packer.ProduceSync(t.Context(), kgo.SliceRecord(make([]byte, maxUnpacked))).FirstErr())
	r.produce(want[3])
	r.receiver(2)
	sameByKey(t, r.taken(4), want)
	if job := r.deadLetters(1)[0]; job.Cause != reasonUnpacked || !strings.Contains(string(job.Payload), "orders/0/3-3") {
		t.Errorf("got %s: %s", job.Cause, job.Payload)
	}
}
