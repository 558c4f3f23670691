package console

import (
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl"
)

// failingAfter is how many deliveries must fail, with no success since, for a destination to be down.
const failingAfter = 3

// WatchWebhooks has the overview warn when the deliveries of one of these queues keep failing.
func (con *Console) WatchWebhooks(queues []string) { con.watch(webhooks{con.Engine, queues}) }

// webhooks judges by the queue's history, which has every node's deliveries.
type webhooks struct {
	engine *pawl.Client
	queues []string
}

func (w webhooks) warnings(ctx context.Context, s survey) (found []warning, _ error) {
	for _, q := range s.queues {
		if !slices.Contains(w.queues, q.Name) || q.Counts.Waiting+q.Counts.Ready+q.Counts.Running+q.Counts.Dead == 0 {
			continue
		}
		history, err := w.engine.History(ctx, q.Name, time.Hour)
		if err != nil {
			return found, err
		}
		outage := warning{Level: down, Kind: "webhook", Name: q.Name, Link: link(jobsPath, "queue", q.Name), Queue: q.Name}
		for i := len(history) - 1; i >= 0 && history[i].Succeeded == 0; i-- {
			outage.Count += history[i].Failed
		}
		if outage.Count < failingAfter {
			continue
		}
		if outage.Detail, err = w.lastError(ctx, q.Name); err != nil {
			return found, err
		}
		found = append(found, outage)
	}
	return found, nil
}

func (w webhooks) lastError(ctx context.Context, queue string) (string, error) {
	var last pawl.Failure
	for _, state := range []pawl.State{pawl.Waiting, pawl.Dead} {
		jobs, _, err := w.engine.Jobs(ctx, pawl.Filter{Queue: queue, State: state}, pawl.Page{Limit: 3})
		if err != nil {
			return "", err
		}
		for _, job := range jobs {
			if n := len(job.Errors); n > 0 && job.Errors[n-1].At.After(last.At) {
				last = job.Errors[n-1]
			}
		}
	}
	return last.Error, nil
}
