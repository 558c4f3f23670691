package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
)

// Tests shorten these.
var (
	// sessionTimeout is how long a node that has died keeps its partitions.
	sessionTimeout = 15 * time.Second
	// rebalanceTimeout is how long the group waits for a node that is storing records.
	rebalanceTimeout = 30 * time.Second
	heartbeatEvery   = time.Second
)

// farewell is how long a member that is ending waits for its last commit, and to leave.
const farewell = time.Second

const (
	defaultPrefetch = 500
	// maxUnpacked bounds what one compressed batch of records may grow to.
	maxUnpacked = 64 << 20
)

// Origin is what a source reads.
type Origin struct {
	Topic string `json:"topic"`
	// Group is the consumer group.
	Group string `json:"group"`
	// Prefetch is how many records a node stores at a time. 0 is the default.
	Prefetch int `json:"prefetch"`
}

// Validate returns a [*pawl.InvalidError] for what is wrong.
func (o Origin) Validate() error {
	switch {
	case o.Group == "" || len(o.Group) > 255:
		return input.Invalid("group", "must name a consumer group, in at most 255 bytes")
	case o.Prefetch < 0 || o.Prefetch > pawl.MaxBatch:
		return input.Invalid("prefetch", "must be from 1 to %d", pawl.MaxBatch)
	}
	return checkTopic(o.Topic)
}

// An inlet takes a batch, stores it, and commits, and lets no rebalance in between. A node
// that takes too long is put out of the group, and the broker then refuses its commit.
type inlet struct {
	broker Broker
	Origin
}

// Inlet reads a topic, which must exist.
func (b Broker) Inlet(origin Origin) connect.Inlet {
	origin.Prefetch = cmp.Or(origin.Prefetch, defaultPrefetch)
	return inlet{b, origin}
}

func (in inlet) Place() connect.Place { return in.broker.place(in.Topic) }

// member is the group's member of one Consume.
type member struct {
	inlet
	inbox *connect.Inbox
	about topic
	// ended is done, with the reason, once the member must stop.
	ended context.Context
	end   context.CancelCauseFunc
}

func (in inlet) Consume(ctx context.Context, inbox *connect.Inbox) error {
	// The watcher has its own client, so that a node with the wrong topic disturbs no group.
	watcher, err := in.broker.open()
	if err != nil {
		return err
	}
	defer watcher.close()
	m := &member{inlet: in, inbox: inbox}
	m.ended, m.end = context.WithCancelCause(ctx)
	defer m.end(nil)
	if m.about, err = watcher.describe(ctx, in.Topic, kmsg.ACLOperationRead); err != nil {
		return err
	}
	cl, err := in.broker.open(m.options()...)
	if err != nil {
		return err
	}
	defer leave(cl)

	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		m.end(watcher.watch(m.ended, m.about, kmsg.ACLOperationRead, func(t topic) {
			if lag, err := lagOf(m.ended, watcher.Client, t, in.Group); err == nil {
				inbox.SetLag(lag)
			}
		}))
	})
	for m.ended.Err() == nil {
		if err := m.takeBatch(cl.Client); err != nil {
			m.end(cl.explain(err))
		} else {
			cl.AllowRebalance()
		}
	}
	return context.Cause(m.ended)
}

func (m *member) options() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(m.Group), kgo.ConsumeTopics(m.Topic),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll(), kgo.OnPartitionsAssigned(m.assigned),
		// With an eager balancer a member holds no records while it joins, so it
		// cannot commit old ones under a new generation.
		kgo.Balancers(kgo.StickyBalancer(), kgo.RangeBalancer()),
		kgo.SessionTimeout(sessionTimeout), kgo.RebalanceTimeout(rebalanceTimeout), kgo.HeartbeatInterval(heartbeatEvery),
		// Committing past the markers that end transactions lets the lag reach 0.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(),
		// An offset out of range ends the member, and the next one reports it.
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(2 << 20), kgo.MaxDecompressBatchBytes(maxUnpacked),
	}
}

