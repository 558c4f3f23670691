package site

import (
	"cmp"
	"context"
	"embed"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/builtin"
	"github.com/pawl/pawl/internal/article/site/media"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/schema"
)

// Options are what the sites need of the node.
type Options struct {
	Client *pawl.Client
	Store  *db.Store
	// Database is the URL of Store, by which a table site that names it is known to share it.
	Database string
	// PublicURL is the address by which the world reaches Pawl, or empty.
	PublicURL string
	// Location is the zone of the dates that sites show and store. Nil means UTC.
	Location *time.Location
	// Log may be nil.
	Log *slog.Logger
}

// Sites is every configured site, and the media that they share.
type Sites struct {
	options    Options
	media      *media.Store
	pages      *builtin.Server
	publishers map[string]Publisher
	rebuilds   *pawl.Queue[rebuildJob]
	tidyings   *pawl.Queue[tidyJob]
	closers    []func()
}

var (
	//go:embed migrations
	migrations embed.FS
	tables     = schema.Define("sites", migrations)
)

// Open migrates the tables, and adds the handlers of the sites' own queues to
// the client, which must not be running yet. It contacts no site.
func Open(ctx context.Context, configs map[string]Config, options Options) (_ *Sites, err error) {
	options.Location = cmp.Or(options.Location, time.UTC)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.PublicURL = strings.TrimRight(options.PublicURL, "/")
	s := &Sites{options: options, publishers: map[string]Publisher{}}
	builtins := map[string]Builtin{}
	for code, config := range configs {
		field := input.Field("wechat.sites", code)
		if err := config.Check(field); err != nil {
			return nil, err
		}
		if s.publishers[code], err = s.publisher(place{s, code}, config); err != nil {
			return nil, input.Within(input.Field(field, config.Kind()), err)
		}
		if config.Builtin != nil {
			builtins[code] = *config.Builtin
		}
	}
	if s.media, err = media.Open(ctx, options.Store); err != nil {
		return nil, err
	}
	if s.pages, err = builtin.Open(ctx, options.Store, builtins, options.PublicURL, options.Location, options.Log); err != nil {
		return nil, err
	}
	return s, tables.Ensure(ctx, options.Store)
}

func (s *Sites) publisher(at place, config Config) (Publisher, error) {
	switch {
	case config.WordPress != nil:
		return newWordPress(at, *config.WordPress), nil
	case config.Markdown != nil:
		return &markdownSite{at, *config.Markdown}, nil
	case config.Table != nil:
		return newTable(at, *config.Table)
	case config.Webhook != nil:
		return newWebhook(at, *config.Webhook)
	}
	return builtinSite{at}, nil
}

// Publisher returns the site with a code, if there is one.
func (s *Sites) Publisher(code string) (Publisher, bool) {
	publisher, found := s.publishers[code]
	return publisher, found
}

// Media returns the store of copied files.
func (s *Sites) Media() *media.Store { return s.media }

// Handler serves the built-in sites. It is public, and takes whole paths that begin with /site/.
func (s *Sites) Handler() http.Handler { return s.pages.Handler() }

// Close releases the sites' connections.
func (s *Sites) Close() {
	for _, release := range s.closers {
		release()
	}
}
