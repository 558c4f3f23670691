package console

import (
	"fmt"

	"github.com/pawl/pawl"
)

const nodesPath = "/console/nodes"

func (con *Console) nodePages() {
	con.section(section{systemGroup, readers, "nav.nodes", nodesPath, "M2.5 2.5h11v4.5h-11zM2.5 9h11v4.5h-11zM5 4.75h.5M5 11.25h.5"})
	con.handle(readers, "GET "+nodesPath, func(c *call) error {
		nodes, err := c.engine().Nodes(c.ctx)
		if err != nil {
			return err
		}
		views := make([]nodeView, len(nodes))
		for i, n := range nodes {
			const shown = 12
			views[i] = nodeView{n, nodeName(n), max(0, len(n.Queues)-shown)}
			views[i].Queues = n.Queues[:min(len(n.Queues), shown)]
		}
		return c.show("nodes", views)
	})
}

type nodeView struct {
	pawl.Node
	Name       string
	MoreQueues int
}

// nodeName is how a node signs the attempts of its own handlers.
func nodeName(n pawl.Node) string { return fmt.Sprintf("%s:%d", n.Host, n.PID) }
