// Package rabbitmq is the delivery to, and the source from, RabbitMQ. Each has
// a connection of its own, so an alarm that blocks publishers holds up no source.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/input"
)

const (
	kind = "rabbitmq"
	// setUpTimeout bounds connecting, and all that precedes the first message.
	setUpTimeout = 10 * time.Second
	// The headers of a message.
	groupHeader, parentHeader, stateHeader = "pawl-group", "traceparent", "tracestate"
)

// Broker says how to reach a RabbitMQ. It prints without its credentials.
type Broker struct {
	URL string `json:"url"`
	// Password, which needs no escapes, replaces that in URL.
	Password string `json:"password"`
	// Auth is "plain", the default, or "external", which is by the client's certificate.
	Auth string       `json:"auth"`
	TLS  *connect.TLS `json:"tls"`
	// Name is the broker's in the configuration.
	Name string `json:"-"`
}

func (b Broker) String() string {
	uri, err := b.parse()
	if err != nil {
		return kind
	}
	return uri.Scheme + "://" + net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)) + "/" + url.PathEscape(strings.TrimPrefix(uri.Vhost, "/"))
}

// parse drops the libraries' errors, which quote the URL.
func (b Broker) parse() (amqp.URI, error) {
	uri, err := amqp.ParseURI(b.URL)
	_, rest, _ := strings.Cut(b.URL, "://")
	// With a bare / ? or # in a password, its parts would pass for a port and a virtual host.
	end := strings.IndexAny(rest, "/?#")
	if err != nil || rest == "" || end >= 0 && strings.Contains(rest[end:], "@") {
		return uri, input.Invalid("url", "must be like amqp://user:password@host:5672/vhost, or amqps://; percent-encode any / ? # @ %% or space in a password, or give it as password")
	}
	if b.Password != "" {
		uri.Password = b.Password
	}
	return uri, nil
}

// Validate returns a *pawl.InvalidError for what is wrong. It reads no file.
func (b Broker) Validate() error {
	switch uri, err := b.parse(); {
	case err != nil:
		return err
	case b.TLS != nil && uri.Scheme != "amqps":
		return input.Invalid("url", "must begin with amqps:// when tls is given")
	case b.Auth != "" && b.Auth != "plain" && b.Auth != "external":
		return input.Invalid("auth", "must be plain or external")
	case b.Auth == "external" && (b.TLS == nil || b.TLS.Cert == ""):
		return input.Invalid("auth", "is external, which needs tls.cert and tls.key")
	}
	return nil
}

// connection is one to a broker. The library's calls take no context, and wait
// for as long as the broker does, so they are ended by closing the socket.
type connection struct {
	*amqp.Connection
	// alive ends with the connection, and its cause says why.
	alive context.Context
	sever context.CancelCauseFunc
}

// open connects and runs setUp. purpose names the connection in the broker's own lists.
func (b Broker) open(ctx context.Context, purpose string, setUp func(*connection) error) (*connection, error) {
	c := &connection{}
	c.alive, c.sever = context.WithCancelCause(context.Background())
	ctx, cancel := context.WithTimeoutCause(ctx, setUpTimeout, errors.New("no answer within "+setUpTimeout.String()))
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.sever(context.Cause(ctx)) })()
	err := c.dial(b, purpose)
	if err != nil {
		err = fmt.Errorf("connect to %v: %w", b, explain(err))
	} else {
		err = setUp(c)
	}
	if err == nil {
		return c, nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("connect to %v: %w", b, context.Cause(ctx))
	}
	c.close()
	return nil, err
}

