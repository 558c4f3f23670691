package api

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
)

type liveness struct {
	Status string `json:"status" enum:"ok"`
}

// The health checks take no room, so they are answered under any load.
func (a *API) statusRoutes() {
	ok := func(c *call) error { return c.reply("application/json", liveness{"ok"}) }
	a.add(anyone, &route{pattern: "GET /healthz", id: "health", summary: "Tell that the process is alive"}, nil, reflect.TypeFor[liveness](), ok)
	a.add(anyone, &route{pattern: "GET /readyz", id: "ready", summary: "Tell that the database answers and the node is not stopping"},
		nil, reflect.TypeFor[liveness](), func(c *call) error {
			if c.late {
				return errStopping()
			}
			if !a.readiness.check(a.Engine.Store()) {
				return refusal(http.StatusServiceUnavailable, "the database does not answer").coded("unavailable")
			}
			return ok(c)
		})

	metrics := a.Metrics.Handler()
	a.add(readers, &route{pattern: "GET /metrics", id: "metrics", summary: "Read metrics in Prometheus's text format"}, nil, nil, func(c *call) error {
		return c.admitted(func() error {
			c.limitWriting()
			metrics.ServeHTTP(c.writer, c.request)
			return nil
		})
	})
	a.add(readers, &route{pattern: "GET /openapi.json", id: "openapi", summary: "Read this description of the API"}, nil, nil,
		func(c *call) error { return c.reply("application/json", a.spec) })

	handle(a, readers, route{pattern: "GET /v1/nodes", id: "listNodes", summary: "List the nodes on the database", params: pageParams},
		func(c *call, _ *none) (List[pawl.Node], error) {
			nodes, err := a.Engine.Nodes(c.ctx)
			if err != nil {
				return List[pawl.Node]{}, err
			}
			return pageByName(c, nodes, func(n pawl.Node) string { return n.ID })
		})
}

// readiness remembers for a second whether the database answered, since anyone may ask.
type readiness struct {
	mu        sync.Mutex
	ready     bool
	checkedAt time.Time
}

func (r *readiness) check(store *db.Store) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checkedAt) > time.Second {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		r.ready = store.Ping(ctx) == nil
		r.checkedAt = time.Now()
	}
	return r.ready
}
