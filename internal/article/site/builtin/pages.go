package builtin

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/query"
)

const (
	pageSize = 20
	htmlType = "text/html; charset=utf-8"
)

var (
	//go:embed pages.html site.css
	files     embed.FS
	templates = template.Must(template.ParseFS(files, "*"))
)

type words struct {
	Language, Date                           string
	All, Newer, Older, Empty, Original, Back string
	Sites, Sitemap                           string
	Refusals                                 map[refusal]string
}

var languages = map[string]*words{
	"zh": {
		Language: "zh-CN", Date: "2006年1月2日",
		All: "全部", Newer: "上一页", Older: "下一页", Empty: "这里还没有文章。", Original: "在微信中阅读", Back: "返回首页",
		Sites: "站点", Sitemap: "站点地图",
		Refusals: map[refusal]string{400: "请求有误", 404: "找不到这个页面", 410: "这篇文章已撤回", 503: "暂时无法访问，请稍后再试"},
	},
	"en": {
		Language: "en", Date: "2 January 2006",
		All: "All", Newer: "Newer", Older: "Older", Empty: "There are no articles here yet.", Original: "Read on WeChat", Back: "Back to the front page",
		Sites: "Sites", Sitemap: "Sitemap",
		Refusals: map[refusal]string{400: "Bad request", 404: "There is no such page", 410: "This article was withdrawn", 503: "Please try again in a moment"},
	},
}

type link struct {
	Title, Path string
	Current     bool
}

// entry is an article as templates show it.
type entry struct {
	link
	Channel                           link
	Author, Summary, Cover, SourceURL string
	Published                         time.Time
}

// view is what a template is given.
type view struct {
	Words              *words
	Site               link
	Menu               []link
	Title, Description string
	Feed               string
	// Origin is that of the public URL, if any, and Path the page's own.
	Origin, Path string

	Entries      []entry
	Number       int
	Newer, Older string

	Article *entry
	Body    template.HTML
}

func (v *visit) channelLink(code string) link {
	return link{cmp.Or(v.config.Channels[code], code), v.listPath(v.site, code), code == v.channel}
}

// frame returns what every page of the site has.
func (v *visit) frame() *view {
	page := &view{Words: languages[cmp.Or(v.config.Language, "zh")], Origin: v.origin}
	if v.site == "" {
		return page
	}
	page.Site = link{cmp.Or(v.config.Title, v.site), v.listPath(v.site, ""), v.channel == ""}
	page.Feed = v.listPath(v.site, v.channel) + "feed.xml"
	for _, c := range v.channels {
		if c.filled || c.code == v.channel {
			page.Menu = append(page.Menu, v.channelLink(c.code))
		}
	}
	return page
}

func (v *visit) entry(r *row) entry {
	e := entry{
		link: link{Title: string(r.title), Path: v.pagePath(r)}, Channel: v.channelLink(string(r.channel)),
		Author: string(r.author), Summary: string(r.summary), SourceURL: string(r.sourceURL),
		Published: time.Unix(r.publishedAt, 0).In(v.zone),
	}
	if r.cover != "" {
		e.Cover = v.Path(string(r.cover))
	}
	return e
}

func (v *visit) render(name string, page *view) error {
	var html bytes.Buffer
	if err := templates.ExecuteTemplate(&html, name, page); err != nil {
		return err
	}
	v.send(htmlType, html.Bytes())
	return nil
}

func (v *visit) directory() error {
	page := v.frame()
	for _, site := range slices.Sorted(maps.Keys(v.sites)) {
		page.Entries = append(page.Entries, entry{
			link: link{Title: cmp.Or(v.sites[site].Title, site), Path: v.listPath(site, "")}, Summary: v.sites[site].Description,
		})
	}
	switch len(page.Entries) {
	case 0:
		return notFound
	case 1:
		http.Redirect(v.w, v.r, page.Entries[0].Path, http.StatusFound)
		return nil
	}
	page.Title = page.Words.Sites
	return v.render("list", page)
}

func (v *visit) list() error {
	number, err := v.number()
	if err != nil {
		return err
	}
	number = max(number, 1)
	rows, err := v.newest(v.r.Context(), v.site, v.channel, (number-1)*pageSize, pageSize+1)
	if err != nil {
		return err
	} else if len(rows) == 0 && number > 1 {
		return notFound
	}
	pathOf := func(n int) string {
		if n == 1 {
			return v.listPath(v.site, v.channel)
		}
		return v.listPath(v.site, v.channel) + "?page=" + strconv.Itoa(n)
	}
	page := v.frame()
	page.Number, page.Path = number, pathOf(number)
	if page.Title = v.channelLink(v.channel).Title; v.channel == "" {
		page.Description = v.config.Description
	}
	if number > 1 {
		page.Newer = pathOf(number - 1)
	}
	if len(rows) > pageSize {
		page.Older, rows = pathOf(number+1), rows[:pageSize]
	}
	for i := range rows {
		page.Entries = append(page.Entries, v.entry(&rows[i]))
	}
	return v.render("list", page)
}

func (v *visit) article() error {
	type whole struct {
		row
		html query.Raw
	}
	// One statement, so that a title and a body are of the same version.
	found, err := query.Select(v.r.Context(), v.store, func(w *whole) []any { return append(pages.Fields(&w.row), &w.html) },
		"SELECT "+pages.Columns()+", html FROM pawl_site_pages JOIN pawl_site_bodies USING (id) WHERE id = ?",
		pageID(v.site, v.r.PathValue("slug")))
	switch {
	case err != nil:
		return err
	case len(found) == 0 || found[0].status == draft:
		return notFound
	case found[0].status == withdrawn:
		return refusal(http.StatusGone)
	}
	article := v.entry(&found[0].row)
	if !article.Channel.Current {
		http.Redirect(v.w, v.r, article.Path, http.StatusMovedPermanently)
		return nil
	}
	page := v.frame()
	page.Title, page.Description, page.Path = article.Title, article.Summary, article.Path
	page.Article, page.Body = &article, template.HTML(found[0].html)
	return v.render("article", page)
}
