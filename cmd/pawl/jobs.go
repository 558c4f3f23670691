package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
)

type jobsCommand struct {
	remoteFlags
	List    jobsList    `cmd:"" default:"withargs" help:"List jobs, newest first. This is the default."`
	Show    jobsShow    `cmd:"" help:"Show a job, with its payload and errors."`
	Enqueue jobsEnqueue `cmd:"" help:"Enqueue a job."`
	Retry   jobsRetry   `cmd:"" help:"Run a dead, cancelled or waiting job now."`
	Cancel  jobsCancel  `cmd:"" help:"Cancel a job, or discard a dead one."`
}

func (jobsCommand) Help() string { return "For the filters of the list, see: pawl jobs list --help" }

// filterFlags choose among jobs. --key is taken by the API key.
type filterFlags struct {
	JobKey exact  `placeholder:"KEY" help:"Only the job with this key."`
	Cause  exact  `placeholder:"TEXT" help:"Only jobs that are dead or cancelled with exactly this cause."`
	Since  moment `placeholder:"TIME" help:"Only jobs created since a time in RFC 3339, or a duration ago."`
	Until  moment `placeholder:"TIME" help:"Only jobs created before a time in RFC 3339, or a duration ago."`
}

// moment is a time, given as such or as how long ago it was.
type moment struct{ at time.Time }

func (m *moment) UnmarshalText(text []byte) error {
	var ago pawl.Duration
	if ago.UnmarshalText(text) == nil {
		m.at = time.Now().Add(-time.Duration(ago))
	} else if m.at.UnmarshalText(text) != nil {
		return input.Invalid("the value", "%s, or a duration such as 2h", input.NotATime)
	}
	return nil
}

func (m moment) String() string {
	if m.at.IsZero() {
		return ""
	}
	return m.at.Format(time.RFC3339Nano)
}

type jobsList struct {
	Queue string `short:"q" placeholder:"QUEUE" help:"Only jobs of this queue."`
	State string `short:"s" placeholder:"STATE" help:"waiting, blocked, ready, running, done, dead or cancelled."`
	filterFlags
	Limit  int    `short:"n" default:"50" help:"The most jobs to list, up to 1000."`
	Cursor string `placeholder:"CURSOR" help:"Go on from an earlier list."`
}

func (c *jobsList) Run(r *remote) error {
	query := url.Values{
		"queue": {c.Queue}, "state": {c.State}, "key": {string(c.JobKey)}, "cause": {string(c.Cause)},
		"since": {c.Since.String()}, "until": {c.Until.String()}, "limit": {strconv.Itoa(c.Limit)}, "cursor": {c.Cursor},
	}
	return show(r, http.MethodGet, "/v1/jobs?"+query.Encode(), nil, func(page api.List[pawl.JobInfo]) {
		rows := table{{"ID", "QUEUE", "STATE", "ATTEMPTS", "CREATED", "KEY", "PAYLOAD", "ERROR"}}
		for _, job := range page.Items {
			failure := job.Cause
			if last := len(job.Errors) - 1; last >= 0 && job.State != pawl.Done {
				failure = cmp.Or(failure, job.Errors[last].Error)
			}
			rows.add(job.ID.String(), job.Queue, string(job.State), strconv.Itoa(job.Attempts), localTime(job.CreatedAt),
				shorten(job.Key), shorten(string(job.Payload)), shorten(failure))
		}
		rows.printList("No jobs match.")
		if page.Next != nil {
			fmt.Fprintln(os.Stderr, "There are more: add --cursor", printable(*page.Next))
		}
	})
}

type jobArgument struct {
	ID string `arg:"" help:"The job's id."`
}

type jobsShow struct{ jobArgument }

func (c *jobsShow) Run(r *remote) error {
	return show(r, http.MethodGet, client.Path("jobs", c.ID), nil, printJob)
}

func printJob(job pawl.JobInfo) {
	rows := table{{"id", job.ID.String()}, {"queue", job.Queue}, {"state", string(job.State)}, {"attempts", strconv.Itoa(job.Attempts)}}
	rows.field("cause", job.Cause)
	rows.field("key", job.Key)
	rows.field("merge key", job.MergeKey)
	rows.field("group", job.Group)
	rows.field("priority", number(job.Priority))
	rows.field("worker", job.Worker)
	rows.field("created", localTime(job.CreatedAt))
	rows.field("due", localTime(job.RunAt))
	rows.field("started", localTime(job.StartedAt))
	rows.field("lease until", localTime(job.LeaseUntil))
	rows.field("finished", localTime(job.FinishedAt))
	rows.field("payload", string(job.Payload))
	if job.State == pawl.Done {
		rows.field("result", string(job.Result))
	}
	rows.print()
	if len(job.Errors) > 0 {
		fmt.Println()
		failures := table{{"ATTEMPT", "FAILED", "WORKER", "ERROR"}}
		for _, failure := range job.Errors {
			failures.add(strconv.Itoa(failure.Attempt), localTime(failure.At), failure.Worker, failure.Error)
		}
		failures.print()
	}
}

type jobsEnqueue struct {
	Queue    string        `arg:"" help:"The job's queue."`
	Payload  exact         `arg:"" default:"null" help:"JSON, or - to read it from standard input."`
	JobKey   exact         `placeholder:"KEY" help:"A repeat with this key returns the first job."`
	MergeKey exact         `placeholder:"KEY" help:"Requests with this key merge until their job starts."`
	Group    exact         `placeholder:"NAME" help:"Jobs of one group run one at a time, in order."`
	Priority int           `placeholder:"N" help:"From -100 to 100. Higher goes first."`
	Delay    pawl.Duration `placeholder:"DURATION" help:"How long the job waits."`
	RunAt    time.Time     `placeholder:"TIME" help:"When the job is due, in RFC 3339."`
}

func (c *jobsEnqueue) Run(r *remote) error {
	payload, err := readPayload(string(c.Payload))
	if err != nil {
		return err
	}
	return show(r, http.MethodPost, client.Path("queues", c.Queue, "jobs"), api.NewJob{
		Payload: payload, Key: input.Exact(c.JobKey), MergeKey: input.Exact(c.MergeKey), Group: input.Exact(c.Group),
		Priority: c.Priority, Delay: c.Delay, RunAt: c.RunAt,
	}, func(job api.Enqueued) {
		if job.Duplicate {
			fmt.Print("Nothing new was stored. ")
		}
		printState(job.JobInfo)
	})
}

func printState(job pawl.JobInfo) {
	fmt.Printf("Job %v is %s.\n", job.ID, printable(string(job.State)))
}

type jobsRetry struct{ jobArgument }

func (c *jobsRetry) Run(r *remote) error {
	return show(r, http.MethodPost, client.Path("jobs", c.ID, "retry"), nil, printState)
}

type jobsCancel struct{ jobArgument }

func (c *jobsCancel) Run(r *remote) error {
	return show(r, http.MethodPost, client.Path("jobs", c.ID, "cancel"), nil, printState)
}
