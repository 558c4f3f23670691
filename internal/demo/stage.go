package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/server"
	"github.com/pawl/pawl/internal/sim"
)

// stage is what the parts of one run share.
type stage struct {
	// folder is temporary. Paths in the configuration are relative to it.
	folder config.DataDir
	// url is the server's, and store its database, on connections that only count.
	url    string
	store  *db.Store
	client *client.Client
	// sending ends first. working ends once all has settled, or with the first fault.
	sending, working context.Context
	stopSending      context.CancelFunc
	fail             context.CancelCauseFunc

	parts            []part
	sections         map[string]string
	senders, workers sync.WaitGroup
	nudges           []func() error
	undo             []func()
}

func newStage(ctx context.Context, folder string, parts []part) *stage {
	s := &stage{folder: config.DataDir(folder), parts: parts, sections: map[string]string{}}
	s.working, s.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	s.sending, s.stopSending = context.WithCancel(s.working)
	context.AfterFunc(ctx, s.stopSending)
	return s
}

func (s *stage) close() {
	s.fail(nil)
	s.senders.Wait()
	s.workers.Wait()
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

// configure adds YAML under a top-level key of pawl.yaml, which parts may share.
func (s *stage) configure(section, format string, args ...any) {
	s.sections[section] += "  " + strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "\n  ") + "\n"
}

// simulate serves a simulator for the whole run, and returns its address.
func (s *stage) simulate(simulator http.Handler) (string, error) {
	url, stop, err := sim.Serve(simulator)
	if err == nil {
		s.undo = append(s.undo, stop)
	}
	return url, err
}

// load names both the file and the folder, so that no default leads to the user's own.
func (s *stage) load(listen string) (*config.Config, error) {
	text, file := "", s.folder.Path("pawl.yaml")
	for _, section := range slices.Sorted(maps.Keys(s.sections)) {
		text += section + ":\n" + s.sections[section]
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return config.Load(config.Overrides{File: file, Data: string(s.folder), Listen: listen})
}

func (s *stage) startServer(options Options) (at server.Addresses, err error) {
	cfg, err := s.load(options.Listen)
	if err != nil {
		return at, err
	}
	at, err = s.serve(cfg, options)
	if refusal, ok := errors.AsType[*net.OpError](err); ok && refusal.Op == "listen" && options.Listen == "" {
		cfg.Listen = "127.0.0.1:0"
		at, err = s.serve(cfg, options)
	}
	if err != nil {
		return at, err
	}
	key, err := s.folder.Secret(config.AdminKeyFile)
	if err != nil {
		return at, err
	}
	s.url = at.Main.URL
	if s.client, err = client.New(client.Options{URL: s.url, Key: key}); err != nil {
		return at, err
	}
	s.undo = append(s.undo, s.client.Close)
	if s.store, err = dburl.Open(s.working, string(cfg.Database), db.NoMigrate()); err == nil {
		s.undo = append(s.undo, func() { _ = s.store.Close() })
	}
	return at, err
}

// serve returns once the server is ready. It outlasts the workload.
func (s *stage) serve(cfg *config.Config, options Options) (server.Addresses, error) {
	ctx, stop := context.WithCancel(context.Background())
	ready, ended := make(chan server.Addresses, 1), make(chan error, 1)
	go func() {
		ended <- server.Run(ctx, cfg, server.Options{Version: options.Version, Log: options.Log, Ready: func(at server.Addresses) { ready <- at }})
	}()
	select {
	case err := <-ended:
		stop()
		return server.Addresses{}, err
	case at := <-ready:
		var running sync.WaitGroup
		running.Go(func() { s.fail(<-ended) })
		s.undo = append(s.undo, running.Wait, stop)
		return at, nil
	}
}

// call calls the API as the admin. It repeats a call that was not answered or was
// put off, as any client should, so the call must be safe to repeat.
func (s *stage) call(method, path string, in, out any) error {
	for tries := 1; ; tries++ {
		err := s.client.Call(s.working, method, path, in, out)
		if err == nil {
			return nil
		}
		if client.Refused(err) || client.Status(err) == http.StatusInternalServerError || tries == 10 || !pause(s.working, time.Second) {
			return fmt.Errorf("%s %s: %w", method, path, err)
		}
	}
}

// send calls step with 1, 2 and so on, about every gap, until sending stops.
// An error ends the demo.
func (s *stage) send(gap time.Duration, step func(n int) error) {
	s.senders.Go(func() { s.repeat(s.sending, gap, step) })
}

// work is like send, and goes on until all has settled.
func (s *stage) work(gap time.Duration, step func(n int) error) {
	s.workers.Go(func() { s.repeat(s.working, gap, step) })
}

func (s *stage) repeat(ctx context.Context, gap time.Duration, step func(n int) error) {
	for n := 1; ; n++ {
		if err := step(n); err != nil {
			s.fail(err)
		}
		if !pause(ctx, about(gap)) {
			return
		}
	}
}

// whileSettling has nudge called before each count that follows the last send.
func (s *stage) whileSettling(nudge func() error) { s.nudges = append(s.nudges, nudge) }

// about is from a half of d to one and a half.
func about(d time.Duration) time.Duration { return d/2 + rand.N(d+1) }

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
