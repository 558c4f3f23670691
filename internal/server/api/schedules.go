package api

import (
	"encoding/json"
	"net/http"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/config"
)

// newSchedule also accepts what GET adds to a schedule, so that an answer can be put back.
type newSchedule struct {
	config.Schedule

	Name json.RawMessage `json:"name" hidden:"true"`
	Next json.RawMessage `json:"next" hidden:"true"`
	Last json.RawMessage `json:"last" hidden:"true"`
}

func (a *API) scheduleRoutes() {
	handle(a, readers, route{pattern: "GET /v1/schedules", id: "listSchedules", summary: "List schedules", params: pageParams, large: true},
		func(c *call, _ *none) (List[pawl.ScheduleInfo], error) {
			schedules, err := a.Engine.Schedules(c.ctx)
			if err != nil {
				return List[pawl.ScheduleInfo]{}, err
			}
			return pageByName(c, schedules, func(s pawl.ScheduleInfo) string { return s.Name })
		})
	handle(a, readers, route{pattern: "GET /v1/schedules/{name}", id: "getSchedule", summary: "Read a schedule and its next five times"},
		func(c *call, _ *none) (pawl.ScheduleInfo, error) { return a.Engine.Schedule(c.ctx, c.path("name")) })
	handle(a, admins, route{pattern: "PUT /v1/schedules/{name}", id: "putSchedule", summary: "Create or replace a schedule"},
		func(c *call, in *newSchedule) (pawl.ScheduleInfo, error) {
			if err := checkValue("payload", in.Payload); err != nil {
				return pawl.ScheduleInfo{}, err
			}
			return c.operator().PutSchedule(c.ctx, in.Named(c.path("name")))
		})
	handle(a, admins, route{pattern: "DELETE /v1/schedules/{name}", id: "deleteSchedule", summary: "Delete a schedule", status: http.StatusNoContent},
		func(c *call, _ *none) (none, error) {
			return none{}, c.operator().DeleteSchedule(c.ctx, c.path("name"))
		})
}
