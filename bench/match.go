package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// match is one scenario on one server.
type match struct {
	suite      string
	scenario   string
	server     server
	contenders []contender
	setUp      time.Duration
}

// plan refuses a filter that chooses nothing, since that is usually a typo.
func plan(opts options, servers []server) ([]match, error) {
	var matches []match
	usedPrefixes, usedContenders := map[string]bool{}, map[string]bool{}
	for _, su := range suites {
		for _, srv := range servers {
			for _, sc := range su.scenarios {
				m := match{suite: su.name, setUp: su.setUp, scenario: su.name + "/" + sc.name, server: srv}
				chosen := opts.only == nil && !su.optional
				for _, prefix := range opts.only {
					if strings.HasPrefix(m.scenario, prefix) {
						chosen, usedPrefixes[prefix] = true, true
					}
				}
				for _, c := range sc.contenders {
					if chosen && allows(opts.contenders, c.name) && allows(c.databases, srv.Name) {
						m.contenders, usedContenders[c.name] = append(m.contenders, c), true
					}
				}
				if m.contenders != nil {
					matches = append(matches, m)
				}
			}
		}
	}
	for _, prefix := range opts.only {
		if !usedPrefixes[prefix] {
			return nil, fmt.Errorf("no scenario begins with %q: see --help", prefix)
		}
	}
	for _, name := range opts.contenders {
		if !usedContenders[name] {
			return nil, fmt.Errorf("%q takes part in none of the chosen scenarios and databases", name)
		}
	}
	return matches, nil
}

func allows(filter []string, name string) bool { return filter == nil || slices.Contains(filter, name) }

// play rotates who goes first, so that drift in the machine favours nobody.
func (m match) play(ctx context.Context, opts options, r *report, position string) {
	for repetition := range opts.runs {
		for i := range m.contenders {
			if ctx.Err() != nil {
				return
			}
			c := m.contenders[(repetition+i)%len(m.contenders)]
			title := fmt.Sprintf("%s %s %s, run %d", m.server.Name, m.scenario, c.name, repetition+1)
			start := time.Now()
			result, err := m.runOnce(ctx, opts, c)
			if err != nil {
				fmt.Fprintf(os.Stderr, "%s %s: FAILED: %v\n", position, title, err)
				r.Failures = append(r.Failures, fmt.Sprintf("%s: %v", title, err))
				continue
			}
			r.add(m, c.name, result)
			var figures []string
			for _, f := range result.figures {
				figures = append(figures, number(f.value)+" "+f.unit)
			}
			fmt.Fprintf(os.Stderr, "%s %s: %s (%.1fs)\n", position, title, strings.Join(figures, ", "), time.Since(start).Seconds())
		}
	}
}

func (m match) runOnce(ctx context.Context, opts options, c contender) (result outcome, err error) {
	// Lost work must end as a failure, and not as a hang.
	ctx, cancel := context.WithTimeout(ctx, time.Minute+40*opts.span+m.setUp)
	defer cancel()
	d, drop, err := m.server.create(ctx)
	if err != nil {
		return outcome{}, fmt.Errorf("create a database: %w", err)
	}
	runtime.GC() // nobody pays for the garbage of the run before
	pprof.Do(ctx, pprof.Labels("db", m.server.Name, "scenario", m.scenario, "contender", c.name), func(ctx context.Context) {
		result, err = c.run(ctx, trial{opts, d})
	})
	return result, errors.Join(err, drop())
}

// timed returns how long work took, and tags it so that a profile can leave
// out the preparation.
func timed(ctx context.Context, work func(context.Context) error) (took time.Duration, err error) {
	pprof.Do(ctx, pprof.Labels("phase", "timed"), func(ctx context.Context) {
		start := time.Now()
		err = work(ctx)
		took = time.Since(start)
	})
	return took, err
}
