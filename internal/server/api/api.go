// Package api is the HTTP API.
//
// A route is one call of handle, which takes who may use it and a function
// from a typed body to a typed answer. It serves the route and describes it in
// OpenAPI. A feature keeps its routes in a file of their own, and lists them in [New].
//
// huma makes the description but does not serve the requests: it would parse
// each body twice, once into values that round a payload's numbers.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/server/metrics"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/lock"
	"github.com/pawl/pawl/state"
	"github.com/pawl/pawl/stock"
)

// Options are what the API stands on.
type Options struct {
	Engine  *pawl.Client
	Keys    *apikey.Store
	Desk    *operator.Desk
	Locks   *lock.Locker
	Stock   *stock.Stock
	Events  *event.Hub
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// Machines has the machines of statuses, by name.
	Machines map[string]*state.Machine
	// Articles, if set, is served under /wechat/sync, with its callbacks and sites.
	Articles *article.Service
	// Orders, if set, is served with its callbacks and its buyers' pages, which believe Proxies.
	Orders  *order.Service
	Proxies []netip.Prefix
	// Segment, if set, has its tracking API served, which believes Proxies too.
	Segment *SegmentOptions
	// Alerts, if nil, has none and no destination.
	Alerts *alert.Service
	// Connectors, if nil, has none.
	Connectors *connect.Hub
	// Tracer, if set, records a span for each request.
	Tracer  trace.Tracer
	Version string
	// PublicWorkers puts the workers' routes on the public port too.
	PublicWorkers bool
}

// API serves the main port and the public one.
type API struct {
	Options
	// Main and Public are the handlers of the two ports.
	Main, Public *http.ServeMux

	stopping  context.Context
	spec      *huma.OpenAPI
	capacity  capacity
	readiness readiness
	outageLog rate.Sometimes
}

// New returns the API. Once stopping ends it reports that it is not ready, and
// hands out no more jobs.
func New(stopping context.Context, options Options) *API {
	a := &API{
		Options: options, Main: http.NewServeMux(), Public: http.NewServeMux(),
		stopping: stopping, spec: newSpec(options.Version), capacity: newCapacity(),
		outageLog: rate.Sometimes{Interval: 5 * time.Second},
	}
	a.enqueueRoutes()
	a.claimRoutes()
	a.settleRoutes()
	a.jobRoutes()
	a.queueRoutes()
	a.scheduleRoutes()
	a.lockRoutes()
	a.stateRoutes()
	a.poolRoutes()
	a.eventRoutes()
	a.segmentRoutes()
	a.articleRoutes()
	a.orderRoutes()
	a.alertRoutes()
	a.connectorRoutes()
	a.keyRoutes()
	a.consoleRoutes()
	a.statusRoutes()
	for _, mux := range []*http.ServeMux{a.Main, a.Public} {
		mux.Handle(anyPath, a.serve(&route{pattern: "unmatched", access: anyone}, func(c *call) error { return unmatched(mux, c) }))
	}
	return a
}

const anyPath = "/"

// unmatched tells a wrong method from a wrong path.
func unmatched(mux *http.ServeMux, c *call) error {
	var allowed []string
	probe := *c.request
	for _, probe.Method = range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := mux.Handler(&probe); pattern != anyPath {
			allowed = append(allowed, probe.Method)
		}
	}
	if len(allowed) == 0 {
		return refusal(http.StatusNotFound, "no route has this path")
	}
	methods := strings.Join(allowed, ", ")
	c.writer.Header().Set("Allow", methods)
	return refusal(http.StatusMethodNotAllowed, "this path takes %s", methods)
}
