package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/connect"
)

const outboxBacklog = 40_000

func init() {
	var scenarios []scenario
	if rabbitURL != "" {
		scenarios = []scenario{
			// A single forwarder, which is how Watermill comes, could not finish the whole backlog in time.
			{"to-rabbitmq", append(rabbitOutboxes(0), watermillOutbox(1, outboxBacklog/20, 0))},
			{"to-rabbitmq-in-groups", rabbitOutboxes(4)},
			{"from-rabbitmq", []contender{enter("pawl", nil, openRabbitQueue, takeIn[*rabbitQueue])}},
		}
	}
	register(suite{name: "outbox", setUp: time.Minute, scenarios: append(scenarios, []scenario{
		{"to-kfake-simulator", []contender{pawlOutbox(openFakeTopic, 0)}},
		{"from-kfake-simulator", []contender{enter("pawl", nil, openFakeTopic, takeIn[*fakeTopic])}},
	}...)})
}

// brokerPlace is one run's own queue or topic, as a client that is no contender sees it.
type brokerPlace interface {
	outlet() connect.Outlet
	inlet() connect.Inlet
	// fill returns once the broker has the bodies, each under an id of its own.
	fill(ctx context.Context, bodies [][]byte) error
	// waiting is how many messages no consumer has finished with.
	waiting(ctx context.Context) (int, error)
	// read returns the first count bodies.
	read(ctx context.Context, count int) ([][]byte, error)
	close() error
}

// outbox is a table of messages, and the means to send them on.
type outbox interface {
	// put deals messages round so many groups, if there are any.
	put(ctx context.Context, batch []message, groups int) error
	forward(ctx context.Context) (stop func() error, err error)
	// awaitRecorded returns once the database has every message as sent.
	awaitRecorded(ctx context.Context) error
	close() error
}

// rabbitOutboxes enters Watermill twice, since its best count of forwarders depends on the machine.
func rabbitOutboxes(groupSize int) []contender {
	return []contender{pawlOutbox(openRabbitQueue, groupSize), watermillOutbox(64, outboxBacklog, groupSize), watermillOutbox(128, outboxBacklog, groupSize)}
}

func pawlOutbox[P brokerPlace](open func(context.Context, trial) (P, error), groupSize int) contender {
	return enter("pawl", nil, open, func(ctx context.Context, t trial, place P) (outcome, error) {
		engine, err := openPawl(ctx, t)
		if err != nil {
			return outcome{}, err
		}
		return sendOut(ctx, t, &pawlSender{engine, t, place.outlet()}, place, outboxBacklog, groupSize)
	})
}

func watermillOutbox(forwarders, backlog, groupSize int) contender {
	name := fmt.Sprint("watermill-", forwarders)
	return enter(name, []string{postgres, mysql, mariadb}, openRabbitQueue, func(ctx context.Context, t trial, queue *rabbitQueue) (outcome, error) {
		mill, err := openWatermill(ctx, t, queue, forwarders)
		if err != nil {
			return outcome{}, err
		}
		return sendOut(ctx, t, mill, queue, backlog, groupSize)
	})
}

