package console

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl"
)

const (
	// behindAfter is how long a ready job may wait before its queue is falling behind.
	behindAfter  = time.Minute
	watchTimeout = 2 * time.Second
)

// watcher finds what needs a person now, such as a service that is down. It runs
// beside the others at each view of the overview, so it must be quick.
type watcher interface {
	warnings(context.Context, survey) ([]warning, error)
}

type watcherFunc func(context.Context, survey) ([]warning, error)

func (f watcherFunc) warnings(ctx context.Context, s survey) ([]warning, error) { return f(ctx, s) }

func (con *Console) watch(w watcher) { con.watchers = append(con.watchers, w) }

// level orders warnings, and colours them.
type level int

const (
	down level = iota
	failed
	slow
	notice
)

func (l level) Tone() string { return [...]string{"bad", "bad", "warn", "quiet"}[l] }

// warning is shown by the messages "warning.KIND" and "warning.KIND.advice",
// which may use .Name, .Count and .Age.
type warning struct {
	Level level
	Kind  string
	Name  string
	Count int64
	Since time.Time
	// Detail is an error's own words. It must hold no secret.
	Detail string
	Link   string
	// Queue, if set, names a queue whose page shows the warning too.
	Queue string
}

type shownWarning struct {
	warning
	Title, Advice string
}

// survey is what the engine says of itself, read once for a page.
type survey struct {
	now    time.Time
	queues []pawl.QueueInfo
	nodes  []pawl.Node
}

func (c *call) survey() (s survey, err error) {
	s.now = c.now
	if s.queues, err = c.console.Desk.Queues(c.ctx); err == nil {
		s.nodes, err = c.engine().Nodes(c.ctx)
	}
	return s, err
}

// warnings asks every watcher, and puts the worst first.
func (c *call) warnings(s survey) (shown []shownWarning) {
	ctx, cancel := context.WithTimeout(c.ctx, watchTimeout)
	defer cancel()
	found := make([][]warning, len(c.console.watchers))
	var asking sync.WaitGroup
	for i, w := range c.console.watchers {
		asking.Go(func() {
			var err error
			if found[i], err = w.warnings(ctx, s); err != nil && c.ctx.Err() == nil {
				c.console.Log.Warn("the console could not run one of its checks", "error", err)
				found[i] = append(found[i], warning{Level: slow, Kind: "unchecked"})
			}
		})
	}
	asking.Wait()
	for _, w := range slices.Concat(found...) {
		shown = append(shown, c.word(w))
	}
	slices.SortStableFunc(shown, func(a, b shownWarning) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.Count, a.Count))
	})
	return shown
}

func (c *call) word(w warning) shownWarning {
	values := []any{"Name", w.Name, "Count", w.Count, "Age", c.age(w.Since)}
	return shownWarning{w, c.t("warning."+w.Kind, values...), c.t("warning."+w.Kind+".advice", values...)}
}

func watchQueues(_ context.Context, s survey) (found []warning, _ error) {
	for _, q := range s.views() {
		if q.Counts.Dead > 0 {
			found = append(found, warning{Level: failed, Kind: "dead", Name: q.Name, Count: q.Counts.Dead, Link: link(deadPath, "queue", q.Name), Queue: q.Name})
		}
		if q.Health.warns && (q.Counts.Ready > 0 || q.Health == unavailable) {
			found = append(found, warning{q.Health.level, q.Health.Name, q.Name, q.Counts.Ready, q.OldestReady, q.UnavailableError, q.Link(), q.Name})
		}
	}
	return found, nil
}

func watchNodes(_ context.Context, s survey) (found []warning, _ error) {
	for _, n := range s.nodes {
		if !n.Alive {
			found = append(found, warning{Level: down, Kind: "silent", Name: nodeName(n), Since: n.SeenAt, Link: nodesPath})
		}
	}
	return found, nil
}
