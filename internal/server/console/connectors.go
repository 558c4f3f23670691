package console

import (
	"cmp"
	"context"
	"time"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/slice"
)

const connectorsPath = "/console/connectors"

// Connectors report their health, as a [connect.Hub] does.
type Connectors interface {
	Health(context.Context) ([]connect.Health, error)
}

type connectorView struct{ connect.Health }

// connectorList is the connectors of one role.
type connectorList struct {
	Role  connect.Role
	Items []connectorView
}

// ShowConnectors adds the page of sources and deliveries, and has the overview warn of those in trouble.
func (con *Console) ShowConnectors(connectors Connectors) {
	con.section(section{engineGroup, readers, "nav.connectors", connectorsPath, "M6 2v3M10 2v3M4 5h8v2.5a4 4 0 0 1-8 0zM8 11.5V14"})
	con.handle(readers, "GET "+connectorsPath, func(c *call) error {
		all, err := connectors.Health(c.ctx)
		if err != nil {
			return err
		}
		var lists []connectorList
		for _, role := range []connect.Role{connect.Source, connect.Delivery} {
			if own := slice.Filter(all, func(h connect.Health) bool { return h.Role == role }); len(own) > 0 {
				lists = append(lists, connectorList{role, slice.Map(own, func(h connect.Health) connectorView { return connectorView{h} })})
			}
		}
		return c.show("connectors", lists)
	})
	con.watch(watcherFunc(func(ctx context.Context, _ survey) ([]warning, error) {
		all, err := connectors.Health(ctx)
		return connectorWarnings(all), err
	}))
}

// connectorWarnings has one for each broker or table that is down, however many
// connectors use it. Webhooks are left to [Console.WatchWebhooks], which sees every node's calls.
func connectorWarnings(all []connect.Health) (found []warning) {
	told := map[[2]string]bool{}
	for _, h := range all {
		w := warning{Level: down, Kind: "source", Name: cmp.Or(h.Broker, h.Name), Since: h.Since, Link: connectorsPath}
		if h.Broker != "" {
			w.Kind, w.Detail = "broker", h.Error
		}
		if subject := [2]string{w.Kind, w.Name}; h.State == connect.Down && h.Kind != "webhook" && !told[subject] {
			told[subject], found = true, append(found, w)
		}
	}
	return found
}

// Condition is the connector's state, as the template "health" takes it.
func (v connectorView) Condition() (condition struct{ Name, Tone string }) {
	switch {
	case v.State == connect.Down:
		condition.Name, condition.Tone = "down", "bad"
	case v.Delay() > behindAfter:
		condition.Name, condition.Tone = "behind", "warn"
	case v.State == connect.Up:
		condition.Name, condition.Tone = "up", "good"
	case v.Kind == "webhook":
		condition.Name, condition.Tone = "uncalled", "quiet"
	default:
		condition.Name, condition.Tone = "starting", "quiet"
	}
	return condition
}

// Delay is how long the oldest of what waits has been due.
func (v connectorView) Delay() time.Duration { return time.Duration(v.Behind) }

// Waiting is the lag, where that is known.
func (v connectorView) Waiting() int64 { return *v.Lag }

// DeadLink leads to its dead letters, which a table source keeps in each of its queues.
func (v connectorView) DeadLink() string {
	if v.DeadQueue == "" && len(v.Queues) != 1 {
		return deadPath
	}
	if v.DeadQueue == "" {
		return link(deadPath, "queue", v.Queues[0])
	}
	return link(deadPath, "queue", v.DeadQueue)
}
