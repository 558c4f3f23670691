// Package runner makes any program a worker: it claims jobs over HTTP, and
// runs the program once for each.
package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/server/api"
)

const (
	// pollWait is short because a claim is never abandoned: jobs on their way to
	// a closed connection would each lose an attempt.
	pollWait    = 2 * time.Second
	callTimeout = 30 * time.Second
	retryGap    = 500 * time.Millisecond
	// lastCall is how long reports are still tried after the grace period.
	lastCall = 5 * time.Second
)

// Runner works one queue.
type Runner struct {
	Client *client.Client
	Queue  string
	// Name is the worker's, in jobs' histories.
	Name        string
	Command     []string
	Concurrency int
	// Lease is zero for the queue's own.
	Lease pawl.Duration
	// Grace is how long commands may take to finish at shutdown.
	Grace time.Duration
	Log   *slog.Logger
	// Stderr gets a copy of what commands write there.
	Stderr io.Writer
}

// shift has the stages of a shutdown, which end in this order.
type shift struct{ claiming, running, reporting context.Context }

// Run works until ctx ends or the server refuses a claim, and outlasts a server
// that is down. At the end it gives commands the grace period, and hands back
// the jobs of those that it has to kill.
func (r *Runner) Run(ctx context.Context) error {
	if _, err := exec.LookPath(r.Command[0]); err != nil {
		return err
	}
	claiming, stop := context.WithCancel(ctx)
	running, stopRunning := after(claiming, r.Grace, pawl.ErrShutdown)
	defer stopRunning()
	reporting, stopReporting := after(running, lastCall, pawl.ErrShutdown)
	defer stopReporting()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer stop()
	return r.keepClaiming(shift{claiming, running, reporting}, &jobs)
}

// after returns a context that ends with cause some time after parent does.
func after(parent context.Context, d time.Duration, cause error) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() {
		sleep(ctx, d)
		cancel(cause)
	})
	return ctx, func() { cancel(cause) }
}

func (r *Runner) keepClaiming(s shift, jobs *sync.WaitGroup) error {
	slots := semaphore.NewWeighted(int64(r.Concurrency))
	for down := false; slots.Acquire(s.claiming, 1) == nil; {
		free := 1
		for free < pawl.MaxBatch && slots.TryAcquire(1) {
			free++
		}
		var claimed api.Claimed
		err := r.call(s.reporting, client.Path("queues", r.Queue, "claim"),
			api.Claim{Max: free, Lease: r.Lease, Wait: pawl.Duration(pollWait), Worker: r.Name}, &claimed)
		slots.Release(int64(free - len(claimed.Jobs)))
		for _, job := range claimed.Jobs {
			jobs.Go(func() {
				defer slots.Release(1)
				r.work(s, job)
			})
		}
		switch {
		case client.Refused(err):
			return fmt.Errorf("claim jobs: %w", err)
		case err != nil && !down:
			r.Log.Warn("waiting for the server", "error", err)
		case err == nil && down:
			r.Log.Info("the server answers again")
		}
		if down = err != nil; down {
			sleep(s.claiming, retryGap)
		}
	}
	return nil
}

func (r *Runner) work(s shift, job api.ClaimedJob) {
	action, report := "release", any(api.Release{Token: job.Token})
	log := r.Log.With("job", job.ID, "attempt", job.Attempt)
	if s.claiming.Err() == nil {
		ctx, release := r.hold(s.running, job)
		defer release()
		result, err := r.execute(ctx, job)
		switch exit, _ := errors.AsType[*exec.ExitError](err); {
		case err == nil:
			action, report = "done", api.Done{Token: job.Token, Result: result}
		case errors.Is(err, pawl.ErrLeaseLost):
			log.Warn("killed the command", "error", err)
			return
		case errors.Is(err, pawl.ErrShutdown):
		case exit != nil && wasTerminated(exit) && !sleep(s.claiming, signalSkew):
			// A service manager signals every process of the service, in any order.
		default:
			permanent := errors.Is(err, errLongOutput) || exit != nil && exit.ExitCode() == PermanentStatus
			action, report = "fail", api.Fail{Token: job.Token, Error: err.Error(), Permanent: permanent}
		}
	}
	state, err := r.report(s.reporting, job, action, report)
	if action == "done" && client.Status(err) == http.StatusUnprocessableEntity { // left alone, the work would be repeated
		action, report = "fail", api.Fail{Token: job.Token, Error: "the command succeeded, but its " + err.Error(), Permanent: true}
		state, err = r.report(s.reporting, job, action, report)
	}
	if err != nil {
		log.Warn("could not report "+action, "error", err)
	} else {
		log.Info(action, "state", state)
	}
}

const signalSkew = 250 * time.Millisecond

// report repeats itself until the server has answered, which the token makes safe.
func (r *Runner) report(ctx context.Context, job api.ClaimedJob, action string, report any) (pawl.State, error) {
	for {
		var answer api.Settled
		err := r.call(ctx, client.Path("jobs", job.ID.String(), action), report, &answer)
		if err == nil || client.Refused(err) || !sleep(ctx, retryGap) {
			return answer.State, err
		}
	}
}

func (r *Runner) call(ctx context.Context, path string, in, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return r.Client.Call(ctx, http.MethodPost, path, in, out)
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
