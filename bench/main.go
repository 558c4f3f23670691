// Command bench times Pawl beside its peers, in one run and at equal durability.
//
// It uses SQLite always, and the servers that scripts/services names in the
// environment. A suite is one file, suite_NAME.go, that calls register.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // the first signal cleans up, and a second one kills
	if err := bench(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func bench(ctx context.Context) (err error) {
	if size := os.Getenv(bareVariable); size != "" {
		signal.Reset()
		return serveBare(size)
	}
	if plan := os.Getenv(eventVariable); plan != "" {
		signal.Reset()
		return serveEvents(ctx, plan)
	}
	defer removePawl()
	opts, err := parseOptions()
	if err != nil {
		return err
	}
	servers, err := findServers(ctx, opts.databases)
	if err != nil {
		return err
	}
	matches, err := plan(opts, servers)
	if err != nil {
		return err
	}
	if opts.cpuProfile != "" {
		var file *os.File
		if file, err = os.Create(opts.cpuProfile); err != nil {
			return err
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, file.Close())
		}()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
	}

	r := &report{Setup: describeSetup(opts, servers)}
	for i, m := range matches {
		m.play(ctx, opts, r, fmt.Sprintf("[%d/%d]", i+1, len(matches)))
	}
	write := r.writeMarkdown
	if opts.json {
		write = r.writeJSON
	}
	err = errors.Join(write(os.Stdout), context.Cause(ctx))
	if len(r.Failures) > 0 {
		err = errors.Join(err, fmt.Errorf("failed runs: %d", len(r.Failures)))
	}
	return err
}
