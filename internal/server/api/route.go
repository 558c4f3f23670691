package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"reflect"
	"runtime/debug"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl/internal/apikey"
)

// route describes one operation. A zero field has its default.
type route struct {
	pattern string // as for http.ServeMux
	id      string
	summary string
	// status is that of a success: 200.
	status int
	// repeats marks a route that answers 200 instead when it stores nothing new.
	repeats bool
	// alike describes other statuses whose body is that of a success.
	alike map[int]string
	// params are the headers that the route reads, and the only query parameters that it accepts.
	params []param
	// maxBody is in bytes: room for one payload.
	maxBody int
	// timeout limits the handler: 30 seconds.
	timeout time.Duration
	// lane counts the requests in flight: the general one.
	lane *budget
	// bytes counts their memory: the general budget.
	bytes *budget
	// large marks a handler that may load many payloads.
	large bool

	access access
}

const defaultTimeout = 30 * time.Second

// none is the body of a request or an answer that has none.
type none struct{}

// handle adds a route that takes and answers JSON. An empty body is a zero In, except in a PUT.
func handle[In, Out any](a *API, who access, r route, handler func(c *call, in *In) (Out, error)) {
	a.add(who, &r, reflect.TypeFor[In](), reflect.TypeFor[Out](), func(c *call) error {
		var in In
		if err := c.parseQuery(); err != nil {
			return err
		}
		if err := c.readBody(&in); err != nil {
			return err
		}
		var out Out
		if err := c.admitted(func() (err error) { out, err = handler(c, &in); return err }); err != nil {
			return err
		}
		return c.reply("application/json", out)
	})
}

// add serves and describes a route. in and out are nil for bodies that are not JSON.
func (a *API) add(who access, r *route, in, out reflect.Type, handler func(*call) error) {
	if who.permit == nil {
		panic("api: " + r.pattern + " does not say who may use it")
	}
	r.access = who
	r.status = cmp.Or(r.status, http.StatusOK)
	r.maxBody = cmp.Or(r.maxBody, maxBody)
	r.timeout = cmp.Or(r.timeout, defaultTimeout)
	r.lane = cmp.Or(r.lane, a.capacity.requests)
	a.describe(r, in, out)
	served := a.serve(r, handler)
	a.Main.Handle(r.pattern, served)
	if who.scope == "" || who.action == apikey.Work && a.PublicWorkers {
		a.Public.Handle(r.pattern, served)
	}
}

// serve does for a handler what every request needs.
func (a *API) serve(r *route, handler func(*call) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		began := time.Now()
		c := &call{api: a, route: r, writer: w, request: request, ctx: request.Context(), status: r.status, late: a.stopping.Err() != nil}
		defer c.releaseMemory()
		if len(request.Header["Traceparent"]) > 0 {
			c.ctx = propagation.TraceContext{}.Extract(c.ctx, propagation.HeaderCarrier(request.Header))
		}
		if a.Tracer != nil && r.access.scope != "" {
			defer c.startSpan()()
		}
		if err := a.attempt(c, handler); err != nil {
			c.refuse(a.explain(c, err))
		}
		a.Metrics.Request(r.pattern, c.status, time.Since(began))
	}
}

func (a *API) attempt(c *call, handler func(*call) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := a.authorize(c); err != nil {
		return err
	}
	return handler(c)
}

// admitted runs work if there is room for it. A request holds that room only
// after its body has come and before its answer goes, so a slow client holds none.
func (c *call) admitted(work func() error) error {
	if err := c.route.lane.take(c.owner(), 1); err != nil {
		return err
	}
	defer c.route.lane.give(c.owner(), 1)
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(c.ctx, c.route.timeout)
	defer cancel()
	if c.route.large {
		if err := c.api.capacity.awaitLarge(c.ctx); err != nil {
			return err
		}
		defer c.api.capacity.large.Release(1)
	}
	return work()
}

func (c *call) startSpan() (end func()) {
	var span trace.Span
	c.ctx, span = c.api.Tracer.Start(c.ctx, c.route.pattern, trace.WithSpanKind(trace.SpanKindServer))
	return func() {
		span.SetAttributes(attribute.Int("http.response.status_code", c.status))
		if c.status >= http.StatusInternalServerError {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
