package server

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pawl/pawl/internal/server/console"
)

// openConsole puts the console on the main port, with each feature's pages.
func (n *node) openConsole() {
	pages := console.New(console.Options{
		Engine: n.engine, Keys: n.api.Keys, Desk: n.api.Desk, Log: n.Log, Version: n.Version, OpenAPI: n.api.OpenAPI(),
		FileQueues: n.config.QueueNames(), FileSchedules: slices.Collect(maps.Keys(n.config.Schedules)),
	})
	pages.WatchWebhooks(n.webhookQueues())
	pages.ShowConnectors(n.connectors)
	pages.ShowStatuses(n.api.Machines)
	pages.ShowLocks(n.api.Locks, n.config.Locks.InRedis())
	pages.ShowEvents(n.events)
	pages.ShowArticles(n.api.Articles)
	pages.ShowOrders(n.orders, n.stock, cmp.Or(n.config.Public.URL, n.ownURL))
	pages.ShowAlerts(n.alerts)
	if n.redis != nil {
		pages.WatchRedis(n.redis, n.config.Locks.InRedis())
	}
	pages.Mount(n.api.Main)
}

func (n *node) webhookQueues() (names []string) {
	for name, queue := range n.config.Queues {
		if queue.Deliver != nil && queue.Deliver.Webhook != nil {
			names = append(names, name)
		}
	}
	return names
}
