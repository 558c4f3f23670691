package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	reasonDeleted   = "Kafka deleted these offsets before they were read"
	reasonUnpacked  = "the batch at these offsets unpacks to more than 64 MiB, and was left in Kafka"
	reasonTruncated = "Kafka no longer has these offsets, which had been read; it may have lost others"
)

// markPrefix begins the metadata of a commit, which names the topic that the offset counts in.
const markPrefix = "pawl topic "

// commit gets a little time even when the member ends, since its records are stored.
func (m *member) commit(cl *kgo.Client, next map[int32]kgo.EpochOffset) (failure error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(m.ended, func() { time.AfterFunc(farewell, cancel) })()
	ctx = kgo.PreCommitFnContext(ctx, func(request *kmsg.OffsetCommitRequest) error {
		for _, t := range request.Topics { // the client leaves out a topic that was made again
			for i := range t.Partitions {
				t.Partitions[i].Metadata = new(markPrefix + m.about.mark())
			}
		}
		return nil
	})
	cl.CommitOffsetsSync(ctx, map[string]map[int32]kgo.EpochOffset{m.Topic: next},
		func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
			for i := 0; err == nil && i < len(response.Topics); i++ {
				for _, p := range response.Topics[i].Partitions {
					if p.ErrorCode != 0 {
						err = kerr.ErrorForCode(p.ErrorCode)
					}
				}
			}
			if err != nil {
				failure = fmt.Errorf("commit the offsets of the group %s: %w", m.Group, err)
			}
		})
	return failure
}

// mendOffsets moves a partition to its first record if the group's offset has no place in it.
// Records that may have been missed are reported first. Offsets of a topic that has been made
// again, or copied from another cluster, would otherwise pass over its first records.
func (m *member) mendOffsets(cl *kgo.Client, partitions []int32) error {
	admin := kadm.NewClient(cl)
	commits, err := commitsOf(m.ended, admin, m.Topic, m.Group)
	if err != nil || len(commits) == 0 || len(partitions) == 0 {
		return err
	}
	// A partition with no leader is left out of these, and must not hold up the others.
	starts, _ := admin.ListStartOffsets(m.ended, m.Topic)
	ends, _ := admin.ListEndOffsets(m.ended, m.Topic)
	mended := map[int32]kgo.EpochOffset{}
	for _, p := range partitions {
		commit, committed := commits[p]
		start, hasStart := m.about.offsetIn(starts, p)
		end, hasEnd := m.about.offsetIn(ends, p)
		switch {
		case !committed:
			continue
		case m.about.isForeign(commit) && !hasStart:
			return fmt.Errorf("partition %d of the topic %s is not available", p, m.Topic)
		case m.about.isForeign(commit):
		case hasStart && commit.At < start:
			err = m.inbox.Missed(m.ended, m.span(p, commit.At, start), reasonDeleted)
		case hasStart && hasEnd && commit.At > end:
			err = m.inbox.Missed(m.ended, m.span(p, end, commit.At), reasonTruncated)
		default:
			continue
		}
		if err != nil {
			return err
		}
		mended[p] = kgo.EpochOffset{Epoch: -1, Offset: start}
	}
	return m.commit(cl, mended)
}

// span names the offsets from one up to another, which is not among them.
func (m *member) span(partition int32, from, until int64) string {
	return fmt.Sprintf("%s/%d/%d-%d#%s", m.Topic, partition, from, until-1, m.about.mark())
}

// isForeign reports whether Pawl made the commit in another topic of this name.
func (t topic) isForeign(commit kadm.Offset) bool {
	mark, ours := strings.CutPrefix(commit.Metadata, markPrefix)
	return ours && mark != t.mark()
}

func (t topic) offsetIn(list kadm.ListedOffsets, partition int32) (offset int64, known bool) {
	listed, ok := list.Lookup(t.name, partition)
	return listed.Offset, ok && listed.Err == nil && listed.Offset >= 0
}

// commitsOf leaves out the partitions in which the group has committed nothing.
func commitsOf(ctx context.Context, admin *kadm.Client, topic, group string) (map[int32]kadm.Offset, error) {
	all, err := admin.FetchOffsets(ctx, group)
	commits := map[int32]kadm.Offset{}
	for p, commit := range all[topic] {
		if commit.Err != nil {
			err = commit.Err
		} else if commit.At >= 0 {
			commits[p] = commit.Offset
		}
	}
	switch {
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return nil, fmt.Errorf("the account has no permission on the group %s", group)
	case err != nil && !errors.Is(err, kerr.GroupIDNotFound):
		return nil, fmt.Errorf("read the offsets of the group %s: %w", group, err)
	}
	return commits, nil
}

// lagOf counts the offsets that the whole group has yet to commit, up to any open transaction.
func lagOf(ctx context.Context, cl *kgo.Client, t topic, group string) (lag int64, err error) {
	admin := kadm.NewClient(cl)
	commits, err := commitsOf(ctx, admin, t.name, group)
	if err != nil {
		return 0, err
	}
	starts, startErr := admin.ListStartOffsets(ctx, t.name)
	ends, endErr := admin.ListCommittedOffsets(ctx, t.name)
	if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
		return 0, fmt.Errorf("read the offsets of the topic %s: %w", t.name, err)
	}
	for p, end := range ends[t.name] {
		next := starts[t.name][p].Offset
		if commit, ok := commits[p]; ok && !t.isForeign(commit) {
			next = max(next, commit.At)
		}
		lag += max(0, end.Offset-next)
	}
	return lag, nil
}
