package pawl

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/query"
)

// Missed says what a schedule does about the ticks that passed while no node ran.
type Missed string

// The ways to catch up.
const (
	MissedOnce Missed = "once" // one job for all of them; the default
	MissedSkip Missed = "skip" // no job
	MissedAll  Missed = "all"  // a job for each
)

// Schedule enqueues a job at each tick, once across all nodes. The job's key is
// the schedule's name, "@" and the tick in RFC 3339, and its run time is the tick.
type Schedule struct {
	// Name follows the rules for a queue's.
	Name string `json:"name"`
	// Cron is Spring's six fields ("0 0 2 * * ?"), Unix's five ("0 2 * * *"), a
	// macro ("@daily") or an interval ("@every 90s").
	Cron string `json:"cron"`
	// Timezone is an IANA name. The default is UTC.
	Timezone string          `json:"timezone"`
	Queue    string          `json:"queue"`
	Payload  json.RawMessage `json:"payload"`
	Priority int             `json:"priority,omitempty"`
	Missed   Missed          `json:"missed"`
	// Paused stops the ticks. Those that pass meanwhile are not made up.
	Paused bool `json:"paused,omitempty"`
}

// ScheduleInfo is a schedule as it was when it was read.
type ScheduleInfo struct {
	Schedule
	// Next has the coming five ticks, in the schedule's time zone.
	Next []time.Time `json:"next"`
	// Last is the latest tick that made a job.
	Last time.Time `json:"last,omitzero"`
}

// Check returns an [InvalidError] for the first field that is wrong.
func (s Schedule) Check() error {
	if s.Missed != "" && s.Missed != MissedOnce && s.Missed != MissedSkip && s.Missed != MissedAll {
		return invalid("missed", "must be once, skip or all")
	}
	_, err := s.Ticks(time.Now(), 1)
	return cmp.Or(CheckName("name", s.Name), err, CheckName("queue", s.Queue), checkJSON("payload", s.Payload),
		checkRange("priority", s.Priority, -maxPriority, maxPriority))
}

// Ticks returns the first n ticks after a time, in the schedule's time zone.
// It needs only Cron and Timezone.
func (s Schedule) Ticks(after time.Time, n int) ([]time.Time, error) {
	times, err := s.timetable()
	if err != nil {
		return nil, err
	}
	ticks := times.following(nil, after, n)
	if len(ticks) == 0 && n > 0 {
		return nil, invalid("cron", "names a date that never comes")
	}
	return ticks, nil
}

type timetable struct {
	*cron.Schedule
	zone *time.Location
}

func (s Schedule) timetable() (timetable, error) {
	zone, err := cron.Zone(s.Timezone)
	if err != nil {
		return timetable{}, invalid("timezone", "is not valid: %v", err)
	}
	parsed, err := cron.Parse(s.Cron, zone)
	if err != nil {
		return timetable{}, invalid("cron", "is not valid: %v", err)
	}
	return timetable{parsed, zone}, nil
}

// following appends the ticks after a time to ticks, until that has n.
func (t timetable) following(ticks []time.Time, after time.Time, n int) []time.Time {
	for ok := true; ok && len(ticks) < n; {
		if after, ok = t.Next(after); ok {
			ticks = append(ticks, after.In(t.zone))
		}
	}
	return ticks
}

type scheduleRow struct {
	name           string
	nextAt, lastAt int64
	rule, payload  []byte // apart, so that the payload stays byte for byte
}

var scheduleRows = query.NewTable("pawl_schedules", "name, next_at, last_at, rule, payload",
	func(s *scheduleRow) []any { return []any{&s.name, &s.nextAt, &s.lastAt, &s.rule, &s.payload} })

func (row scheduleRow) decode() (s Schedule, times timetable, err error) {
	if err = json.Unmarshal(row.rule, &s); err == nil {
		s.Payload = row.payload
		times, err = s.timetable()
	}
	if err != nil {
		return s, times, fmt.Errorf("read schedule %s: %s", row.name, err.Error())
	}
	return s, times, nil
}

