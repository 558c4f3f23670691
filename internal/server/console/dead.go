package console

import "github.com/pawl/pawl"

const (
	deadPath    = "/console/dead"
	shownCauses = 100
)

func (con *Console) deadPages() {
	con.section(section{engineGroup, readers, "nav.dead", deadPath, "M2 9l2-6h8l2 6v4h-12zM2 9h3.5l1 1.5h3l1-1.5h3.5"})
	con.handle(readers, "GET "+deadPath, listCauses)
}

type deadPage struct {
	Queue string
	// Queues are those that have dead jobs.
	Queues []pawl.QueueInfo
	Total  int64
	Causes []pawl.CauseCount
	// Sampled reports that some counts are lower bounds, and Omitted how many causes are not listed.
	Sampled bool
	Omitted int
}

func listCauses(c *call) error {
	page := deadPage{Queue: c.query.Get("queue")}
	causes, err := c.engine().DeadCauses(c.ctx, page.Queue)
	if err != nil {
		return err
	}
	queues, err := c.console.Desk.Queues(c.ctx)
	if err != nil {
		return err
	}
	for _, q := range queues {
		if q.Counts.Dead > 0 || q.Name == page.Queue {
			page.Queues = append(page.Queues, q)
		}
		if page.Queue == "" || q.Name == page.Queue {
			page.Total += q.Counts.Dead
		}
	}
	for _, cause := range causes {
		page.Sampled = page.Sampled || cause.AtLeast
	}
	page.Causes, page.Omitted = causes[:min(len(causes), shownCauses)], max(0, len(causes)-shownCauses)
	return c.show("dead", page)
}
