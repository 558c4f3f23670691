package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/server/api"
)

type eventsCommand struct {
	remoteFlags
	List    eventsList    `cmd:"" default:"withargs" help:"List the events in Pawl's own table, the latest first. This is the default."`
	Tail    eventsTail    `cmd:"" help:"Print events as they are stored there, until interrupted."`
	Send    eventsSend    `cmd:"" help:"Send a file of JSON Lines, of any size."`
	Topics  eventsTopics  `cmd:"" help:"List topics, with their counts and backlogs."`
	Rejects eventsRejects `cmd:"" help:"List what was refused from write keys."`
}

type eventFilter struct {
	Topic exact `short:"t" placeholder:"TOPIC" help:"Only events of this topic, by name or numeric id."`
	User  exact `short:"u" placeholder:"ID" help:"Only events of this user."`
	Event exact `short:"e" placeholder:"NAME" help:"Only Segment's track calls of this name."`
}

func (f eventFilter) query(limit int) url.Values {
	return url.Values{"topic": {string(f.Topic)}, "user_id": {string(f.User)}, "event": {string(f.Event)}, "limit": {strconv.Itoa(limit)}}
}

type eventsList struct {
	eventFilter
	Since  moment `placeholder:"TIME" help:"Only events since a time in RFC 3339, or a duration ago."`
	Until  moment `placeholder:"TIME" help:"Only events before a time in RFC 3339, or a duration ago."`
	Limit  int    `short:"n" default:"50" help:"The most events to list, up to 1000."`
	Cursor string `placeholder:"CURSOR" help:"Go on from an earlier list."`
}

func (c *eventsList) Run(r *remote) error {
	query := c.query(c.Limit)
	query.Set("since", c.Since.String())
	query.Set("until", c.Until.String())
	query.Set("cursor", c.Cursor)
	return show(r, http.MethodGet, "/v1/events?"+query.Encode(), nil, func(page api.List[event.Stored]) {
		rows := table{{"TIME", "TOPIC", "USER", "ID", "PARAMS"}}
		for _, e := range page.Items {
			rows.add(localTime(e.Time), e.Topic, shorten(e.UserID), shorten(e.ID), shortenTo(80, string(e.Params)))
		}
		rows.printList("No events match.")
		if page.Next != nil {
			fmt.Fprintln(os.Stderr, "There are more: add --cursor", printable(*page.Next))
		}
	})
}

type eventsTail struct{ eventFilter }

// Commits can overtake each other, so each look goes back over the one before.
func (c *eventsTail) Run(r *remote) error {
	const first, pause = 10, 500 * time.Millisecond
	ctx, query := untilSignal(), c.query(first)
	var floor, newest int64
	printed := map[int64]bool{}
	for ctx.Err() == nil {
		var page api.List[event.Stored]
		if err := r.call(http.MethodGet, "/v1/events/tail?"+query.Encode(), nil, &page); err != nil {
			return err
		}
		if len(page.Items) > 0 {
			oldest := page.Items[len(page.Items)-1].Seq
			if len(page.Items) == pawl.MaxBatch && oldest > newest {
				fmt.Fprintln(os.Stderr, "Events come faster than they are shown, so some are left out.")
			}
			if !query.Has("after") {
				newest = oldest - 1
			}
		}
		floor = newest
		shown := map[int64]bool{}
		for _, e := range slices.Backward(page.Items) {
			if shown[e.Seq], newest = true, max(newest, e.Seq); !printed[e.Seq] {
				printEvent(e, r.json)
			}
		}
		printed, query = shown, c.query(pawl.MaxBatch)
		query.Set("after", strconv.FormatInt(floor, 10))
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return nil
}

func printEvent(e event.Stored, asJSON bool) {
	if asJSON {
		fmt.Println(encode(e, ""))
	} else {
		table{{localTime(e.Time), e.Topic, e.UserID, string(e.Params)}}.print()
	}
}

type eventsTopics struct{}

func (eventsTopics) Run(r *remote) error {
	return showAll(r, "/v1/events/topics", func(topics []event.TopicStats) {
		rows := table{{"NAME", "ID", "SINK", "RECEIVED", "REPEATS", "DELIVERED", "BACKLOG", "RETRYING", "DEAD", ""}}
		for _, t := range topics {
			trouble := t.Trouble
			if t.Unhandled {
				trouble = "no node handles it"
			}
			rows.add(t.Name, number(int(t.ID)), strings.TrimSpace(string(t.Sink)+" "+t.SinkName), fmt.Sprint(t.Received), fmt.Sprint(t.Repeats),
				fmt.Sprint(t.Delivered), fmt.Sprint(t.Backlog), fmt.Sprint(t.Retrying), fmt.Sprint(t.Dead), trouble)
		}
		rows.printList("There are no topics yet. Send events with: pawl events send FILE")
	})
}

type eventsRejects struct {
	Limit int `short:"n" default:"20" help:"How many, up to 1000."`
}

func (c *eventsRejects) Run(r *remote) error {
	return show(r, http.MethodGet, fmt.Sprint("/v1/events/rejects?limit=", c.Limit), nil, func(rejects api.List[event.Reject]) {
		rows := table{{"AT", "REASON", "BODY"}}
		for _, reject := range rejects.Items {
			rows.add(localTime(reject.At), reject.Reason, shortenTo(80, reject.Body))
		}
		rows.printList("Nothing has been rejected.")
	})
}