func (row scheduleRow) describe() (ScheduleInfo, error) {
	s, times, err := row.decode()
	info := ScheduleInfo{Schedule: s, Next: []time.Time{}, Last: timeOf(row.lastAt)}
	if err == nil && row.nextAt != 0 {
		next := timeOf(row.nextAt).In(times.zone)
		info.Next = times.following([]time.Time{next}, next, 5)
	}
	return info, err
}

// PutSchedule creates or replaces a schedule. While its Cron and Timezone stay
// the same it keeps its next tick, so every node may declare it at every start.
func (c *Client) PutSchedule(ctx context.Context, s Schedule) (ScheduleInfo, error) {
	if err := cmp.Or(s.Check(), checkOpenName(ctx, "name", s.Name), checkOpenName(ctx, "queue", s.Queue)); err != nil {
		return ScheduleInfo{}, err
	}
	row := scheduleRow{name: s.Name, payload: payloadOrNull(s.Payload)}
	s.Timezone, s.Missed, s.Payload = cmp.Or(s.Timezone, "UTC"), cmp.Or(s.Missed, MissedOnce), nil
	var err error
	if row.rule, err = json.Marshal(s); err != nil {
		return ScheduleInfo{}, err
	}
	err = c.transact(ctx, func(ch *change) (err error) {
		if row.nextAt, row.lastAt, err = ch.nextTick(ctx, s); err != nil {
			return err
		}
		ch.tx.AfterCommit(c.wakeups.pollNow)
		return scheduleRows.Upsert(ctx, ch, []scheduleRow{row}, 1, "next_at = new.next_at, rule = new.rule, payload = new.payload")
	})
	if err != nil {
		return ScheduleInfo{}, err
	}
	return row.describe()
}

// nextTick locks a schedule that is being put, and returns its next and last ticks.
func (ch *change) nextTick(ctx context.Context, s Schedule) (nextAt, lastAt int64, err error) {
	stored, err := scheduleRows.Select(ctx, ch, "WHERE name = ? {lock}", s.Name)
	if err != nil {
		return 0, 0, err
	}
	for _, row := range stored {
		lastAt = row.lastAt
		if old, _, err := row.decode(); err == nil && old.Cron == s.Cron && old.Timezone == s.Timezone {
			nextAt = row.nextAt
		}
	}
	if s.Paused {
		return 0, lastAt, nil
	}
	ticks, err := s.Ticks(timeOf(ch.now), 1)
	if err != nil {
		return 0, 0, err
	}
	return cmp.Or(nextAt, ticks[0].UnixMilli()), lastAt, nil
}

// Schedule returns one schedule, or [ErrNotFound].
func (c *Client) Schedule(ctx context.Context, name string) (ScheduleInfo, error) {
	if err := CheckName("name", name); err != nil {
		return ScheduleInfo{}, err
	}
	rows, err := scheduleRows.Select(ctx, c.store, "WHERE name = ?", name)
	if err != nil || len(rows) == 0 {
		return ScheduleInfo{}, cmp.Or(err, noSchedule(name))
	}
	return rows[0].describe()
}

// Schedules returns every schedule, by name.
func (c *Client) Schedules(ctx context.Context) ([]ScheduleInfo, error) {
	rows, err := scheduleRows.Select(ctx, c.store, "ORDER BY name")
	schedules := make([]ScheduleInfo, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		schedules[i], err = rows[i].describe()
	}
	return schedules, err
}

// DeleteSchedule removes a schedule, and leaves the jobs that it made. It
// returns [ErrNotFound] if there is none.
func (c *Client) DeleteSchedule(ctx context.Context, name string) error {
	if err := checkOpenName(ctx, "name", name); err != nil {
		return err
	}
	return c.transact(ctx, func(ch *change) error {
		n, err := query.Exec(ctx, ch, "DELETE FROM pawl_schedules WHERE name = ?", name)
		if err == nil && n == 0 {
			return noSchedule(name)
		}
		return err
	})
}

func noSchedule(name string) error { return fmt.Errorf("schedule %s: %w", name, ErrNotFound) }
