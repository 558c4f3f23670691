package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pawl/pawl/internal/connect"
)

// OwnTopic is one that Pawl creates whenever it connects and finds it missing.
// One that exists is left alone, so the account then needs no right to create.
type OwnTopic struct {
	Broker     Broker
	Name       string
	Partitions int32
}

// Outlet is [Broker.Outlet] for the topic.
func (t OwnTopic) Outlet() connect.Outlet { return creatingOutlet{t.Broker.Outlet(Target{t.Name}), t} }

// Inlet is [Broker.Inlet] for the topic.
func (t OwnTopic) Inlet(group string, prefetch int) connect.Inlet {
	return creatingInlet{t.Broker.Inlet(Origin{t.Name, group, prefetch}), t}
}

type creatingOutlet struct {
	connect.Outlet
	topic OwnTopic
}

func (o creatingOutlet) Hold(ctx context.Context, status *connect.Status) error {
	if err := o.topic.ensure(ctx); err != nil {
		return err
	}
	return o.Outlet.Hold(ctx, status)
}

type creatingInlet struct {
	connect.Inlet
	topic OwnTopic
}

func (in creatingInlet) Consume(ctx context.Context, inbox *connect.Inbox) error {
	if err := in.topic.ensure(ctx); err != nil {
		return err
	}
	return in.Inlet.Consume(ctx, inbox)
}

// Check says what it found, and creates nothing.
func (t OwnTopic) Check(ctx context.Context) (string, error) { return t.look(ctx, true) }

func (t OwnTopic) ensure(ctx context.Context) error {
	_, err := t.look(ctx, false)
	return err
}

// look creates a missing topic, or only asks whether it could.
func (t OwnTopic) look(ctx context.Context, onlyAsk bool) (detail string, err error) {
	cl, err := t.Broker.open()
	if err != nil {
		return "", err
	}
	defer cl.close()
	found, err := cl.describe(ctx, t.Name, kmsg.ACLOperationWrite)
	if !errors.Is(err, errNoTopic) {
		return found.String(), err
	}
	create := kadm.NewClient(cl.Client).CreateTopics
	if onlyAsk {
		create = kadm.NewClient(cl.Client).ValidateCreateTopics
	}
	const clustersReplication = -1
	answers, err := create(ctx, t.Partitions, clustersReplication, nil, t.Name)
	if err == nil {
		err = answers.Error()
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return "", fmt.Errorf("create the missing topic %s: %w", t.Name, cl.explain(err))
	}
	return "the topic is missing, and will be created", nil
}
