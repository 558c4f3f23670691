package console

import (
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
)

// shownFailures is how many of a job's latest failed attempts its page shows.
const shownFailures = 50

var jobActions = []operator.Action{operator.RetryJob, operator.CancelJob, operator.DiscardJob}

func onJob(handler func(*call, *pawl.JobInfo) error) func(*call) error {
	return func(c *call) error {
		id, err := pawl.ParseID(c.path("id"))
		if err != nil {
			return pawl.ErrNotFound
		}
		job, err := c.engine().Job(c.ctx, id)
		if err != nil {
			return err
		}
		return handler(c, job)
	}
}

// mendJob refuses a job that has ended, or been revived, since its page showed
// it. So a discard does not cancel a job that someone has just retried.
func mendJob(outcome string, act func(operator.Operator, context.Context, pawl.ID) error) func(*call) error {
	return onJob(func(c *call, job *pawl.JobInfo) error {
		if shown := pawl.State(c.query.Get("state")); shown != job.State && (ended(shown) || shown != "" && ended(job.State)) {
			return pawl.ErrWrongState
		}
		if err := act(c.operator(), c.ctx, job.ID); err != nil {
			return err
		}
		return c.done(outcome, jobView{job}.Link())
	})
}

func ended(s pawl.State) bool { return s == pawl.Done || s == pawl.Dead || s == pawl.Cancelled }

// event is a point on the template "timeline".
type event struct {
	At         time.Time
	Tone       string
	Title      string
	Note, Text string
	// Coming marks what has not happened yet.
	Coming bool
}

type jobPage struct {
	jobView
	QueueView queueView
	Timeline  []event
	// Omitted is how many early failures the timeline lacks.
	Omitted int
}

func showJob(c *call, job *pawl.JobInfo) error {
	queue, err := c.engine().Queue(c.ctx, job.Queue)
	if err != nil {
		return err
	}
	entries, err := c.console.Desk.Entries(c.ctx, operator.Search{Target: job.ID.String()}, pageSize)
	if err != nil {
		return err
	}
	page := jobPage{jobView: jobView{job}, QueueView: queueView{QueueInfo: queue}, Omitted: max(0, len(job.Errors)-shownFailures)}
	events := []event{{At: job.CreatedAt, Tone: "quiet", Title: c.t("job.enqueued")}}
	for _, f := range job.Errors[page.Omitted:] {
		events = append(events, event{
			At: f.At, Tone: "bad", Title: c.t("job.failed", "Attempt", f.Attempt), Note: c.attemptNote(f.Worker, f.At.Sub(f.StartedAt)), Text: f.Error,
		})
	}
	for _, e := range slices.Backward(entries) {
		if slices.Contains(jobActions, e.Action) {
			events = append(events, event{At: e.At, Tone: "info", Title: c.actionName(e), Note: c.t("job.by", "Name", e.By)})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	page.Timeline = append(events, c.presentEvent(page))
	return c.show("job", page)
}

func (c *call) attemptNote(worker string, took time.Duration) string {
	if worker == "" {
		return c.span(took)
	}
	return c.t("job.took", "Span", c.span(took), "Worker", worker)
}

// presentEvent ends the timeline with how the job ended, or with when it runs next.
func (c *call) presentEvent(job jobPage) event {
	e := event{At: job.Moment(), Tone: string(job.State), Coming: !ended(job.State) && job.State != pawl.Running}
	attempt := job.Attempts
	switch job.State {
	case pawl.Running:
		e.Note = c.attemptNote(job.Worker, c.now.Sub(job.StartedAt))
	case pawl.Done:
		e.Note = c.attemptNote(job.Worker, job.FinishedAt.Sub(job.StartedAt))
	case pawl.Cancelled:
		e.Note = job.Cause
	case pawl.Dead:
		e.Note = c.t("job.dead.note")
	default:
		if attempt++; job.QueueView.Paused {
			e.Note = c.t("job.paused")
		}
	}
	e.Title = c.t("job.now."+string(job.State), "Attempt", attempt, "When", c.relative(e.At))
	return e
}
