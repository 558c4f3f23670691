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

// Webhook has the client post each of a queue's payloads with sender.
//
// Every failed call spends an attempt, even one that could not connect, so that
// a wrong address ends in dead letters and not in a queue that waits for ever.
func Webhook(client *pawl.Client, queue string, sender *webhook.Sender) {
	pawl.NewQueue[json.RawMessage](client, queue).Handle(func(ctx context.Context, job *pawl.Job[json.RawMessage]) error {
		header := http.Header{}
		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
		_, err := sender.Send(ctx, job.IdempotencyKey(), job.Lease.Payload, header)
		switch failure, failed := errors.AsType[*webhook.Error](err); {
		case failed && failure.Status == http.StatusGone:
			return pawl.Permanent(err)
		case failed && failure.RetryAfter > 0:
			return pawl.RetryIn(failure.RetryAfter, err)
		}
		return err
	})
}
