package console

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/article"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/server/operator"
)

const accountsPath = "/console/wechat"

// No account's code begins with "_".
func (n newsroom) accountPages(con *Console) {
	con.section(section{wechatGroup, readers, "nav.wechat_accounts", accountsPath, "M2.5 3h11v7.5h-6l-3 2.7v-2.7h-2zM6 6.7v.1M10 6.7v.1"})
	con.handle(readers, "GET "+accountsPath, n.listAccounts)
	con.handle(admins, "GET "+setupPath, func(c *call) error { return n.guide(c, nil) })
	con.handle(admins, "POST "+setupPath, n.setUp)
	con.handle(admins, "POST "+setupPath+"/test", n.test)
	act := func(name string, action operator.Action, do func(c *call, account string) error) {
		con.handle(admins, "POST "+accountsPath+"/{account}/"+name, func(c *call) error {
			account, err := n.Account(c.path("account"))
			if err == nil {
				err = c.operator().Record(c.ctx, action, account, do(c, account))
			}
			if err != nil {
				return err
			}
			return c.done("wechat_"+name, accountsPath)
		})
	}
	act("enable", operator.EnableSync, func(c *call, account string) error { return n.Enable(c.ctx, account, true) })
	act("disable", operator.DisableSync, func(c *call, account string) error { return n.Enable(c.ctx, account, false) })
	act("scan", operator.ScanAccount, func(c *call, account string) error { return n.ScanNow(c.ctx, account) })
	act("remove", operator.RemoveSync, func(c *call, account string) error { return n.RemoveSetup(c.ctx, account, c.query.Get("source")) })
	con.handle(admins, "GET "+accountsPath+"/{account}/remove", func(c *call) error {
		return c.show("confirm", question{"wechat.remove", c.path("account"), accountsPath})
	})
	con.watch(watcherFunc(func(ctx context.Context, _ survey) (found []warning, err error) {
		all, err := n.Warnings(ctx, "")
		for _, w := range all {
			found = append(found, warningOfSync(w, accountsPath))
		}
		return found, err
	}))
}

// syncLevels has the kinds of warning that have messages of their own. The others are failed requests.
var syncLevels = map[string]level{
	string(wechat.KindIPNotAllowed): failed, string(wechat.KindIPAwaitsApproval): failed, string(wechat.KindIPRefused): failed,
	string(wechat.KindBadAppID): failed, string(wechat.KindBadSecret): failed, string(wechat.KindSecretFrozen): failed,
	string(wechat.KindAPIBanned): failed, string(wechat.KindAccountRestricted): failed,
	article.WarnUnreadable: failed, article.WarnForward: failed,
	string(wechat.KindNoPermission): slow, string(wechat.KindVerification): slow, string(wechat.KindQuota): slow,
	article.WarnShortList: slow, article.WarnUnusable: slow, article.WarnAlbum: slow, article.WarnHint: slow, article.WarnNoLinks: slow,
	article.WarnEmptyList: slow,
}

// particular are the kinds whose detail names an address, an album or a cause.
var particular = []string{string(wechat.KindIPNotAllowed), article.WarnForward, article.WarnUnusable, article.WarnAlbum, article.WarnHint}

func warningOfSync(w article.Warning, link string) warning {
	level, known := syncLevels[w.Kind]
	if !known {
		level, w.Kind = slow, "failed"
	} else if !slices.Contains(particular, w.Kind) {
		w.Detail = "" // it says in English what the advice says
	}
	return warning{Level: level, Kind: "wechat_" + w.Kind, Name: w.Account, Count: w.Times, Since: w.First, Detail: w.Detail, Link: link}
}

func (c *call) wordWarnings(all []article.Warning, link string) (shown []shownWarning) {
	for _, w := range all {
		shown = append(shown, c.word(warningOfSync(w, link)))
	}
	slices.SortStableFunc(shown, func(a, b shownWarning) int { return cmp.Compare(a.Level, b.Level) })
	return shown
}

type accountView struct {
	article.Standing
	Counts      article.Counts
	Shown       []shownWarning
	Links       []setupView
	CallbackURL string
}

type setupView struct {
	article.StoredSetup
	Next    time.Time
	Builtin bool
}

func (n newsroom) callbackURL(c *call, account string) string {
	return cmp.Or(n.PublicURL(), c.origin()) + "/cb/wechat/" + account
}

func (n newsroom) listAccounts(c *call) (err error) {
	var accounts []accountView
	for _, code := range n.Accounts() {
		view := accountView{CallbackURL: n.callbackURL(c, code)}
		if view.Standing, err = n.Standing(c.ctx, code); err != nil {
			return err
		}
		if view.Counts, err = n.Counts(c.ctx, article.Filter{Account: code}); err != nil {
			return err
		}
		view.Shown = c.wordWarnings(view.Warnings, "")
		for _, u := range view.Setups {
			shown := setupView{StoredSetup: u, Builtin: n.SiteKinds()[u.Site] == "builtin"}
			if schedule, err := c.engine().Schedule(c.ctx, u.Schedule); err == nil && len(schedule.Next) > 0 {
				shown.Next = schedule.Next[0]
			}
			view.Links = append(view.Links, shown)
		}
		accounts = append(accounts, view)
	}
	return c.show("wechat", accounts)
}

// finding is one line of a connection test. Its subject is the message "wechat.test.SUBJECT".
type finding struct{ Subject, Tone, Text, Detail string }

func (c *call) findingOf(subject, account string, failure error) finding {
	fault := wechat.AsError(failure)
	switch {
	case failure == nil:
		return finding{subject, "good", c.t("wechat.test.works"), ""}
	case errors.Is(failure, article.ErrNoCredentials):
		return finding{subject, "quiet", c.t("wechat.test.no_credentials"), ""}
	case fault == nil:
		return finding{subject, "bad", c.t("wechat.test.fails"), failure.Error()}
	}
	w := c.word(warningOfSync(article.Warning{Account: account, Kind: string(fault.Kind), Detail: article.Plainly(failure)}, ""))
	return finding{subject, w.Level.Tone(), w.Title, cmp.Or(w.Detail, w.Advice)}
}
