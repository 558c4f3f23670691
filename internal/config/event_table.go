package config

import (
	"cmp"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/cron"
	"github.com/pawl/pawl/internal/input"
)

// EventTable is a user's table that gets a row for each event.
type EventTable struct {
	Database Database          `json:"database"`
	Name     string            `json:"name"`
	Columns  map[string]string `json:"columns"`
}

// TableOf returns the table that is a topic's sink, less its store, and the database that it names.
func (c *Config) TableOf(topic string) (table event.Table, database Database, found bool) {
	sink := c.Events.Topics[topic].Sink
	if sink == nil || sink.Table == nil {
		return table, "", false
	}
	zone, _ := cron.Zone(c.Timezone) // checked with the schedules
	return event.Table{Name: sink.Table.Name, Columns: sink.Table.Columns, Zone: zone}, sink.Table.Database, true
}

func (c *Config) checkSink(topic string) error {
	sink, field := c.Events.Topics[topic].Sink, input.Field("topics", topic)+".sink"
	table, _, found := c.TableOf(topic)
	switch {
	case sink != nil && found == (sink.Queue != ""):
		return input.Invalid(field, "must name either a table or a queue")
	case found:
		return input.Within(field+".table", cmp.Or(table.Check(), c.placeTable(&sink.Table.Database)))
	}
	return nil
}
