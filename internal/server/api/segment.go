package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/intake"
	"github.com/pawl/pawl/internal/server/visitor"
)

const (
	maxSegmentBatch = 500 << 10
	// Node's client counts only some of an event's bytes, so its batches can pass
	// the limit that it means to keep, and it drops one that is refused.
	maxNodeBatch = 4 << 20
	// goResends covers the retries of Go's client, which sends the same sentAt in each.
	goResends = time.Hour
	// rejectTimeout keeps a database that is down from holding up an answer that Redis has earned.
	rejectTimeout = time.Second
	// rejectExcerpt is more than the hub keeps, so that a write key is never cut before it is hidden.
	rejectExcerpt = 4 << 10
)

// SegmentOptions describe Segment's tracking API.
type SegmentOptions struct {
	WriteKeys []string
	// Claims has the topics of some names of track calls. All other events go to Topic.
	Claims map[string]string
	Topic  string
	// AddressRate and KeyRate count events, and have defaults.
	AddressRate, KeyRate pawl.Rate
}

type segmentReceipt struct {
	Success bool `json:"success"`
	EventsReceipt
}

// segmentPort serves the routes of write keys. Their callers are strangers, so
// they have budgets of their own, shared out by address.
type segmentPort struct {
	*API
	limits          *writeLimits
	visitors        *visitor.Finder
	requests, bytes *budget
}

func (a *API) segmentRoutes() {
	if a.Segment == nil {
		return
	}
	s := &segmentPort{
		API: a, limits: newWriteLimits(a.Segment), visitors: visitor.NewFinder(a.Proxies, a.Log),
		requests: newBudget("requests by write key", 4096).sharedBy(4), bytes: newBudget("bytes sent by write key", 96<<20).sharedBy(4),
	}
	for _, kind := range intake.MessageTypes {
		s.route(kind, kind, "Take one "+kind+" call of Segment's, by write key", reflect.TypeFor[segmentMessage]())
	}
	s.route("batch", "", "Take a batch of Segment's calls, by write key", reflect.TypeFor[segmentBatch]())
}

// route serves a path, and the browser client's short ones, which follow its apiHost with or without /v1.
func (s *segmentPort) route(name, kind, summary string, body reflect.Type) {
	path, take := "/v1/"+name, func(c *call) error { return s.take(c, kind) }
	r := route{pattern: "POST " + path, id: "segment" + strings.ToUpper(name[:1]) + name[1:], summary: summary, lane: s.requests, bytes: s.bytes}
	s.add(anyone, &r, body, reflect.TypeFor[segmentReceipt](), take)
	described := s.spec.Paths[path].Post
	described.Tags, described.Description = []string{"segment"}, "Needs a write key, as the user of Basic authentication or as writeKey in the body."

	short := []string{"/v1/" + name[:1], "/" + name[:1]}
	for _, mux := range []*http.ServeMux{s.Main, s.Public} {
		for _, alias := range short {
			mux.Handle("POST "+alias, s.serve(&r, take))
		}
		for _, each := range append(short, path) {
			mux.Handle("OPTIONS "+each, s.serve(&route{pattern: "OPTIONS " + path, access: anyone, status: http.StatusNoContent}, preflight))
		}
	}
}

// allowOrigin lets any page call. It names the origin, since a beacon always has
// credentials; these routes read no cookie, so that gives a page nothing.
func allowOrigin(c *call) http.Header {
	header := c.writer.Header()
	header.Set("Access-Control-Allow-Origin", cmp.Or(c.request.Header.Get("Origin"), "*"))
	header.Set("Access-Control-Allow-Credentials", "true")
	header.Set("Vary", "Origin")
	return header
}

func preflight(c *call) error {
	header := allowOrigin(c)
	header.Set("Access-Control-Allow-Methods", "POST, OPTIONS")
	header.Set("Access-Control-Allow-Headers", cmp.Or(c.request.Header.Get("Access-Control-Request-Headers"), "Authorization, Content-Type"))
	header.Set("Access-Control-Max-Age", "86400")
	return c.reply("", nil)
}

