package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/config"
)

type schedulesCommand struct {
	remoteFlags
	List   schedulesList   `cmd:"" default:"withargs" help:"List schedules. This is the default."`
	Set    schedulesSet    `cmd:"" help:"Create or replace a schedule."`
	Delete schedulesDelete `cmd:"" help:"Delete a schedule, and keep the jobs that it made."`
}

type schedulesList struct{}

func (schedulesList) Run(r *remote) error {
	return showAll(r, "/v1/schedules", func(schedules []pawl.ScheduleInfo) {
		rows := table{{"NAME", "CRON", "TIMEZONE", "QUEUE", "NEXT", "PAYLOAD"}}
		for _, s := range schedules {
			next := "never"
			if s.Paused {
				next = "paused"
			} else if len(s.Next) > 0 {
				next = s.Next[0].Format(time.RFC3339)
			}
			rows.add(s.Name, s.Cron, s.Timezone, s.Queue, next, shorten(string(s.Payload)))
		}
		rows.printList("There are no schedules. Make one with: pawl schedules set NAME --cron CRON --queue QUEUE")
	})
}

type schedulesSet struct {
	Name     string `arg:"" help:"The schedule's name."`
	Cron     string `required:"" placeholder:"CRON" help:"Six or five fields, a macro such as @daily, or '@every 90s'."`
	Queue    string `required:"" short:"q" placeholder:"QUEUE" help:"The queue of its jobs."`
	Payload  exact  `default:"null" help:"JSON, or - to read it from standard input."`
	Timezone string `placeholder:"ZONE" help:"An IANA name. The default is the server's timezone setting, or UTC."`
	Priority int    `placeholder:"N" help:"From -100 to 100. Higher goes first."`
	Missed   string `default:"once" enum:"once,skip,all" help:"What to do about ticks that passed while no node ran: once, skip or all."`
	Paused   bool   `help:"Make no jobs for now."`
}

func (c *schedulesSet) Run(r *remote) error {
	payload, err := readPayload(string(c.Payload))
	if err != nil {
		return err
	}
	return show(r, http.MethodPut, client.Path("schedules", c.Name), config.Schedule{
		Cron: c.Cron, Timezone: c.Timezone, Queue: c.Queue, Payload: payload, Priority: c.Priority, Missed: pawl.Missed(c.Missed), Paused: c.Paused,
	}, func(s pawl.ScheduleInfo) {
		if s.Paused {
			fmt.Printf("Schedule %s is paused.\n", c.Name)
			return
		}
		fmt.Printf("Schedule %s next runs at:\n", c.Name)
		for _, tick := range s.Next {
			fmt.Println(" ", tick.Format(time.RFC3339))
		}
	})
}

type schedulesDelete struct {
	Name string `arg:"" help:"The schedule's name."`
}

func (c *schedulesDelete) Run(r *remote) error {
	return show(r, http.MethodDelete, client.Path("schedules", c.Name), nil, func(struct{}) { fmt.Printf("Deleted schedule %s.\n", c.Name) })
}
