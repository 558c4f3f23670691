package api

import (
	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/slice"
)

func (a *API) connectorRoutes() {
	handle(a, readers, route{pattern: "GET /v1/connectors", id: "listConnectors", summary: "List sources and deliveries, as this node sees them", params: pageParams},
		func(c *call, _ *none) (List[connect.Health], error) {
			all, err := a.Connectors.Health(c.ctx)
			if err != nil {
				return List[connect.Health]{}, err
			}
			if admins.permit(c) != nil {
				all = slice.Map(all, connect.Health.WithoutSQL)
			}
			return pageByName(c, all, func(h connect.Health) string { return h.Name + " " + string(h.Role) })
		})
}
