package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
)

// Role is which way a connector moves work.
type Role string

// The roles.
const (
	Source   Role = "source"
	Delivery Role = "delivery"
)

// State is how a connector is doing.
type State string

// The states.
const (
	// Starting lasts until the first try has ended. For a webhook, that is its first call.
	Starting State = "starting"
	Up       State = "up"
	Down     State = "down"
)

const webhookKind = "webhook"

// Place is a connector's far end. It is shown to people, so it holds no secret.
type Place struct {
	Kind   string `json:"kind" enum:"webhook,table,rabbitmq,kafka"`
	Broker string `json:"broker,omitempty" doc:"Its name in the configuration."`
	Target string `json:"target" doc:"The queue, exchange, topic, table or host."`
}

// About says what a connector is.
type About struct {
	Name string `json:"name" doc:"A source's name, or the queue of a delivery."`
	Role Role   `json:"role" enum:"source,delivery"`
	Place
	Queues []string `json:"queues" doc:"The queues that it fills or empties."`
	// DeadQueue is empty for a connector that keeps its dead letters in Queues.
	DeadQueue string `json:"dead_queue,omitempty" doc:"Where the messages that a source could not take are."`
}

// Health is a connector as one node sees it.
type Health struct {
	About
	State  State         `json:"state" enum:"starting,up,down"`
	Since  time.Time     `json:"since" doc:"When the state began."`
	Error  string        `json:"error,omitempty" doc:"Why it is down."`
	Lag    *int64        `json:"lag,omitempty" doc:"How many jobs, messages or rows have yet to pass. Missing if that is not known."`
	Behind pawl.Duration `json:"behind,omitzero" doc:"How long the oldest of them has been due, where that is known."`
	Dead   int64         `json:"dead" doc:"Its dead letters."`
	// LastError outlasts the trouble, so that one which has passed can still be read.
	LastError string    `json:"last_error,omitempty" doc:"Its latest error on this node, even if it is up again."`
	FailedAt  time.Time `json:"failed_at,omitzero" doc:"When that was."`
	// The counters begin at 0 when the node starts.
	Moved   int64 `json:"moved" doc:"What this node has delivered or taken in."`
	Repeats int64 `json:"repeats" doc:"Repeats that this node has dropped."`
	Refused int64 `json:"refused" doc:"Sends of this node's that were refused, or messages that it could not take."`
}

// Probe completes a connector's health with what the database knows. It must be quick.
type Probe func(context.Context, *Health) error

// Status is where a connector says how it is doing. It is safe for concurrent use.
type Status struct {
	about About
	log   *slog.Logger
	probe Probe
	// tried is closed once the state is no longer Starting.
	tried chan struct{}

	moved, repeats, refused atomic.Int64

	mu    sync.Mutex
	since time.Time
	state State
	// A connector is down while its far end or its work is in trouble.
	farTrouble, workTrouble error
	lag                     *int64
	lastError               string
	failedAt                time.Time
}

// Watch lists a connector that runs by itself, such as a table's. probe may be nil.
func (h *Hub) Watch(about About, probe Probe) *Status {
	s := &Status{
		about: about, probe: probe, log: h.log.With(string(about.Role), about.Name, "kind", about.Kind),
		tried: make(chan struct{}), state: Starting, since: time.Now(),
	}
	h.statuses = append(h.statuses, s)
	slices.SortFunc(h.statuses, func(a, b *Status) int {
		return cmp.Or(cmp.Compare(a.about.Name, b.about.Name), cmp.Compare(a.about.Role, b.about.Role))
	})
	return s
}

// Up says that the far end works.
func (s *Status) Up() { s.note(&s.farTrouble, nil) }

// Down says why it does not. People see err, so it must hold no secret.
func (s *Status) Down(err error) { s.note(&s.farTrouble, err) }

// SetLag says how much waits at a source's far end. Down forgets it.
func (s *Status) SetLag(waiting int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lag = &waiting
}

// Count adds to what a watched connector has moved.
func (s *Status) Count(moved int) { s.moved.Add(int64(moved)) }