// leave hands the partitions on at once, if the broker is there to hear it.
func leave(cl *client) {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	cl.AllowRebalance()
	_ = cl.LeaveGroupContext(ctx) // otherwise its session times out
	cl.close()
}

// assigned runs before the client reads the partitions' offsets.
func (m *member) assigned(_ context.Context, cl *kgo.Client, partitions map[string][]int32) {
	if err := m.mendOffsets(cl, partitions[m.Topic]); err != nil {
		m.end(err)
		return
	}
	m.inbox.Up()
}

// takeBatch leaves rebalances blocked. After an error, the member must read no further.
func (m *member) takeBatch(cl *kgo.Client) error {
	fetches := cl.PollRecords(m.ended, m.Prefetch)
	if m.ended.Err() != nil {
		return nil
	}
	var messages []connect.Message
	next := map[int32]kgo.EpochOffset{}
	mark := m.about.mark()
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			if t.TopicID != [16]byte{} && t.TopicID != m.about.id {
				return madeAgain(m.Topic)
			}
			t.EachRecord(func(r *kgo.Record) {
				next[r.Partition] = kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}
				if !r.Attrs.IsControl() {
					messages = append(messages, messageOf(r, mark))
				}
			})
		}
	}
	if err := m.inbox.Take(m.ended, messages); err != nil {
		return err
	}
	// A commit that meets a rebalance is lost, and the records come again as repeats.
	if err := m.commit(cl, next); err != nil && !errors.Is(err, kerr.RebalanceInProgress) {
		return err
	}
	for _, failure := range fetches.Errors() {
		_, hadRecords := next[failure.Partition]
		if err := m.fetchFailed(cl, failure, hadRecords); err != nil {
			return err
		}
	}
	return nil
}

// fetchFailed returns nil if the member can go on. A failure that came with records may have
// more of them before it, so only the next member, which meets it alone, can pass over it.
func (m *member) fetchFailed(cl *kgo.Client, failure kgo.FetchError, hadRecords bool) error {
	if batch, ok := errors.AsType[*kgo.ErrDecompressTooLarge](failure.Err); ok && !hadRecords {
		if err := m.inbox.Missed(m.ended, m.span(batch.Partition, batch.Offset, batch.NextOffset), reasonUnpacked); err != nil {
			return err
		}
		past := map[int32]kgo.EpochOffset{batch.Partition: {Epoch: batch.Epoch, Offset: batch.NextOffset}}
		cl.SetOffsets(map[string]map[int32]kgo.EpochOffset{m.Topic: past})
		return m.commit(cl, past)
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](failure.Err); ok {
		return m.inbox.Missed(m.ended, m.span(loss.Partition, loss.ResetTo, loss.ConsumedTo), reasonTruncated)
	}
	switch _, ofGroup := errors.AsType[*kgo.ErrGroupSession](failure.Err); {
	case ofGroup:
		return fmt.Errorf("take part in the group %s: %w", m.Group, failure.Err)
	case errors.Is(failure.Err, kerr.UnknownTopicID):
		return madeAgain(m.Topic)
	}
	return fmt.Errorf("read partition %d of the topic %s: %w", failure.Partition, m.Topic, failure.Err)
}

// messageOf gives a position that no other record has had. An offset is used again in another
// topic of the same name, which the mark tells, and in a log that lost its end, which the time does.
func messageOf(r *kgo.Record, mark string) connect.Message {
	m := connect.Message{
		Position: fmt.Sprintf("%s/%d/%d#%s.%d", r.Topic, r.Partition, r.Offset, mark, r.Timestamp.UnixMilli()),
		Key:      string(r.Key), Body: r.Value,
	}
	for _, header := range r.Headers {
		switch header.Key {
		case idHeader:
			m.ID = string(header.Value)
		case traceparentHeader:
			m.Traceparent = string(header.Value)
		case tracestateHeader:
			m.Tracestate = string(header.Value)
		}
	}
	return m
}
