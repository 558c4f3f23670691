package console

import (
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
)

const (
	jobsPath = "/console/jobs"
	pageSize = 50
)

func (con *Console) jobPages() {
	con.section(section{engineGroup, readers, "nav.jobs", jobsPath, "M6 4h8M6 8h8M6 12h8M2.5 4h.5M2.5 8h.5M2.5 12h.5"})
	con.handle(readers, "GET "+jobsPath, listJobs)
	con.handle(readers, "GET "+jobsPath+"/{id}", onJob(showJob))
	con.handle(readers, "GET "+jobsPath+"/{id}/payload", onJob(func(c *call, job *pawl.JobInfo) error {
		return c.download("job-"+job.ID.String()+"-payload", job.Payload)
	}))
	con.handle(readers, "GET "+jobsPath+"/{id}/result", onJob(func(c *call, job *pawl.JobInfo) error {
		if job.Result == nil {
			return pawl.ErrNotFound
		}
		return c.download("job-"+job.ID.String()+"-result", job.Result)
	}))
	con.handle(admins, "POST "+jobsPath+"/{id}/retry", mendJob("retried", operator.Operator.Retry))
	con.handle(admins, "POST "+jobsPath+"/{id}/cancel", mendJob("cancelled", operator.Operator.Cancel))
	con.linkActions(jobsPath, jobActions...)
}

// remedies are the names of what can be done to a job, or empty. Each is a
// message "remedy.NAME", and both are the engine's Retry and Cancel.
type remedies struct{ Retry, Cancel string }

func (r remedies) Any() bool { return r != remedies{} }

var remediesFor = map[pawl.State]remedies{
	pawl.Waiting:   {"run", "cancel"},
	pawl.Blocked:   {"", "cancel"},
	pawl.Ready:     {"", "cancel"},
	pawl.Running:   {"", "cancel"},
	pawl.Dead:      {"retry", "discard"},
	pawl.Cancelled: {"retry", ""},
}

type jobView struct{ *pawl.JobInfo }

func (j jobView) Link() string { return jobsPath + "/" + j.ID.String() }

func (j jobView) Remedies() remedies { return remediesFor[j.State] }

// Trouble is why the job is where it is, if that is a failure.
func (j jobView) Trouble() string {
	if n := len(j.Errors); n > 0 && j.State != pawl.Done && j.State != pawl.Cancelled {
		return j.Errors[n-1].Error
	}
	return j.Cause
}

// Moment is when the job came to its state, or, if it is waiting, when it will leave it.
func (j jobView) Moment() time.Time {
	switch j.State {
	case pawl.Waiting, pawl.Ready:
		return j.RunAt
	case pawl.Blocked:
		return j.CreatedAt
	case pawl.Running:
		return j.StartedAt
	}
	return j.FinishedAt
}

type jobsPage struct {
	Filter pawl.Filter
	// Since and Until are for the date fields.
	Since, Until string
	Queues       []pawl.QueueInfo
	States       []stateCount
	Jobs         []jobView
	Remedies     remedies
	Cursor, Next string
}

// Link is the list with some of its filter changed.
func (p jobsPage) Link(pairs ...string) string { return filterLink(jobsPath, p.Filter, pairs...) }

// All asks to act on all that match.
func (p jobsPage) All(action string) string { return filterLink(bulkPath, p.Filter, "do", action) }

// Narrowed reports whether the filter has more than the states' counts take into account.
func (p jobsPage) Narrowed() bool { return narrowed(p.Filter) || p.Filter.Cause != "" }

func narrowed(f pawl.Filter) bool {
	return f.IDs != nil || f.Key != "" || !f.Since.IsZero() || !f.Until.IsZero()
}

func listJobs(c *call) (err error) {
	page := jobsPage{Cursor: c.query.Get("cursor")}
	if page.Filter, err = c.filter("cursor"); err != nil {
		return err
	}
	jobs, next, err := c.engine().Jobs(c.ctx, page.Filter, pawl.Page{Limit: pageSize, Cursor: page.Cursor})
	if err != nil {
		return err
	}
	if page.Queues, err = c.console.Desk.Queues(c.ctx); err != nil {
		return err
	}
	for _, job := range jobs {
		page.Jobs = append(page.Jobs, jobView{job})
	}
	page.Next, page.States = next, countStates(page.Queues, page.Filter.Queue)
	page.Since, page.Until = c.forDateField(page.Filter.Since), c.forDateField(page.Filter.Until)
	if admins.allows(c.key) {
		page.Remedies = remediesFor[page.Filter.State]
	}
	return c.show("jobs", page)
}

func (c *call) forDateField(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.In(c.zone).Format(localTime)
}
