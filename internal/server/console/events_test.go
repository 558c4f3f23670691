package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	tracking "github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/testbrowser"
	"github.com/pawl/pawl/internal/testdb"
)

type trackedSite struct {
	*site
	hub *tracking.Hub
}

func addEvents(s *site, topics ...tracking.Topic) trackedSite {
	hub := must(tracking.New(s.t.Context(), s.Engine, tracking.Config{Topics: topics, Open: true}))
	s.ShowEvents(hub)
	return trackedSite{s, hub}
}

func (s trackedSite) add(events ...tracking.Event) {
	s.t.Helper()
	for _, result := range must(s.hub.Add(s.t.Context(), events...)) {
		s.check(result.Err)
	}
}

func tracked(topic string, n int) (events []tracking.Event) {
	for i := range n {
		events = append(events, tracking.Event{Topic: topic, UserID: fmt.Sprint(1000 + i%7), Params: fmt.Appendf(nil, `{"n":%d,"city":"杭州"}`, i)})
	}
	return events
}

// await lets time pass until a topic's counts meet a condition.
func (s trackedSite) await(topic string, met func(tracking.TopicStats) bool) {
	s.t.Helper()
	eventually(s.t, "topic "+topic, func() bool {
		s.pass(5 * time.Second)
		for _, stats := range must(s.hub.Stats(s.t.Context())) {
			if stats.Name == topic {
				return met(stats)
			}
		}
		return false
	})
}

const plantedMarkup = `"'><img src=x onerror=alert(1) class=planted><script>alert(2)</script>{{.}}`

// troubledTopics has a topic in each state. The sink of view refuses one event until it is mended.
func troubledTopics(site *site) (s trackedSite, mended *atomic.Bool) {
	mended = new(atomic.Bool)
	s = addEvents(site,
		tracking.Topic{Name: "login", ID: 1, Title: "登录登出"},
		tracking.Topic{Name: "view", Title: "Page views", Sink: tracking.SinkFunc(func(_ context.Context, _ *db.Tx, events []tracking.Event) error {
			for _, e := range events {
				if e.ID == "poison" && !mended.Load() {
					return pawl.Permanent(errors.New("no such page: " + plantedMarkup))
				}
			}
			return nil
		})},
		tracking.Topic{Name: "share", Sink: tracking.ToHandler(), BufferLimit: 13},
		tracking.Topic{Name: "click", Sink: tracking.ToQueue("outbox")},
		tracking.Topic{Name: "audit", Sink: tracking.SinkFunc(func(context.Context, *db.Tx, []tracking.Event) error {
			return pawl.Unavailable(time.Hour, errors.New("connection refused"))
		})},
	)
	for minute := range 20 {
		s.add(append(tracked("login", 3+minute%4), tracked("view", 12+minute*7%9)...)...)
		s.pass(time.Minute)
	}
	s.add(append(tracked("view", 3), tracking.Event{ID: "poison", Topic: "view", Params: fmt.Appendf(nil, `{"page":%q}`, plantedMarkup)})...)
	s.await("view", func(t tracking.TopicStats) bool { return t.Dead == 1 && t.Backlog == 0 })
	s.add(append(tracked("share", 12), tracked("audit", 4)...)...)
	s.await("audit", func(t tracking.TopicStats) bool { return t.Trouble != "" })
	s.add(tracking.Event{ID: plantedMarkup, Topic: "login", UserID: plantedMarkup, Params: fmt.Appendf(nil, `{%q:%[1]q,"big":12345678901234567890123}`, plantedMarkup)})
	s.check(s.hub.KeepRejects(s.t.Context(),
		tracking.Reject{Source: "segment", Reason: "userId or anonymousId is required", Body: `{"type":"track","event":"Signed Up"}`},
		tracking.Reject{Source: "segment", Reason: plantedMarkup, Body: strings.Repeat(plantedMarkup, 10)}))
	return s, mended
}

func TestEventPagesInChromium(t *testing.T) {
	s, _ := troubledTopics(onSQLite(t))
	b := s.browse()
	readers := []testbrowser.Reader{{}, {Chinese: true, Dark: true, Phone: true}}
	if os.Getenv("PAWL_SCREENSHOTS") != "" {
		readers = append(readers, testbrowser.Reader{Chinese: true}, testbrowser.Reader{Phone: true})
	}
	for _, reader := range readers {
		b.Be(reader)
		for name, path := range map[string]string{
			"topics": topicsPath, "topic": topicsPath + "/view", "tail": tailPath, "elsewhere": tailPath + "?topic=click",
			"search": link(eventsPath, "user", plantedMarkup), "rejects": rejectsPath,
		} {
			b.Visit(s.url + path)
			if name == "search" || name == "rejects" {
				b.Click(".unfold")
			}
			if name != "topics" && name != "elsewhere" {
				b.See("main", plantedMarkup)
			}
			b.Await(`!document.querySelector(".planted, main script")`)
			s.inspect(b, reader, fmt.Sprintf("events-%s-zh=%t-phone=%t", name, reader.Chinese, reader.Phone))
		}
	}
}

