package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/intake"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

func init() { register(func() part { return newTracking() }) }

// tracking sends sign-ins to Pawl's own table, and views to a table of the
// application's, which refuses one that names no page. A browser reports through
// Segment's API, and now and then forgets who its user is.
type tracking struct {
	mu sync.Mutex
	// acknowledged has each topic's event ids, and repeats how many were sent again.
	acknowledged map[string][]string
	repeats      map[string]int
}

func newTracking() *tracking {
	return &tracking{acknowledged: map[string][]string{}, repeats: map[string]int{}}
}

const writeKey = "demo-write-key"

func (*tracking) prepare(s *stage) error {
	s.configure("events", `write_keys: [%s]
topics:
  login: {id: 1, title: Sign-ins}
  view:
    id: 2
    title: Page views
    sink: {table: {name: page_views, columns: {event_id: id, user_id: user_id, page: params.page, viewed_at: timestamp}}}`, writeKey)
	store, err := dburl.Open(s.working, "sqlite:"+s.folder.Path("pawl.db"))
	if err != nil {
		return err
	}
	// With no unique index, so that a repeat would show.
	_, err = query.Exec(s.working, store, "CREATE TABLE page_views (event_id TEXT, user_id INTEGER, page TEXT NOT NULL, viewed_at DATETIME)")
	return errors.Join(err, store.Close())
}

func topicQueues(topic string) []string {
	return []string{system.EventsPrefix + topic, system.BadEventsPrefix + topic}
}

func someUser() string { return fmt.Sprint(1001 + rand.N(40)) }

func somePage() string {
	return anyOf("/", "/pricing", "/docs/start", "/文章/春茶上市", "/search?q=<b>tea</b>")
}

func (p *tracking) play(s *stage) {
	s.send(200*time.Millisecond, func(n int) error {
		params := fmt.Appendf(nil, `{"method":%q,"city":%q}`, anyOf("password", "wechat", "sms"), anyOf("Hangzhou", "深圳", "Rotterdam"))
		return p.post(s, "login", n, event.Event{ID: fmt.Sprint("login-", n), Topic: "1", UserID: someUser(), Time: time.Now(), Params: params})
	})
	s.send(500*time.Millisecond, func(n int) error {
		views := make([]event.Event, 4+rand.N(8))
		for i := range views {
			params := fmt.Appendf(nil, `{"page":%q}`, somePage())
			views[i] = event.Event{ID: fmt.Sprintf("view-%d-%d", n, i), Topic: "view", UserID: someUser(), Time: time.Now(), Params: params}
		}
		if n == 1 {
			views[2].Params = json.RawMessage(`{"pgae":"/pricing"}`)
		}
		return p.post(s, "view", n, views...)
	})
	s.send(time.Second, func(n int) error { return p.track(s, n) })
	s.whileSettling(func() error { // a visitor may have paused them
		for _, name := range topicQueues("view") {
			if err := (&queue{stage: s, name: name}).post("resume", nil, nil); err != nil && client.Status(err) != http.StatusNotFound {
				return err
			}
		}
		return nil
	})
}

// acknowledge sends with post, and every fifth time sends again.
func (p *tracking) acknowledge(topic string, n int, ids []string, post func() error) error {
	if err := post(); err != nil {
		return err
	}
	p.mu.Lock()
	p.acknowledged[topic] = append(p.acknowledged[topic], ids...)
	again := n%5 == 2
	if again {
		p.repeats[topic] += len(ids)
	}
	p.mu.Unlock()
	if again {
		return post()
	}
	return nil
}

func (p *tracking) post(s *stage, topic string, n int, events ...event.Event) error {
	var ids []string
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return p.acknowledge(topic, n, ids, func() error {
		var answer struct{ Accepted int }
		if err := s.call(http.MethodPost, "/v1/events", events, &answer); err != nil || answer.Accepted == len(events) {
			return err
		}
		return fmt.Errorf("only %d of %d events were accepted", answer.Accepted, len(events))
	})
}

type segmentMessage struct {
	Type       string            `json:"type"`
	MessageID  string            `json:"messageId"`
	UserID     string            `json:"userId,omitempty"`
	Event      string            `json:"event"`
	Properties map[string]string `json:"properties"`
}

func (p *tracking) track(s *stage, n int) error {
	id := fmt.Sprint("track-", n)
	batch := []segmentMessage{{"track", id, someUser(), anyOf("Product Viewed", "Checkout Started", "加入购物车"), map[string]string{"path": somePage()}}}
	if n%20 == 1 {
		batch = append(batch, segmentMessage{"track", id + "-nobody", "", "Banner Closed", map[string]string{"path": somePage()}})
	}
	body := struct {
		WriteKey string           `json:"writeKey"`
		Batch    []segmentMessage `json:"batch"`
	}{writeKey, batch}
	return p.acknowledge("segment", n, []string{intake.PublicPrefix + id}, func() error { return s.call(http.MethodPost, "/v1/batch", body, nil) })
}

func (p *tracking) count(ctx context.Context, s *stage) (lines []line, _ error) {
	const ownTable = "SELECT event_id FROM pawl_events WHERE topic = "
	for _, t := range []struct{ topic, name, rows string }{
		{"login", "sign-ins, as events", ownTable + "'login'"},
		{"view", "views, into a table", "SELECT event_id FROM page_views"},
		{"segment", "events from Segment", ownTable + "'segment'"},
	} {
		l, err := p.countTopic(ctx, s, t.topic, t.name, t.rows)
		if err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	return lines, nil
}

// countTopic looks for each event in the topic's unfinished and dead jobs, and then in the rows of its sink.
func (p *tracking) countTopic(ctx context.Context, s *stage, topic, name, rows string) (line, error) {
	p.mu.Lock()
	sent, repeats := slices.Clone(p.acknowledged[topic]), p.repeats[topic]
	p.mu.Unlock()
	type job struct {
		state   int
		payload []byte
	}
	queues, states := topicQueues(topic), pawl.States() // stored as 1, 2 and so on
	jobs, err := query.Select(ctx, s.store, func(j *job) []any { return []any{&j.state, &j.payload} },
		"SELECT state, payload FROM pawl_jobs WHERE queue IN (?) UNION ALL SELECT state, payload FROM pawl_finished WHERE queue IN (?) AND state <> ?",
		queues, queues, slices.Index(states, pawl.Done)+1)
	stored, failed := query.Column[string](ctx, s.store, rows)
	has := map[string]bool{}
	for _, id := range stored {
		has[id] = true
	}
	var records []record
	for _, id := range sent {
		if has[id] {
			records = append(records, record{id, pawl.Done})
		} else if i := slices.IndexFunc(jobs, func(j job) bool { return bytes.Contains(j.payload, []byte(`"`+id+`"`)) }); i >= 0 {
			records = append(records, record{id, states[jobs[i].state-1]})
		}
	}
	l := reconcile(name, sent, records, stored)
	l.repeats = repeats
	return l, cmp.Or(err, failed)
}
