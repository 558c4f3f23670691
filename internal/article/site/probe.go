package site

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/pawl/pawl/db"
)

// Probe is [Publisher.Check] for a node that is not running: it needs no tables
// of Pawl's, and changes nothing. cms is the database of a table site, or nil.
func Probe(ctx context.Context, config Config, cms *db.Store) (found string, err error) {
	at := place{Sites: new(Sites)}
	defer at.Close()
	switch {
	case config.WordPress != nil:
		w := &wordpressSite{at, newRESTClient(*config.WordPress)}
		defer w.client.transport.CloseIdleConnections()
		return "WordPress accepts the user, who may publish and upload", w.Check(ctx, "")
	case config.Webhook != nil:
		hook, err := newWebhook(at, *config.Webhook)
		if err != nil {
			return "", err
		}
		return "the webhook takes connections", hook.Check(ctx, "")
	case config.Table != nil:
		t := &tableSite{place: at, store: cms}
		if t.script, err = config.Table.parse(cms.Backend().Kind); err != nil {
			return "", err
		}
		return "the database accepts its statements", t.Check(ctx, "")
	case config.Markdown != nil:
		if _, err = os.ReadDir(config.Markdown.Dir); errors.Is(err, fs.ErrNotExist) {
			return config.Markdown.Dir + " will be created", nil
		}
		return config.Markdown.Dir + " is a folder", err
	}
	return "Pawl serves it", nil
}
