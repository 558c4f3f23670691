package operator

import (
	"context"
	"time"

	"github.com/pawl/pawl/internal/alert"
)

// TestAlerts has no target.
const TestAlerts Action = "test alerts"

// TestAlerts is [alert.Service.SendTest].
func (o Operator) TestAlerts(ctx context.Context, alerts *alert.Service) (time.Time, error) {
	at, err := alerts.SendTest(ctx, o.name)
	return at, o.Record(ctx, TestAlerts, "", err)
}