// note sets one of the troubles, and logs only a change of state.
func (s *Status) note(trouble *error, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.state
	*trouble, s.state = err, Up
	if err != nil {
		s.lastError, s.failedAt = err.Error(), time.Now()
	}
	if s.farTrouble != nil {
		s.lag = nil
	}
	if s.farTrouble != nil || s.workTrouble != nil {
		s.state = Down
	}
	if s.state == was {
		return
	}
	if was == Starting {
		close(s.tried)
	}
	s.since = time.Now()
	switch {
	case s.about.Kind == webhookKind: // its jobs keep their errors
	case s.state == Down:
		s.log.Warn("a connector is down, and keeps trying", "error", err)
	default:
		s.log.Info("a connector is up")
	}
}

// forgetWorkTrouble leaves the state as it is: the far end's trouble comes next.
// A broker that takes connections and confirms nothing stays down.
func (s *Status) forgetWorkTrouble() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !errors.Is(s.workTrouble, errNoAnswer) {
		s.workTrouble = nil
	}
}

// workIsOver ends a trouble whose jobs were cancelled, or delivered by another node.
func (s *Status) workIsOver() {
	if s.downFor() > 0 {
		s.note(&s.workTrouble, nil)
	}
}

func (s *Status) farError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.farTrouble
}

func (s *Status) downFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != Down {
		return 0
	}
	return time.Since(s.since)
}

func (s *Status) health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := Health{
		About: s.about, State: s.state, Since: s.since.UTC().Truncate(time.Millisecond), Lag: s.lag,
		LastError: s.lastError, FailedAt: s.failedAt.UTC().Truncate(time.Millisecond),
		Moved: s.moved.Load(), Repeats: s.repeats.Load(), Refused: s.refused.Load(),
	}
	if err := cmp.Or(s.farTrouble, s.workTrouble); err != nil {
		h.Error = err.Error()
	}
	return h
}

// Health returns every connector, by name, and asks no broker. With an error from
// the database, it still returns what the node knows. A nil hub has none.
func (h *Hub) Health(ctx context.Context) ([]Health, error) {
	if h == nil || len(h.statuses) == 0 {
		return nil, nil
	}
	all := make([]Health, len(h.statuses))
	list, err := h.engine.Queues(ctx)
	listed := err == nil
	queues := make(map[string]pawl.QueueInfo, len(list))
	for _, q := range list {
		queues[q.Name] = q
	}
	for i, s := range h.statuses {
		if listed && s.about.Role == Delivery && backlogOf(queues[s.about.Name]) == 0 {
			s.workIsOver()
		}
		all[i] = s.health()
		if !listed {
			continue
		}
		all[i].Dead = queues[s.about.DeadQueue].Counts.Dead
		if s.about.Role == Delivery {
			all[i].addBacklog(queues[s.about.Name], h.engine.Store().Now())
		}
		if s.probe != nil {
			err = cmp.Or(s.probe(ctx, &all[i]), err)
		}
	}
	return all, err
}

func backlogOf(q pawl.QueueInfo) int64 {
	return q.Counts.Waiting + q.Counts.Blocked + q.Counts.Ready + q.Counts.Running
}

func (h *Health) addBacklog(q pawl.QueueInfo, now time.Time) {
	h.Lag, h.Dead = new(backlogOf(q)), q.Counts.Dead
	for _, since := range []time.Time{q.OldestReady, q.UnavailableSince} {
		if !since.IsZero() {
			h.Behind = max(h.Behind, pawl.Duration(now.Sub(since).Truncate(time.Millisecond)))
		}
	}
}

// alertAfter is longer than a broker takes to restart.
const alertAfter = time.Minute

// Alerts is an [alert.Source] of the connectors that stay down. A webhook that
// fails is left to the alert about its dead letters.
func (h *Hub) Alerts(ctx context.Context) (alerts []alert.Alert, err error) {
	all, err := h.Health(ctx)
	for _, c := range all {
		if c.State != Down || c.Kind == webhookKind || time.Since(c.Since) < alertAfter {
			continue
		}
		// One broker that is down is one trouble, however many connectors use it.
		subject := cmp.Or(c.Broker, c.Name)
		c = c.WithoutSQL()
		alerts = append(alerts, alert.Alert{
			Kind: alert.Broker, Subject: subject, Key: c.Kind + " " + subject, Quiet: time.Hour, Path: "/console/connectors",
			Text:    fmt.Sprintf("The %s %s has been down for over a minute. Its work waits, and Pawl keeps trying: %s", c.Role, c.Name, c.Error),
			Chinese: fmt.Sprintf("连接器 %s 已中断超过一分钟。任务仍在等待，Pawl 会持续重试：%s", c.Name, c.Error),
		})
	}
	return alerts, err
}
