package config

import (
	"cmp"
	"slices"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/connect/table"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/slice"
)

// TableSource is a user's table whose rows become jobs.
type TableSource struct {
	table.Config
	Database Database `json:"database"`
}

func (c *Config) checkTableSource(t *TableSource) error {
	return input.Within("table", cmp.Or(t.Check(), c.placeTable(&t.Database)))
}

// TableSource returns the source with this name, whose table is in store.
func (c *Config) TableSource(name string, store *db.Store) table.Source {
	source := c.Sources[name]
	return table.Source{
		Name: name, Table: source.Table.Config, Store: store,
		To: slice.Map(source.To, func(d Destination) table.Destination { return table.Destination(d) }),
	}
}

// QueueDefaults fills in what settings leave open, for a queue that a table source fills.
func (c *Config) QueueDefaults(queue string, settings pawl.Settings) pawl.Settings {
	for _, source := range c.Sources {
		if source.Table != nil && slices.Contains(source.Queues(), queue) {
			return table.WithDefaults(settings)
		}
	}
	return settings
}
