package event_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
)

func paramsOf(events []event.Stored) (text string) {
	for _, e := range events {
		text += string(e.Params)
	}
	return text
}

func TestSearchPagesFromTheLatest(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(event.Topic{Name: "t0", ID: 9}, event.Topic{Name: "t1"})
		second := func(i int) time.Time { return newYear.Add(time.Duration(i) * time.Second) }
		for i, at := range []int{5, 1, 1, 1, 2, 3, 4, 0} {
			n.add(event.Event{Topic: fmt.Sprint("t", i%2), UserID: []string{"ann", "Ann", ""}[i%3], Time: second(at), Params: fmt.Append(nil, i)})
		}
		for want, filter := range map[string]event.Filter{
			"06543217": {},
			"0642":     {Topic: "9"},
			"063":      {UserID: "ann"},
			"17":       {UserID: "Ann", Topic: "t1"},
			"4321":     {From: second(1), Before: second(3)},
			"3":        {ParamsPrefix: "3"},
			"":         {Topic: "none"},
		} {
			got := ""
			for page := (pawl.Page{Limit: 2}); ; {
				events, next, err := n.Search(n.t.Context(), filter, page)
				n.ok(err)
				if got, page.Cursor = got+paramsOf(events), next; next == "" {
					break
				}
			}
			equal(n.t, got, want)
		}
		last := get(n.Tail(n.t.Context(), event.Filter{}, 0, 5))(n.t)
		equal(n.t, paramsOf(last), "76543")
		equal(n.t, paramsOf(get(n.Tail(n.t.Context(), event.Filter{Topic: "t1"}, last[4].Seq, 0))(n.t)), "75")
	})
}

func TestRetentionGoesByWhenAnEventWasStored(t *testing.T) {
	onEach(t, func(n node) {
		n.another().configured(event.Config{Retention: time.Hour})
		n = n.with()
		n.add(event.Event{Topic: "a", Time: newYear.AddDate(50, 0, 0), Params: []byte("1")})
		n.advance(30 * time.Minute)
		n.add(event.Event{Topic: "a", Time: newYear.AddDate(-50, 0, 0), Params: []byte("2")})
		for _, want := range []string{"21", "2", ""} {
			n.advance(25 * time.Minute)
			equal(n.t, paramsOf(get(n.Tail(n.t.Context(), event.Filter{}, 0, 0))(n.t)), want)
		}
		n.expect("a", standing{delivered: 2})
		equal(n.t, n.count("pawl_jobs"), 0)
	})
}

func TestHistoryIsTheSameBeforeAndAfterFolding(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with(handled, event.Topic{Name: "b"})
		n.add(numbered("b", 0, 2)...)
		n.advance(time.Minute)
		n.add(numbered("b", 0, 3)...)
		n.advance(5 * time.Second)
		n.add(slices.Concat(numbered("a", 0, 4), numbered("b", 0, 1))...)
		for _, tallies := range []int{2, 0} {
			equal(n.t, n.count("pawl_event_tallies"), tallies)
			equal(n.t, get(n.History(n.t.Context(), time.Hour))(n.t), []event.Minute{
				{At: newYear, Topic: "b", Received: 2, Delivered: 2},
				{At: newYear.Add(time.Minute), Topic: "a", Received: 4},
				{At: newYear.Add(time.Minute), Topic: "b", Received: 4, Delivered: 4},
			})
			n.expect("b", standing{delivered: 6})
			n.advance(5 * time.Second)
		}
	})
}

func TestOnlyTheLatestRejectsAreKept(t *testing.T) {
	onEach(t, func(n node) {
		n = n.with()
		n.ok(n.KeepRejects(n.t.Context(), make([]event.Reject, 1500)...))
		equal(n.t, n.count("pawl_event_rejects"), 1000)
		n.advance(2 * time.Second)
		n.ok(n.KeepRejects(n.t.Context(), event.Reject{Source: "segment", Reason: "why", Body: "\x00" + strings.Repeat("é", 2000)}))
		n.advance(2 * time.Second)
		equal(n.t, n.count("pawl_event_rejects"), 1000)
		equal(n.t, get(n.Rejects(n.t.Context(), 1))(n.t), []event.Reject{
			{At: newYear.Add(2 * time.Second), Source: "segment", Reason: "why", Body: "\x00" + strings.Repeat("é", 1023) + "?"},
		})
	})
}