// sendOut times a backlog from before connecting until the broker has it all, and the database knows that.
func sendOut(ctx context.Context, t trial, o outbox, place brokerPlace, backlog, groupSize int) (result outcome, err error) {
	defer func() { err = errors.Join(err, o.close()) }()
	count, groups := t.backlog(backlog), 0
	if groupSize > 0 {
		groups = max(1, count/groupSize)
	}
	if err := newBacklog(count).load(ctx, t, func(ctx context.Context, batch []message) error { return o.put(ctx, batch, groups) }); err != nil {
		return outcome{}, err
	}
	took, err := timeRunning(ctx, o.forward, func(ctx context.Context) error {
		if err := awaitWaiting(ctx, place, func(n int) bool { return n >= count }); err != nil {
			return err
		}
		return o.awaitRecorded(ctx)
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(count, "messages", took), expectSent(ctx, place, count, groups)
}

func timeRunning(ctx context.Context, start func(context.Context) (stop func() error, err error), await func(context.Context) error) (time.Duration, error) {
	stop := func() error { return nil }
	took, err := timed(ctx, func(ctx context.Context) error {
		started, err := start(ctx)
		if err != nil {
			return err
		}
		stop = started
		return await(ctx)
	})
	return took, errors.Join(err, stop())
}

func awaitWaiting(ctx context.Context, place brokerPlace, enough func(int) bool) error {
	for {
		n, err := place.waiting(ctx)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return fmt.Errorf("with %d messages at the broker: %w", n, err)
		}
		if enough(n) {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// expectSent checks that the broker has each message once, and each group in order.
func expectSent(ctx context.Context, place brokerPlace, count, groups int) error {
	waiting, err := place.waiting(ctx)
	if err = errors.Join(err, expect("messages at the broker", waiting, count)); err != nil {
		return err
	}
	bodies, err := place.read(ctx, count)
	seen, early := map[int]bool{}, 0
	for _, body := range bodies {
		var m message
		if err := json.Unmarshal(body, &m); err != nil {
			return err
		}
		if seen[m.N] = true; groups > 0 && m.N >= groups && !seen[m.N-groups] {
			early++
		}
	}
	return errors.Join(err, expect("different messages", len(seen), count), expect("messages out of order", early, 0))
}

// takeIn times a backlog from before connecting until the broker has handed it all over, and each message is a job.
func takeIn[P brokerPlace](ctx context.Context, t trial, place P) (result outcome, err error) {
	bodies, source := make([][]byte, t.backlog(outboxBacklog)), newMessages(t.payload)
	for i := range bodies {
		bodies[i], _ = json.Marshal(source.plain(i)) // it has only strings and numbers
	}
	if err := place.fill(ctx, bodies); err != nil {
		return outcome{}, fmt.Errorf("load the backlog: %w", err)
	}
	p, err := openPawl(ctx, t)
	if err != nil {
		return outcome{}, err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	took, err := timeRunning(ctx, func(ctx context.Context) (func() error, error) {
		return p.connect(ctx, func(hub *connect.Hub) { hub.Receive("bench", []string{p.queue.Name()}, place.inlet()) }), nil
	}, func(ctx context.Context) error {
		if err := awaitWaiting(ctx, place, func(n int) bool { return n == 0 }); err != nil {
			return err
		}
		return t.awaitEmpty(ctx, fmt.Sprintf("(SELECT count(*) AS n FROM %s) AS jobs WHERE n < %d", p.rows().ready, len(bodies)))
	})
	if err != nil {
		return outcome{}, err
	}
	return rate(len(bodies), "messages", took), t.expectRows(ctx, p.rows().ready, len(bodies))
}

// connect runs the engine with the connectors that add makes, as a server does.
func (p *pawlEngine) connect(ctx context.Context, add func(*connect.Hub)) (stop func() error) {
	hub := connect.New(p.client, engineLog)
	add(hub)
	ctx, cancel := context.WithCancel(ctx)
	hub.Start(ctx)
	ended := make(chan error, 1)
	go func() { ended <- p.client.Run(ctx) }()
	return func() error {
		defer hub.Close()
		cancel()
		return <-ended
	}
}

// pawlSender is a queue with a delivery, and no setting of its own.
type pawlSender struct {
	*pawlEngine
	trial  trial
	outlet connect.Outlet
}

func (p *pawlSender) put(ctx context.Context, batch []message, groups int) error {
	if groups == 0 {
		return p.enqueueMany(ctx, batch)
	}
	requests := make([]pawl.Request, len(batch))
	for i, m := range batch {
		requests[i] = p.queue.Request(m, pawl.Group(strconv.Itoa(m.N%groups)))
	}
	_, err := p.client.Enqueue(ctx, requests...)
	return err
}

func (p *pawlSender) forward(ctx context.Context) (stop func() error, err error) {
	return p.connect(ctx, func(hub *connect.Hub) { hub.Deliver(p.queue.Name(), p.outlet) }), nil
}

func (p *pawlSender) awaitRecorded(ctx context.Context) error {
	return p.trial.awaitEmpty(ctx, p.rows().running)
}
