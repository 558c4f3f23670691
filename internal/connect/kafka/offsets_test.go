package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestACommitFailsOnceItsTopicIsMadeAgain(t *testing.T) {
	r := newRig(t, 1)
	r.produce(numbered(0, 3, 1)...)
	cl, err := r.broker.open(kgo.ConsumerGroup(testGroup), kgo.ConsumeTopics(testTopic), kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll())
	must(t, err)
	defer cl.close()
	must(t, cl.PollRecords(t.Context(), 1).Err())
	must(t, r.DeleteTopic(testTopic))
	must(t, r.CreateTopic(testTopic, 1, nil))

	m := &member{inlet: inlet{r.broker, Origin{Topic: testTopic, Group: testGroup}}, ended: t.Context()}
	// These commits are never sent: they show when the client has learnt of the new topic.
	seen := make(chan struct{}, 1)
	await(t, "the client to leave the topic out", func() bool {
		cl.ForceMetadataRefresh()
		cl.CommitOffsetsSync(kgo.PreCommitFnContext(t.Context(), func(request *kmsg.OffsetCommitRequest) error {
			if len(request.Topics) == 0 {
				seen <- struct{}{}
			}
			return errUnanswered
		}), map[string]map[int32]kgo.EpochOffset{testTopic: {0: {Offset: 1}}}, nil)
		return len(seen) > 0
	})
	if err := m.commit(cl.Client, map[int32]kgo.EpochOffset{0: {Offset: 1}}); err == nil || r.committed() != 0 {
		t.Errorf("the commit gave %v, and the offset is %d", err, r.committed())
	}
}
