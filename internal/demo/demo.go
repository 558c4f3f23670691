// Package demo runs a real server on a temporary database, among simulators and
// under a workload, and checks that all that was sent took effect once.
//
// A feature's share is one file, part_NAME.go, that calls register.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"
)

// part is one feature's share of the demo.
type part interface {
	// prepare starts its simulators, and adds to the configuration.
	prepare(s *stage) error
	// play starts its workload on the running server, and returns.
	play(s *stage)
	// count compares what was acknowledged with the database and the simulators.
	// It must read them in that order, since work goes on meanwhile.
	count(ctx context.Context, s *stage) ([]line, error)
}

// host is a part with pages for a visitor, which the greeting lists.
type host interface{ links(s *stage) []link }

type link struct{ label, url string }

// parts make each part afresh for a run.
var parts []func() part

func register(newPart func() part) { parts = append(parts, newPart) }

const (
	progressGap = 5 * time.Second
	settleLimit = 30 * time.Second
)

// Options say how to run the demo.
type Options struct {
	// Listen is empty for the default port if that is free, and otherwise any.
	Listen string
	// For is how long to send. Zero is until the context ends.
	For     time.Duration
	Version string
	Out     io.Writer
	Log     *slog.Logger
}

// Run sends until ctx ends or the time is up, lets the work settle, and prints
// the tally. It returns an error if anything was lost or doubled, or did not settle.
func Run(ctx context.Context, options Options) error {
	all := make([]part, len(parts))
	for i, newPart := range parts {
		all[i] = newPart()
	}
	return run(ctx, options, all, settleLimit)
}

func run(ctx context.Context, options Options, parts []part, patience time.Duration) (err error) {
	folder, err := os.MkdirTemp("", "pawl-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	s := newStage(ctx, folder, parts)
	defer s.close()
	for _, p := range parts {
		if err := p.prepare(s); err != nil {
			return err
		}
	}
	at, err := s.startServer(options)
	if err != nil {
		return err
	}
	fmt.Fprintf(options.Out, "The demo is running on %s, with temporary data and simulated services.\n", at.Main.URL)
	fmt.Fprintf(options.Out, "  sign in   %s\n  commands  pawl queues --data %s\n", at.SignIn, folder)
	for _, p := range parts {
		if host, ok := p.(host); ok {
			for _, l := range host.links(s) {
				fmt.Fprintf(options.Out, "  %-8s  %s\n", l.label, l.url)
			}
		}
	}
	fmt.Fprint(options.Out, "\nCtrl-C stops sending, and checks that nothing was lost or doubled.\n\n")
	if options.For > 0 {
		defer time.AfterFunc(options.For, s.stopSending).Stop()
	}
	for _, p := range parts {
		p.play(s)
	}
	if err := s.watch(options.Out); err != nil {
		return cmp.Or(context.Cause(s.working), err)
	}
	fmt.Fprintf(options.Out, "\nSending has stopped. Letting the work settle, for %v at most.\n\n", patience)
	final, err := s.settle(patience)
	if err != nil {
		return cmp.Or(context.Cause(s.working), err)
	}
	final.print(options.Out)
	if err := final.verdict(); err != nil {
		return err
	}
	fmt.Fprintln(options.Out, "\nNothing was lost, and nothing took effect twice.")
	return nil
}

// watch prints the totals until sending stops.
func (s *stage) watch(out io.Writer) error {
	for began := time.Now(); pause(s.sending, progressGap-time.Since(began)%progressGap); {
		now, err := s.count()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%6v  %s\n", time.Since(began).Round(time.Second), now.total().summary())
	}
	s.senders.Wait()
	return s.working.Err()
}

// settle returns the tally once no work is pending, or when patience ends.
func (s *stage) settle(patience time.Duration) (tally, error) {
	for deadline := time.Now().Add(patience); ; pause(s.working, 250*time.Millisecond) {
		for _, nudge := range s.nudges {
			if err := nudge(); err != nil {
				return nil, err
			}
		}
		now, err := s.count()
		if err != nil || now.total().pending == 0 || time.Now().After(deadline) {
			return now, err
		}
	}
}

func (s *stage) count() (all tally, err error) {
	for _, p := range s.parts {
		lines, err := p.count(s.working, s)
		if err != nil {
			return nil, fmt.Errorf("count: %w", err)
		}
		all = append(all, lines...)
	}
	return all, nil
}
