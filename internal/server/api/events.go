package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/intake"
	"github.com/pawl/pawl/internal/slice"
)

// maxEventsBody holds both before and after inflating.
const maxEventsBody = 16 << 20

// EventsReceipt says what became of a request's events.
type EventsReceipt struct {
	Accepted int                `json:"accepted" doc:"How many are committed, or were repeats of an id."`
	Rejected []intake.Rejection `json:"rejected" nullable:"false"`
}

type eventCounts struct {
	Topics map[string]int64 `json:"topics" doc:"How many events of each topic have reached its sink."`
}

type storedEvent event.Stored

func (a *API) eventRoutes() {
	a.addEventsRoute()
	filters := []param{
		queryParam("topic", "A name or a numeric id."), queryParam("user_id", ""),
		queryParam("event", "The name of a track call of Segment's. It has no index."),
	}
	handle(a, readers, route{
		pattern: "GET /v1/events", id: "listEvents", summary: "List the events in Pawl's own table, the latest time first", large: true,
		params: slices.Concat(filters, []param{
			queryParam("since", "The earliest time, in RFC 3339."), queryParam("until", "The time before which they lie."),
		}, pageParams),
	}, a.listEvents)
	handle(a, readers, route{
		pattern: "GET /v1/events/tail", id: "tailEvents", summary: "List the events that were stored last, the last first", large: true,
		params: append(filters, queryParam("after", "Only those with a higher seq."), pageParams[0]),
	}, a.tailEvents)
	handle(a, readers, route{pattern: "GET /v1/events/counts", id: "countEvents", summary: "Count the events that each topic has delivered"},
		func(c *call, _ *none) (eventCounts, error) {
			topics, err := a.Events.Stats(c.ctx)
			counts := eventCounts{map[string]int64{}}
			for _, topic := range topics {
				counts.Topics[topic.Name] = topic.Delivered
			}
			return counts, err
		})
	handle(a, readers, route{pattern: "GET /v1/events/topics", id: "listTopics", summary: "List topics, with their counts and backlogs", params: pageParams},
		func(c *call, _ *none) (List[event.TopicStats], error) {
			topics, err := a.Events.Stats(c.ctx)
			if err != nil {
				return List[event.TopicStats]{}, err
			}
			return pageByName(c, topics, func(t event.TopicStats) string { return t.Name })
		})
	handle(a, readers, route{
		pattern: "GET /v1/events/rejects", id: "listRejects", summary: "List what was refused from write keys, newest first", params: pageParams[:1],
	}, func(c *call, _ *none) (List[event.Reject], error) {
		page, err := c.page(100)
		if err != nil {
			return List[event.Reject]{}, err
		}
		rejects, err := a.Events.Rejects(c.ctx, page.Limit)
		return listOf(rejects, ""), err
	})
}

// addEventsRoute does without handle, since each event stands or falls alone.
func (a *API) addEventsRoute() {
	r := &route{
		pattern: "POST /v1/events", id: "addEvents", summary: "Add one event, an array or JSON Lines, plain or gzip",
		status: http.StatusAccepted, maxBody: maxEventsBody,
	}
	a.add(onEach(apikey.Track, "topic"), r, reflect.TypeFor[newEvents](), reflect.TypeFor[EventsReceipt](), func(c *call) error {
		if err := c.parseQuery(); err != nil {
			return err
		}
		body, err := c.receiveUpTo(r.maxBody, tooManyEventBytes)
		if err != nil {
			return err
		}
		var receipt EventsReceipt
		if err := c.admitted(func() (err error) { receipt, err = a.addEvents(c, body); return err }); err != nil {
			return err
		}
		return c.reply("application/json", receipt)
	})
	described := a.spec.Paths["/v1/events"].Post.RequestBody
	described.Required = true
	described.Content["application/x-ndjson"] = a.content("", reflect.TypeFor[newEvent]())[""]
}

func tooManyEventBytes(limit int) error {
	return refusal(http.StatusRequestEntityTooLarge, "the body is over its limit of %d bytes: send fewer events at once", limit)
}

