package table

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/usertable"
)

// Start says what becomes of the rows that match at a destination's first start.
type Start string

// The choices.
const (
	All Start = "all" // they are sent
	Now Start = "now" // they are passed over
)

// Config is the `table:` of a source.
type Config struct {
	Name    string            `json:"name"`
	Key     string            `json:"key"`
	Where   string            `json:"where"`
	Start   Start             `json:"start"`
	Every   pawl.Duration     `json:"every"`
	Sweep   pawl.Duration     `json:"sweep"`
	Columns []string          `json:"columns"`
	Version string            `json:"version"`
	Cursor  string            `json:"cursor"`
	Include map[string]string `json:"include"`
}

// Destination is a queue that a source fills.
type Destination struct {
	Queue  string `json:"queue"`
	Where  string `json:"where"`
	OnDone string `json:"on_done"`
	OnFail string `json:"on_fail"`
}

// Source is a table and its destinations. Errors about it name their field,
// such as "table.where" or "to[1].on_fail".
type Source struct {
	Name  string
	Table Config
	To    []Destination
	// Store has the table. It is the engine's own store if that is the same database.
	Store *db.Store
}

const (
	defaultEvery = 30 * time.Second
	// pollsToSweep is the default rest between two sweeps, in polls.
	pollsToSweep = 10

	defaultLease    = pawl.Duration(5 * time.Minute)
	defaultAttempts = 3
)

// WithDefaults gives the settings of a destination queue the lease and the attempts that they leave open.
func WithDefaults(s pawl.Settings) pawl.Settings {
	s.Lease = cmp.Or(s.Lease, defaultLease)
	if s.Retry.Gaps == nil {
		s.Retry.Attempts = cmp.Or(s.Retry.Attempts, defaultAttempts)
	}
	return s
}

func (c Config) every() time.Duration { return cmp.Or(time.Duration(c.Every), defaultEvery) }

func (c Config) sweep() time.Duration { return cmp.Or(time.Duration(c.Sweep), pollsToSweep*c.every()) }

// Check finds what is wrong without a database.
func (c Config) Check() error {
	const day = 24 * time.Hour
	switch {
	case c.Name == "":
		return input.Invalid("name", "is required")
	case c.Key == "":
		return input.Invalid("key", "is required: name the column that tells rows apart")
	case c.Start != All && c.Start != Now:
		return input.Invalid("start", "must be given as all, to send the rows that match already, or now, to pass over them")
	case c.every() < 10*time.Millisecond || c.every() > day:
		return input.Invalid("every", "must be from 10ms to 24h")
	case c.Sweep != 0 && c.Cursor == "":
		return input.Invalid("sweep", "needs a cursor: without one, every poll reads all matching rows")
	case c.sweep() < 0 || c.sweep() > 30*day:
		return input.Invalid("sweep", "must be from 0s to 720h")
	case c.Columns != nil && len(c.Columns) == 0:
		return input.Invalid("columns", "must name a column, or be left out for all of them")
	}
	if err := usertable.CheckTableName(c.Name); err != nil {
		return input.Invalid("name", "%v", err)
	}
	return nil
}

func (c Config) includeNames() []string { return slices.Sorted(maps.Keys(c.Include)) }

func destinationField(i int, name string) string {
	return input.Field("to", strconv.Itoa(i)) + "." + name
}
