package console

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/system"
)

const queuesPath = "/console/queues"

func (con *Console) queuePages() {
	con.section(section{engineGroup, readers, "nav.queues", queuesPath, "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3"})
	con.handle(readers, "GET "+queuesPath, listQueues)
	con.handle(readers, "GET "+queuesPath+"/{queue}", showQueue)
	con.handle(admins, "POST "+queuesPath+"/{queue}/pause", onQueue("paused", operator.Operator.Pause))
	con.handle(admins, "POST "+queuesPath+"/{queue}/resume", onQueue("resumed", operator.Operator.Resume))
	con.handle(admins, "GET "+queuesPath+"/{queue}/settings", editSettings)
	con.handle(admins, "POST "+queuesPath+"/{queue}/settings", saveSettings)
	con.linkActions(queuesPath, operator.PauseQueue, operator.ResumeQueue, operator.ConfigureQueue, operator.RetryJobs, operator.CancelJobs)
}

// health is a queue's condition in a word: the message "health.NAME".
type health struct {
	Name, Tone string
	warns      bool
	level      level
}

var (
	paused      = health{"paused", "quiet", true, notice}
	unavailable = health{"unavailable", "bad", true, down}
	unworked    = health{"unworked", "warn", true, slow}
	behind      = health{"behind", "warn", true, slow}
	working     = health{Name: "working", Tone: "good"}
	idle        = health{Name: "idle", Tone: "quiet"}
)

type queueView struct {
	pawl.QueueInfo
	Health health
}

func (q queueView) Link() string { return queuesPath + "/" + q.Name }

// Own reports whether the queue is Pawl's own, whose settings are fixed.
func (q queueView) Own() bool { return strings.HasPrefix(q.Name, system.Prefix) }

func (s survey) views() []queueView {
	worked := map[string]bool{}
	for _, n := range s.nodes {
		for _, queue := range n.Queues {
			worked[queue] = worked[queue] || n.Alive
		}
	}
	views := make([]queueView, len(s.queues))
	for i, q := range s.queues {
		h := idle
		switch {
		case q.Paused:
			h = paused
		case !q.UnavailableUntil.IsZero():
			h = unavailable
		case q.Counts.Ready > 0 && q.Counts.Running == 0 && !worked[q.Name]:
			h = unworked
		case !q.OldestReady.IsZero() && s.now.Sub(q.OldestReady) > behindAfter:
			h = behind
		case q.Counts.Running > 0 || worked[q.Name]:
			h = working
		}
		views[i] = queueView{q, h}
	}
	return views
}

// namedPage is part of a list that is in order of name.
type namedPage[T any] struct {
	Items []T
	// Search is what the names must hold, and Next the cursor of the page after.
	Search, Cursor, Next string
}

func pageByName[T any](c *call, all []T, name func(T) string) namedPage[T] {
	const limit = 100
	page := namedPage[T]{Search: strings.TrimSpace(c.query.Get("q")), Cursor: c.query.Get("cursor")}
	page.Items = slices.DeleteFunc(all, func(item T) bool {
		return name(item) <= page.Cursor || !strings.Contains(strings.ToLower(name(item)), strings.ToLower(page.Search))
	})
	if len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], name(page.Items[limit-1])
	}
	return page
}

func listQueues(c *call) error {
	s, err := c.survey()
	if err != nil {
		return err
	}
	return c.show("queues", pageByName(c, s.views(), func(q queueView) string { return q.Name }))
}

type queuePage struct {
	queueView
	States   []stateCount
	Warnings []shownWarning
	Activity activity
	Workers  []string
}

func showQueue(c *call) error {
	q, err := c.engine().Queue(c.ctx, c.path("queue"))
	if err != nil {
		return err
	}
	nodes, err := c.engine().Nodes(c.ctx)
	if err != nil {
		return err
	}
	s := survey{c.now, []pawl.QueueInfo{q}, nodes}
	page := queuePage{
		queueView: s.views()[0], States: countStates(s.queues, q.Name),
		Warnings: slices.DeleteFunc(c.warnings(s), func(w shownWarning) bool { return w.Queue != q.Name }),
	}
	for _, n := range nodes {
		if n.Alive && slices.Contains(n.Queues, q.Name) {
			page.Workers = append(page.Workers, nodeName(n))
		}
	}
	if page.Activity, err = c.activity(q.Name); err != nil {
		return err
	}
	return c.show("queue", page)
}

func onQueue(outcome string, act func(operator.Operator, context.Context, string) error) func(*call) error {
	return func(c *call) error {
		q, err := c.engine().Queue(c.ctx, c.path("queue"))
		if err != nil {
			return err
		}
		if err := act(c.operator(), c.ctx, q.Name); err != nil {
			return err
		}
		return c.done(outcome, ownPage(cmp.Or(c.query.Get("next"), queueView{QueueInfo: q}.Link())))
	}
}