// segmentCall is one request by write key.
type segmentCall struct {
	*call
	port   *segmentPort
	sender *sender
	// key is the allowance of the write key, once a valid one is found.
	key     *allowance
	body    []byte
	rejects []event.Reject
}

func (s *segmentPort) take(request *call, kind string) error {
	allowOrigin(request).Set("Access-Control-Expose-Headers", "Retry-After, X-RateLimit-Reset")
	address := s.visitors.Of(request.request)
	// A page that closes does not wait for its answer, and its events count all the same.
	request.guest, request.ctx = address.String(), context.WithoutCancel(request.ctx)
	c := &segmentCall{call: request, port: s, sender: s.limits.sender(address)}
	user, _, _ := c.request.BasicAuth()
	c.key = s.limits.keys[user]

	receipt, err := c.accept(kind)
	err = c.noteRefusal(err)
	if len(c.rejects) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), rejectTimeout)
		defer cancel()
		if err := s.Events.KeepRejects(ctx, c.rejects...); err != nil {
			s.outageLog.Do(func() { s.Log.Warn("rejected events could not be kept", "error", err) })
		}
	}
	if err != nil {
		return err
	}
	return c.reply("application/json", segmentReceipt{true, receipt})
}

func (c *segmentCall) accept(kind string) (receipt EventsReceipt, err error) {
	if err := c.spend(0, &c.sender.events); err != nil { // before any work is done for it
		return receipt, err
	}
	limit := maxSegmentBatch
	if kind != "" {
		limit = intake.MaxMessage
	} else if strings.HasPrefix(c.request.UserAgent(), "analytics-node") {
		limit = maxNodeBatch
	}
	if c.body, err = c.receiveUpTo(limit, tooManyEventBytes); err != nil {
		return receipt, err
	}
	err = c.admitted(func() (err error) {
		defer c.endInflating()
		if c.body, err = c.inflate(c.body, limit); err != nil {
			c.port.limits.spend(time.Now(), limit/bytesPerEvent, &c.sender.events) // a small body may have cost that much
			return err
		}
		receipt, err = c.store(kind)
		return err
	})
	return receipt, err
}

func (c *segmentCall) store(kind string) (EventsReceipt, error) {
	batch := c.newBatch(c.body)
	envelope, err := c.open(kind, batch)
	if err != nil {
		c.port.limits.spend(time.Now(), 1+len(c.body)/bytesPerEvent, &c.sender.events)
		return EventsReceipt{}, err
	}
	if err := c.spend(max(1, batch.Len(), max(envelope.Size, len(c.body))/bytesPerEvent), &c.sender.events, c.key); err != nil {
		return EventsReceipt{}, err
	}
	receipt, err := c.port.storeEvents(c.call, "segment", batch)
	for _, rejection := range receipt.Rejected {
		if !c.keep(rejection.Error, envelope.Messages[rejection.Index]) {
			break
		}
	}
	return receipt, err
}

var errWriteKey = refusal(http.StatusUnauthorized,
	"send one of the configuration's events.write_keys, as the user of Basic authentication or as writeKey in the body")

func (c *segmentCall) open(kind string, batch *intake.Batch) (*intake.Envelope, error) {
	envelope, err := intake.ReadEnvelope(c.body, kind)
	if err != nil {
		return nil, err
	}
	if c.key = cmp.Or(c.key, c.port.limits.keys[envelope.WriteKey]); c.key == nil {
		return nil, errWriteKey
	}
	options := c.port.Segment
	arrival := intake.Arrival{At: c.port.Engine.Store().Now(), Claims: options.Claims, Topic: options.Topic}
	if strings.HasPrefix(c.request.UserAgent(), "analytics-go") {
		arrival.Resends = goResends
	}
	return envelope, envelope.Open(arrival, batch)
}

