package console

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	tracking "github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/intake"
)

const (
	tailPath    = "/console/tail"
	eventsPath  = "/console/events"
	rejectsPath = "/console/rejected-events"

	// listedParams is shared among the events of a page, since anyone may send large ones.
	listedParams = 128 << 10
	keptRejects  = 1000
)

func (t tracker) eventPages(con *Console) {
	con.section(section{eventsGroup, readers, "nav.tail", tailPath, "M1.5 8h3l2-5 3 10 2-5h3"})
	con.section(section{eventsGroup, readers, "nav.events", eventsPath, "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9zM10.3 10.3l3.2 3.2"})
	con.section(section{eventsGroup, readers, "nav.rejects", rejectsPath, "M2.5 2.5h11v11h-11zM6 6l4 4M10 6l-4 4"})
	con.handle(readers, "GET "+tailPath, t.tail)
	con.handle(readers, "GET "+eventsPath, t.search)
	con.handle(readers, "GET "+rejectsPath, t.listRejects)
}

type eventView struct {
	tracking.Stored
	Title string
	// Shown is the start of the parameters. If there are more, Alone is a search with room for them.
	Shown []byte
	Alone string
}

type eventsPage struct {
	tracking.Filter
	Since, Until string
	// Call is the name of a track call of Segment's.
	Call string
	// Tail says that the events are in the order in which they were stored.
	Tail   bool
	Topics []topicView
	// Listed says that the filter's topic is among them.
	Listed bool
	// Elsewhere are the topics that the filter matches, and whose sinks keep their events from this page.
	Elsewhere    []topicView
	Items        []eventView
	Cursor, Next string
}

func (p eventsPage) Narrowed() bool { return p.Filter != tracking.Filter{} }

// newEventsPage reads the topic, the user and the call from the query.
func (t tracker) newEventsPage(c *call) (page eventsPage, err error) {
	page.Topic, page.UserID = c.query.Get("topic"), c.query.Get("user")
	page.Call = c.query.Get("event")
	page.ParamsPrefix = intake.TrackPrefix(page.Call)
	if topic, ok := t.hub.Topic(page.Topic); ok {
		page.Topic = topic.Name
	}
	page.Topics, err = t.topics(c.ctx, survey{})
	for _, topic := range page.Topics {
		chosen := topic.Name == page.Topic
		if page.Listed = page.Listed || chosen; topic.Elsewhere() && (chosen || page.Topic == "") {
			page.Elsewhere = append(page.Elsewhere, topic)
		}
	}
	return page, err
}

func (p *eventsPage) list(events []tracking.Stored) {
	for _, e := range events {
		view := eventView{Stored: e, Shown: e.Params}
		if i := slices.IndexFunc(p.Topics, func(v topicView) bool { return v.Name == e.Topic }); i >= 0 {
			view.Title = p.Topics[i].Title
		}
		if room := listedParams / len(events); len(e.Params) > room && room < shownBytes {
			at := e.Time.UTC().Format(time.RFC3339)
			view.Shown, view.Alone = e.Params[:room], link(eventsPath, "topic", e.Topic, "user", e.UserID, "since", at, "until", at)
		}
		p.Items = append(p.Items, view)
	}
}

func (t tracker) tail(c *call) error {
	page, err := t.newEventsPage(c)
	if err != nil {
		return err
	}
	events, err := t.hub.Tail(c.ctx, page.Filter, 0, pageSize)
	if err != nil {
		return err
	}
	page.Tail = true
	page.list(events)
	return c.show("tail", page)
}

// search includes both of its times, to the second.
func (t tracker) search(c *call) error {
	page, err := t.newEventsPage(c)
	if err = cmp.Or(err, c.readTime("since", &page.From), c.readTime("until", &page.Before)); err != nil {
		return err
	}
	page.Since, page.Until, page.Cursor = c.forDateField(page.From), c.forDateField(page.Before), c.query.Get("cursor")
	if !page.Before.IsZero() {
		page.Before = page.Before.Truncate(time.Second).Add(time.Second)
	}
	events, next, err := t.hub.Search(c.ctx, page.Filter, pawl.Page{Limit: pageSize, Cursor: page.Cursor})
	if err != nil {
		return err
	}
	page.Next = next
	page.list(events)
	return c.show("events", page)
}

type rejectsPage struct {
	Items        []tracking.Reject
	Cursor, Next string
}

// listRejects pages by position, as rejects have no ids. New ones shift the later pages.
func (t tracker) listRejects(c *call) error {
	page := rejectsPage{Cursor: c.query.Get("cursor")}
	skip, err := strconv.Atoi(cmp.Or(page.Cursor, "0"))
	if err != nil || skip < 0 || skip > keptRejects {
		return errMalformed
	}
	rejects, err := t.hub.Rejects(c.ctx, min(skip+pageSize+1, keptRejects))
	if err != nil {
		return err
	}
	if page.Items = rejects[min(skip, len(rejects)):]; len(page.Items) > pageSize {
		page.Items, page.Next = page.Items[:pageSize], strconv.Itoa(skip+pageSize)
	}
	return c.show("rejects", page)
}