func (c *connection) dial(b Broker, purpose string) error {
	uri, err := b.parse()
	if err != nil {
		return err
	}
	config := amqp.Config{Properties: amqp.NewConnectionProperties(), Dial: func(network, address string) (net.Conn, error) {
		raw, err := new(net.Dialer).DialContext(c.alive, network, address)
		if err != nil {
			return nil, err
		}
		s := newSocket(raw)
		context.AfterFunc(c.alive, func() { _ = s.Close() })
		return s, nil
	}}
	config.Properties.SetClientConnectionName("pawl " + purpose)
	if b.Auth == "external" {
		config.SASL = []amqp.Authentication{&amqp.ExternalAuth{}}
	} else if b.Password != "" {
		config.SASL = []amqp.Authentication{uri.PlainAuth()}
	}
	if b.TLS != nil {
		if config.TLSClientConfig, err = b.TLS.Load(); err != nil {
			return err
		}
	}
	conn, err := amqp.DialConfig(b.URL, config)
	if err != nil {
		return err
	}
	c.Connection = conn
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	go func() { c.sever(fmt.Errorf("the connection to %v ended: %w", b, closeReason(closed))) }()
	return nil
}

// close says goodbye, unless the broker takes too long over that.
func (c *connection) close() {
	defer c.sever(net.ErrClosed)
	defer time.AfterFunc(time.Second, func() { c.sever(net.ErrClosed) }).Stop()
	if c.Connection != nil {
		_ = c.Close()
	}
}

// closeReason waits for a connection or a channel to close.
func closeReason(closed <-chan *amqp.Error) error {
	if reason := <-closed; reason != nil {
		return explain(reason)
	}
	return explain(amqp.ErrClosed)
}

// brokerError is an AMQP exception, worded for people.
type brokerError struct {
	code   int
	reason string
}

func (e brokerError) Error() string { return e.reason }

func explain(err error) error {
	if exception, ok := errors.AsType[*amqp.Error](err); ok {
		return brokerError{exception.Code, exception.Reason}
	}
	return err
}

func hasCode(err error, code int) bool {
	exception, ok := errors.AsType[brokerError](err)
	return ok && exception.code == code
}

// ask runs fn on a channel of its own, since a refusal closes the channel.
func (c *connection) ask(what string, fn func(*amqp.Channel) error) error {
	channel, err := c.Channel()
	if err == nil {
		defer channel.Close()
		err = fn(channel)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, explain(err))
	}
	return nil
}

// findQueue returns how many of a queue's messages are ready.
func (c *connection) findQueue(name string) (ready int, err error) {
	err = c.ask("find queue "+name, func(channel *amqp.Channel) error {
		queue, err := channel.QueueDeclarePassive(name, true, false, false, false, nil)
		ready = queue.Messages
		return err
	})
	return ready, err
}

// ensureQueue declares only a missing queue: declaring one that has other arguments is refused.
func (c *connection) ensureQueue(name string) error {
	if _, err := c.findQueue(name); !hasCode(err, amqp.NotFound) {
		return err
	}
	return c.ask("declare queue "+name, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, nil)
		return err
	})
}

func (c *connection) findExchange(name string) error {
	return c.ask("find exchange "+name, func(channel *amqp.Channel) error {
		return channel.ExchangeDeclarePassive(name, amqp.ExchangeDirect, true, false, false, false, nil)
	})
}

// Ping signs in, and says what answered.
func (b Broker) Ping(ctx context.Context) (detail string, err error) {
	return b.inspect(ctx, func(c *connection) (string, error) {
		return fmt.Sprintf("%v answers, and is %v %v", b, c.Properties["product"], c.Properties["version"]), nil
	})
}

// Inspect says whether a queue or an exchange is there. It creates nothing.
func (b Broker) Inspect(ctx context.Context, target Target) (detail string, err error) {
	return b.inspect(ctx, func(c *connection) (string, error) {
		if target.Queue == "" {
			return "exchange " + target.Exchange + " exists", c.findExchange(target.Exchange)
		}
		ready, err := c.findQueue(target.Queue)
		if hasCode(err, amqp.NotFound) {
			return "queue " + target.Queue + " is missing, and will be declared as durable", nil
		}
		return fmt.Sprintf("queue %s exists, with %d ready", target.Queue, ready), err
	})
}

func (b Broker) inspect(ctx context.Context, look func(*connection) (string, error)) (detail string, err error) {
	c, err := b.open(ctx, "check", func(c *connection) (err error) {
		detail, err = look(c)
		return err
	})
	if err != nil {
		return "", err
	}
	c.close()
	return detail, nil
}
