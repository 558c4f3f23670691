package api

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/operator"
)

const syncRoot = "/wechat/sync/"

// Envelope is every answer under /wechat/sync.
type Envelope[T any] struct {
	Code    int    `json:"code" doc:"0, or the HTTP status of a failure."`
	Message string `json:"message"`
	Data    T      `json:"data"`
}

// SyncFailure is an envelope that has no data.
type SyncFailure Envelope[*string]

func enveloped(path string) bool { return strings.HasPrefix(path+"/", syncRoot) }

// handleSync is handle for a route under /wechat/sync.
func handleSync[In, Out any](a *API, who access, r route, handler func(c *call, in *In) (Out, error)) {
	r.pattern = strings.Replace(r.pattern, " /", " "+syncRoot, 1)
	handle(a, who, r, func(c *call, in *In) (Envelope[Out], error) {
		out, err := handler(c, in)
		return Envelope[Out]{Message: "success", Data: out}, err
	})
}

// SyncConfig is a set-up, with the standing of its account.
type SyncConfig struct {
	article.StoredSetup
	article.Standing
}

// SyncSwitch names the account to enable or disable, if the query does not.
type SyncSwitch struct {
	Account string `json:"webappcode,omitempty"`
}

// SyncNow asks for an article's sync.
type SyncNow struct {
	Force bool `json:"force,omitempty" doc:"Read and send a finished article again."`
}

var (
	accountParam = queryParam("webappcode", "The account.")
	sourceParam  = queryParam("wechatChannelCode", "The album or channel of the set-up.")
	forceParam   = param{"query", "force", "boolean", "Read and send a finished article again."}
	logParams    = []param{
		accountParam, {"query", "syncStatus", "integer", "From 0 to 4."},
		queryParam("startDate", "The first date or time at which an article was found."), queryParam("endDate", "The last."),
	}

	syncers = onEach(apikey.Sync, "webappcode")
	// syncReaders may read all accounts, or those that they may sync. The handler must ask mayRead.
	syncReaders = access{readers.scope, apikey.Read, func(c *call) error {
		if c.key.PermitSome(apikey.Sync) == nil {
			return nil
		}
		return readers.permit(c)
	}}
)

// mayRead takes "" for all accounts.
func (c *call) mayRead(account string) error {
	if c.key.Permit(apikey.Sync, account) == nil {
		return nil
	}
	return readers.permit(c)
}

func (a *API) articleRoutes() {
	if a.Articles == nil {
		return
	}
	handleSync(a, admins, route{pattern: "POST /setup", id: "setUpSync", summary: "Link an account to a site's channel, and schedule its scans", maxBody: smallBody},
		func(c *call, in *article.Setup) (article.StoredSetup, error) {
			stored, err := a.Articles.SetUp(c.ctx, *in)
			return stored, c.operator().Record(c.ctx, operator.SetUpSync, in.Account, err)
		})
	handleSync(a, admins, route{pattern: "DELETE /setup", id: "removeSync", summary: "End a set-up, and leave its posts", params: []param{accountParam, sourceParam}},
		func(c *call, _ *none) (*string, error) {
			account, err := a.Articles.Account(c.query.Get("webappcode"))
			if err != nil {
				return nil, err
			}
			return nil, c.operator().Record(c.ctx, operator.RemoveSync, account, a.Articles.RemoveSetup(c.ctx, account, c.query.Get("wechatChannelCode")))
		})
	handleSync(a, syncReaders, route{pattern: "GET /config", id: "getSyncConfig", summary: "Read an account's set-ups, import and warnings", params: []param{accountParam, sourceParam}},
		func(c *call, _ *none) (SyncConfig, error) {
			account, err := a.Articles.Account(c.query.Get("webappcode"))
			if err = cmp.Or(c.mayRead(cmp.Or(account, c.query.Get("webappcode"))), err); err != nil {
				return SyncConfig{}, err
			}
			return a.syncConfig(c, account)
		})
	a.switchRoute("enable", "Let an account's articles sync", operator.EnableSync, func(c *call, account string) error { return a.Articles.Enable(c.ctx, account, true) })
	a.switchRoute("disable", "Have an account's articles wait", operator.DisableSync, func(c *call, account string) error { return a.Articles.Enable(c.ctx, account, false) })
	a.switchRoute("scan", "Do now what an account's cron would", operator.ScanAccount, func(c *call, account string) error { return a.Articles.ScanNow(c.ctx, account) })
	handleSync(a, syncers, route{pattern: "POST /articles", id: "submitArticle", summary: "Sync a link to an article or album, or an article of your own", maxBody: content.MaxBodySize, large: true},
		func(c *call, in *article.Submission) (article.Receipt, error) {
			account, err := a.Articles.Account(in.Account)
			if err = cmp.Or(c.key.Permit(apikey.Sync, cmp.Or(account, in.Account)), err); err != nil {
				return article.Receipt{}, err
			}
			return a.Articles.Submit(c.ctx, *in)
		})
	handleSync(a, syncReaders, route{pattern: "GET /articles/{infoId}", id: "getArticle", summary: "Read an article's row in the log"},
		func(c *call, _ *none) (*article.Article, error) {
			found, err := a.Articles.Article(c.ctx, c.path("infoId"))
			if err != nil {
				return nil, err
			}
			return found, c.mayRead(found.Account)
		})
	handleSync(a, syncers, route{pattern: "DELETE /articles/{infoId}", id: "withdrawArticle", summary: "Take an article off its site"},
		func(c *call, _ *none) (article.Receipt, error) {
			return a.actOnArticle(c, operator.WithdrawArticle, func(infoID string) (article.Receipt, error) { return a.Articles.Withdraw(c.ctx, infoID) })
		})
	handleSync(a, syncers, route{pattern: "POST /manual/{infoId}", id: "syncArticle", summary: "Sync an article now", params: []param{forceParam}, maxBody: smallBody}, a.syncArticle)
	handleSync(a, syncers, route{pattern: "POST /retry/{infoId}", id: "retryArticle", summary: "Retry a failed article", params: []param{forceParam}, maxBody: smallBody}, a.syncArticle)
	handleSync(a, syncReaders, route{pattern: "GET /logs", id: "listArticles", summary: "List the log, newest first", large: true,
		params: append([]param{{"query", "page", "integer", "From 1."}, {"query", "pageSize", "integer", "From 1 to 1000. The default is 100."}}, logParams...)}, a.listArticles)
	handleSync(a, syncReaders, route{pattern: "GET /statistics", id: "getSyncStatistics", summary: "Count the log by status and by day", params: logParams},
		func(c *call, _ *none) (article.Statistics, error) {
			if err := c.mayRead(c.query.Get("webappcode")); err != nil {
				return article.Statistics{}, err
			}
			return a.Articles.Statistics(c.ctx, c.articleFilter())
		})
	handleSync(a, syncReaders, route{pattern: "GET /cron-templates", id: "listCronTemplates", summary: "List common crons"},
		func(*call, *none) ([]article.CronTemplate, error) { return article.CronTemplates(), nil })
	a.publicArticleRoutes()
}

