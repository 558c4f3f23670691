package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/state"
)

// Machine is a machine of statuses.
type Machine struct {
	Statuses []string            `json:"statuses"`
	Edges    map[string][]string `json:"edges"`
	// Skip is true unless it is given.
	Skip     *bool         `json:"skip"`
	Notify   string        `json:"notify"`
	Table    *StateTable   `json:"table"`
	ParkFor  pawl.Duration `json:"park_for"`
	AuditFor pawl.Duration `json:"audit_for"`
}

// StateTable is a user's table of records.
type StateTable struct {
	Database Database          `json:"database"`
	Name     string            `json:"name"`
	ID       string            `json:"id"`
	Status   string            `json:"status"`
	Version  string            `json:"version"`
	Touch    string            `json:"touch"`
	Values   map[string]string `json:"values"`
	Cache    bool              `json:"cache"`
}

// Named returns the machine's definition, less its table's store.
func (m Machine) Named(name string) state.Definition {
	def := state.Definition{
		Name: name, Statuses: m.Statuses, Edges: m.Edges, NoSkip: m.Skip != nil && !*m.Skip, Notify: m.Notify,
		ParkFor: time.Duration(m.ParkFor), AuditFor: time.Duration(m.AuditFor),
	}
	if t := m.Table; t != nil {
		def.Table = &state.Table{Name: t.Name, ID: t.ID, Status: t.Status, Version: t.Version, Touch: t.Touch, Values: t.Values, Cache: t.Cache}
	}
	return def
}

// MachineNames lists the machines in order.
func (c *Config) MachineNames() []string { return slices.Sorted(maps.Keys(c.States)) }

func (c *Config) checkStates() error {
	for _, name := range c.MachineNames() {
		if strings.HasPrefix(name, system.Prefix) {
			return input.Invalid(input.Field("states", name), "must not begin with %q: those names are Pawl's own", system.Prefix)
		}
		machine := c.States[name]
		err := machine.Named(name).Check()
		if machine.Table != nil {
			err = cmp.Or(err, input.Within("table", c.placeTable(&machine.Table.Database)))
		}
		if err != nil {
			return input.Within(input.Field("states", name), err)
		}
	}
	return nil
}
