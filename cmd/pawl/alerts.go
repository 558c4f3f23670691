package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/server/api"
)

type alertsCommand struct {
	remoteFlags
	Destinations alertsDestinations `cmd:"" default:"withargs" help:"List where alerts go, and how each is getting on. This is the default."`
	List         alertsList         `cmd:"" help:"List the latest alerts."`
	Test         alertsTest         `cmd:"" help:"Send a test alert to every destination, and wait for their answers."`
}

const destinationsPath = "/v1/alerts/destinations"

type alertsDestinations struct{}

func (alertsDestinations) Run(r *remote) error {
	return showAll(r, destinationsPath, func(all []alert.DestinationStatus) {
		rows := table{{"NAME", "TYPE", "PENDING", "LAST SUCCESS", "FAILING"}}
		for _, d := range all {
			failing := "no"
			if d.Failures > 0 {
				failing = d.LastError
			}
			rows.add(d.Name, d.Type, fmt.Sprint(d.Pending), cmp.Or(localTime(d.SucceededAt), "never"), failing)
		}
		rows.printList("Alerts go nowhere. Add a destination under alerts in the configuration file.")
	})
}

type alertsList struct {
	Limit int `default:"20" help:"How many, up to 1000."`
}

func (c *alertsList) Run(r *remote) error {
	return show(r, http.MethodGet, fmt.Sprint("/v1/alerts?limit=", c.Limit), nil, func(alerts api.List[alert.LoggedAlert]) {
		rows := table{{"RAISED", "ALERT", "DETAIL"}}
		for _, a := range alerts.Items {
			rows.add(localTime(a.At), a.Title, a.Text)
		}
		rows.printList("There have been no alerts.")
	})
}

type alertsTest struct {
	Wait pawl.Duration `default:"1m" help:"How long to wait for the answers."`
}

func (c *alertsTest) Run(r *remote) error {
	var raised api.RaisedAlert
	if err := r.call(http.MethodPost, "/v1/alerts/test", nil, &raised); err != nil {
		return err
	}
	unsent := func(d alert.DestinationStatus) bool { return d.Pending > 0 }
	silent := func(d alert.DestinationStatus) bool {
		return unsent(d) && (d.Failures == 0 || d.FailedAt.Before(raised.At))
	}
	var all api.List[alert.DestinationStatus]
	for deadline := time.Now().Add(time.Duration(c.Wait)); ; time.Sleep(250 * time.Millisecond) {
		all.Items = nil
		if err := r.call(http.MethodGet, destinationsPath, nil, &all); err != nil {
			return err
		}
		if !slices.ContainsFunc(all.Items, silent) || time.Now().After(deadline) {
			break
		}
	}
	err := present(r, []byte(encode(all, "")), func(all api.List[alert.DestinationStatus]) {
		var rows table
		for _, d := range all.Items {
			switch {
			case silent(d):
				rows.add(d.Name, "not sent yet: see pawl queues show "+d.Queue)
			case unsent(d):
				rows.add(d.Name, d.LastError)
			default:
				rows.add(d.Name, "sent")
			}
		}
		rows.print()
	})
	if err == nil && slices.ContainsFunc(all.Items, unsent) {
		return errors.New("the test has not reached every destination; the server keeps trying")
	}
	return err
}
