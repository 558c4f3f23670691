package console

import (
	"reflect"
	"strings"
	"testing"

	tracking "github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/testbrowser"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/state"
)

// features add their pages to a site, by the name of the method that does it.
// What a route's wildcards name should exist under the name "1".
var features = map[string]func(*site){
	"ShowAlerts":     func(s *site) { addAlerts(s) },
	"ShowArticles":   func(s *site) { addArticles(s) },
	"ShowConnectors": func(s *site) { addConnectors(s) },
	"ShowEvents":     func(s *site) { addEvents(s, tracking.Topic{Name: "1"}) },
	"ShowLocks":      func(s *site) { s.ShowLocks(must(lock.New(s.t.Context(), s.Engine.Store())), false) },
	"ShowOrders":     func(s *site) { addShop(s) },
	"ShowStatuses": func(s *site) {
		s.ShowStatuses(machines{"1": must(state.New(s.t.Context(), s.Engine, state.Definition{Name: "1", Statuses: []string{"NEW", "SENT"}}))})
	},
}

// withEverySection fails if the console has a feature that it cannot add, so that none escapes the tests of access.
func withEverySection(t *testing.T) *site {
	s := onSQLite(t)
	for method := range reflect.TypeFor[*Console]().Methods() {
		if add := features[method.Name]; add != nil {
			add(s)
		} else if strings.HasPrefix(method.Name, "Show") {
			t.Errorf("add %s to features", method.Name)
		}
	}
	return s
}

func TestTheMenuFoldsInChromium(t *testing.T) {
	s := withEverySection(t)
	b := s.browse()
	open := func(want string) {
		t.Helper()
		if got := testbrowser.Eval[string](b, `[...document.querySelectorAll("[data-group][open]")].map((g) => g.dataset.group).join()`); got != want {
			t.Errorf("the open groups are %q, want %q", got, want)
		}
	}
	open("engine")
	b.Visit(s.url + articlesPath)
	open("engine,wechat")
	b.Click("[data-group=engine] summary")
	b.Click("[data-group=system] summary")
	b.Follow(`nav [href="/console/"]`)
	open("wechat,system")
	b.Click("[data-group=wechat] summary")
	b.Click("[data-group=system] summary")
	b.Visit(s.url + Root)
	open("")
}
