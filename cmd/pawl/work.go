package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/runner"
)

type workCommand struct {
	Queue       string        `arg:"" help:"The queue to work."`
	Command     []string      `arg:"" help:"The program and its arguments, after --."`
	Concurrency int           `short:"c" default:"1" help:"How many jobs to run at once."`
	Lease       pawl.Duration `placeholder:"DURATION" help:"How soon a job runs again if this worker dies. The default is the queue's lease."`
	Grace       pawl.Duration `default:"10s" help:"How long running commands may take to finish at shutdown."`
	serverFlags
	logFlags
}

func (workCommand) Help() string {
	return fmt.Sprintf("The program gets the payload on standard input, and PAWL_JOB_ID, PAWL_JOB_ATTEMPT and others in its environment. "+
		"Exit status 0 completes the job, with standard output as its result. %d fails it for good. Any other fails the attempt.",
		runner.PermanentStatus)
}

func (c *workCommand) Run(g *globals) error {
	if c.Concurrency < 1 || c.Concurrency > pawl.MaxBatch {
		return errors.New("--concurrency must be from 1 to 1000")
	}
	server, err := c.connect(g)
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	worker := runner.Runner{
		Client: server, Queue: c.Queue, Name: fmt.Sprintf("%.150s:%d", host, os.Getpid()), Command: c.Command,
		Concurrency: c.Concurrency, Lease: c.Lease, Grace: time.Duration(c.Grace), Log: c.logger(), Stderr: os.Stderr,
	}
	ctx := untilSignal()
	worker.Log.Info("working", "queue", c.Queue, "concurrency", c.Concurrency)
	return worker.Run(ctx)
}
