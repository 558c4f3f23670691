package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/pawl/pawl"
)

const defaultSpan = 2 * time.Second

type options struct {
	databases  []string
	only       []string
	contenders []string
	runs       int
	payload    int
	span       time.Duration
	riverPool  int
	json       bool
	cpuProfile string
}

func parseOptions() (options, error) {
	var o options
	list := func(name string, into *[]string, usage string) {
		flag.Func(name, usage, func(text string) error {
			*into = strings.Split(text, ",")
			return nil
		})
	}
	list("db", &o.databases, "comma-separated `databases`: "+strings.Join(databaseNames, ", ")+" (default: all that are set up)")
	list("only", &o.only, "comma-separated `prefixes` of scenario names, such as drain or enqueue/keyed")
	list("contender", &o.contenders, "comma-separated `names`, such as pawl or river (default: all)")
	flag.IntVar(&o.runs, "runs", 3, "repetitions of each scenario")
	flag.IntVar(&o.payload, "payload", 230, "`bytes` of JSON in each job")
	flag.DurationVar(&o.span, "time", defaultSpan, "length of a time-boxed run; backlogs grow in proportion")
	flag.IntVar(&o.riverPool, "river-pool", 20, "River's most `connections` to PostgreSQL")
	flag.BoolVar(&o.json, "json", false, "print JSON, with every run's value")
	flag.StringVar(&o.cpuProfile, "cpuprofile", "", "write a CPU profile to `file`, tagged by db, scenario, contender and phase")
	quick := flag.Bool("quick", false, "one short run of each scenario, to see that it works")
	flag.Usage = usage
	flag.Parse()

	if *quick {
		o.runs, o.span = 1, defaultSpan/5
		flag.Parse() // an explicit --runs or --time wins
	}
	switch {
	case flag.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q: choose scenarios with --only", flag.Arg(0))
	case o.runs < 1 || o.span <= 0 || o.riverPool < 1:
		return o, errors.New("--runs, --time and --river-pool must be above zero")
	case o.payload < envelopeSize || o.payload > pawl.MaxPayload:
		return o, fmt.Errorf("--payload must be from %d to %d", envelopeSize, pawl.MaxPayload)
	}
	return o, nil
}

func usage() {
	out := flag.CommandLine.Output()
	fmt.Fprintln(out, "Usage: go run . [flags]")
	flag.PrintDefaults()
	fmt.Fprintln(out, "\nScenarios:")
	for _, su := range suites {
		for _, sc := range su.scenarios {
			line := "  " + su.name + "/" + sc.name
			if su.optional {
				line += " (only when chosen)"
			}
			fmt.Fprintln(out, line)
		}
	}
}
