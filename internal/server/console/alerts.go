package console

import (
	"context"
	"errors"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
)

const alertsPath = "/console/alerts"

type alertsPage struct {
	Destinations []alert.DestinationStatus
	Alerts       []alert.LoggedAlert
	Cursor, Next string
	// Address is where the links in alerts lead.
	Address string
}

// ShowAlerts adds the page of destinations and recent alerts, and has the overview warn of a destination that is failing.
func (con *Console) ShowAlerts(alerts *alert.Service) {
	con.section(section{systemGroup, readers, "nav.alerts", alertsPath, "M4 11V7a4 4 0 0 1 8 0v4l1.2 1.3H2.8zM6.7 14.2h2.6"})
	con.handle(readers, "GET "+alertsPath, func(c *call) (err error) {
		page := alertsPage{Cursor: c.query.Get("cursor"), Address: alerts.Address()}
		if page.Destinations, err = alerts.Destinations(c.ctx); err != nil {
			return err
		}
		if page.Alerts, page.Next, err = alerts.Recent(c.ctx, alert.Language(c.language.Code), pawl.Page{Limit: pageSize, Cursor: page.Cursor}); err != nil {
			return err
		}
		return c.show("alerts", page)
	})
	con.handle(admins, "POST "+alertsPath+"/test", func(c *call) error {
		if _, err := c.operator().TestAlerts(c.ctx, alerts); errors.Is(err, alert.ErrNoDestination) {
			return c.redirect(alertsPath) // which says how to add one
		} else if err != nil {
			return err
		}
		return c.done("alert_test", alertsPath)
	})
	con.watch(watcherFunc(func(ctx context.Context, _ survey) (found []warning, _ error) {
		destinations, err := alerts.Destinations(ctx)
		for _, d := range destinations {
			if d.Failures > 0 {
				found = append(found, warning{Level: down, Kind: "alerts", Name: d.Name, Detail: d.LastError, Link: alertsPath, Queue: d.Queue})
			}
		}
		return found, err
	}))
}
