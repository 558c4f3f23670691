package console

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
)

// localTime is how a browser's date field writes a time. It may leave out the seconds.
const localTime = "2006-01-02T15:04:05"

var filterNames = []string{"queue", "state", "key", "cause", "since", "until", "id"}

// filter reads one from the query. It refuses any name but a filter's and
// those of others, since a mistyped filter would match everything.
func (c *call) filter(others ...string) (f pawl.Filter, err error) {
	for name, values := range c.query {
		if !slices.Contains(filterNames, name) && !slices.Contains(others, name) {
			return f, input.Invalid(clip(40, name), "is not a filter")
		}
		if len(values) > 1 && name != "id" {
			return f, input.Invalid(name, "must be given once")
		}
	}
	f = pawl.Filter{Queue: c.query.Get("queue"), State: pawl.State(c.query.Get("state")), Key: c.query.Get("key"), Cause: c.query.Get("cause")}
	for _, text := range c.query["id"] {
		id, err := pawl.ParseID(text)
		if err != nil {
			return f, err
		}
		f.IDs = append(f.IDs, id)
	}
	if len(f.IDs) > pawl.MaxBatch {
		return f, input.Invalid("id", "may be given at most %d times", pawl.MaxBatch)
	}
	err = cmp.Or(c.readTime("since", &f.Since), c.readTime("until", &f.Until))
	return f, err
}

func (c *call) readTime(name string, t *time.Time) (err error) {
	text := c.query.Get(name)
	if text == "" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, localTime, "2006-01-02T15:04"} {
		// To a filter, the zero time would mean no bound.
		if *t, err = time.ParseInLocation(layout, text, c.zone); err == nil && !t.IsZero() {
			return nil
		}
	}
	return input.Invalid(name, input.NotATime)
}

// filterLink is a path with f as its query, amended by pairs. Its times mean the same in any zone.
func filterLink(path string, f pawl.Filter, pairs ...string) string {
	query := url.Values{"queue": {f.Queue}, "state": {string(f.State)}, "key": {f.Key}, "cause": {f.Cause}}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			query.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	for _, id := range f.IDs {
		query.Add("id", id.String())
	}
	return amend(path, query, pairs...)
}
