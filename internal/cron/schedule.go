// Package cron parses Spring and Unix cron expressions and finds their ticks in a time zone.
package cron

import (
	"time"

	gocron "github.com/netresearch/go-cron"
)

// A Schedule is a parsed expression. It is safe for concurrent use.
type Schedule struct {
	zone  *time.Location
	every time.Duration // set for @every alone

	// wall matches readings of the clock, written as UTC. Clock changes are
	// handled here, since go-cron fires twice in a repeated hour.
	wall      *gocron.SpecSchedule
	fixedTime bool
}

// Next returns the first tick strictly later than after, in the schedule's
// zone, or false if there will never be one. For @every it is after plus the interval.
//
// A time that the clocks skip fires late by the length of the jump: 02:10
// becomes 03:10. A time that they repeat fires the first time only, unless the
// schedule runs every hour or steps through the minutes (* or */5).
func (s *Schedule) Next(after time.Time) (time.Time, bool) {
	if s.every > 0 {
		return after.Add(s.every).In(s.zone), true
	}
	from := after.Truncate(time.Second).Add(time.Second)
	for {
		p := periodAt(from.In(s.zone))
		tick, ok := s.firstIn(p, from)
		if !ok {
			return time.Time{}, false
		}
		if p.end.IsZero() || tick.Before(p.end) {
			return tick.In(s.zone), true
		}
		from = p.end
	}
}

// firstIn returns the first tick at or after from, as if p never ended.
func (s *Schedule) firstIn(p period, from time.Time) (time.Time, bool) {
	settled := p.start.Add(p.jump.Abs())
	switch {
	case p.jump == 0 || !from.Before(settled):
	case p.jump < 0 && s.fixedTime:
		from = settled
	case p.jump > 0:
		// The skipped times are those that the old clock would have shown by now.
		skipped, ok := s.firstAt(p.offset-p.jump, from)
		if tick, _ := s.firstAt(p.offset, from); ok && skipped.Before(settled) && skipped.Before(tick) {
			return skipped, true
		}
	}
	return s.firstAt(p.offset, from)
}

// firstAt returns the first match at or after from, on a clock at a fixed offset from UTC.
func (s *Schedule) firstAt(offset time.Duration, from time.Time) (time.Time, bool) {
	reading := s.wall.Next(from.Add(offset - time.Second))
	return reading.Add(-offset), !reading.IsZero()
}

// Latest returns the last tick at or before until, given an earlier or equal
// tick. The ticks of @every count from that one. Its cost grows with the
// logarithm of the gap, however many ticks lie in it.
func (s *Schedule) Latest(tick, until time.Time) time.Time {
	if !until.After(tick) {
		return tick.In(s.zone)
	}
	if s.every > 0 {
		return tick.Add(until.Sub(tick).Truncate(s.every)).In(s.zone)
	}
	// Bisect, keeping it true that no tick lies after limit and at or before until.
	for limit := until; limit.Sub(tick) >= time.Second; {
		middle := tick.Add((limit.Sub(tick) / 2).Truncate(time.Second))
		if next, ok := s.Next(middle); ok && !next.After(until) {
			tick = next
		} else {
			limit = middle
		}
	}
	return tick.In(s.zone)
}
