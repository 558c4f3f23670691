package pawl

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/query"
)

const (
	schedulesInStep = 20
	ticksInStep     = 50
)

var scheduleTimes = query.NewTable("pawl_schedules", "name, next_at, last_at",
	func(s *scheduleRow) []any { return []any{&s.name, &s.nextAt, &s.lastAt} })

// fireSchedules enqueues the due ticks of some schedules, and moves each one's
// next tick in the same transaction.
func (c *Client) fireSchedules(ctx context.Context) (int, error) {
	return c.count(ctx, func(ch *change) (int, error) {
		due, err := scheduleRows.Select(ctx, ch,
			"WHERE next_at > 0 AND next_at <= ? ORDER BY next_at LIMIT ? {skip locked}", ch.now, schedulesInStep)
		if err != nil {
			return 0, err
		}
		var moved []scheduleRow
		var calls []*enqueueCall
		for _, row := range due {
			s, times, err := row.decode()
			if err != nil { // a newer node may understand it
				c.logTrouble(ctx, "fire a schedule", err)
				continue
			}
			ticks, next := times.due(timeOf(row.nextAt), timeOf(ch.now), s.Missed, min(ticksInStep, max(1, MaxPayload/len(s.Payload))))
			for _, tick := range ticks {
				job := newJobFor(&Request{
					Queue: s.Queue, Key: s.Name + "@" + tick.UTC().Format(time.RFC3339Nano), Priority: s.Priority, RunAt: tick,
				}, s.Payload)
				row.lastAt = tick.UnixMilli()
				calls = append(calls, &enqueueCall{jobs: []newJob{job}})
			}
			if row.nextAt = 0; !next.IsZero() {
				row.nextAt = next.UnixMilli()
			}
			moved = append(moved, row)
		}
		if err := ch.enqueue(ctx, calls...); err != nil {
			return 0, err
		}
		return len(moved), scheduleTimes.Update(ctx, ch, moved)
	})
}

// due returns up to limit ticks to fire, from first, which is not after now,
// and the tick that comes after them, which is zero if there is none.
func (t timetable) due(first, now time.Time, missed Missed, limit int) (ticks []time.Time, next time.Time) {
	if missed != MissedAll && t.isMissed(first, now) {
		first = t.Latest(first, now)
		if missed == MissedSkip && t.isMissed(first, now) {
			return nil, t.after(first)
		}
	}
	for next = first; !next.IsZero() && !next.After(now) && len(ticks) < limit; next = t.after(next) {
		ticks = append(ticks, next)
	}
	return ticks, next
}

// isMissed tells downtime from a slow poll or a quick restart: a tick may be
// late by a tenth of the gap to the next, but at least 2 seconds and at most a minute.
func (t timetable) isMissed(tick, now time.Time) bool {
	return now.Sub(tick) > min(max(t.after(tick).Sub(tick)/10, 2*time.Second), time.Minute)
}

func (t timetable) after(tick time.Time) time.Time {
	if next, ok := t.Next(tick); ok {
		return next
	}
	return time.Time{}
}
