package site_test

import (
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/article/site"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/testdb"
)

var newsSite = site.Config{Builtin: &site.Builtin{Title: "示例", Channels: map[string]string{"news": "公司新闻"}}}

func TestBuiltinFollowsAnArticle(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url, newsSite, publicURL)
		a := r.article("a1")
		photo, page := a.Media[photoURL].Path(), "/site/main/news/a1"
		hidden := func(status int) {
			t.Helper()
			r.wantPage(page, status, "!正文")
			r.wantPage(photo, 404)
			for _, list := range []string{"", "news/", "feed.xml", "sitemap.xml"} {
				r.wantPage("/site/main/"+list, 200, "!/a1")
			}
		}
		a.crash(1)
		hidden(404)
		a.Draft = true
		a.publish()
		hidden(404)

		a.Draft = false
		if got := a.publish().URL; got != publicURL+page {
			t.Errorf("the URL is %s", got)
		}
		r.wantPage(page, 200, "新品发布 &lt;b&gt;&amp;", `src="`+photo, "2023年5月7日", "公司新闻", "!<script", "!img.example.com")
		r.wantPage(photo, 200)
		r.wantPage("/site/main/news/", 200, page, a.Media[coverURL].Path())
		for _, feed := range []string{"feed.xml", "news/feed.xml", "sitemap.xml"} {
			r.wantPage("/site/main/"+feed, 200, ">"+publicURL+page+"<")
		}
		wantText(t, r.get(page).Header().Get("Content-Security-Policy"), "default-src 'none'", "!script-src")

		a.withdraw()
		hidden(410)

		a.Channel, a.ID, a.HTML = "产品 / 1?", "a1", "<p>改过</p>"
		moved := a.publish().URL
		r.wantPage(moved, 200, "改过", "!正文")
		r.wantPage("/site/main/news/", 200, "!/a1")
		if got := r.get(page); got.Code != 301 || publicURL+got.Header().Get("Location") != moved {
			t.Errorf("the old address gave %d, %v", got.Code, got.Header())
		}
		for _, missing := range []string{"other/", "main/nothing/", "main/news/%00%ff", "main/%ff/", "main/?page=2", "main/?page=-1", "main/a/b/c"} {
			r.wantPage("/site/"+missing, 404)
		}
	})
}

func TestBuiltinTakesAnyIDAndAnEmptyChannel(t *testing.T) {
	r := onSQLite(t, newsSite)
	for i, id := range []string{"feed.xml", "..", "a/b?c#d", "文章", "A", "a"} {
		a := r.article(id)
		a.Title = fmt.Sprint("title\x01", i)
		r.wantPage(a.publish().URL, 200, a.Title)
	}
	var feed struct {
		Titles []string `xml:"channel>item>title"`
	}
	if err := xml.Unmarshal(r.get("/site/main/feed.xml").Body.Bytes(), &feed); err != nil || len(feed.Titles) != 6 {
		t.Errorf("the feed has %q, %v", feed.Titles, err)
	}
	if err := r.Check(t.Context(), "soon"); err != nil {
		t.Fatal(err)
	}
	r.wantPage("/site/main/soon/", 200, "还没有文章")
	r.wantPage("/site/main/soon", 301)
	r.wantPage("/site/", 302)
	failure(t, r.Check(t.Context(), ".."), "a channel must be")
}

func TestBuiltinAddresses(t *testing.T) {
	r := newRig(t, testdb.URL(t, testdb.SQLite), newsSite, "")
	r.article("a").publish()
	r.wantPage("http://intranet:8080/site/main/feed.xml", 200, "http://intranet:8080/site/main/news/a")
	w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/site/main/sitemap.xml", nil)
	request.Host = "user@elsewhere"
	r.sites.Handler().ServeHTTP(w, request)
	if w.Code != 400 || !strings.Contains(w.Header().Get("Cache-Control"), "private") {
		t.Errorf("a bad host gave %d, %v", w.Code, w.Header())
	}

	r = newRig(t, testdb.URL(t, testdb.SQLite), newsSite, publicURL+"/blog/")
	r.article("a").publish()
	r.wantPage("/site/main/news/a", 200, `src="/blog/media/`, `href="/blog/site/main/news/"`, publicURL+"/blog/site/main/news/a")
}

// fill adds pages that all have the same date, which paging must still keep apart.
func fill(ctx context.Context, r *rig, from, to int) {
	type filler struct {
		id, channel, text query.Raw
		site              string
		one               int64
	}
	var rows []filler
	for i := from; i < to; i++ {
		rows = append(rows, filler{query.Raw(fmt.Sprint("main/p", i)), "news", "x", "main", 1})
	}
	table := query.NewTable("pawl_site_pages", "id, site, channel, status, published_at, updated_at, title, author, summary, cover, source_url",
		func(f *filler) []any {
			return []any{&f.id, &f.site, &f.channel, &f.one, &f.one, &f.one, &f.text, &f.text, &f.text, &f.text, &f.text}
		})
	if err := table.Insert(ctx, r.store, rows); err != nil {
		r.Fatal(err)
	}
}

func TestBuiltinPagesThroughManyArticles(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url, newsSite, publicURL)
		distinct := func(targets ...string) int {
			seen := map[string]bool{}
			for _, target := range targets {
				for _, path := range regexp.MustCompile(`/news/p\d+`).FindAllString(r.get("/site/main/"+target).Body.String(), -1) {
					seen[path] = true
				}
			}
			return len(seen)
		}
		fill(t.Context(), r, 0, 41)
		if n := distinct("news/", "news/?page=2", "news/?page=3"); n != 41 {
			t.Errorf("three pages have %d articles", n)
		}
		r.wantPage("/site/main/news/?page=2", 200, `rel="prev" href="/site/main/news/"`, "?page=3")
		r.wantPage("/site/main/?page=3", 200, `!rel="next"`)

		if strings.HasPrefix(url, "sqlite") {
			return // the rest takes it too long under the race detector
		}
		fill(t.Context(), r, 41, 20_001)
		r.wantPage("/site/main/sitemap.xml", 200, "<sitemapindex", "sitemap.xml?page=2", "!page=3")
		if n := distinct("sitemap.xml?page=1", "sitemap.xml?page=2"); n != 20_001 {
			t.Errorf("the sitemaps have %d articles", n)
		}
		if n := distinct("?page=1000", "?page=1001"); n != 21 {
			t.Errorf("the last two pages have %d articles", n)
		}
	})
}
