package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/system"
)

const schedulesPath = "/console/schedules"

// No name begins with "_".
func (con *Console) schedulePages() {
	con.section(section{engineGroup, readers, "nav.schedules", schedulesPath, "M2.5 3.5h11v10h-11zM2.5 6.5h11M5.5 2v2.5M10.5 2v2.5"})
	con.handle(readers, "GET "+schedulesPath, listSchedules)
	con.handle(readers, "GET "+schedulesPath+"/_ticks", func(c *call) error {
		return c.showPart("schedule", "ticks", c.ticks(c.query.Get("name"), c.query.Get("cron"), c.query.Get("timezone")))
	})
	con.handle(admins, "GET "+schedulesPath+"/_new", func(c *call) error {
		return c.showSchedule(scheduleForm(pawl.Schedule{
			Cron: "0 0 2 * * ?", Timezone: cmp.Or(con.Desk.Timezone, c.zone.String()), Missed: pawl.MissedOnce, Payload: []byte("{}"),
		}))
	})
	con.handle(admins, "POST "+schedulesPath+"/_new", saveSchedule)
	con.handle(readers, "GET "+schedulesPath+"/{name}", onSchedule(func(c *call, s pawl.ScheduleInfo) error {
		return c.showSchedule(scheduleForm(s.Schedule))
	}))
	con.handle(admins, "POST "+schedulesPath+"/{name}", saveSchedule)
	con.handle(admins, "GET "+schedulesPath+"/{name}/delete", onSchedule(func(c *call, s pawl.ScheduleInfo) error {
		return c.show("confirm", question{"schedule.delete", s.Name, schedulesPath + "/" + s.Name})
	}))
	con.handle(admins, "POST "+schedulesPath+"/{name}/delete", func(c *call) error {
		if err := c.operator().DeleteSchedule(c.ctx, c.path("name")); err != nil {
			return err
		}
		return c.done("deleted", schedulesPath)
	})
	con.linkActions(schedulesPath, operator.SetSchedule)
}

func onSchedule(handler func(*call, pawl.ScheduleInfo) error) func(*call) error {
	return func(c *call) error {
		s, err := c.engine().Schedule(c.ctx, c.path("name"))
		if err != nil {
			return err
		}
		return handler(c, s)
	}
}

func listSchedules(c *call) error {
	schedules, err := c.engine().Schedules(c.ctx)
	if err != nil {
		return err
	}
	return c.show("schedules", pageByName(c, schedules, func(s pawl.ScheduleInfo) string { return s.Name }))
}

func scheduleForm(s pawl.Schedule) form {
	return newForm("schedule", "name", s.Name, "cron", s.Cron, "timezone", s.Timezone, "queue", s.Queue, "payload", string(s.Payload),
		"priority", strconv.Itoa(s.Priority), "missed", string(s.Missed), "paused", checked(s.Paused))
}

// cronExample is offered under the message "cron.NAME".
type cronExample struct{ Name, Cron string }

var cronExamples = []cronExample{
	{"half_hourly", "0 0/30 * * * ?"}, {"hourly", "0 0 * * * ?"}, {"daily", "0 0 2 * * ?"},
	{"weekdays", "0 0 9 * * MON-FRI"}, {"monthly", "0 0 0 1 * ?"},
}

type schedulePage struct {
	form
	// Name is empty for a new schedule.
	Name             string
	Editable, InFile bool
	Ticks            ticks
	Queues           []pawl.QueueInfo
	Examples         []cronExample
	Missed           []pawl.Missed
}

func (p schedulePage) Payload() []byte { return []byte(p.Values.Get("payload")) }

func (c *call) showSchedule(f form) (err error) {
	name := c.path("name")
	page := schedulePage{
		form: f, Name: name, Examples: cronExamples, Missed: []pawl.Missed{pawl.MissedOnce, pawl.MissedSkip, pawl.MissedAll},
		Editable: admins.allows(c.key) && !strings.HasPrefix(name, system.Prefix), InFile: slices.Contains(c.console.FileSchedules, name),
		Ticks: c.ticks(name, f.Values.Get("cron"), f.Values.Get("timezone")),
	}
	if page.Queues, err = c.console.Desk.Queues(c.ctx); err != nil {
		return err
	}
	return c.show("schedule", page)
}

// ticks are a schedule's next times, or why it has none.
type ticks struct {
	Times   []time.Time
	Problem string
}

func (c *call) ticks(name, cron, timezone string) ticks {
	s := pawl.Schedule{Cron: strings.TrimSpace(cron), Timezone: cmp.Or(strings.TrimSpace(timezone), c.console.Desk.Timezone, "UTC")}
	// An interval that stays the same keeps counting from when it was set.
	if stored, err := c.engine().Schedule(c.ctx, name); err == nil && stored.Cron == s.Cron && stored.Timezone == s.Timezone && !stored.Paused {
		return ticks{Times: stored.Next}
	}
	times, err := s.Ticks(c.now, 5)
	if err != nil {
		return ticks{Problem: c.t("form.invalid", "Reason", err.Error())}
	}
	return ticks{Times: times}
}

func saveSchedule(c *call) error {
	s, err := c.readSchedule()
	if err == nil {
		_, err = c.operator().PutSchedule(c.ctx, s)
	}
	if err == nil {
		return c.done("saved", schedulesPath)
	}
	f, err := c.refused("schedule", err)
	if err != nil {
		return err
	}
	return c.showSchedule(f)
}

func (c *call) readSchedule() (pawl.Schedule, error) {
	s := pawl.Schedule{
		Name: cmp.Or(c.path("name"), c.field("name")), Cron: c.field("cron"), Timezone: c.field("timezone"), Queue: c.field("queue"),
		Missed: pawl.Missed(c.field("missed")), Paused: c.field("paused") != "",
		Payload: []byte(strings.ReplaceAll(cmp.Or(c.field("payload"), "null"), "\r\n", "\n")), // as browsers send a line's end
	}
	if c.path("name") == "" {
		if _, err := c.engine().Schedule(c.ctx, s.Name); err == nil {
			return s, c.invalid("name", "form.name_taken")
		} else if !errors.Is(err, pawl.ErrNotFound) {
			return s, err
		}
	}
	if !json.Valid(s.Payload) {
		return s, c.invalid("payload", "form.json")
	}
	err := cmp.Or(input.CheckDepth("payload", s.Payload), c.readInt("priority", &s.Priority))
	return s, err
}
