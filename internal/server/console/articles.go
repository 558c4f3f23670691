package console

import (
	"cmp"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/server/operator"
)

const (
	articlesPath     = "/console/articles"
	articleStatsPath = "/console/article-statistics"
	articleMediaPath = "/console/article-media/"
	// maxPasted is how many links one paste may hold.
	maxPasted = 100
)

var wechatGroup = group{"wechat", 40}

// newsroom is the pages of the WeChat sync.
type newsroom struct{ *article.Service }

// ShowArticles adds the log of articles, its statistics, the accounts and their guided set-up.
func (con *Console) ShowArticles(service *article.Service) {
	n := newsroom{service}
	con.section(section{wechatGroup, readers, "nav.articles", articlesPath, "M2.5 3h11v10h-11zM5 6h2.5v2.5H5zM9.5 6h2M9.5 8.5h2M5 10.7h6.5"})
	con.section(section{wechatGroup, readers, "nav.article_statistics", articleStatsPath, "M2.5 13.5h11M4.5 11V8M8 11V3.5M11.5 11V6"})
	con.handle(readers, "GET "+articlesPath, func(c *call) error { return n.list(c, newForm("articles")) })
	con.handle(admins, "POST "+articlesPath, n.paste)
	con.handle(readers, "GET "+articlesPath+"/{id}", n.show)
	con.handle(readers, "GET "+articlesPath+"/{id}/preview", n.preview)
	con.handle(admins, "POST "+articlesPath+"/{id}/sync", n.sync)
	con.handle(admins, "GET "+articlesPath+"/{id}/withdraw", func(c *call) error {
		a, err := n.Article(c.ctx, c.path("id"))
		if err != nil {
			return err
		}
		view := viewArticle(a)
		return c.show("confirm", question{"articles.withdraw", clip(120, view.Name()), view.Link})
	})
	con.handle(admins, "POST "+articlesPath+"/{id}/withdraw", func(c *call) error {
		_, err := n.Withdraw(c.ctx, c.path("id"))
		if err := c.operator().Record(c.ctx, operator.WithdrawArticle, c.path("id"), err); err != nil {
			return err
		}
		return c.done("withdrawn", articlesPath+"/"+c.path("id"))
	})
	con.handle(readers, "GET "+articleStatsPath, n.statistics)
	con.handle(readers, "GET "+articleMediaPath+"{name}", func(c *call) error {
		n.Sites().Media().PreviewHandler().ServeHTTP(c.writer, c.request)
		return nil
	})
	con.linkActions(articlesPath, operator.SyncArticle, operator.WithdrawArticle)
	n.accountPages(con)
}

type articleView struct {
	*article.Article
	Link string
}

func viewArticle(a *article.Article) articleView {
	return articleView{a, articlesPath + "/" + url.PathEscape(a.InfoID)}
}

func toneOf(status article.Status) string {
	return [...]string{"quiet", "info", "good", "bad", "warn"}[status]
}

// Badge is the message "articles.status.BADGE".
func (v articleView) Badge() string {
	if v.Status == article.Success && v.Withdrawn {
		return "withdrawn"
	}
	return v.Status.String()
}

func (v articleView) Tone() string {
	if v.Badge() == "withdrawn" {
		return "quiet"
	}
	return toneOf(v.Status)
}

func (v articleView) Name() string { return cmp.Or(v.Title, v.Article.Link, v.InfoID) }

// Remedy is the button that the article needs, or "".
func (v articleView) Remedy() string {
	switch {
	case v.Status == article.Failed, v.Status == article.Success && v.Missing > 0:
		return "retry"
	case v.Status == article.Retrying, v.Status == article.Pending && v.Job != 0 && v.Error != "":
		return "now"
	}
	return ""
}

type statusTile struct {
	Name, Tone, Link string
	Count            int64
}

func tilesOf(counts article.Counts, account string) (tiles []statusTile) {
	for _, status := range []article.Status{article.Pending, article.Syncing, article.Retrying, article.Success, article.Failed} {
		tiles = append(tiles, statusTile{status.String(), toneOf(status),
			link(articlesPath, "account", account, "status", strconv.Itoa(int(status))), counts.Of(status)})
	}
	return tiles
}

type articlesPage struct {
	form
	article.Filter
	Accounts     []string
	Statuses     []article.Status
	Tiles        []statusTile
	Warnings     []shownWarning
	Items        []articleView
	Cursor, Next string
}

func (c *call) articleFilter() article.Filter {
	return article.Filter{Account: c.query.Get("account"), Status: c.query.Get("status"), From: c.query.Get("from"), To: c.query.Get("to")}
}

