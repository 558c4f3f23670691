package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Tests shorten these.
var (
	// answerTimeout is how long a broker has for one request.
	answerTimeout = 5 * time.Second
	// lookEvery is how often a connector looks at its topic.
	lookEvery = 2 * time.Second
)

// client is one set of connections to a cluster.
type client struct {
	*kgo.Client
	broker Broker
	cancel context.CancelFunc
	// hungUpOnLogin is set when a broker answers a login by closing the connection.
	hungUpOnLogin atomic.Bool
}

// open dials nothing yet, unless the options name a topic to consume.
func (b Broker) open(options ...kgo.Opt) (*client, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cl := &client{broker: b, cancel: cancel}
	options = append(options,
		kgo.WithContext(ctx), kgo.WithHooks(cl), kgo.ClientID("pawl"), kgo.DisableClientMetrics(),
		kgo.SeedBrokers(b.Seeds...), kgo.Dialer(b.dial),
		kgo.RequestTimeoutOverhead(answerTimeout), kgo.RetryTimeout(answerTimeout),
		// Follow a new leader at once, and new partitions soon.
		kgo.MetadataMinAge(250*time.Millisecond), kgo.MetadataMaxAge(30*time.Second),
	)
	if b.SASL != nil {
		options = append(options, kgo.SASL(b.SASL.mechanism()))
	}
	var err error
	if cl.Client, err = kgo.NewClient(options...); err != nil {
		cancel()
	}
	return cl, err
}

// close waits for no broker. Once it has returned, nothing more is sent.
func (cl *client) close() {
	cl.cancel()
	cl.CloseAllowingRebalance()
}

// OnBrokerRead is a [kgo.HookBrokerRead].
func (cl *client) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == kmsg.SASLAuthenticate.Int16() {
		cl.hungUpOnLogin.Store(errors.Is(err, io.EOF))
	}
}

// dial returns a connection that drops its unsent bytes when it is closed. The
// system would otherwise go on sending an abandoned record for minutes.
func (b Broker) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	_ = raw.(*net.TCPConn).SetLinger(0) // a broken connection fails at its first write
	if b.TLS == nil {
		return raw, nil
	}
	config, err := b.TLS.Load()
	if err != nil {
		raw.Close()
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	config.ServerName = cmp.Or(config.ServerName, host)
	secure := tls.Client(raw, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		raw.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", address, err)
	}
	return abrupt{secure, raw}, nil
}

// abrupt skips TLS's farewell, which would wait for a broker that reads nothing.
type abrupt struct {
	net.Conn
	raw net.Conn
}

func (a abrupt) Close() error { return a.raw.Close() }

// explain words an error of a request for the person who has to mend it.
func (cl *client) explain(err error) error {
	switch login := cl.broker.SASL; {
	case login == nil:
	case errors.Is(err, kerr.SaslAuthenticationFailed), cl.hungUpOnLogin.Load():
		// The broker's own words are left out, since they could quote the login.
		return fmt.Errorf("the broker refused the %v", login)
	case errors.Is(err, kerr.UnsupportedSaslMechanism):
		return fmt.Errorf("the broker does not offer %s logins", login.name())
	case errors.Is(err, kerr.IllegalSaslState):
		return errors.New("the broker expects no login on this port")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the broker did not answer in time: %w", err)
	}
	return err
}