func TestWatchingAndMendingEventsInChromium(t *testing.T) {
	s, mended := troubledTopics(onSQLite(t))
	b := s.browse()
	const refresh = `htmx.trigger("#live", "every"), true`
	b.Follow(`.warnings [href$="/topics/view"]`)
	b.See(".rejects", "no such page")
	b.See(".rejects", `{"page":`)
	mended.Store(true)
	b.Follow("#dead .button")
	b.Follow("#confirm")
	b.See("#live", "1 job was changed")
	s.await("view", func(t tracking.TopicStats) bool { return t.Delivered == t.Received })

	// A topic that is new gets its line in a chart that is already drawn.
	b.Visit(s.url + topicsPath)
	b.See(".legend", "登录登出 (login)")
	s.add(append(tracked("search", 30), tracked("scroll", 1)...)...)
	s.pass(5 * time.Second)
	testbrowser.Eval[bool](b, refresh)
	b.See(".legend", "search")
	b.See(".legend", "Other topics")
	b.Await(`document.querySelectorAll("canvas").length === 1`)

	b.Visit(s.url + tailPath + "?topic=1")
	b.Await(`document.querySelector("[name=topic]").value === "login"`)
	s.add(tracking.Event{Topic: "login", UserID: "newcomer", Params: json.RawMessage(`{"big":12345678901234567890123}`)})
	testbrowser.Eval[bool](b, refresh)
	b.See("tbody tr", "newcomer")
	b.Click(".unfold")
	b.See(".unfolded", `"big": 12345678901234567890123`)
	b.Hover("h1")
	testbrowser.Eval[bool](b, refresh)
	b.See("#pulse", "Held")
	b.Follow(".user a")
	b.Await(`document.querySelectorAll("tbody tr").length === 1`)
}

func TestTopicsWarnOnceAndCountEvents(t *testing.T) {
	s, _ := troubledTopics(onSQLite(t))
	v := s.signedIn(s.newKey("reader", "read"))
	overview := v.get(Root).is(http.StatusOK, "Topic share has events and no handler", "12 events wait", "Topic share is at or near",
		"The sink of topic audit is down", "connection refused", "Topic view has a dead event")
	overview.lacks("share has work and no worker", "The service behind pawl.events", "view has a dead letter")
	v.get(topicsPath).is(http.StatusOK, "No handler", "Sink is down", "Healthy", "<code>outbox</code>").lacks("/jobs/bulk")
	v.get(topicsPath + "/unknown").is(http.StatusNotFound)
	v.get(tailPath+"?topic=click").is(http.StatusOK, "kept elsewhere", "outbox").lacks("No event matches")
	v.get(tailPath + "?topic=login").is(http.StatusOK).lacks("elsewhere")

	var received int64
	for _, stats := range must(s.hub.Stats(t.Context())) {
		received += stats.Received
	}
	s.pass(5 * time.Second)
	for _, p := range eventPeriods {
		if got := v.get(topicsPath + "?period=" + p.Name).find(`</h3><b>([\d,]+)`); got != number(received) {
			t.Errorf("the %s has %s events, want %d", p.Name, got, received)
		}
	}
}

func TestSearchingEvents(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, database string) {
		s := addEvents(newSite(t, database))
		v := s.admin()
		v.get(topicsPath).is(http.StatusOK, "Send your first event")
		events := append(tracked("login", pageSize+10), tracked("view", 5)...)
		for i := range events {
			events[i].Time = time.Date(2030, 1, 1, 0, 0, i, 5e8, time.UTC)
		}
		s.add(events...)
		count := func(want int, path string) answer {
			t.Helper()
			page := v.get(path).is(http.StatusOK)
			if got := strings.Count(page.body, `<tr id="event-`); got != want {
				t.Errorf("%s lists %d events, want %d", path, got, want)
			}
			return page
		}
		count(10, count(pageSize, eventsPath+"?topic=login").find(`rel="next" href="([^"]+)`))
		count(10, eventsPath+"?user=1000")
		count(1, eventsPath+"?user=1000&topic=view")
		s.add(tracking.Event{Topic: "segment", Time: time.Unix(1, 0), Params: []byte(`{"type":"track","event":"购买"}`)})
		count(1, eventsPath+"?event=%E8%B4%AD%E4%B9%B0").is(http.StatusOK, `name="event" value="购买"`)
		count(3, eventsPath+"?since=2030-01-01T08:00:02%2B08:00&until=2030-01-01T00:00:04Z")
		count(0, eventsPath+"?user=100").is(http.StatusOK, "No event matches")
		count(0, eventsPath+"?user=%00%ff")
		count(5, tailPath+"?topic=view")
		count(pageSize, count(0, tailPath+"?user=100").find(`href="([^"]+)">Clear`))
		v.get(eventsPath+"?since=soon").is(http.StatusBadRequest, "since")
		v.get(eventsPath + "?cursor=x").is(http.StatusBadRequest)
	})
}

func TestLargeEventsAndManyRejectsMakeSmallPages(t *testing.T) {
	s := addEvents(onSQLite(t))
	events, rejects := tracked("login", pageSize), make([]tracking.Reject, pageSize+1)
	for i := range events {
		events[i].UserID, events[i].Params = fmt.Sprint(i), fmt.Appendf(nil, `[%q,"the end"]`, strings.Repeat("x", 15<<10))
	}
	for i := range rejects {
		rejects[i] = tracking.Reject{Source: "segment", Reason: fmt.Sprintf("reason %d.", i)}
	}
	s.add(events...)
	s.check(s.hub.KeepRejects(t.Context(), rejects...))
	v := s.admin()
	tail := v.get(tailPath).is(http.StatusOK).lacks("the end")
	if len(tail.body) > 2*listedParams {
		t.Errorf("the page is %d bytes", len(tail.body))
	}
	v.get(tail.find(`href="([^"]+)">This is only the start`)).is(http.StatusOK, "the end")
	first := v.get(rejectsPath).is(http.StatusOK, "reason 1.").lacks("reason 0.")
	v.get(first.find(`rel="next" href="([^"]+)`)).is(http.StatusOK, "reason 0.").lacks("reason 1.")
	v.get(rejectsPath + "?cursor=-1").is(http.StatusBadRequest)
}
