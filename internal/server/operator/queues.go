package operator

import (
	"context"
	"slices"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/system"
)

// Queues lists the queues that people care about. It leaves out those of Pawl's
// own that have nothing to show, as the queues of unused features do.
func (d *Desk) Queues(ctx context.Context) ([]pawl.QueueInfo, error) {
	queues, err := d.Engine.Queues(ctx)
	return slices.DeleteFunc(queues, func(q pawl.QueueInfo) bool {
		return strings.HasPrefix(q.Name, system.Prefix) && q.Counts == pawl.Counts{} && !q.Paused
	}), err
}
