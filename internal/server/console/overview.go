package console

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl"
)

const (
	// shownOfAKind keeps many warnings of one kind from hiding another. The rest are folded away.
	shownOfAKind = 3
	mostFolded   = 100
	shownQueues  = 8
)

func (con *Console) overviewPages() {
	con.section(section{topGroup, readers, "nav.overview", Root, "M2.5 2.5h4.5v6h-4.5zM9.5 2.5h4v3h-4zM9.5 8h4v5.5h-4zM2.5 11h4.5v2.5h-4.5z"})
	con.handle(readers, "GET /console/{$}", showOverview)
	con.watch(watcherFunc(watchQueues))
	con.watch(watcherFunc(watchNodes))
}

type overviewPage struct {
	Warnings, Folded []shownWarning
	// More counts the folded warnings, and those past them.
	More     int
	Counts   []stateCount
	Activity activity
	Queues   []queueView
}

func showOverview(c *call) error {
	s, err := c.survey()
	if err != nil {
		return err
	}
	queues := s.views()
	slices.SortStableFunc(queues, func(a, b queueView) int {
		return cmp.Or(cmp.Compare(b.Counts.Ready+b.Counts.Running, a.Counts.Ready+a.Counts.Running), cmp.Compare(b.Counts.Done, a.Counts.Done))
	})
	page := overviewPage{Counts: countStates(s.queues, ""), Queues: queues[:min(len(queues), shownQueues)]}
	seen := map[string]int{}
	for _, w := range c.warnings(s) {
		if seen[w.Kind]++; seen[w.Kind] <= shownOfAKind {
			page.Warnings = append(page.Warnings, w)
		} else if page.More++; page.More <= mostFolded {
			page.Folded = append(page.Folded, w)
		}
	}
	if page.Activity, err = c.activity(""); err != nil {
		return err
	}
	return c.show("overview", page)
}

// stateCount is how many jobs are in a state, and where they are listed.
type stateCount struct {
	State pawl.State
	Count int64
	Link  string
}

// countStates sums one queue, or all if queue is empty.
func countStates(queues []pawl.QueueInfo, queue string) (counts []stateCount) {
	for _, state := range pawl.States() {
		sum := stateCount{State: state, Link: link(jobsPath, "queue", queue, "state", string(state))}
		for _, q := range queues {
			if queue == "" || q.Name == queue {
				sum.Count += q.Counts.Of(state)
			}
		}
		counts = append(counts, sum)
	}
	return counts
}
