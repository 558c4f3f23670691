package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// none is the status of a record that does not exist.
const none = ""

type edge struct{ from, to string }

// graph is a machine's order of statuses. It begins with none.
type graph struct {
	// statuses has each one after all that can precede it.
	statuses []string
	rank     map[string]int
	steps    map[edge]bool
	paths    map[edge]bool
	noSkip   bool
}

func newGraph(d Definition) (*graph, error) {
	field, next := "edges", d.Edges
	switch {
	case (len(d.Statuses) == 0) == (len(d.Edges) == 0):
		return nil, invalid("statuses", "or edges must be given, and not both")
	case len(d.Statuses) > 0:
		field, next = "statuses", map[string][]string{}
		for i, status := range d.Statuses {
			if _, repeated := next[status]; repeated {
				return nil, invalid(field, "lists %.100q twice", status)
			}
			next[status] = d.Statuses[i+1 : min(i+2, len(d.Statuses))]
		}
	}
	g := &graph{rank: map[string]int{}, steps: map[edge]bool{}, paths: map[edge]bool{}, noSkip: d.NoSkip}
	if err := g.sort(field, next); err != nil {
		return nil, err
	}
	for _, from := range slices.Backward(g.statuses) {
		g.paths[edge{none, from}] = true
		for _, to := range next[from] {
			g.steps[edge{from, to}] = true
			for _, later := range g.statuses[g.rank[to]:] {
				if later == to || g.paths[edge{to, later}] {
					g.paths[edge{from, later}] = true
				}
			}
		}
	}
	return g, nil
}

// sort ranks the statuses, and notes those that a record may begin with.
func (g *graph) sort(field string, next map[string][]string) error {
	before := map[string]int{} // how many unranked statuses lead to each
	for from, tos := range next {
		before[from] += 0
		for _, to := range tos {
			before[to]++
		}
	}
	if len(before) > maxStatuses {
		return invalid(field, "must have at most %d statuses", maxStatuses)
	}
	all := slices.Sorted(maps.Keys(before))
	for _, status := range all {
		if status == "" || len(status) > maxName || !utf8.ValidString(status) || strings.ContainsFunc(status, unicode.IsControl) {
			return invalid(field, "must have statuses of 1 to %d bytes of text, and not %.100q", maxName, status)
		}
		if before[status] == 0 {
			g.statuses, g.steps[edge{none, status}] = append(g.statuses, status), true
		}
	}
	for i := 0; i < len(g.statuses); i++ {
		g.rank[g.statuses[i]] = i
		for _, to := range next[g.statuses[i]] {
			if before[to]--; before[to] == 0 {
				g.statuses = append(g.statuses, to)
			}
		}
	}
	if stuck := slices.DeleteFunc(all, g.knows); len(stuck) > 0 {
		return invalid(field, "must have no cycle, and one leads to %s", strings.Join(stuck, ", "))
	}
	return nil
}

func (g *graph) knows(status string) bool {
	_, known := g.rank[status]
	return known
}

func (g *graph) unknown(field, status string) error {
	return invalid(field, "must be one of %s, and not %.100q", strings.Join(g.statuses, ", "), status)
}

// precedes reports whether a record can get from one status to the other.
func (g *graph) precedes(from, to string) bool { return g.paths[edge{from, to}] }

// covers reports whether a report of status is stale for a record that is at reached.
func (g *graph) covers(reached, status string) bool {
	return status == reached || g.precedes(status, reached)
}

func (g *graph) compare(a, b string) int { return cmp.Compare(g.rank[a], g.rank[b]) }
