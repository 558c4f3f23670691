package article

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/query"
)

// Warning is something that an account's operator should know now.
type Warning struct {
	// Account is empty if it concerns all.
	Account string `json:"webappcode"`
	// Kind is one of the Warn constants, or a [wechat.Kind].
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Detail is the part of Message that Kind does not imply.
	Detail string    `json:"-"`
	Times  int64     `json:"count"`
	First  time.Time `json:"since"`
	Last   time.Time `json:"lastTime"`
}

// The kinds of warning that are not a failed request to WeChat.
const (
	WarnEmptyList  = "empty_list"
	WarnShortList  = "short_list"
	WarnUnusable   = "unusable_item"
	WarnAlbum      = "album"
	WarnHint       = "hint_refused"
	WarnNoLinks    = "no_links"
	WarnUnreadable = "unreadable_callback"
	WarnForward    = "forward"
)

var explanations = map[string]string{
	WarnEmptyList:  "WeChat's published list is empty. It never holds mass-sent articles, which come by callback, from the next morning's statistics, or by pasted link",
	WarnShortList:  "WeChat's published list ended before the total that it gave. The next scan reads it again",
	WarnUnusable:   "A list gave an article without a usable link. Paste its link",
	WarnAlbum:      "An album could not be read",
	WarnHint:       "A callback in plain mode named an article that was not taken. Use safe mode, and paste the link if the article is yours",
	WarnNoLinks:    "WeChat reported a mass send without links. Unless the send failed, it will come from the next morning's statistics, or paste its link",
	WarnUnreadable: "A signed callback could not be read. Check aes_key and app_id",
	WarnForward:    "The system at forward_to did not answer, so followers' messages are not reaching it",

	string(wechat.KindVerification): "WeChat answers public pages with its verification page. They wait, and are tried again less and less often",
	string(wechat.KindQuota):        "A daily quota is spent. The scan goes on after midnight in China",
}

// What a warning is about. An account has one warning about each.
const (
	aboutPages      = "pages"
	aboutList       = "list"
	aboutStatistics = "statistics"
	aboutItems      = "items"
	aboutHints      = "hints"
	aboutEvents     = "events"
	aboutForwarding = "forwarding"
	aboutAlbum      = "album "
)

// warningLife ends a warning whose trouble has not come back, such as one refused callback.
const warningLife = 8 * 24 * time.Hour

type warningRow struct {
	name, detail       query.Raw
	account, kind      string
	times, first, last int64
}

var warningRows = query.NewTable("pawl_article_warnings", "name, account, kind, detail, times, first_at, last_at",
	func(r *warningRow) []any {
		return []any{&r.name, &r.account, &r.kind, &r.detail, &r.times, &r.first, &r.last}
	})

func warningName(account, about string) query.Raw { return query.Raw(account + " " + about) }

func (r warningRow) warning() Warning {
	w := Warning{Account: r.account, Kind: r.kind, Detail: string(r.detail), Times: r.times, First: timeOf(r.first), Last: timeOf(r.last)}
	if w.Message = cmp.Or(explanations[r.kind], w.Detail); w.Detail != "" && w.Message != w.Detail {
		w.Message += " (" + w.Detail + ")"
	}
	return w
}

func timeOf(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// warningOf returns the zero Warning if there is none.
func (s *Service) warningOf(ctx context.Context, account, about string) (Warning, error) {
	rows, err := warningRows.Select(ctx, s.store, "WHERE name = ?", warningName(account, about))
	if len(rows) == 0 {
		return Warning{}, err
	}
	return rows[0].warning(), nil
}

// warn stores a warning, and logs it if it is news. The work that it is about goes on if that fails.
func (s *Service) warn(ctx context.Context, account, about, kind, detail string) {
	now := s.store.Now().UnixMilli()
	row := warningRow{warningName(account, about), query.Raw(detail), account, kind, 1, now, now}
	if before, _ := s.warningOf(ctx, account, about); before.Kind != kind {
		s.log.Warn(row.warning().Message, "account", account)
	}
	s.noteTrouble(ctx, s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		return warningRows.Upsert(ctx, ch.tx, []warningRow{row}, 1, `
			times = CASE WHEN old.kind = new.kind THEN old.times + 1 ELSE 1 END,
			first_at = CASE WHEN old.kind = new.kind THEN old.first_at ELSE new.first_at END,
			kind = new.kind, detail = new.detail, last_at = new.last_at`)
	}))
}

// warnOf is warn for a failed request to WeChat.
func (s *Service) warnOf(ctx context.Context, account, about string, failure error) {
	kind, detail := wechat.KindReply, failure.Error()
	if fault := wechat.AsError(failure); fault != nil {
		kind, detail = fault.Kind, cmp.Or(advice(failure), detail)
	}
	s.warn(ctx, account, about, string(kind), detail)
}

func (s *Service) clear(ctx context.Context, account, about string) {
	before, err := s.warningOf(ctx, account, about)
	if before.Times > 0 {
		err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
			return query.Delete(ctx, ch.tx, warningRows, []query.Raw{warningName(account, about)})
		})
	}
	s.noteTrouble(ctx, err)
}

func (s *Service) noteTrouble(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Warn("could not update the WeChat sync's warnings", "error", err)
	}
}

// Warnings returns those that concern an account, or all if code is empty.
func (s *Service) Warnings(ctx context.Context, code string) ([]Warning, error) {
	rows, err := warningRows.Select(ctx, s.store, "WHERE last_at > ? ORDER BY first_at, name", s.store.Now().Add(-warningLife).UnixMilli())
	all := []Warning{}
	for _, row := range rows {
		w := row.warning()
		// A bad secret, say, fails both lists alike.
		repeated := slices.ContainsFunc(all, func(o Warning) bool { return o.Account == w.Account && o.Message == w.Message })
		if !repeated && (w.Account == "" || w.Account == code || code == "" && s.accounts[w.Account] != nil) {
			all = append(all, w)
		}
	}
	return all, err
}
