package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/input"
)

// Schedule is a [pawl.Schedule] as users write it, under its name.
type Schedule struct {
	Cron     string          `json:"cron" doc:"Spring's six fields, Unix's five, a macro such as @daily, or @every 90s."`
	Timezone string          `json:"timezone,omitempty" doc:"An IANA name. The default is the server's timezone setting, or UTC."`
	Queue    string          `json:"queue"`
	Payload  json.RawMessage `json:"payload,omitempty"`
	Priority int             `json:"priority,omitempty" minimum:"-100" maximum:"100"`
	Missed   pawl.Missed     `json:"missed,omitempty" enum:"once,skip,all" doc:"What to do about ticks that passed while no node ran."`
	Paused   bool            `json:"paused,omitempty"`
}

// Named returns the schedule as the engine takes it.
func (s Schedule) Named(name string) pawl.Schedule {
	return pawl.Schedule{
		Name: name, Cron: s.Cron, Timezone: s.Timezone, Queue: s.Queue,
		Payload: s.Payload, Priority: s.Priority, Missed: s.Missed, Paused: s.Paused,
	}
}

func (c *Config) checkSchedules() error {
	if _, err := cron.Zone(c.Timezone); err != nil {
		return input.Invalid("timezone", "is not valid: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Schedules)) {
		field, s := input.Field("schedules", name), c.Schedules[name].Named(name)
		if err := cmp.Or(checkOwnName(field, name), input.Within(field, cmp.Or(checkOwnName("queue", s.Queue), s.Check()))); err != nil {
			return err
		}
	}
	return nil
}
