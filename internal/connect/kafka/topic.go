package kafka

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic is what the cluster says of one.
type topic struct {
	name    string
	cluster string
	// id changes when the topic is made again. Before Kafka 2.8 it is zero.
	id         [16]byte
	partitions []kmsg.MetadataResponseTopicPartition
}

// topicError marks the errors of a cluster that works, about a topic that does not.
type topicError struct{ error }

func (e topicError) Unwrap() error { return e.error }

var errNoTopic = errors.New("does not exist")

func madeAgain(name string) error {
	return topicError{fmt.Errorf("the topic %s was deleted and made again", name)}
}

// describe fails unless the topic exists and the account may do need to it.
func (cl *client) describe(ctx context.Context, name string, need kmsg.ACLOperation) (topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	request.IncludeTopicAuthorizedOperations = true
	response, err := cl.askAny(ctx, request)
	if err != nil {
		return topic{}, err
	}
	if len(response.Topics) != 1 {
		return topic{}, fmt.Errorf("the broker described %d topics when asked for one", len(response.Topics))
	}
	about := response.Topics[0]
	// A broker that does not say what is allowed gives a negative number, or 0.
	forbidden := about.AuthorizedOperations > 0 && about.AuthorizedOperations&(1<<need) == 0
	switch err := kerr.ErrorForCode(about.ErrorCode); {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return topic{}, topicError{fmt.Errorf("the topic %s %w", name, errNoTopic)}
	case errors.Is(err, kerr.TopicAuthorizationFailed), err == nil && forbidden:
		return topic{}, topicError{fmt.Errorf("the account has no %s permission on the topic %s", need, name)}
	case err != nil:
		return topic{}, fmt.Errorf("describe the topic %s: %w", name, err)
	}
	return topic{name, *cmp.Or(response.ClusterID, new("")), about.TopicID, about.Partitions}, nil
}

// askAny asks each broker once, so that a failure's cause is not hidden by retries. It
// uses the addresses that the cluster advertises, since records travel by those.
func (cl *client) askAny(ctx context.Context, request *kmsg.MetadataRequest) (*kmsg.MetadataResponse, error) {
	if len(cl.DiscoveredBrokers()) == 0 {
		if err := cl.Ping(ctx); err != nil {
			return nil, fmt.Errorf("connect to %v: %w", cl.broker, cl.explain(err))
		}
	}
	failure := errors.New("it names none")
	for _, broker := range cl.DiscoveredBrokers() {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		response, err := request.RequestWith(ctx, broker)
		cancel()
		if err == nil {
			return response, nil
		}
		failure = err
	}
	return nil, fmt.Errorf("no broker answers at the address that the cluster gives for it: %w", cl.explain(failure))
}

// watch calls seen with each look at the topic, beginning with first, until the topic
// cannot be used or is no longer the same one.
func (cl *client) watch(ctx context.Context, first topic, need kmsg.ACLOperation, seen func(topic)) error {
	for now := first; ; {
		seen(now)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lookEvery):
		}
		var err error
		switch now, err = cl.describe(ctx, first.name, need); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case now.id != first.id || now.cluster != first.cluster:
			return madeAgain(first.name)
		}
	}
}

// shortfall names a partition that may be unable to take records, if there is one.
func (t topic) shortfall() string {
	for _, p := range t.partitions {
		switch {
		case p.Leader < 0:
			return fmt.Sprintf("partition %d has no leader", p.Partition)
		case len(p.ISR) < len(p.Replicas):
			return fmt.Sprintf("partition %d has %d of its %d replicas in sync", p.Partition, len(p.ISR), len(p.Replicas))
		}
	}
	return ""
}

func (t topic) String() string {
	text := fmt.Sprintf("the topic %s has %s", t.name, count(len(t.partitions), "partition"))
	if shortfall := t.shortfall(); shortfall != "" {
		text += " (" + shortfall + ")"
	}
	return text
}

// mark tells the topic from others that have had its name, in any cluster.
func (t topic) mark() string {
	sum := sha256.Sum256(append(t.id[:], t.cluster...))
	return hex.EncodeToString(sum[:8])
}
