package console

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/server/operator"
)

const setupPath = accountsPath + "/_setup"

// siteLines are an example of each kind of site, as pawl.yaml has it.
var siteLines = []struct{ Kind, Lines string }{
	{"builtin", `builtin: {title: News}`},
	{"wordpress", `wordpress: {url: "https://www.example.com", user: editor, password: "${WP_APP_PASSWORD}"}`},
	{"markdown", `markdown: {dir: ./hugo/content}`},
	{"table", `table:
        publish:
          - "INSERT INTO cms_article (id, title, body) VALUES (:info_id, :title, :html)"
          - "INSERT INTO cms_channel_article (channel, article_id) VALUES (:channel, :info_id)"
        update: "UPDATE cms_article SET title = :title, body = :html WHERE id = :info_id"
        withdraw:
          - "DELETE FROM cms_channel_article WHERE article_id = :info_id"
          - "DELETE FROM cms_article WHERE id = :info_id"`},
	{"webhook", `webhook: {url: "https://www.example.com/hooks/articles", secret: "${SITE_SECRET}"}`},
}

var notInCodes = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

type setupPage struct {
	form
	// Wish is what the lines for pawl.yaml are made from.
	Wish               form
	Lines, CallbackURL string
	Kinds              []string
	Accounts, Sites    []string
	Templates          []article.CronTemplate
	Ticks              ticks
	Findings           []finding
}

// Choice is a field whose value is one of some options.
func (p setupPage) Choice(name string, options []string) choice {
	return choice{p.Field(name), options}
}

type choice struct {
	field
	Options []string
}

// guide shows the set-up, with any change to the page. Credentials are never typed here: the lines read them from the environment.
func (n newsroom) guide(c *call, change func(*setupPage)) error {
	wish := func(name, otherwise string) string {
		return cmp.Or(clip(64, notInCodes.ReplaceAllString(c.query.Get(name), "")), otherwise)
	}
	code, appID, site, kind := wish("code", "wechat001"), wish("app_id", "wx0123456789abcdef"), wish("site", "site001"), wish("kind", "builtin")
	page := setupPage{
		Wish: newForm("wechat.wish", "code", code, "app_id", appID, "site", site, "kind", kind), CallbackURL: n.callbackURL(c, code),
		Accounts: n.Accounts(), Sites: slices.Sorted(maps.Keys(n.SiteKinds())), Templates: article.CronTemplates(),
	}
	lines := siteLines[0].Lines
	for _, example := range siteLines {
		if page.Kinds = append(page.Kinds, example.Kind); example.Kind == kind {
			lines = example.Lines
		}
	}
	// Naming an account or a site ends the default one, and so would hide what was pasted there.
	var keptAccount, keptSite string
	if used, err := n.Counts(c.ctx, article.Filter{Account: article.Default}); err != nil {
		return err
	} else if used.Total > 0 && code != article.Default && site != article.Default {
		keptAccount, keptSite = "\n    default: {}", "\n    default: {builtin: {title: 公众号文章}}"
	}
	page.Lines = fmt.Sprintf(`wechat:
  accounts:%s
    %s:
      app_id: %s
      secret: "${WX_SECRET}"
      token: "${WX_TOKEN}"
      aes_key: "${WX_AES_KEY}"
      # forward_to: "http://app.internal/wechat"
  sites:%s
    %s:
      %s`, keptAccount, code, appID, keptSite, site, lines)
	u, err := n.setupToEdit(c)
	if err != nil {
		return err
	}
	page.form = newForm("wechat.setup", "webappcode", u.Account, "syncWebappCode", u.Site, "syncChannelCode", u.Channel,
		"wechatChannelCode", u.Source, "cron", u.Cron, "since", u.Since, "draft", checked(u.Draft))
	if change != nil {
		change(&page)
	}
	page.Ticks = c.ticks("", page.Values.Get("cron"), "")
	return c.show("wechat_setup", page)
}

// setupToEdit returns the set-up that the query names, or the start of a new one.
func (n newsroom) setupToEdit(c *call) (article.Setup, error) {
	fresh := article.Setup{Account: c.query.Get("account"), Channel: article.DefaultChannel, Cron: cmp.Or(c.query.Get("cron"), n.DefaultCron())}
	if !c.query.Has("edit") || !slices.Contains(n.Accounts(), fresh.Account) {
		return fresh, nil
	}
	standing, err := n.Standing(c.ctx, fresh.Account)
	if err != nil {
		return fresh, err
	}
	stored, err := standing.Setup(c.query.Get("source"))
	return stored.Setup, err
}

func (n newsroom) test(c *call) error {
	account, err := n.Account(c.field("webappcode"))
	if err != nil {
		return err
	}
	var site error
	var testing sync.WaitGroup
	testing.Go(func() { site = n.TestSite(c.ctx, c.field("syncWebappCode")) })
	result := n.TestAccount(c.ctx, account)
	testing.Wait()
	findings := []finding{c.findingOf("token", account, result.Token)}
	if result.Token == nil {
		findings = append(findings, c.findingOf("list", account, result.List), c.findingOf("statistics", account, result.Statistics))
	}
	return n.guide(c, func(page *setupPage) {
		page.Values, page.Findings = c.request.PostForm, append(findings, c.findingOf("site", account, site))
	})
}

func (n newsroom) setUp(c *call) error {
	u := article.Setup{
		Account: c.field("webappcode"), Site: c.field("syncWebappCode"), Channel: c.field("syncChannelCode"), Source: c.field("wechatChannelCode"),
		Cron: c.field("cron"), Since: c.field("since"), Draft: c.field("draft") != "",
	}
	_, err := n.SetUp(c.ctx, u)
	if err = c.operator().Record(c.ctx, operator.SetUpSync, u.Account, err); err == nil {
		return c.done("wechat_set_up", accountsPath)
	}
	f, err := c.refused("wechat.setup", err)
	if err != nil {
		return err
	}
	f.Fault.Field = strings.Replace(f.Fault.Field, "syncCron", "cron", 1)
	return n.guide(c, func(page *setupPage) { page.form = f })
}