func (a *API) addEvents(c *call, body []byte) (receipt EventsReceipt, err error) {
	defer c.endInflating()
	if body, err = c.inflate(body, maxEventsBody); err != nil {
		return receipt, err
	}
	batch := c.newBatch(body)
	options := intake.Options{Lines: isJSONLines(c.request.Header.Get("Content-Type")), Permit: func(name string) error {
		topic, _ := a.Events.Topic(name)
		return c.key.Permit(apikey.Track, cmp.Or(topic.Name, name))
	}}
	if err := intake.Read(body, options, batch); err != nil {
		return receipt, err
	}
	return a.storeEvents(c, "api", batch)
}

func isJSONLines(contentType string) bool {
	return strings.Contains(contentType, "ndjson") || strings.Contains(contentType, "jsonl")
}

// newBatch returns one whose memory counts as the call's.
func (c *call) newBatch(body []byte) *intake.Batch {
	return &intake.Batch{Reserve: func(bytes int) error { return c.holdMemory(cap(body) + bytes) }}
}

// storeEvents makes one call of the hub, which stores all or none, so that a request that is refused can be sent again.
func (a *API) storeEvents(c *call, source string, batch *intake.Batch) (receipt EventsReceipt, err error) {
	var results []event.Result
	if len(batch.Events) > 0 {
		if results, err = a.Events.Add(c.ctx, batch.Events...); err != nil {
			return receipt, err
		}
	}
	receipt.Rejected = batch.Rejections(results)
	receipt.Accepted = batch.Len() - len(receipt.Rejected)
	a.Metrics.Events(source, receipt.Accepted, len(receipt.Rejected))
	return receipt, nil
}

func (c *call) eventFilter() event.Filter {
	return event.Filter{Topic: c.query.Get("topic"), UserID: c.query.Get("user_id"), ParamsPrefix: intake.TrackPrefix(c.query.Get("event"))}
}

func (a *API) listEvents(c *call, _ *none) (List[storedEvent], error) {
	filter := c.eventFilter()
	page, err := c.page(100)
	if err = cmp.Or(err, c.timeParam("since", &filter.From), c.timeParam("until", &filter.Before)); err != nil {
		return List[storedEvent]{}, err
	}
	events, next, err := a.Events.Search(c.ctx, filter, page)
	return listOfEvents(events, next), err
}

func (a *API) tailEvents(c *call, _ *none) (list List[storedEvent], err error) {
	page, err := c.page(100)
	if err != nil {
		return list, err
	}
	after, err := strconv.ParseInt(cmp.Or(c.query.Get("after"), "0"), 10, 64)
	if err != nil {
		return list, input.Invalid("after", "must be the seq of an event")
	}
	events, err := a.Events.Tail(c.ctx, c.eventFilter(), after, page.Limit)
	return listOfEvents(events, ""), err
}

func listOfEvents(events []event.Stored, next string) List[storedEvent] {
	return listOf(slice.Map(events, func(e event.Stored) storedEvent { return storedEvent(e) }), next)
}

// The types below only describe bodies, which package intake reads.

type newEvent struct {
	_         struct{}        `additionalProperties:"true"`
	ID        stringOrNumber  `json:"id,omitempty" doc:"A topic stores one event with this id in 24 hours."`
	Topic     stringOrNumber  `json:"topic" doc:"A name or a numeric id. Also eventTopic."`
	UserID    stringOrNumber  `json:"user_id,omitempty" doc:"Also userId."`
	Timestamp stringOrNumber  `json:"timestamp,omitempty" doc:"Epoch milliseconds or RFC 3339. The default is now."`
	Params    json.RawMessage `json:"params" doc:"JSON, or JSON inside a string. Also eventParams."`
}

type newEvents struct{}

func (newEvents) Schema(schemas huma.Registry) *huma.Schema {
	one := schemas.Schema(reflect.TypeFor[newEvent](), true, "")
	return &huma.Schema{OneOf: []*huma.Schema{one, {Type: huma.TypeArray, Items: one, MaxItems: new(intake.MaxEvents)}}}
}

type stringOrNumber struct{}

func (stringOrNumber) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeString}, {Type: huma.TypeNumber}}}
}
