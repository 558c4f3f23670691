package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/input"
)

// SegmentTopic takes the events of write keys that no topic claims.
const SegmentTopic = "segment"

// Events is the section of tracking events.
type Events struct {
	Topics map[string]Topic `json:"topics"`
	// Open accepts topics that are not listed, as is done anyway while none is.
	Open      bool          `json:"open"`
	MaxTopics int           `json:"max_topics"`
	Retention pawl.Duration `json:"retention"`

	// Buffer is "sql" or "redis". AcceptLoss allows a Redis that is not durable.
	Buffer     string `json:"buffer"`
	AcceptLoss bool   `json:"accept_loss"`

	WriteKeys []string `json:"write_keys"`
	// AddressRate and KeyRate limit the events of write keys on one node.
	AddressRate pawl.Rate `json:"address_rate"`
	KeyRate     pawl.Rate `json:"key_rate"`
}

// Topic is a kind of event.
type Topic struct {
	ID    int        `json:"id"`
	Title string     `json:"title"`
	Sink  *EventSink `json:"sink"`
	// Claims are the names of the track calls that write keys may put here.
	Claims      []string      `json:"claims"`
	BufferLimit int           `json:"buffer_limit"`
	BatchSize   int           `json:"batch_size"`
	BatchAge    pawl.Duration `json:"batch_age"`
}

// EventSink is where a topic's events go in place of Pawl's own table.
type EventSink struct {
	Queue string      `json:"queue"`
	Table *EventTable `json:"table"`
}

// TopicNames lists the file's topics in order.
func (e *Events) TopicNames() []string { return slices.Sorted(maps.Keys(e.Topics)) }

// Hub returns the hub's settings, less what needs a connection.
func (e *Events) Hub() event.Config {
	hub := event.Config{
		Open: e.Open || len(e.Topics) == 0, MaxTopics: e.MaxTopics,
		Retention: cmp.Or(time.Duration(e.Retention), event.DefaultRetention),
	}
	for _, name := range e.TopicNames() {
		hub.Topics = append(hub.Topics, e.Topics[name].named(name))
	}
	if _, listed := e.Topics[SegmentTopic]; !listed && len(e.WriteKeys) > 0 {
		hub.Topics = append(hub.Topics, event.Topic{Name: SegmentTopic})
	}
	return hub
}

func (t Topic) named(name string) event.Topic {
	topic := event.Topic{
		Name: name, ID: int64(t.ID), Title: t.Title,
		BufferLimit: int64(t.BufferLimit), BatchSize: t.BatchSize, BatchAge: time.Duration(t.BatchAge),
	}
	if t.Sink != nil && t.Sink.Queue != "" {
		topic.Sink = event.ToQueue(t.Sink.Queue)
	}
	return topic
}

// Claims returns the topic of each name that one claims.
func (e *Events) Claims() map[string]string {
	claims := map[string]string{}
	for name, topic := range e.Topics {
		for _, claim := range topic.Claims {
			claims[claim] = name
		}
	}
	return claims
}

func (c *Config) checkEvents() error {
	return input.Within("events", cmp.Or(c.Events.Hub().Check(), c.checkBuffer(), c.checkSinks(), c.Events.checkClaims(), c.Events.checkWriteKeys()))
}

// InRedis reports whether events are buffered there, ahead of the database.
func (e *Events) InRedis() bool { return e.Buffer == "redis" }

func (c *Config) checkBuffer() error {
	switch events := &c.Events; {
	case events.Buffer != "" && events.Buffer != "sql" && !events.InRedis():
		return input.Invalid("buffer", "must be sql or redis")
	case events.InRedis() && c.Redis == "":
		return input.Invalid("buffer", "is redis, so the key redis must give its URL")
	}
	return nil
}

func (c *Config) checkSinks() error {
	for _, name := range c.Events.TopicNames() {
		if err := c.checkSink(name); err != nil {
			return err
		}
	}
	return nil
}

func (e *Events) checkClaims() error {
	owners := map[string]string{}
	for _, name := range e.TopicNames() {
		for i, claim := range e.Topics[name].Claims {
			field := input.Field(input.Field("topics", name)+".claims", strconv.Itoa(i))
			if claim == "" {
				return input.Invalid(field, "must not be empty")
			}
			if owner, taken := owners[claim]; taken {
				return input.Invalid(field, "is claimed by topic %s already", owner)
			}
			owners[claim] = name
		}
	}
	return nil
}

// A write key has no colon, which would end it in Basic authentication.
var writeKey = regexp.MustCompile(`^[\w.~+=-]{1,128}$`)

func (e *Events) checkWriteKeys() error {
	for i, key := range e.WriteKeys {
		if !writeKey.MatchString(key) {
			return input.Invalid(input.Field("write_keys", strconv.Itoa(i)), "must be 1 to 128 letters, digits or . _ - ~ + =")
		}
	}
	return cmp.Or(checkEventRate("address_rate", e.AddressRate), checkEventRate("key_rate", e.KeyRate))
}

func checkEventRate(field string, rate pawl.Rate) error {
	if rate != (pawl.Rate{}) && (rate.Limit < 1 || rate.Per < time.Second || rate.Per > time.Hour) {
		return input.Invalid(field, "must be at least 1 event in a period from 1s to 1h")
	}
	return nil
}
