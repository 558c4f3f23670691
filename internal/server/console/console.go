// Package console is the operators' web interface, at /console/.
//
// A feature adds a method such as [Console.WatchWebhooks] in a file of its own,
// and the server calls it. The method lists the feature's pages with section,
// serves them with handle, and adds to the overview with watch. Its files in
// templates, messages and assets are found by their names.
package console

import (
	"cmp"
	"encoding/json"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/operator"
)

// Root begins every path of the console.
const Root = "/console/"

// Options are what the console stands on.
type Options struct {
	Engine  *pawl.Client
	Keys    *apikey.Store
	Desk    *operator.Desk
	Log     *slog.Logger
	Version string
	// OpenAPI is the document that describes the HTTP API.
	OpenAPI json.Marshaler
	// FileQueues and FileSchedules are those that the configuration file
	// declares, and so puts back at each start.
	FileQueues, FileSchedules []string
}

// Console serves the paths under [Root]. Add features before it serves.
type Console struct {
	Options
	mux      *http.ServeMux
	routes   []route
	sections []section
	watchers []watcher
	// targets has, for an action in the log, the path that its target completes.
	targets  map[operator.Action]string
	origins  *http.CrossOriginProtection
	failures throttle
}

// New returns a console with the engine's pages.
func New(options Options) *Console {
	con := &Console{
		Options: options, mux: http.NewServeMux(), targets: map[operator.Action]string{}, origins: http.NewCrossOriginProtection(),
	}
	con.handle(anyone, "GET /console/assets/{version}/{name...}", serveAsset)
	con.handle(readers, Root, func(*call) error { return pawl.ErrNotFound })
	con.sessionPages()
	con.overviewPages()
	con.queuePages()
	con.jobPages()
	con.deadPages()
	con.bulkPages()
	con.schedulePages()
	con.nodePages()
	con.logPages()
	con.keyPages()
	con.referencePages()
	return con
}

// Mount serves the console on a port, and leads there from its front page.
func (con *Console) Mount(port *http.ServeMux) {
	port.Handle(Root, con)
	port.Handle("GET /{$}", http.RedirectHandler(Root, http.StatusSeeOther))
}

var guards = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Permissions-Policy":           "camera=(), microphone=(), geolocation=()",
	// With no-referrer, a browser hides the Origin that tells our own posts from others'.
	"Referrer-Policy":        "same-origin",
	"X-Content-Type-Options": "nosniff",
	"X-Frame-Options":        "DENY",
}

func (con *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range guards {
		w.Header().Set(name, value)
	}
	if overTLS(r) { // elsewhere browsers ignore it, and complain
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	}
	con.mux.ServeHTTP(w, r)
}

// group is a heading in the navigation. Its name is the message "nav.group.NAME".
type group struct {
	name  string
	order int
}

// A feature's own group goes between engineGroup and systemGroup.
var (
	topGroup    = group{"", 0}
	engineGroup = group{"engine", 10}
	systemGroup = group{"system", 100}
)

// section is an entry in the navigation. It is the current one on every page under its path.
type section struct {
	group group
	who   access
	// Label is a message's id, and Icon an SVG path on a grid of 16 by 16.
	Label, Path, Icon string
}

// section adds an entry at the end of its group.
func (con *Console) section(s section) {
	con.sections = append(con.sections, s)
	slices.SortStableFunc(con.sections, func(a, b section) int { return cmp.Compare(a.group.order, b.group.order) })
}

type navEntry struct {
	section
	Current bool
}

// navGroup is a group as the menu draws it. One with no Name has no heading, and does not fold.
type navGroup struct {
	Name    string
	Open    bool
	Entries []navEntry
}

// menuCookie names the groups that the reader keeps open. It is set by the page's script.
const menuCookie = "pawl_menu"

// navigation folds every group but the current page's and those that the reader
// has opened, so that the menu fits a small screen however many features there are.
func (c *call) navigation() (groups []navGroup) {
	path, kept := c.request.URL.Path, strings.Split(cmp.Or(c.cookie(menuCookie), engineGroup.name), ".")
	for _, s := range c.console.sections {
		if !s.who.allows(c.key) {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1].Name != s.group.name {
			groups = append(groups, navGroup{Name: s.group.name, Open: slices.Contains(kept, s.group.name)})
		}
		g, current := &groups[len(groups)-1], path == s.Path || strings.HasPrefix(path, s.Path+"/")
		g.Entries, g.Open = append(g.Entries, navEntry{s, current}), g.Open || current
	}
	return groups
}
