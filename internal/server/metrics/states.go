package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pawl/pawl/state"
)

// WatchMachine has each scrape read a machine's counters.
func (m *Metrics) WatchMachine(machine *state.Machine) {
	counter := func(name, help string, labels prometheus.Labels, read func(state.Stats) int64) {
		labels["machine"] = machine.Name()
		promauto.With(m.registry).NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels},
			func() float64 { return float64(read(machine.Stats())) })
	}
	for outcome, read := range map[state.Outcome]func(state.Stats) int64{
		state.Applied:  func(s state.Stats) int64 { return s.Applied },
		state.Stale:    func(s state.Stats) int64 { return s.Stale },
		state.Conflict: func(s state.Stats) int64 { return s.Conflicts },
		state.Parked:   func(s state.Stats) int64 { return s.Parked },
	} {
		counter("pawl_state_reports_total", "Reports that this node answered, by outcome.", prometheus.Labels{"outcome": string(outcome)}, read)
	}
	for cache, read := range map[string]func(state.Stats) int64{
		"local": func(s state.Stats) int64 { return s.LocalHits },
		"redis": func(s state.Stats) int64 { return s.SharedHits },
	} {
		counter("pawl_state_cache_hits_total", "Stale answers that a cache gave.", prometheus.Labels{"cache": cache}, read)
	}
	counter("pawl_state_retries_total", "Reports that were tried again while their caller waited.", prometheus.Labels{},
		func(s state.Stats) int64 { return s.Retries })
	counter("pawl_state_cache_errors_total", "Calls to Redis that failed or were too slow.", prometheus.Labels{},
		func(s state.Stats) int64 { return s.SharedErrors })
}
