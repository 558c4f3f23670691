package builtin

import (
	"cmp"
	"encoding/xml"
	"html"
	"strconv"
	"time"

	"github.com/gorilla/feeds"

	"github.com/pawl/pawl/internal/query"
)

const (
	feedSize = 50
	// sitemapSize leaves room for the channels under the protocol's limit of 50,000.
	sitemapSize = 20_000
)

func (v *visit) feed() error {
	base, err := v.base()
	if err != nil {
		return err
	}
	rows, err := v.newest(v.r.Context(), v.site, v.channel, 0, feedSize)
	if err != nil {
		return err
	}
	feed := &feeds.Feed{Title: v.frame().Site.Title, Link: &feeds.Link{Href: base + v.listPath(v.site, v.channel)}}
	if v.channel != "" {
		feed.Title += " · " + v.channelLink(v.channel).Title
	}
	feed.Description = cmp.Or(v.config.Description, feed.Title)
	for i := range rows {
		e := v.entry(&rows[i])
		feed.Add(&feeds.Item{
			Title: e.Title, Link: &feeds.Link{Href: base + e.Path}, Created: e.Published,
			Description: html.EscapeString(e.Summary), // readers take it for HTML
			// The id outlasts a move to another channel or host.
			Id: "pawl:" + string(rows[i].id), IsPermaLink: "false",
		})
	}
	text, err := feed.ToRss()
	if err == nil {
		v.send("application/rss+xml; charset=utf-8", []byte(text))
	}
	return err
}

type sitemap struct {
	XMLName xml.Name
	URLs    []location `xml:"url"`
	Parts   []location `xml:"sitemap"`
}

type location struct {
	URL      string `xml:"loc"`
	Modified string `xml:"lastmod,omitempty"`
}

// sitemap lists the public pages or, when they are too many, the parts that do.
func (v *visit) sitemap() error {
	base, err := v.base()
	if err != nil {
		return err
	}
	part, err := v.number()
	if err != nil {
		return err
	}
	total, err := query.Value[int](v.r.Context(), v.store, "SELECT COUNT(*) FROM pawl_site_pages WHERE site = ? AND status = ?", v.site, public)
	if err != nil {
		return err
	}
	doc := sitemap{XMLName: xml.Name{Space: "http://www.sitemaps.org/schemas/sitemap/0.9", Local: "urlset"}}
	switch parts := max((total+sitemapSize-1)/sitemapSize, 1); {
	case part > parts:
		return notFound
	case part == 0 && parts > 1:
		doc.XMLName.Local = "sitemapindex"
		for n := range parts {
			doc.Parts = append(doc.Parts, location{URL: base + v.listPath(v.site, "") + "sitemap.xml?page=" + strconv.Itoa(n+1)})
		}
	default:
		if doc.URLs, err = v.locations(base, max(part, 1)); err != nil {
			return err
		}
	}
	text, err := xml.Marshal(doc)
	if err == nil {
		v.send("application/xml; charset=utf-8", append([]byte(xml.Header), text...))
	}
	return err
}

func (v *visit) locations(base string, part int) (all []location, err error) {
	if page := v.frame(); part == 1 {
		for _, list := range append([]link{page.Site}, page.Menu...) {
			all = append(all, location{URL: base + list.Path})
		}
	}
	rows, err := query.Select(v.r.Context(), v.store, func(r *row) []any { return []any{&r.id, &r.site, &r.channel, &r.updatedAt} },
		"SELECT id, site, channel, updated_at FROM pawl_site_pages WHERE site = ? AND status = ? ORDER BY published_at, id LIMIT ? OFFSET ?",
		v.site, public, sitemapSize, (part-1)*sitemapSize)
	for i := range rows {
		all = append(all, location{base + v.pagePath(&rows[i]), time.Unix(rows[i].updatedAt, 0).UTC().Format(time.RFC3339)})
	}
	return all, err
}
