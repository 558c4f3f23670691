package connect

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"go.opentelemetry.io/otel/propagation"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/webhook"
)

// Webhook posts each of a queue's payloads with sender, whose host is shown.
//
// Every failed call spends an attempt, even one that could not connect, so that
// a wrong address ends in dead letters and not in a queue that waits for ever.
func (h *Hub) Webhook(queue, host string, sender *webhook.Sender) {
	status := h.Watch(About{Name: queue, Role: Delivery, Place: Place{Kind: webhookKind, Target: host}, Queues: []string{queue}}, nil)
	pawl.NewQueue[json.RawMessage](h.engine, queue).Handle(func(ctx context.Context, job *job) error {
		header := http.Header{}
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
		_, err := sender.Send(ctx, job.IdempotencyKey(), job.Lease.Payload, header)
		failure, failed := errors.AsType[*webhook.Error](err)
		switch {
		case err == nil:
			status.Count(1)
			status.Up()
		case failed && failure.Status != 0 && failure.Status < http.StatusInternalServerError:
			status.refused.Add(1)
			status.Up()
		case failed:
			// The answer's body may quote the payload, and stays with the job.
			status.Down(&webhook.Error{Status: failure.Status, Unreachable: failure.Unreachable})
		}
		switch {
		case failed && failure.Status == http.StatusGone:
			return pawl.Permanent(err)
		case failed && failure.RetryAfter > 0:
			return pawl.RetryIn(failure.RetryAfter, err)
		}
		return err
	})
}
