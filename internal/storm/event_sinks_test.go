package storm

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/backend"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

const inSQL, inRedis = "sql", "redis"

// tracker is a site that takes events, and its sinks.
type tracker struct {
	*site
	// database is the application's own connection, by which it keeps the table read_log.
	database *db.Store
	hook     *receiver
	redis    *testnode.Redis // nil with the SQL buffer
}

const eventsFile = `
timezone: UTC
queues:
  clicks: {lease: 2s, retry: {attempts: 1000, first: 50ms, factor: 2, max: 1s}, deliver: {webhook: {url: %q, secret: %q}}}
events:
  buffer: %s
  topics:
    login: {}
    read: {sink: {table: {name: read_log, columns: {n: params.n, user_id: user_id, image_id: params.imageId, read_at: timestamp}}}}
    click: {sink: {queue: clicks}}
`

func openTracker(t *testing.T, database, buffer string) *tracker {
	tr := &tracker{database: testdb.Open(t, database), hook: &receiver{batches: map[string][]found{}}}
	var file string
	if buffer == inRedis {
		tr.redis = testnode.NewRedis(t)
		file = "redis: " + tr.redis.URL
	}
	tr.site = newSite(t, database)
	// The table has no unique key, which would hide a doubled write.
	tr.exec("CREATE TABLE read_log (n BIGINT NOT NULL, user_id VARCHAR(64), image_id BIGINT CHECK (image_id >= 0), read_at BIGINT)")
	tr.cluster.Start(file + fmt.Sprintf(eventsFile, tr.simulate(tr.hook), sim.NewWebhook().Secret(), buffer))
	return tr
}

// exec waits its turn, since a busy node leaves SQLite's lock free only now and then.
func (tr *tracker) exec(statement string) {
	var err error
	tr.await(time.Minute, func() bool {
		_, err = tr.database.ExecContext(tr.ctx, statement)
		return err == nil || tr.database.Backend().Classify(err) != backend.Busy
	})
	if err != nil {
		tr.fail("%s: %v", statement, err)
	}
}

func (tr *tracker) breakSinks() {
	tr.exec("ALTER TABLE read_log RENAME TO read_log_away")
	tr.hook.setDown(true)
}

func (tr *tracker) mendSinks() {
	tr.exec("ALTER TABLE read_log_away RENAME TO read_log")
	tr.hook.setDown(false)
}

func (tr *tracker) restartRedis() {
	tr.redis.Kill()
	if err := tr.redis.Start(); err != nil {
		tr.fail("%v", err)
	}
}

// shown is an event as Pawl gives it out.
type shown struct {
	Topic     string
	UserID    string `json:"user_id"`
	Timestamp time.Time
	Params    struct{ N int }
}

func (e shown) found() found { return found{e.Params.N, e.Topic, e.UserID, e.Timestamp.UnixMilli()} }

// receiver is a webhook's handler that fails every other call, half of them after
// it has stored the batch. As a receiver should, it stores each webhook-id once.
type receiver struct {
	mu       sync.Mutex
	calls    int
	down     bool
	batches  map[string][]found
	failures int
}

func (h *receiver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var batch struct{ Events []shown }
	err := json.NewDecoder(r.Body).Decode(&batch)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls++
	id, fails := r.Header.Get("Webhook-Id"), err != nil || h.down || h.calls%4 == 3
	if !fails && h.batches[id] == nil {
		for _, e := range batch.Events {
			h.batches[id] = append(h.batches[id], e.found())
		}
	}
	if fails || h.calls%4 == 1 {
		h.failures++
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func (h *receiver) setDown(down bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.down = down
}

func (h *receiver) counts() (stored []found, failures int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, batch := range h.batches {
		stored = append(stored, batch...)
	}
	return stored, h.failures
}

func (tr *tracker) stored() []found {
	all, err := query.Select(tr.ctx, tr.database, func(e *found) []any { return []any{&e.topic, &e.n, &e.user, &e.millis} },
		"SELECT 'read', n, user_id, read_at FROM read_log")
	if err != nil {
		tr.fail("read the table: %v", err)
	}
	for _, e := range pages[shown](tr.site, "/v1/events?limit=1000") {
		all = append(all, e.found())
	}
	hooked, _ := tr.hook.counts()
	return append(all, hooked...)
}

func (tr *tracker) deadLetters() (all []found) {
	for _, topic := range topics {
		for _, job := range pages[struct {
			State   string
			Payload struct {
				Topic  string
				Events []shown
			}
		}](tr.site, "/v1/jobs?limit=1000&queue=pawl.bad-events."+topic) {
			for _, e := range job.Payload.Events {
				if e.Topic = job.Payload.Topic; job.State == "dead" {
					all = append(all, e.found())
				}
			}
		}
	}
	return all
}

// progress is Pawl's account of all topics. Retrying has the events that failed
// alone, and Calls the jobs that have yet to reach the webhook.
type progress struct{ Received, Delivered, Backlog, Retrying, Calls int }

func (tr *tracker) progress() (p progress) {
	for _, topic := range pages[progress](tr.site, "/v1/events/topics?limit=100") {
		p = progress{p.Received + topic.Received, p.Delivered + topic.Delivered, p.Backlog + topic.Backlog, p.Retrying + topic.Retrying, 0}
	}
	var clicks struct {
		Counts struct{ Waiting, Ready, Running int }
	}
	tr.call(request{method: http.MethodGet, path: "/v1/queues/clicks", out: &clicks})
	p.Calls = clicks.Counts.Waiting + clicks.Counts.Ready + clicks.Counts.Running
	return p
}
