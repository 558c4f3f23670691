// Package builtin is the website that Pawl serves itself: its pages in the
// database, and their HTML, feeds and sitemaps.
package builtin

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/schema"
)

// Config is how one site presents itself.
type Config struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	// Language is that of the site's own words: zh, the default, or en.
	Language string `json:"language"`
	// Channels gives titles to channels, which otherwise show their codes.
	Channels map[string]string `json:"channels"`
}

// Page is an article on a site.
type Page struct {
	Site, Channel, InfoID  string
	Title, Author, Summary string
	// HTML must be safe. Cover is a path on this server, or empty.
	HTML, Cover string
	SourceURL   string
	PublishedAt time.Time
	Draft       bool
}

const (
	draft int64 = iota
	public
	withdrawn
)

type row struct {
	id, channel                              query.Raw
	site                                     string
	status, publishedAt, updatedAt           int64
	title, author, summary, cover, sourceURL query.Raw
}

func (r *row) slug() string { return string(r.id[len(r.site)+1:]) }

var (
	//go:embed migrations
	migrations embed.FS
	tables     = schema.Define("site_pages", migrations)

	pages = query.NewTable("pawl_site_pages",
		"id, site, channel, status, published_at, updated_at, title, author, summary, cover, source_url", func(r *row) []any {
			return []any{&r.id, &r.site, &r.channel, &r.status, &r.publishedAt, &r.updatedAt, &r.title, &r.author, &r.summary, &r.cover, &r.sourceURL}
		})
	bodies   = query.NewTable("pawl_site_bodies", "id, html", func(b *[2]query.Raw) []any { return []any{&b[0], &b[1]} })
	channels = query.NewTable("pawl_site_channels", "site, channel", func(r *row) []any { return []any{&r.site, &r.channel} })
)

// Server stores and serves every built-in site.
type Server struct {
	store *db.Store
	sites map[string]Config
	// origin and prefix are the public URL, cut before its path.
	origin, prefix string
	zone           *time.Location
	log            *slog.Logger
}

// Open migrates the tables. publicURL may be empty.
func Open(ctx context.Context, store *db.Store, sites map[string]Config, publicURL string, zone *time.Location, log *slog.Logger) (*Server, error) {
	s := &Server{store: store, sites: sites, zone: zone, log: log}
	if u, err := url.Parse(publicURL); err == nil && u.Host != "" {
		s.origin, s.prefix = u.Scheme+"://"+u.Host, strings.TrimRight(u.EscapedPath(), "/")
	}
	return s, tables.Ensure(ctx, store)
}

var plainID = regexp.MustCompile(`^[\w-]{1,64}$`)

func slugOf(infoID string) string {
	if plainID.MatchString(infoID) {
		return infoID
	}
	return fmt.Sprintf("~%.12x", sha256.Sum256([]byte(infoID)))
}

func pageID(site, slug string) query.Raw { return query.Raw(site + "/" + slug) }

// Path returns one of this server's paths as visitors must ask for it.
func (s *Server) Path(own string) string { return s.prefix + own }

// listPath is the path of a channel, or of the whole site if channel is empty.
func (s *Server) listPath(site, channel string) string {
	path := s.prefix + "/site/" + url.PathEscape(site) + "/"
	if channel != "" {
		path += url.PathEscape(channel) + "/"
	}
	return path
}

func (s *Server) pagePath(r *row) string { return s.listPath(r.site, string(r.channel)) + r.slug() }

// URL returns a page's address, which is a path if there is no public URL.
func (s *Server) URL(page Page) string {
	return s.origin + s.listPath(page.Site, page.Channel) + slugOf(page.InfoID)
}

// AddChannel lets a channel answer before it has an article.
func (s *Server) AddChannel(ctx context.Context, tx *db.Tx, site, channel string) error {
	_, err := channels.InsertMissing(ctx, tx, []row{{site: site, channel: query.Raw(channel)}})
	return err
}

// Put adds or replaces a page.
func (s *Server) Put(ctx context.Context, tx *db.Tx, page Page) error {
	r := row{
		id: pageID(page.Site, slugOf(page.InfoID)), site: page.Site, channel: query.Raw(page.Channel), status: public,
		publishedAt: page.PublishedAt.Unix(), updatedAt: s.store.Now().Unix(),
		title: query.Raw(page.Title), author: query.Raw(page.Author), summary: query.Raw(page.Summary),
		cover: query.Raw(page.Cover), sourceURL: query.Raw(page.SourceURL),
	}
	if page.Draft {
		r.status = draft
	}
	if err := s.AddChannel(ctx, tx, page.Site, page.Channel); err != nil {
		return err
	}
	err := pages.Upsert(ctx, tx, []row{r}, 1, `channel = new.channel, status = new.status, published_at = new.published_at,
		updated_at = new.updated_at, title = new.title, author = new.author, summary = new.summary, cover = new.cover,
		source_url = new.source_url`)
	if err != nil {
		return err
	}
	return bodies.Upsert(ctx, tx, [][2]query.Raw{{r.id, query.Raw(page.HTML)}}, 1, "html = new.html")
}

// Withdraw makes a page answer that it is gone.
func (s *Server) Withdraw(ctx context.Context, tx *db.Tx, site, infoID string) error {
	_, err := query.Exec(ctx, tx, "UPDATE pawl_site_pages SET status = ? WHERE id = ? AND status = ?", withdrawn, pageID(site, slugOf(infoID)), public)
	return err
}

// newest returns public pages of a channel, or of the whole site if channel is empty.
func (s *Server) newest(ctx context.Context, site, channel string, skip, limit int) ([]row, error) {
	const order = " ORDER BY published_at DESC, id DESC"
	where, args := "{index pawl_site_pages_site} WHERE site = ?", []any{site}
	if channel != "" {
		where, args = "{index pawl_site_pages_channel} WHERE site = ? AND channel = ?", append(args, query.Raw(channel))
	}
	// What is skipped is read from the index alone.
	ids, err := query.Column[query.Raw](ctx, s.store,
		"SELECT id FROM pawl_site_pages "+where+" AND status = ?"+order+" LIMIT ? OFFSET ?", append(args, public, limit, skip)...)
	if err != nil {
		return nil, err
	}
	return pages.Select(ctx, s.store, "{primary} WHERE id IN (?) AND status = ?"+order, ids, public)
}

type channelRow struct {
	code   string
	filled bool // with a public page
}

func (s *Server) channelsOf(ctx context.Context, site string) ([]channelRow, error) {
	return query.Select(ctx, s.store, func(c *channelRow) []any { return []any{&c.code, &c.filled} }, `
		SELECT channel, (SELECT p.id FROM pawl_site_pages p {index pawl_site_pages_channel}
			WHERE p.site = c.site AND p.channel = c.channel AND p.status = ? ORDER BY p.published_at DESC LIMIT 1) IS NOT NULL
		FROM pawl_site_channels c WHERE site = ? ORDER BY channel`, public, site)
}