func (n newsroom) list(c *call, f form) error {
	page := articlesPage{
		form: f, Filter: c.articleFilter(), Accounts: n.Accounts(), Cursor: c.query.Get("cursor"),
		Statuses: []article.Status{article.Pending, article.Syncing, article.Success, article.Failed, article.Retrying},
	}
	offset, _ := strconv.Atoi(page.Cursor)
	log, err := n.Log(c.ctx, page.Filter, max(0, offset), pageSize)
	if err != nil {
		return err
	}
	for _, a := range log.Items {
		page.Items = append(page.Items, viewArticle(a))
	}
	if int64(offset+pageSize) < log.Total {
		page.Next = strconv.Itoa(offset + pageSize)
	}
	counts, err := n.Counts(c.ctx, article.Filter{Account: page.Account})
	if err != nil {
		return err
	}
	if counts.Total > 0 {
		page.Tiles = tilesOf(counts, page.Account)
	}
	warnings, err := n.Warnings(c.ctx, page.Account)
	if err != nil {
		return err
	}
	page.Warnings = c.wordWarnings(warnings, accountsPath)
	return c.show("articles", page)
}

// paste takes all of its links, or, if one is no link of WeChat's, none.
func (n newsroom) paste(c *call) error {
	links := strings.Fields(c.field("url"))
	var err error
	if len(links) == 0 || len(links) > maxPasted {
		err = c.invalid("url", "articles.url.count")
	}
	for _, address := range links {
		if parsed, bad := content.ParseLink(address); bad != nil || parsed.Kind == content.LinkPreview {
			err = cmp.Or(err, c.invalid("url", "articles.url.invalid"))
		}
	}
	for i := 0; i < len(links) && err == nil; i++ {
		_, err = n.Submit(c.ctx, article.Submission{Account: c.field("account"), URL: links[i]})
	}
	if err == nil {
		return c.done("pasted", articlesPath)
	}
	f, err := c.refused("articles", err)
	if err != nil {
		return err
	}
	return n.list(c, f)
}

func (n newsroom) show(c *call) error {
	a, err := n.Article(c.ctx, c.path("id"))
	if err != nil {
		return err
	}
	c.writer.Header().Set("Content-Security-Policy", guards["Content-Security-Policy"]+"; frame-src 'self'")
	return c.show("article", viewArticle(a))
}

// previewPolicy lets an author's styles through, and nothing that runs, posts or reaches another host.
// The frame keeps its origin only so that its images carry the session.
const previewPolicy = "sandbox allow-same-origin; default-src 'none'; img-src 'self' data:; media-src 'self'; style-src 'unsafe-inline'; " +
	"form-action 'none'; base-uri 'none'; frame-ancestors 'self'"

func (n newsroom) preview(c *call) error {
	body, err := n.Preview(c.ctx, c.path("id"), articleMediaPath)
	if err != nil {
		return err
	}
	c.writer.Header().Set("Content-Security-Policy", previewPolicy)
	c.writer.Header().Set("X-Frame-Options", "SAMEORIGIN")
	return c.showPart("article", "preview", template.HTML(body))
}

func (n newsroom) sync(c *call) error {
	receipt, err := n.Sync(c.ctx, c.path("id"), c.field("force") != "")
	if err != nil {
		return err
	}
	if receipt.Outcome == article.Queued {
		_ = c.operator().Record(c.ctx, operator.SyncArticle, receipt.InfoID, nil)
	}
	return c.done("sync_"+string(receipt.Outcome), ownPage(cmp.Or(c.field("back"), viewArticle(receipt.Article).Link)))
}

type articleStatsPage struct {
	article.Filter
	Accounts []string
	Tiles    []statusTile
	Charts   []chart
}

func (n newsroom) statistics(c *call) error {
	page := articleStatsPage{Filter: c.articleFilter(), Accounts: n.Accounts()}
	stats, err := n.Statistics(c.ctx, page.Filter)
	if err != nil {
		return err
	}
	found := series{Label: c.t("articles.chart.found"), Tone: "quiet", Bars: true}
	synced := series{Label: c.t("articles.status.success"), Tone: "info", Bars: true}
	failures := series{Label: c.t("articles.status.failed"), Tone: "bad", Bars: true}
	var times []int64
	for _, day := range stats.Daily {
		start, _ := time.ParseInLocation(time.DateOnly, day.Date, c.zone)
		times = append(times, start.Unix())
		found.Values, synced.Values, failures.Values = append(found.Values, &day.Total), append(synced.Values, &day.Success), append(failures.Values, &day.Failed)
	}
	rate := "–"
	if stats.Success+stats.Failed > 0 {
		rate = numbers.Sprintf("%.1f%%", stats.SuccessRate)
	}
	const day = 24 * 60 * 60
	page.Tiles = tilesOf(stats.Counts, page.Account)
	if len(times) > 0 {
		page.Charts = []chart{
			{ID: "synced", Title: c.t("articles.chart.synced"), Headline: rate, Note: c.t("articles.chart.synced.note"),
				Plot: plot{times, day, []series{synced, found}, false}},
			{ID: "failed", Title: c.t("articles.chart.failed"), Headline: number(stats.Failed), Note: c.t("articles.chart.failed.note"),
				Plot: plot{times, day, []series{failures}, false}},
		}
	}
	return c.show("article_statistics", page)
}
