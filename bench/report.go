package main

import (
	"encoding/json"
	"io"
	"math"
	"slices"
)

type report struct {
	Setup    setup    `json:"setup"`
	Rows     []*row   `json:"results"`
	Failures []string `json:"failures,omitempty"`
}

// row is one figure of one match.
type row struct {
	Suite         string   `json:"suite"`
	Scenario      string   `json:"scenario"`
	Database      string   `json:"database"`
	Unit          string   `json:"unit"`
	LowerIsBetter bool     `json:"lower_is_better"`
	Entries       []*entry `json:"contenders"`
}

// entry is one contender's runs, leaving out any that failed.
type entry struct {
	Name   string    `json:"name"`
	Median float64   `json:"median"`
	Values []float64 `json:"values"`
	Counts []int     `json:"counts"`
	// Lead is how many times better than this one the first contender is.
	Lead float64 `json:"lead,omitempty"`
}

func (r *report) add(m match, name string, result outcome) {
	for _, f := range result.figures {
		row := r.row(m, f)
		e := row.entry(name)
		e.Values, e.Counts = append(e.Values, f.value), append(e.Counts, result.count)
		e.Median = quantile(e.Values, 0.5)
		row.compare()
	}
}

func (r *report) row(m match, f figure) *row {
	for _, known := range r.Rows {
		if known.Scenario == m.scenario && known.Database == m.server.Name && known.Unit == f.unit {
			return known
		}
	}
	added := &row{Suite: m.suite, Scenario: m.scenario, Database: m.server.Name, Unit: f.unit, LowerIsBetter: f.lowerIsBetter}
	for _, c := range m.contenders {
		added.Entries = append(added.Entries, &entry{Name: c.name})
	}
	r.Rows = append(r.Rows, added)
	return added
}

// entry returns nil for a contender that took no part.
func (r *row) entry(name string) *entry {
	if i := slices.IndexFunc(r.Entries, func(e *entry) bool { return e.Name == name }); i >= 0 {
		return r.Entries[i]
	}
	return nil
}

func (r *row) compare() {
	first := r.Entries[0].Median
	for _, e := range r.Entries[1:] {
		if first == 0 || e.Median == 0 {
			continue
		}
		if e.Lead = first / e.Median; r.LowerIsBetter {
			e.Lead = 1 / e.Lead
		}
	}
}

func (r *report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// quantile interpolates between the two nearest of values, which must not be empty.
func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	whole, part := math.Modf(q * float64(len(sorted)-1))
	low := sorted[int(whole)]
	return low + part*(sorted[min(int(whole)+1, len(sorted)-1)]-low)
}
