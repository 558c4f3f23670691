// Package kafka is the delivery to, and the source from, Kafka.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
)

// The headers of a record.
const idHeader, traceparentHeader, tracestateHeader = "message-id", "traceparent", "tracestate"

// Broker says how to reach a cluster. It prints without its credentials.
type Broker struct {
	Seeds []string     `json:"seeds"`
	TLS   *connect.TLS `json:"tls"`
	SASL  *Login       `json:"sasl"`
	// Name is the broker's in the configuration.
	Name string `json:"-"`
}

func (b Broker) String() string { return strings.Join(b.Seeds, ",") }

// Login is a SASL account. It prints without its password.
type Login struct {
	Mechanism string `json:"mechanism"`
	User      string `json:"user"`
	Password  string `json:"password"`
}

func (l Login) String() string { return fmt.Sprintf("%s login of %q", l.name(), l.User) }

func (l Login) name() string { return strings.ToUpper(l.Mechanism) }

// mechanism is nil for an unknown one.
func (l Login) mechanism() sasl.Mechanism {
	switch l.name() {
	case "PLAIN":
		return plain.Auth{User: l.User, Pass: l.Password}.AsMechanism()
	case "SCRAM-SHA-256":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha512Mechanism()
	}
	return nil
}

// Validate returns a *pawl.InvalidError for what is wrong. It reads no file.
func (b Broker) Validate() error {
	if len(b.Seeds) == 0 {
		return input.Invalid("seeds", "must list at least one host and port")
	}
	for i, seed := range b.Seeds {
		host, port, _ := net.SplitHostPort(seed)
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, "@/, ") {
			return input.Invalid(fmt.Sprintf("seeds[%d]", i), "must be one host and port, such as kafka:9092")
		}
	}
	switch {
	case b.SASL == nil:
	case b.SASL.mechanism() == nil:
		return input.Invalid("sasl.mechanism", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case b.SASL.User == "" || b.SASL.Password == "":
		return input.Invalid("sasl", "needs both user and password")
	}
	return nil
}

var topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func checkTopic(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return input.Invalid("topic", "must be from 1 to 249 letters, digits or . _ -")
	}
	return nil
}

func (b Broker) place(topic string) connect.Place {
	return connect.Place{Kind: "kafka", Broker: b.Name, Target: "topic " + topic}
}

// Ping signs in to every broker of the cluster, and says what answered.
func (b Broker) Ping(ctx context.Context) (detail string, err error) {
	return b.inspect(func(cl *client) (string, error) {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{} // nil would mean all
		cluster, err := cl.askAny(ctx, request)
		if err != nil {
			return "", err
		}
		for _, node := range cluster.Brokers {
			if _, err := request.RequestWith(ctx, cl.Broker(int(node.NodeID))); err != nil {
				return "", fmt.Errorf("reach broker %d: %w", node.NodeID, cl.explain(err))
			}
		}
		return fmt.Sprintf("the cluster %s answers, with %s", *cmp.Or(cluster.ClusterID, new(b.String())), count(len(cluster.Brokers), "broker")), nil
	})
}

// InspectTarget says whether a delivery could send. It creates nothing.
func (b Broker) InspectTarget(ctx context.Context, target Target) (detail string, err error) {
	return b.inspect(func(cl *client) (string, error) {
		t, err := cl.describe(ctx, target.Topic, kmsg.ACLOperationWrite)
		return t.String(), err
	})
}

// InspectOrigin says whether a source could read, and how much. It does not join the group.
func (b Broker) InspectOrigin(ctx context.Context, origin Origin) (detail string, err error) {
	return b.inspect(func(cl *client) (string, error) {
		t, err := cl.describe(ctx, origin.Topic, kmsg.ACLOperationRead)
		if err != nil {
			return "", err
		}
		lag, err := lagOf(ctx, cl.Client, t, origin.Group)
		return fmt.Sprintf("%v, and the group %s has %d to read", t, origin.Group, lag), err
	})
}

func (b Broker) inspect(look func(*client) (string, error)) (detail string, err error) {
	cl, err := b.open()
	if err != nil {
		return "", err
	}
	defer cl.close()
	if detail, err = look(cl); err != nil {
		return "", err
	}
	return detail, nil
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