func (c *segmentCall) spend(events int, allowances ...*allowance) error {
	wait := c.port.limits.spend(time.Now(), events, allowances...)
	if wait == 0 {
		return nil
	}
	seconds := strconv.Itoa(int(math.Ceil(wait.Seconds())))
	c.writer.Header().Set("Retry-After", seconds)
	c.writer.Header().Set("X-RateLimit-Reset", seconds)
	return refusal(http.StatusTooManyRequests, "this address or write key is past its rate of events").coded("rate_limited")
}

// noteRefusal keeps a request whose sender will give up on it, and returns the error to answer with.
func (c *segmentCall) noteRefusal(err error) error {
	problem, _ := errors.AsType[*Problem](err)
	switch {
	case errors.Is(err, errWriteKey):
		c.keepStranger("the write key is missing or unknown")
		return err
	case errors.Is(err, input.ErrMalformed), errors.Is(err, intake.ErrTooLarge), problem != nil && problem.Status == http.StatusRequestEntityTooLarge:
		problem = refusal(http.StatusBadRequest, "%v", err) // as Segment answers, for size too
	case problem == nil || problem.Status != http.StatusBadRequest && problem.Status != http.StatusUnsupportedMediaType:
		return err
	}
	// A body that could not be read may still show its key.
	if c.key != nil || slices.ContainsFunc(c.port.Segment.WriteKeys, func(key string) bool { return strings.Contains(excerpt(c.body), key) }) {
		c.keep(problem.Detail, c.body)
	} else {
		c.keepStranger(problem.Detail)
	}
	return problem
}

// keep reports whether there was room for a reject.
func (c *segmentCall) keep(reason string, body []byte) bool {
	if !c.port.limits.mayKeep(c.sender) {
		return false
	}
	text := excerpt(body)
	for _, key := range c.port.Segment.WriteKeys {
		text = strings.ReplaceAll(text, `"`+key+`"`, `"(write key)"`)
	}
	c.rejects = append(c.rejects, event.Reject{Source: "segment", Reason: reason, Body: text})
	return true
}

// keepStranger keeps no body, since what stands for the key may be a secret of another kind.
func (c *segmentCall) keepStranger(reason string) {
	if len(c.port.Segment.WriteKeys) > 0 && c.port.limits.wrongKeys.Allow() {
		c.keep(reason, nil)
	}
}

func excerpt(body []byte) string {
	return strings.ToValidUTF8(string(body[:min(len(body), rejectExcerpt)]), "\uFFFD")
}

// The types below only describe bodies, which package intake reads.

type segmentMessage struct {
	_           struct{}        `additionalProperties:"true"`
	Type        string          `json:"type,omitempty" enum:"track,identify,page,screen,group,alias" doc:"Required in a batch."`
	Event       string          `json:"event,omitempty" doc:"Required in a track call."`
	UserID      stringOrNumber  `json:"userId,omitempty" doc:"This or anonymousId is required."`
	AnonymousID stringOrNumber  `json:"anonymousId,omitempty"`
	MessageID   string          `json:"messageId,omitempty"`
	Timestamp   time.Time       `json:"timestamp,omitzero"`
	Properties  json.RawMessage `json:"properties,omitempty"`
	Traits      json.RawMessage `json:"traits,omitempty"`
	segmentEnvelope
}

type segmentBatch struct {
	_     struct{}         `additionalProperties:"true"`
	Batch []segmentMessage `json:"batch" nullable:"false"`
	segmentEnvelope
}

type segmentEnvelope struct {
	WriteKey     string          `json:"writeKey,omitempty"`
	SentAt       time.Time       `json:"sentAt,omitzero"`
	Context      json.RawMessage `json:"context,omitempty"`
	Integrations json.RawMessage `json:"integrations,omitempty"`
}
