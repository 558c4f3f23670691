package connect

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.opentelemetry.io/otel/propagation"
	"golang.org/x/sync/errgroup"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/system"
)

// MaxSourceName leaves room for a prefix in the name of a source's own queue.
const MaxSourceName = 100

// Inlet is a way in from one place at a broker.
type Inlet interface {
	// Place says where messages come from.
	Place() Place
	// Consume connects, calls inbox.Up, and gives messages to [Inbox.Take] until
	// the connection ends, and returns why. It acknowledges them only after Take
	// has returned nil, and returns promptly once ctx ends.
	Consume(ctx context.Context, inbox *Inbox) error
}

// Inbox turns a source's messages into jobs.
type Inbox struct {
	*Status
	hub *Hub
}

// Receive makes a job in each of queues of every message from inlet. The queues
// may be Pawl's own. name is part of the jobs' keys, so it must stay the same.
// It returns the queue of the messages that could not be taken.
func (h *Hub) Receive(name string, queues []string, inlet Inlet) (deadQueue string) {
	about := About{Name: name, Role: Source, Place: inlet.Place(), Queues: queues, DeadQueue: system.Reserve("bad-messages." + name)}
	in := &Inbox{h.Watch(about, nil), h}
	h.links = append(h.links, link{h.stopping, in.Status, func(ctx context.Context) error { return inlet.Consume(ctx, in) }})
	pawl.NewQueue[badMessage](h.engine, about.DeadQueue).Handle(in.handleBad, pawl.Workers(4))
	return about.DeadQueue
}

// arrival is a message with the key of its jobs.
type arrival struct {
	Message
	jobKey string
}

// Take returns nil once each message is committed as a job in every queue or as
// a dead letter, or is known to be a repeat. Messages with one Key keep their
// order. It waits out a database that is down, since a message that goes back
// too often may be dropped, and so fails only if ctx ends. When the node stops,
// a commit that is under way gets time to finish: acknowledge it still.
func (in *Inbox) Take(ctx context.Context, messages []Message) error {
	commit, cancel := context.WithCancel(system.Allow(in.hub.overdue))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if in.hub.stopping.Err() == nil {
			cancel()
		}
	})()
	for len(messages) > 0 {
		part := make([]arrival, firstPart(messages))
		for i := range part {
			part[i] = arrival{messages[i], in.keyOf(messages[i])}
		}
		for gaps := (backoff{}); ; {
			err := in.store(commit, part)
			if err == nil {
				break
			}
			if ctx.Err() == nil {
				in.note(&in.workTrouble, fmt.Errorf("store messages: %w", err))
			}
			if !gaps.wait(ctx) {
				in.forgetWorkTrouble()
				return ctx.Err()
			}
		}
		in.note(&in.workTrouble, nil)
		messages = messages[len(part):]
	}
	return nil
}

// keyOf keeps apart the ids of different sources, and ids from positions: no
// source's name has one of these marks.
func (in *Inbox) keyOf(m Message) string {
	switch {
	case m.ID != "":
		return in.about.Name + "/" + legible(m.ID)
	case m.Position != "":
		return in.about.Name + "@" + legible(m.Position)
	}
	// This matches no other message, and makes a commit safe to try again.
	return in.about.Name + "~" + rand.Text()
}

// legible returns text if it is fit for a key or a group, and otherwise its digest.
func legible(text string) string {
	const longest = 400
	if len(text) <= longest && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) {
		return text
	}
	return "sha256:" + digest([]byte(text))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// store may be repeated after any error.
func (in *Inbox) store(ctx context.Context, part []arrival) error {
	oneTrace := !slices.ContainsFunc(part, func(a arrival) bool {
		return a.Traceparent != part[0].Traceparent || a.Tracestate != part[0].Tracestate
	})
	if oneTrace {
		switch err := in.enqueue(ctx, part); {
		case !errors.Is(err, pawl.ErrKeyConflict):
			return err
		case len(part) == 1:
			return in.reject(ctx, part[0], reasonConflict)
		}
	}
	// An enqueue has one trace, and one conflict refuses all of it. So each message
	// goes alone, side by side where order allows, and the engine joins the commits.
	lanes := map[string][]arrival{}
	for _, a := range part {
		lane := cmp.Or(a.Key, a.jobKey)
		lanes[lane] = append(lanes[lane], a)
	}
	var all errgroup.Group
	for _, lane := range lanes {
		all.Go(func() (err error) {
			for i := 0; i < len(lane) && err == nil; i++ {
				err = in.store(ctx, lane[i:i+1])
			}
			return err
		})
	}
	return all.Wait()
}

// enqueue stores messages of one trace, all or none.
func (in *Inbox) enqueue(ctx context.Context, part []arrival) error {
	var good, bad []pawl.Request
	for _, a := range part {
		if reason := flawOf(a.Body); reason != "" {
			bad = append(bad, in.badRequest(a, reason))
		} else {
			good = in.appendRequests(good, a)
		}
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": part[0].Traceparent, "tracestate": part[0].Tracestate})
	receipts, err := in.hub.engine.Enqueue(ctx, append(good, bad...)...)
	if err != nil {
		return err
	}
	in.refused.Add(int64(len(bad)))
	for ofOne := range slices.Chunk(receipts[:len(good)], len(in.about.Queues)) {
		if slices.ContainsFunc(ofOne, func(r pawl.Receipt) bool { return !r.Duplicate }) {
			in.moved.Add(1)
		} else {
			in.repeats.Add(1)
		}
	}
	return nil
}

func (in *Inbox) appendRequests(requests []pawl.Request, a arrival) []pawl.Request {
	for _, queue := range in.about.Queues {
		requests = append(requests, pawl.Request{Queue: queue, Payload: a.Body, Key: a.jobKey, Group: legible(a.Key)})
	}
	return requests
}

// flawOf says why body cannot be a payload, if it cannot.
func flawOf(body []byte) (reason string) {
	switch {
	case len(body) > pawl.MaxPayload:
		return reasonTooLarge
	case !utf8.Valid(body) || !json.Valid(body):
		return reasonNotJSON
	}
	return ""
}
