package intake

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/input"
)

const (
	// MaxMessage is the size in bytes of the largest of Segment's events, as it was sent.
	MaxMessage = 32 << 10
	// maxMerged bounds a batch once each event has its copy of the context.
	maxMerged = 8 << 20
	// longestID is that of a messageId that is kept as it is.
	longestID = 200

	// Lag within transit says nothing about a clock.
	transit = 5 * time.Second
)

// MessageTypes are the kinds of Segment's events.
var MessageTypes = []string{"track", "identify", "page", "screen", "group", "alias"}

// Envelope is the body of a call to Segment's tracking API.
type Envelope struct {
	// WriteKey is the one in the body, if any.
	WriteKey string
	// Messages has the events as they were sent, once [Envelope.Open] has read them.
	Messages [][]byte
	// Size is what they have in bytes, each with the batch's context.
	Size int

	kind                          string
	body, batch, sentAt           []byte
	context, integrations         []byte
	sharedContext, sharedSettings []member
}

// ReadEnvelope reads as much as is needed to tell who sent a body. kind is the
// type of its one event, or empty for a batch. The error is [input.ErrMalformed].
func ReadEnvelope(body []byte, kind string) (*Envelope, error) {
	e := &Envelope{kind: kind, body: input.TrimBOM(body)}
	s := scan(e.body)
	defer s.close()
	if !s.at('{') {
		return nil, fmt.Errorf("%w: the body must be an object", input.ErrMalformed)
	}
	err := s.members(func(m member) {
		switch name := m.name(); {
		case string(name) == "writeKey":
			e.WriteKey, _ = identifier("writeKey", m.value)
		case string(name) == "sentAt":
			e.sentAt = m.value
		case kind != "":
		case string(name) == "batch":
			e.batch = m.value
		case string(name) == "context":
			e.context = m.value
		case string(name) == "integrations":
			e.integrations = m.value
		}
	})
	if err != nil {
		return nil, err
	}
	return e, s.end()
}

// Arrival is how an envelope came, and where its events go.
type Arrival struct {
	At time.Time
	// Resends is for how long its sender may repeat a request without renewing sentAt.
	Resends time.Duration
	// Claims has the topics of some names of track calls. All other events go to Topic.
	Claims map[string]string
	Topic  string
}

// Open adds the events to batch. Its errors are those of [Read].
func (e *Envelope) Open(arrival Arrival, batch *Batch) error {
	if err := e.split(); err != nil {
		return err
	}
	e.sharedContext, e.sharedSettings = membersOf(e.context), membersOf(e.integrations)
	for _, raw := range e.Messages {
		converted, reason := e.convert(raw, arrival)
		if err := batch.add(converted, cap(converted.Params), reason); err != nil {
			return err
		}
	}
	return nil
}

func (e *Envelope) split() error {
	switch {
	case e.kind != "":
		e.Messages, e.Size = [][]byte{e.body}, len(e.body)
		return nil
	case !bytes.HasPrefix(e.batch, []byte("[")):
		return fmt.Errorf("%w: batch must be a list of events", input.ErrMalformed)
	}
	s := scan(e.batch)
	defer s.close()
	return s.each(']', func() error {
		raw, err := s.value()
		switch e.Size += len(raw) + len(e.context) + len(e.integrations); {
		case len(e.Messages) == MaxEvents:
			return errTooMany
		case e.Size > maxMerged:
			return fmt.Errorf("%w: with its context in each event, a batch may have %d bytes", ErrTooLarge, maxMerged)
		}
		e.Messages = append(e.Messages, raw)
		return err
	})
}

// membersOf lists those of a well-formed value, and none unless it is an object.
func membersOf(value []byte) (all []member) {
	if isObject(value) {
		s := scan(value)
		defer s.close()
		_ = s.members(func(m member) { all = append(all, m) })
	}
	return all
}

// message has the values of one of Segment's events, as JSON.
type message struct {
	kind, name, id, userID, anonymousID []byte
	timestamp, original, sentAt         []byte
	context, integrations               []byte
	// rest has every member that is kept as it came, each after a comma.
	rest []byte
}

func (m *message) set(field member) {
	switch string(field.name()) {
	case "writeKey":
		return
	case "type":
		m.kind = field.value
		return
	case "context":
		m.context = field.value
		return
	case "integrations":
		m.integrations = field.value
		return
	case "event":
		m.name = field.value
		return
	case "messageId":
		m.id = field.value
	case "userId":
		m.userID = field.value
	case "anonymousId":
		m.anonymousID = field.value
	case "timestamp":
		m.timestamp = field.value
	case "originalTimestamp":
		m.original = field.value
	case "sentAt":
		m.sentAt = field.value
	}
	m.rest = field.appendTo(append(m.rest, ','))
}

