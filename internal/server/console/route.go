package console

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/nicksnyder/go-i18n/v2/i18n"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/server/operator"
)

const (
	handlerTimeout = 15 * time.Second
	writeTimeout   = time.Minute
	// maxForm has room for a payload whose every byte is escaped.
	maxForm = 3*pawl.MaxPayload + 64<<10
	// maxOpenForm is for those who have not signed in.
	maxOpenForm = 16 << 10
)

// access says who may use a route. The zero value is the strictest.
type access int

const (
	admins access = iota
	readers
	anyone
)

func (a access) allows(key *apikey.Key) bool {
	switch {
	case a == anyone:
		return true
	case key == nil:
		return false
	case a == readers:
		return key.Permit(apikey.Read, "") == nil
	}
	return key.Permit(apikey.Admin, "") == nil
}

type route struct {
	who     access
	pattern string
}

// call is one request and its answer.
type call struct {
	ctx     context.Context
	console *Console
	// key is nil on a route for anyone.
	key *apikey.Key
	// status is that of the page that the handler shows.
	status int
	query  url.Values

	// upload is the body with no limit, for a handler that reads a file and sets its own.
	upload io.ReadCloser

	request   *http.Request
	writer    http.ResponseWriter
	language  language
	localizer *i18n.Localizer
	zone      *time.Location
	now       time.Time
}

// handle serves a pattern, as http.ServeMux takes it. A GET changes nothing. A
// POST has its form parsed, and is refused if it comes from another site.
func (con *Console) handle(who access, pattern string, handler func(*call) error) {
	if who == readers && strings.HasPrefix(pattern, http.MethodPost) {
		panic("console: " + pattern + " would let a read key act")
	}
	con.routes = append(con.routes, route{who, pattern})
	con.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), handlerTimeout)
		defer cancel()
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
		c := &call{ctx: ctx, console: con, status: http.StatusOK, request: r, writer: w, now: con.Engine.Store().Now()}
		c.readPreferences()
		if err := c.run(who, handler); err != nil {
			c.fail(err)
		}
	})
}

func (c *call) run(who access, handler func(*call) error) (err error) {
	if c.console.origins.Check(c.request) != nil {
		return errCrossSite
	}
	// Dropping a part that is malformed would widen a filter.
	if c.query, err = url.ParseQuery(c.request.URL.RawQuery); err != nil {
		return errMalformed
	}
	if c.savePreferences() {
		return nil
	}
	limit := int64(maxOpenForm)
	if who != anyone {
		if c.key, err = c.session(); err != nil {
			return err
		}
		if !who.allows(c.key) {
			return apikey.ErrForbidden
		}
		limit = maxForm
	}
	c.upload, c.request.Body = c.request.Body, http.MaxBytesReader(c.writer, c.request.Body, limit)
	if err := c.request.ParseForm(); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return errTooLarge
		}
		return errMalformed
	}
	return handler(c)
}

func (c *call) path(wildcard string) string { return c.request.PathValue(wildcard) }

// field returns what was posted, less the white space around it.
func (c *call) field(name string) string { return strings.TrimSpace(c.request.PostForm.Get(name)) }

func (c *call) engine() *pawl.Client { return c.console.Engine }

func (c *call) operator() operator.Operator { return c.console.Desk.As(c.key.Name) }

func (c *call) isGet() bool {
	return c.request.Method == http.MethodGet || c.request.Method == http.MethodHead
}

func (c *call) redirect(path string) error {
	http.Redirect(c.writer, c.request, path, http.StatusSeeOther)
	return nil
}

// done leads to a page that shows, once, the message "done.NAME".
func (c *call) done(name, path string) error {
	c.setCookie(doneCookie, name, time.Minute)
	return c.redirect(path)
}

// link returns a path with pairs of names and values as its query, less the empty ones.
func link(path string, pairs ...string) string { return amend(path, nil, pairs...) }

// amend is [link] on top of a query.
func amend(path string, query url.Values, pairs ...string) string {
	amended := url.Values{}
	for name, values := range query {
		if values[0] != "" {
			amended[name] = values
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		if amended.Del(pairs[i]); pairs[i+1] != "" {
			amended.Set(pairs[i], pairs[i+1])
		}
	}
	if len(amended) == 0 {
		return path
	}
	return path + "?" + amended.Encode()
}

// here is the current address with some of its query changed.
func (c *call) here(pairs ...string) string {
	return amend(c.request.URL.EscapedPath(), c.query, pairs...)
}

// again is [call.here] for a link or a redirect. A post's address may be no
// page, so there it is the page that had the form.
func (c *call) again(pairs ...string) string {
	if c.isGet() || c.request.URL.Path == signInPath {
		return c.here(pairs...)
	}
	from, err := url.Parse(c.request.Referer())
	if err != nil || from.Host != c.request.Host {
		return link(Root, pairs...)
	}
	return ownPage(amend(from.EscapedPath(), from.Query(), pairs...))
}
