package article

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
)

// Counts says how many articles have each status.
type Counts struct {
	Total    int64 `json:"total"`
	Pending  int64 `json:"pending"`
	Syncing  int64 `json:"syncing"`
	Success  int64 `json:"success"`
	Failed   int64 `json:"failed"`
	Retrying int64 `json:"retrying"`
}

func (c *Counts) of(status Status) *int64 {
	return [...]*int64{&c.Pending, &c.Syncing, &c.Success, &c.Failed, &c.Retrying}[status]
}

// Of returns the count of one status.
func (c Counts) Of(status Status) int64 { return *c.of(status) }

func (c *Counts) add(status Status, n int64) {
	*c.of(status) += n
	c.Total += n
}

// Day counts the articles that were found on one day.
type Day struct {
	Date string `json:"date"`
	Counts
}

// Statistics sum up the log.
type Statistics struct {
	Counts
	SuccessRate float64 `json:"successRate" doc:"Successes as a percentage of the articles that have succeeded or failed."`
	Daily       []Day   `json:"daily" nullable:"false"`
}

const (
	defaultDays = 30
	maxDays     = 366
)

type tally struct{ at, status, count int64 }

// Counts counts the rows that match.
func (s *Service) Counts(ctx context.Context, f Filter) (c Counts, err error) {
	clause, args, err := s.where(f)
	if err != nil {
		return c, err
	}
	tallies, err := query.Select(ctx, s.store, func(t *tally) []any { return []any{&t.status, &t.count} },
		"SELECT status, COUNT(*) FROM pawl_articles "+clause+" GROUP BY status", args...)
	for _, t := range tallies {
		c.add(Status(t.status), t.count)
	}
	return c, err
}

// Statistics sums up the rows that match. Without dates, the series has the last 30 days.
func (s *Service) Statistics(ctx context.Context, f Filter) (stats Statistics, err error) {
	if stats.Counts, err = s.Counts(ctx, f); err != nil {
		return stats, err
	}
	if ended := stats.Success + stats.Failed; ended > 0 {
		stats.SuccessRate = math.Round(float64(stats.Success)/float64(ended)*10_000) / 100
	}
	stats.Daily, err = s.series(ctx, f)
	return stats, err
}

func (s *Service) series(ctx context.Context, f Filter) ([]Day, error) {
	from, _ := parseTime("", f.From, s.logZone)
	to, _ := parseTime("", f.To, s.logZone)
	last := midnight(cmp.Or(to, s.store.Now()), s.logZone)
	first := midnight(cmp.Or(from, last.AddDate(0, 0, 1-defaultDays)), s.logZone)
	if !first.AddDate(0, 0, maxDays).After(last) {
		return nil, input.Invalid("startDate", "must be less than %d days before endDate", maxDays)
	}
	days, index := []Day{}, map[string]int{}
	for day := first; !day.After(last); day = day.AddDate(0, 0, 1) {
		index[day.Format(time.DateOnly)] = len(days)
		days = append(days, Day{Date: day.Format(time.DateOnly)})
	}
	clause, args, err := s.where(f)
	if err != nil {
		return nil, err
	}
	// Every zone's days begin on a quarter hour.
	tallies, err := query.Select(ctx, s.store, func(t *tally) []any { return []any{&t.at, &t.status, &t.count} },
		"SELECT created_at - created_at % 900000, status, COUNT(*) FROM pawl_articles "+clause+" AND created_at >= ? GROUP BY 1, 2",
		append(args, first.UnixMilli())...)
	for _, t := range tallies {
		if i, shown := index[timeOf(t.at).In(s.logZone).Format(time.DateOnly)]; shown {
			days[i].add(Status(t.status), t.count)
		}
	}
	return days, err
}