func (m member) appendTo(text []byte) []byte {
	return append(append(append(text, m.quoted...), ':'), m.value...)
}

func (e *Envelope) convert(raw []byte, arrival Arrival) (event.Event, error) {
	switch {
	case len(raw) > MaxMessage:
		return event.Event{}, fmt.Errorf("the event is %d bytes, and the limit is %d", len(raw), MaxMessage)
	case !isObject(raw):
		return event.Event{}, errNotObject
	}
	m := message{rest: make([]byte, 0, len(raw))}
	s := scan(raw)
	defer s.close()
	_ = s.members(m.set) // the envelope was well formed

	var errs [5]error
	kind, _ := identifier("type", m.kind)
	name, _ := identifier("event", m.name)
	var converted event.Event
	var anonymous string
	converted.UserID, errs[0] = identifier("userId", m.userID)
	anonymous, errs[1] = identifier("anonymousId", m.anonymousID)
	converted.ID, errs[2] = publicID(m.id)
	converted.Time, errs[3] = arrival.correct(given(m.timestamp, m.original), given(e.sentAt, m.sentAt))
	switch kind, converted.UserID = cmp.Or(e.kind, kind), cmp.Or(converted.UserID, anonymous); {
	case !slices.Contains(MessageTypes, kind):
		errs[4] = input.Invalid("type", "must be track, identify, page, screen, group or alias")
	case converted.UserID == "":
		errs[4] = errors.New("userId or anonymousId is required")
	case kind == "track" && (name == "" || !utf8.ValidString(name)):
		errs[4] = input.Invalid("event", "is required, as the name of a track call")
	}
	if err := cmp.Or(errs[:]...); err != nil {
		return event.Event{}, err
	}
	if converted.Topic = arrival.Topic; kind == "track" {
		converted.Topic = cmp.Or(arrival.Claims[name], arrival.Topic)
	}
	converted.Params = e.params(kind, name, &m, len(raw))
	return converted, nil
}

func given(first, second []byte) []byte {
	if absent(first) {
		return second
	}
	return first
}

func publicID(messageID []byte) (string, error) {
	id, err := identifier("messageId", messageID)
	switch {
	case id == "":
		return "", err
	case len(id) > longestID:
		id = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))
	}
	return PublicPrefix + id, nil
}

// correct moves a timestamp by as much as its sender's clock is wrong.
func (a Arrival) correct(timestamp, sentAt []byte) (time.Time, error) {
	t, err := moment("timestamp", timestamp)
	if err != nil || t.IsZero() {
		return a.At, err
	}
	sent, err := moment("sentAt", sentAt)
	if err != nil || sent.IsZero() { // the timestamp is then the best that is known
		return t, nil
	}
	lag := a.At.UnixMilli() - sent.UnixMilli() // a Duration holds only 292 years
	if -transit.Milliseconds() <= lag && lag <= max(transit, a.Resends).Milliseconds() {
		return t, nil
	}
	return time.UnixMilli(t.UnixMilli() + lag), nil
}

// TrackPrefix returns how the parameters of all track calls of a name begin, or nothing for no name.
func TrackPrefix(name string) string {
	if name == "" {
		return ""
	}
	quoted, _ := jsontext.AppendQuote(nil, name) // it mends bad UTF-8
	return `{"type":"track","event":` + string(quoted)
}

// params returns the message with its type and name first, with the batch's context, and without its write key.
func (e *Envelope) params(kind, name string, m *message, size int) []byte {
	const around = 64
	text := make([]byte, 0, size+len(e.context)+len(e.integrations)+around)
	if kind == "track" {
		text = append(text, TrackPrefix(name)...)
	} else if text = append(append(append(text, `{"type":"`...), kind...), '"'); m.name != nil {
		text = append(append(text, `,"event":`...), m.name...)
	}
	text = append(text, m.rest...)
	text = appendMerged(text, `,"context":`, m.context, e.sharedContext)
	text = appendMerged(text, `,"integrations":`, m.integrations, e.sharedSettings)
	return append(text, '}')
}

// appendMerged appends label and own, which gets the shared members that it lacks.
func appendMerged(text []byte, label string, own []byte, shared []member) []byte {
	switch {
	case absent(own) && len(shared) == 0:
		return text
	case !absent(own) && (len(shared) == 0 || !isObject(own)):
		return append(append(text, label...), own...)
	}
	text = append(append(text, label...), '{')
	has := map[string]bool{}
	for _, m := range membersOf(own) {
		has[string(m.name())] = true
		text = append(m.appendTo(text), ',')
	}
	for _, m := range shared {
		if !has[string(m.name())] {
			text = append(m.appendTo(text), ',')
		}
	}
	text[len(text)-1] = '}'
	return text
}
