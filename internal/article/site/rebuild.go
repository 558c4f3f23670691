package site

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/system"
	"github.com/pawl/pawl/internal/webhook"
)

const (
	// A channel is rebuilt once it has had no change for rebuildQuiet, or after rebuildLatest if changes keep coming.
	rebuildQuiet   = 5 * time.Second
	rebuildLatest  = 5 * time.Minute
	rebuildTimeout = 5 * time.Minute
)

var rebuildQueue = system.Reserve("site.rebuild")

type rebuildJob struct {
	Site      string    `json:"site"`
	Channel   string    `json:"channel"`
	ChangedAt time.Time `json:"changedAt"`
}

func (t *Table) rebuilder(channel string) (*webhook.Sender, error) {
	escaped := strings.ReplaceAll(url.QueryEscape(channel), "+", "%20") // right in a path and in a query
	address := strings.ReplaceAll(t.Rebuild, "{channel}", escaped)
	sender, err := (&Webhook{URL: address, Secret: cmp.Or(t.Secret, "."+rand.Text()), Timeout: pawl.Duration(rebuildTimeout)}).sender()
	if invalid, ok := errors.AsType[*pawl.InvalidError](err); ok && invalid.Field == "url" {
		return nil, input.Invalid("rebuild", "%s", invalid.Reason)
	}
	return sender, err
}

// askRebuild merges with the other requests for the same channel.
func (t *tableSite) askRebuild(ctx context.Context, tx *db.Tx, channels ...string) error {
	if t.config.Rebuild == "" {
		return nil
	}
	for _, channel := range channels {
		_, err := t.rebuilds.EnqueueTx(system.Allow(ctx), tx, rebuildJob{t.code, channel, t.options.Store.Now()},
			pawl.MergeKey(t.code+"/"+channel), pawl.Delay(rebuildQuiet))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Sites) rebuild(ctx context.Context, job *pawl.Job[rebuildJob]) error {
	site, ok := s.publishers[job.Payload.Site].(*tableSite)
	if !ok || site.config.Rebuild == "" {
		return fmt.Errorf("the site %q has no rebuild URL on this node", job.Payload.Site)
	}
	if quiet := job.Payload.ChangedAt.Add(rebuildQuiet); job.StartedAt.Before(quiet) && job.StartedAt.Sub(job.CreatedAt) < rebuildLatest {
		return pawl.NotBefore(quiet)
	}
	sender, err := site.config.rebuilder(job.Payload.Channel)
	if err != nil {
		return pawl.Permanent(err)
	}
	defer sender.Close()
	body, err := json.Marshal(job.Payload)
	if err == nil {
		_, err = sender.Send(ctx, job.IdempotencyKey(), body, nil)
	}
	return err
}
