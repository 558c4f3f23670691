package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/pawl/pawl/internal/alert"
)

// RaisedAlert is an alert that is on its way.
type RaisedAlert struct {
	At time.Time `json:"raised_at" doc:"Each destination's status shows what comes of it."`
}

func (a *API) alertRoutes() {
	handle(a, readers, route{pattern: "GET /v1/alerts", id: "listAlerts", summary: "List recent alerts, newest first", params: pageParams},
		func(c *call, _ *none) (List[alert.LoggedAlert], error) {
			page, err := c.page(100)
			if err != nil {
				return List[alert.LoggedAlert]{}, err
			}
			alerts, next, err := a.Alerts.Recent(c.ctx, alert.English, page)
			return listOf(alerts, next), err
		})
	handle(a, readers, route{pattern: "GET /v1/alerts/destinations", id: "listAlertDestinations", summary: "List where alerts go", params: pageParams},
		func(c *call, _ *none) (List[alert.DestinationStatus], error) {
			all, err := a.Alerts.Destinations(c.ctx)
			if err != nil {
				return List[alert.DestinationStatus]{}, err
			}
			return pageByName(c, all, func(d alert.DestinationStatus) string { return d.Name })
		})
	handle(a, admins, route{pattern: "POST /v1/alerts/test", id: "testAlerts", summary: "Send a test alert to every destination", status: http.StatusAccepted},
		func(c *call, _ *none) (RaisedAlert, error) {
			at, err := c.operator().TestAlerts(c.ctx, a.Alerts)
			if errors.Is(err, alert.ErrNoDestination) {
				err = refusal(http.StatusConflict, "%v", err).coded("no_destination")
			}
			return RaisedAlert{at}, err
		})
}
