package console

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
)

// The question and its answer have one address, whose query is the filter. So
// what is done is what was shown, byte for byte.
const bulkPath = jobsPath + "/bulk"

var errNoneSelected = refusal{http.StatusBadRequest, "none_selected"}

func (con *Console) bulkPages() {
	con.handle(admins, "GET "+bulkPath, askAboutBulk)
	con.handle(admins, "POST "+bulkPath, startBulk)
}

func (c *call) bulk() (b operator.Bulk, err error) {
	if b.Filter, err = c.filter("do", "selected", "as_of"); err != nil {
		return b, err
	}
	if err := c.readTime("as_of", &b.Filter.AsOf); err != nil {
		return b, err
	}
	if c.query.Has("selected") && b.Filter.IDs == nil {
		return b, errNoneSelected
	}
	switch c.query.Get("do") {
	case "retry":
		b.Action = operator.RetryJobs
	case "cancel":
		b.Action = operator.CancelJobs
	default:
		return b, input.Invalid("do", "must be retry or cancel")
	}
	return b, c.console.Desk.Check(c.ctx, b)
}

// remedyOf names a bulk action as its button does.
func remedyOf(action operator.Action, state pawl.State) string {
	if action == operator.RetryJobs {
		return remediesFor[state].Retry
	}
	return remediesFor[state].Cancel
}

type bulkPage struct {
	Remedy string
	Filter pawl.Filter
	// Least and Most bound how many jobs match.
	Least, Most  int64
	Action, Back string
}

func askAboutBulk(c *call) error {
	b, err := c.bulk()
	if err != nil {
		return err
	}
	page := bulkPage{Remedy: remedyOf(b.Action, b.Filter.State), Filter: b.Filter, Back: filterLink(jobsPath, b.Filter, "id", "")}
	if page.Least, page.Most, err = c.count(b.Filter); err != nil {
		return err
	}
	// Jobs that come to match while the question is open were not counted, and are left alone.
	var asOf string
	if b.Filter.IDs == nil {
		now := c.engine().Store().Now().Truncate(time.Millisecond).Add(time.Millisecond)
		asOf = now.UTC().Format(time.RFC3339Nano)
		if b.Filter.Until.IsZero() || b.Filter.Until.After(now) {
			page.Filter.Until = now
		}
	}
	page.Action = filterLink(bulkPath, page.Filter, "do", c.query.Get("do"), "as_of", asOf)
	return c.show("bulk", page)
}

// count bounds the number of jobs that match, without reading more than a page of them.
func (c *call) count(f pawl.Filter) (least, most int64, err error) {
	queues, err := c.console.Desk.Queues(c.ctx)
	if err != nil {
		return 0, 0, err
	}
	most = countStates(queues, f.Queue)[slices.Index(pawl.States(), f.State)].Count
	switch {
	case !narrowed(f) && f.Cause == "":
		return most, most, nil
	case !narrowed(f) && f.State == pawl.Dead:
		causes, err := c.engine().DeadCauses(c.ctx, f.Queue)
		var others int64
		for _, cause := range causes {
			if cause.Cause == f.Cause {
				least += cause.Count
			} else {
				others += cause.Count
			}
		}
		return least, max(least, most-others), err
	}
	jobs, next, err := c.engine().Jobs(c.ctx, f, pawl.Page{Limit: pawl.MaxBatch})
	if least = int64(len(jobs)); next == "" {
		most = least
	}
	return least, max(least, most), err
}

func startBulk(c *call) error {
	b, err := c.bulk()
	if err != nil {
		return err
	}
	b.Expected, _ = strconv.ParseInt(c.field("expected"), 10, 64) // only the progress bar uses it
	id, err := c.operator().Start(c.ctx, b)
	if err != nil {
		return err
	}
	return c.redirect(logPath + "/" + strconv.FormatInt(id, 10))
}
