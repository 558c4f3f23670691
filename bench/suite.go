package main

import (
	"context"
	"fmt"
	"time"
)

// suite is a set of scenarios that share a table in the report.
type suite struct {
	name      string
	optional  bool // runs only when --only chooses it
	scenarios []scenario
	// setUp is how much longer than others a run may take, to prepare its data.
	setUp time.Duration
}

// scenario is one piece of work. Its first contender is compared with the others.
type scenario struct {
	name       string
	contenders []contender
}

// contender is one way to do a scenario's work.
type contender struct {
	name      string
	databases []string // nil means all
	// run does the work once, and fails unless the database shows it as done.
	run func(context.Context, trial) (outcome, error)
}

// trial is what one run is given.
type trial struct {
	options
	database
}

// outcome is what one run measured, over how many operations.
type outcome struct {
	count   int
	figures []figure
}

type figure struct {
	unit          string
	value         float64
	lowerIsBetter bool
}

var suites []suite

func register(s suite) { suites = append(suites, s) }

func rate(count int, what string, took time.Duration) outcome {
	return outcome{count, []figure{{unit: what + "/s", value: float64(count) / took.Seconds()}}}
}

// expect is the check that work was really done.
func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("found %d %s, and expected %d", got, what, want)
	}
	return nil
}
