package alert

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/query"
)

const (
	// A digest has the headlines of at most mostListed alerts, and the text of mostDetailed.
	mostListed   = 30
	mostDetailed = 8
	// An alert that is sent later than lateAfter says when it was raised.
	lateAfter  = 2 * time.Minute
	alertsPath = "/console/alerts"
)

// digest is a stretch of the log, as one message.
type digest struct {
	// entries are the alerts that may be listed, the most deserving first.
	entries []entry
	// kinds counts every alert in the stretch.
	kinds []kindCount
}

// entry stands for one alert, or for several about one queue's dead letters.
type entry struct {
	alertRow
	alerts int64
}

type kindCount struct {
	kind   string
	alerts int64
}

// readDigest takes from each kind in turn, so that a flood of one hides no other.
func (s *Service) readDigest(ctx context.Context, after, through int64) (d digest, err error) {
	d.kinds, err = query.Select(ctx, s.store, func(k *kindCount) []any { return []any{&k.kind, &k.alerts} },
		"SELECT kind, COUNT(*) FROM pawl_alerts WHERE id > ? AND id <= ? GROUP BY kind ORDER BY kind", after, through)
	if err != nil {
		return d, err
	}
	turn := map[int64]int{}
	for _, k := range d.kinds {
		rows, err := logRows.Select(ctx, s.store, "WHERE id > ? AND id <= ? AND kind = ? ORDER BY id DESC LIMIT ?", after, through, k.kind, keptAlerts)
		if err != nil {
			return d, err
		}
		var entries []entry
		for _, row := range rows {
			same := slices.IndexFunc(entries, func(e entry) bool { return Kind(e.kind) == DeadLetters && e.subject == row.subject })
			if same >= 0 {
				entries[same].number += row.number
				entries[same].alerts++
			} else if len(entries) < mostListed {
				turn[row.id], entries = len(entries), append(entries, entry{row, 1})
			}
		}
		d.entries = append(d.entries, entries...)
	}
	slices.SortStableFunc(d.entries, func(a, b entry) int { return cmp.Compare(turn[a.id], turn[b.id]) })
	d.entries = d.entries[:min(len(d.entries), mostListed)]
	return d, nil
}

// writer puts digests into words for one destination.
type writer struct {
	*Service
	Endpoint
}

// fit returns the fullest form of a digest that fits. Headlines come before details.
func (w writer) fit(d digest, fits func(text string) bool) string {
	listed, detailed := len(d.entries), 0
	for listed > 0 && !fits(w.write(d, listed, 0)) {
		listed--
	}
	for detailed < min(listed, mostDetailed) && fits(w.write(d, listed, detailed+1)) {
		detailed++
	}
	return w.write(d, listed, detailed)
}

// write lists the first entries of a digest, in the order in which they were raised.
func (w writer) write(d digest, listed, detailed int) string {
	lines := []string{w.heading()}
	entries := slices.SortedFunc(slices.Values(d.entries[:listed]), func(a, b entry) int { return cmp.Compare(a.id, b.id) })
	linked := listed > 0
	for _, e := range entries {
		line := "• " + inert(e.headline(w.Language))
		if at := timeOf(e.at); w.store.Now().Sub(at) > lateAfter {
			line += " " + at.In(w.zone).Format("[01-02 15:04 -07:00]")
		}
		lines = append(lines, line)
		if !slices.Contains(d.entries[:detailed], e) {
			linked = false
			continue
		}
		if text := e.text(w.Language); text != "" {
			lines = append(lines, inert(text))
		}
		lines = append(lines, w.link(e.alertRow))
	}
	if total, kinds := w.count(d, listed); total > 0 {
		lines, linked = append(lines, leftOutText.in(w.Language, total, kinds)), false
	}
	if !linked {
		lines = append(lines, w.address+alertsPath)
	}
	return strings.Join(lines, "\n")
}

// bare has nothing that a robot could object to: no outside text, and no link.
func (w writer) bare(d digest) string {
	_, kinds := w.count(d, 0)
	return strings.Join([]string{w.heading(), kinds, bareText.in(w.Language)}, "\n")
}

func (w writer) heading() string {
	heading := headingText.in(w.Language)
	if !strings.Contains(heading, w.Keyword) {
		heading += " " + w.Keyword
	}
	return heading
}

// count counts the alerts that the first entries do not stand for.
func (w writer) count(d digest, listed int) (total int64, byKind string) {
	var parts []string
	for _, k := range d.kinds {
		for _, e := range d.entries[:listed] {
			if e.kind == k.kind {
				k.alerts -= e.alerts
			}
		}
		if total += k.alerts; k.alerts > 0 {
			parts = append(parts, printer.Sprintf("%s × %d", Kind(k.kind).title(w.Language), k.alerts))
		}
	}
	return total, strings.Join(parts, ", ")
}

func (s *Service) link(r alertRow) string { return s.address + cmp.Or(string(r.path), alertsPath) }
