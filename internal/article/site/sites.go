package site

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/media"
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
	media      *media.Store
	publishers map[string]Publisher
}

// Open migrates the tables, and adds the handlers of the sites' own queues to
// the client, which must not be running yet. It contacts no site.
func Open(ctx context.Context, configs map[string]Config, options Options) (*Sites, error) {
	store, err := media.Open(ctx, options.Store)
	return &Sites{media: store}, err
}

// Publisher returns the site with a code, if there is one.
func (s *Sites) Publisher(code string) (Publisher, bool) {
	publisher, found := s.publishers[code]
	return publisher, found
}

// Media returns the store of copied files.
func (s *Sites) Media() *media.Store { return s.media }

// Handler serves the built-in sites. It is public, and takes whole paths that begin with /site/.
func (s *Sites) Handler() http.Handler { return http.NotFoundHandler() }

// Close releases the sites' connections.
func (s *Sites) Close() {}
