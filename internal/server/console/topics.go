package console

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	tracking "github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/system"
)

const (
	topicsPath      = "/console/topics"
	shownDeadEvents = 10
)

var eventsGroup = group{"events", 25}

// tracker is the pages of tracking events.
type tracker struct{ hub *tracking.Hub }

// ShowEvents adds tracking events: their topics, a live tail, search and rejects.
func (con *Console) ShowEvents(hub *tracking.Hub) {
	t := tracker{hub}
	con.section(section{eventsGroup, readers, "nav.topics", topicsPath, "M6.5 2.5l-1.5 11M11 2.5l-1.5 11M3 5.8h10.5M2.5 10.2h10.5"})
	con.handle(readers, "GET "+topicsPath, t.listTopics)
	con.handle(readers, "GET "+topicsPath+"/{topic}", t.showTopic)
	t.eventPages(con)
	for i, w := range con.watchers {
		con.watchers[i] = leavingTopics{w}
	}
	con.watch(t)
}

type topicView struct {
	tracking.TopicStats
	// Health is the sink's.
	Health health
}

func (v topicView) Link() string { return topicsPath + "/" + v.Name }

// Label is the title, and the name that senders use.
func (v topicView) Label() string {
	if v.Title == "" {
		return v.Name
	}
	return v.Title + " (" + v.Name + ")"
}

// Elsewhere reports that the sink is not Pawl's own table.
func (v topicView) Elsewhere() bool {
	return v.Sink != tracking.KindUnknown && v.Sink != tracking.KindOwn
}

var (
	sinkDown  = health{Name: "sink_down", Tone: "bad"}
	unhandled = health{Name: "unhandled", Tone: "warn"}
	flowing   = health{Name: "flowing", Tone: "good"}
)

// topics returns them by name. Without a survey, a queue that is paused or behind goes unnoticed.
func (t tracker) topics(ctx context.Context, s survey) ([]topicView, error) {
	stats, err := t.hub.Stats(ctx)
	queues := map[string]health{}
	for _, q := range s.views() {
		queues[q.Name] = q.Health
	}
	views := make([]topicView, len(stats))
	for i, topic := range stats {
		h := flowing
		switch queue := queues[topic.Queue]; {
		case queue == paused:
			h = paused
		case topic.Unhandled:
			h = unhandled
		case topic.Trouble != "":
			h = sinkDown
		case queue == behind:
			h = behind
		case topic.Received == 0:
			h = idle
		}
		views[i] = topicView{topic, h}
	}
	return views, err
}

func (v topicView) warnings() (found []warning) {
	add := func(l level, kind string, count int64, detail, queue string) {
		found = append(found, warning{Level: l, Kind: kind, Name: v.Name, Count: count, Detail: detail, Link: v.Link(), Queue: queue})
	}
	if v.NearlyFull() {
		add(down, "topic_full", v.Backlog, "", v.Queue)
	}
	switch v.Health {
	case sinkDown:
		add(down, "sink_down", v.Backlog, v.Trouble, v.Queue)
	case unhandled:
		add(slow, "unhandled", v.Backlog, "", v.Queue)
	}
	if v.Dead > 0 {
		add(failed, "dead_events", v.Dead, "", v.BadQueue)
	}
	return found
}

func (t tracker) warnings(ctx context.Context, s survey) (found []warning, _ error) {
	topics, err := t.topics(ctx, s)
	for _, topic := range topics {
		found = append(found, topic.warnings()...)
	}
	return found, err
}

// leavingTopics drops the warnings about a topic's queues that [tracker] gives
// better: by the topic's name, and counting events where a job holds many.
type leavingTopics struct{ watcher }

func (l leavingTopics) warnings(ctx context.Context, s survey) ([]warning, error) {
	found, err := l.watcher.warnings(ctx, s)
	return slices.DeleteFunc(found, func(w warning) bool {
		return strings.HasPrefix(w.Queue, system.EventsPrefix) && (w.Kind == unworked.Name || w.Kind == unavailable.Name) ||
			strings.HasPrefix(w.Queue, system.BadEventsPrefix) && w.Kind == "dead"
	}), err
}

func (t tracker) survey(c *call) ([]topicView, error) {
	s, err := c.survey()
	if err != nil {
		return nil, err
	}
	return t.topics(c.ctx, s)
}

func (c *call) topicWarnings(topics ...topicView) (shown []shownWarning) {
	for _, topic := range topics {
		for _, w := range topic.warnings() {
			shown = append(shown, c.word(w))
		}
	}
	slices.SortStableFunc(shown, func(a, b shownWarning) int { return cmp.Compare(a.Level, b.Level) })
	return shown
}

type topicsPage struct {
	namedPage[topicView]
	Any      bool
	Warnings []shownWarning
	Activity activity
}

func (t tracker) listTopics(c *call) error {
	topics, err := t.survey(c)
	if err != nil {
		return err
	}
	flow, err := t.flow(c)
	if err != nil {
		return err
	}
	page := topicsPage{Any: len(topics) > 0, Warnings: c.topicWarnings(topics...), Activity: flow.byTopic(c, topics)}
	page.Warnings = page.Warnings[:min(len(page.Warnings), 2*shownOfAKind)] // the table has the rest
	page.namedPage = pageByName(c, topics, func(v topicView) string { return v.Name })
	return c.show("topics", page)
}

type topicPage struct {
	topicView
	Warnings   []shownWarning
	Activity   activity
	DeadEvents []deadEvent
}

// deadEvent is a job that holds one event.
type deadEvent struct {
	*pawl.JobInfo
	Events []tracking.Event
}

func (t tracker) showTopic(c *call) error {
	topics, err := t.survey(c)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(topics, func(v topicView) bool { return v.Name == c.path("topic") })
	if i < 0 {
		return pawl.ErrNotFound
	}
	flow, err := t.flow(c)
	if err != nil {
		return err
	}
	page := topicPage{topicView: topics[i], Warnings: c.topicWarnings(topics[i]), Activity: flow.ofTopic(c, topics[i].Name)}
	dead, _, err := c.engine().Jobs(c.ctx, pawl.Filter{Queue: page.BadQueue, State: pawl.Dead}, pawl.Page{Limit: shownDeadEvents})
	if err != nil {
		return err
	}
	for _, job := range dead {
		var batch tracking.QueuedBatch
		if err := json.Unmarshal(job.Payload, &batch); err != nil {
			return err
		}
		page.DeadEvents = append(page.DeadEvents, deadEvent{job, batch.Events})
	}
	return c.show("topic", page)
}