func (a *API) switchRoute(name, summary string, action operator.Action, do func(c *call, account string) error) {
	handleSync(a, admins, route{pattern: "POST /" + name, id: name + "Sync", summary: summary, params: []param{accountParam}, maxBody: smallBody},
		func(c *call, in *SyncSwitch) (SyncConfig, error) {
			account, err := a.Articles.Account(cmp.Or(in.Account, c.query.Get("webappcode")))
			if err != nil {
				return SyncConfig{}, err
			}
			if err := c.operator().Record(c.ctx, action, account, do(c, account)); err != nil {
				return SyncConfig{}, err
			}
			return a.syncConfig(c, account)
		})
}

func (a *API) syncConfig(c *call, account string) (config SyncConfig, err error) {
	if config.Standing, err = a.Articles.Standing(c.ctx, account); err == nil {
		config.StoredSetup, err = config.Standing.Setup(c.query.Get("wechatChannelCode"))
	}
	return config, err
}

func (a *API) syncArticle(c *call, in *SyncNow) (article.Receipt, error) {
	force, err := strconv.ParseBool(cmp.Or(c.query.Get("force"), "false"))
	if err != nil {
		return article.Receipt{}, input.Invalid("force", "must be true or false")
	}
	return a.actOnArticle(c, operator.SyncArticle, func(infoID string) (article.Receipt, error) { return a.Articles.Sync(c.ctx, infoID, force || in.Force) })
}

func (a *API) actOnArticle(c *call, action operator.Action, do func(infoID string) (article.Receipt, error)) (article.Receipt, error) {
	found, err := a.Articles.Article(c.ctx, c.path("infoId"))
	if err == nil {
		err = c.key.Permit(apikey.Sync, found.Account)
	}
	if err != nil {
		return article.Receipt{}, err
	}
	receipt, err := do(c.path("infoId"))
	if receipt.Outcome == article.Queued {
		err = c.operator().Record(c.ctx, action, found.InfoID, err)
	}
	return receipt, err
}

func (c *call) articleFilter() article.Filter {
	return article.Filter{Account: c.query.Get("webappcode"), Status: c.query.Get("syncStatus"), From: c.query.Get("startDate"), To: c.query.Get("endDate")}
}

func (a *API) listArticles(c *call, _ *none) (article.Log, error) {
	page, badPage := c.numberParam("page", 1, 1_000_000)
	size, badSize := c.numberParam("pageSize", 100, pawl.MaxBatch)
	if err := cmp.Or(c.mayRead(c.query.Get("webappcode")), badPage, badSize); err != nil {
		return article.Log{}, err
	}
	return a.Articles.Log(c.ctx, c.articleFilter(), (page-1)*size, size)
}

func (c *call) numberParam(name string, otherwise, most int) (int, error) {
	n, _ := strconv.Atoi(cmp.Or(c.query.Get(name), strconv.Itoa(otherwise)))
	if n < 1 || n > most {
		return 0, input.Invalid(name, "must be from 1 to %d", most)
	}
	return n, nil
}

// replyProblem writes an error in the form that its path promises.
func (c *call) replyProblem(problem *Problem) error {
	if enveloped(c.request.URL.Path) {
		return c.reply("application/json", SyncFailure{Code: problem.Status, Message: problem.Detail})
	}
	return c.reply(problemType, problem)
}
