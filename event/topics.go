package event

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

// topic is a [Topic] as this node runs it.
type topic struct {
	Topic
	listed bool
	// recorded is set once an unlisted topic is known to be in pawl_event_topics.
	recorded   atomic.Bool
	dispatched atomic.Bool
	health     health
}

func queueOf(topic string) string    { return system.EventsPrefix + topic }
func badQueueOf(topic string) string { return system.BadEventsPrefix + topic }

// topicSet is the topics that this node knows. None is ever removed.
type topicSet struct {
	open bool
	most int // unlisted ones
	// adding is held while the database is asked for a new topic.
	adding chan struct{}

	mu       sync.RWMutex
	byName   map[string]*topic // and by numeric id
	unlisted int
}

func (s *topicSet) get(name string) *topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name]
}

func (s *topicSet) all() []*topic {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Compact(slices.SortedFunc(maps.Values(s.byName), compareTopics))
}

func compareTopics(a, b *topic) int { return strings.Compare(a.Name, b.Name) }

func (s *topicSet) full() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.unlisted >= s.most
}

// learn adds the names that are not topics yet as unlisted ones.
func (s *topicSet) learn(recorded bool, names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		if s.byName[name] == nil {
			name = strings.Clone(name)
			s.byName[name] = &topic{Topic: Topic{Name: name}}
			s.unlisted++
		}
		if recorded {
			s.byName[name].recorded.Store(true)
		}
	}
}

// Topic returns a topic by its name or numeric id, if this node knows it.
func (h *Hub) Topic(name string) (Topic, bool) {
	if t := h.topics.get(name); t != nil {
		return t.Topic, true
	}
	return Topic{}, false
}

func (h *Hub) loadTopics(ctx context.Context, config Config) error {
	s := &h.topics
	s.open, s.most = config.Open || len(config.Topics) == 0, cmp.Or(config.MaxTopics, defaultMaxTopics)
	s.adding, s.byName = make(chan struct{}, 1), map[string]*topic{}
	for _, given := range config.Topics {
		t := &topic{Topic: given, listed: true}
		for _, name := range t.names() {
			s.byName[name] = t
		}
	}
	return h.learnRecorded(ctx)
}

func (h *Hub) learnRecorded(ctx context.Context) error {
	if !h.topics.open {
		return nil
	}
	names, err := query.Column[string](ctx, h.store, "SELECT topic FROM pawl_event_topics")
	h.topics.learn(true, names...)
	return err
}

// outageWait is how long a call that has a [Buffer] waits for the database to record its topics.
const outageWait = time.Second

// admitTopic finds or adds the topic of an event in a call that began at a
// time. rejection says why there is none.
func (h *Hub) admitTopic(ctx context.Context, name string, began time.Time) (t *topic, rejection, err error) {
	s := &h.topics
	if t := s.get(name); t != nil {
		return t, nil, nil
	}
	if rejection := checkTopicName("topic", name); rejection != nil {
		return nil, rejection, nil
	}
	if !s.open {
		return nil, invalid("topic", "%q is not one of the configured topics", name), nil
	}
	switch {
	case s.full():
	case h.buffer == nil:
		err = h.recordTopic(ctx, name, false)
	default:
		brief, cancel := context.WithDeadline(ctx, began.Add(outageWait))
		defer cancel()
		if h.recordTopic(brief, name, false) != nil && !s.full() {
			s.learn(false, name) // feed records it
		}
	}
	if t = s.get(name); t == nil && err == nil {
		rejection = invalid("topic", "%q would be one too many: the limit is %d topics", name, s.most)
	}
	return t, rejection, err
}

// recordTopic adds an unlisted topic if the limit allows, or if its events are accepted already.
func (h *Hub) recordTopic(ctx context.Context, name string, accepted bool) error {
	s := &h.topics
	select {
	case s.adding <- struct{}{}:
		defer func() { <-s.adding }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if t := s.get(name); t != nil && t.recorded.Load() || !accepted && s.full() {
		return nil
	}
	err := h.commit(ctx, &intakeCall{also: func(ctx context.Context, tx *db.Tx) error {
		if _, err := query.Value[int64](ctx, tx, "SELECT retention FROM pawl_event_settings WHERE id = 1 {lock}"); err != nil {
			return err
		}
		names, err := query.Column[string](ctx, tx, "SELECT topic FROM pawl_event_topics")
		names = slices.DeleteFunc(names, func(name string) bool { t := s.get(name); return t != nil && t.listed })
		if err == nil && !slices.Contains(names, name) && (accepted || len(names) < s.most) {
			names = append(names, name)
			_, err = query.Exec(ctx, tx, "INSERT INTO pawl_event_topics (topic) VALUES (?)", name)
		}
		tx.AfterCommit(func() { s.learn(true, names...) })
		return err
	}})
	if errors.Is(err, db.ErrUnknown) { // whatever became of the topic, no event is stored
		return cmp.Or(ctx.Err(), db.ErrUnavailable)
	}
	return err
}

// acceptedTopic returns the topic of an event from a [Buffer]. If this node
// cannot have that topic, the event waits for one that does.
func (h *Hub) acceptedTopic(ctx context.Context, name string) (*topic, error) {
	t := h.topics.get(name)
	switch {
	case t != nil && (t.listed || t.recorded.Load()):
		return t, nil
	case !h.topics.open:
		return &topic{Topic: Topic{Name: name, Sink: ToHandler()}}, nil
	}
	err := h.recordTopic(ctx, name, true)
	return h.topics.get(name), err
}

func (h *Hub) bufferLimit(name string) int64 {
	t, _ := h.Topic(name)
	return t.bufferLimit()
}
