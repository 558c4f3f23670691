package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
)

type queuesCommand struct {
	remoteFlags
	List    queuesList    `cmd:"" default:"withargs" help:"List queues with their counts. This is the default."`
	Show    queuesShow    `cmd:"" help:"Show a queue's settings and counts."`
	Set     queuesSet     `cmd:"" help:"Change some of a queue's settings, and keep the others."`
	Pause   queuesPause   `cmd:"" help:"Stop a queue's jobs from starting."`
	Resume  queuesResume  `cmd:"" help:"Let a queue's jobs start again."`
	Redrive queuesRedrive `cmd:"" help:"Run a queue's dead jobs again."`
	Discard queuesDiscard `cmd:"" help:"Cancel a queue's dead jobs."`
}

type queuesList struct{}

func (queuesList) Run(r *remote) error {
	return showAll(r, "/v1/queues", func(queues []pawl.QueueInfo) {
		heading := []string{"QUEUE", "STATUS"}
		for _, state := range pawl.States() {
			heading = append(heading, strings.ToUpper(string(state)))
		}
		rows := table{append(heading, "OLDEST READY")}
		for _, queue := range queues {
			row := []string{queue.Name, statusOf(queue)}
			for _, state := range pawl.States() {
				row = append(row, strconv.FormatInt(queue.Counts.Of(state), 10))
			}
			rows.add(append(row, age(queue.OldestReady))...)
		}
		rows.printList("There are no queues yet. The first job makes one: pawl jobs enqueue QUEUE PAYLOAD")
	})
}

func statusOf(queue pawl.QueueInfo) string {
	switch {
	case queue.Paused:
		return "paused"
	case !queue.UnavailableUntil.IsZero():
		return "backing off"
	}
	return "active"
}

func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return pawl.Duration(max(0, time.Since(since)).Round(time.Second)).String()
}

type queueArgument struct {
	Queue string `arg:"" help:"The queue's name."`
}

func (q queueArgument) path(action ...string) string {
	return client.Path(append([]string{"queues", q.Queue}, action...)...)
}

type queuesShow struct{ queueArgument }

func (c *queuesShow) Run(r *remote) error { return show(r, http.MethodGet, c.path(), nil, printQueue) }

func printQueue(queue pawl.QueueInfo) {
	rows := table{{"queue", queue.Name}, {"status", statusOf(queue)}}
	rows.field("unavailable", queue.UnavailableError)
	rows.field("retry", describeRetry(queue.Retry))
	rows.field("lease", queue.Lease.String())
	rows.field("timeout", queue.Timeout.String())
	rows.field("concurrency", number(queue.Concurrency))
	rows.field("rate", queue.Rate.String())
	rows.field("dead to", queue.DeadTo)
	rows.field("hold groups", strconv.FormatBool(queue.HoldGroups))
	rows.field("retention", queue.Retention.String())
	for _, state := range pawl.States() {
		rows.add(string(state), strconv.FormatInt(queue.Counts.Of(state), 10))
	}
	rows.field("oldest ready", age(queue.OldestReady))
	rows.field("oldest running", age(queue.OldestRunning))
	rows.print()
}

func describeRetry(policy pawl.RetryPolicy) string {
	if policy.Gaps != nil {
		return fmt.Sprint(policy.Gaps)
	}
	return fmt.Sprintf("%d attempts, with gaps from %v, times %v, up to %v", policy.Attempts, policy.First, policy.Factor, policy.Max)
}

type queuesSet struct {
	queueArgument
	Retry       *retryFlag     `placeholder:"POLICY" help:"The gap before each retry, as in 1m,5m,30m; none; or a backoff, as in '{\"attempts\":10,\"max\":\"1h\"}'."`
	Lease       *pawl.Duration `placeholder:"DURATION" help:"How long a job is held without a renewal."`
	Timeout     *pawl.Duration `placeholder:"DURATION" help:"The time limit of one attempt."`
	Concurrency *int           `placeholder:"N" help:"The most jobs that run at once, or 0 for no limit."`
	Rate        *pawl.Rate     `placeholder:"RATE" help:"The most starts, as in 100/s, or empty for no limit."`
	DeadTo      *string        `placeholder:"QUEUE" help:"The queue that gets a copy of each job that dies, or empty for none."`
	HoldGroups  *bool          `negatable:"" help:"Have a dead job block its group."`
	Retention   *pawl.Duration `placeholder:"DURATION" help:"How long done and cancelled jobs, and their keys, are kept."`
}

type retryFlag struct{ policy pawl.RetryPolicy }

func (f *retryFlag) UnmarshalText(text []byte) error {
	switch value := string(text); {
	case value == "none":
		text = []byte("[]")
	case !strings.HasPrefix(value, "{") && !strings.HasPrefix(value, "["):
		text = []byte(encode(strings.Split(strings.ReplaceAll(value, " ", ""), ","), ""))
	}
	return input.NewDecoder().Decode(text, &f.policy)
}

func (c *queuesSet) Run(r *remote) error {
	var s pawl.Settings
	if err := r.call(http.MethodGet, c.path(), nil, &s); err != nil && client.Status(err) != http.StatusNotFound {
		return err
	}
	if c.Retry != nil {
		s.Retry = c.Retry.policy
	}
	update(&s.Lease, c.Lease)
	update(&s.Timeout, c.Timeout)
	update(&s.Concurrency, c.Concurrency)
	update(&s.Rate, c.Rate)
	update(&s.DeadTo, c.DeadTo)
	update(&s.HoldGroups, c.HoldGroups)
	update(&s.Retention, c.Retention)
	return show(r, http.MethodPut, c.path(), s, printQueue)
}

func update[T any](setting, flag *T) {
	if flag != nil {
		*setting = *flag
	}
}

type queuesPause struct{ queueArgument }

func (c *queuesPause) Run(r *remote) error {
	return show(r, http.MethodPost, c.path("pause"), nil, printStatus)
}

type queuesResume struct{ queueArgument }

func (c *queuesResume) Run(r *remote) error {
	return show(r, http.MethodPost, c.path("resume"), nil, printStatus)
}

func printStatus(queue pawl.QueueInfo) {
	fmt.Printf("Queue %s is %s.\n", printable(queue.Name), statusOf(queue))
}

type bulkArguments struct {
	queueArgument
	State string `default:"dead" help:"Act on jobs in this state."`
	filterFlags
}

func (b *bulkArguments) run(r *remote, action, past string) error {
	selection := api.Selection{State: pawl.State(b.State), Key: b.JobKey.ifGiven(), Cause: b.Cause.ifGiven(), Since: b.Since.at, Until: b.Until.at}
	return show(r, http.MethodPost, b.path(action), selection, func(answer api.Count) {
		fmt.Printf("%s %s.\n", past, countOfJobs(answer.Count))
	})
}

type queuesRedrive struct{ bulkArguments }

func (c *queuesRedrive) Run(r *remote) error { return c.run(r, "redrive", "Redrove") }

type queuesDiscard struct{ bulkArguments }

func (c *queuesDiscard) Run(r *remote) error { return c.run(r, "discard", "Discarded") }
