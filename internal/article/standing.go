package article

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
)

// Standing is how an account is configured, and how far its import has come.
type Standing struct {
	Account     string        `json:"-"`
	Enabled     bool          `json:"-"`
	HasAPI      bool          `json:"hasCredentials"`
	HasCallback bool          `json:"hasCallback"`
	Setups      []StoredSetup `json:"setups" nullable:"false"`
	// Import is nil unless the account's lists are scanned.
	Import   *Import   `json:"import,omitempty"`
	Warnings []Warning `json:"warnings" nullable:"false"`
}

// Import is the progress of the scans.
type Import struct {
	Done          bool      `json:"done"`
	MessagesRead  int       `json:"messagesRead"`
	MessagesTotal int       `json:"messagesTotal"`
	DaysRead      int       `json:"daysRead"`
	DaysTotal     int       `json:"daysTotal"`
	ListCalls     int64     `json:"listCallsToday"`
	ListQuota     int64     `json:"listQuota"`
	ScannedAt     time.Time `json:"lastScanTime,omitzero"`
	// Gap says which part of the history no list reaches, and Unreachable says so in words.
	Gap         Gap        `json:"-"`
	Unreachable string     `json:"unreachable"`
	Unlinked    []Unlinked `json:"unlinked" nullable:"false" doc:"Articles that the statistics named without a link, and that are not in the log."`
}

// Gap is a part of an account's history.
type Gap string

var gapTexts = map[Gap]string{
	"early":     "No list has the articles that were mass-sent before 2025-11-01. Paste their links, or their albums' links.",
	"mass_sent": "The account may not read its statistics, so no list has its mass-sent articles. New ones come by callback; paste the links of older ones, or of their albums.",
}

// Unlinked is an article whose link must be pasted.
type Unlinked struct {
	Date  string `json:"date"`
	Title string `json:"title"`
}

// Accounts returns the codes of the accounts, in order.
func (s *Service) Accounts() []string { return slices.Sorted(maps.Keys(s.accounts)) }

// SiteKinds returns the kind of each site, by its code.
func (s *Service) SiteKinds() map[string]string {
	kinds := map[string]string{}
	for code, c := range s.config.Sites {
		kinds[code] = c.Kind()
	}
	return kinds
}

// DefaultCron returns the cron of a set-up that names none.
func (s *Service) DefaultCron() string { return s.config.DefaultCron }

// Standing describes one of [Service.Accounts].
func (s *Service) Standing(ctx context.Context, code string) (Standing, error) {
	a := s.accounts[code]
	st := Standing{Account: code, HasAPI: a.hasAPI(), HasCallback: a.callback != nil, Setups: []StoredSetup{}}
	row, err := readAccount(ctx, s.store, code, "")
	if err != nil {
		return st, err
	}
	st.Enabled = row.disabled == 0
	setups, err := readSetups(ctx, s.store, code)
	if err != nil {
		return st, err
	}
	for _, u := range setups {
		st.Setups = append(st.Setups, u.stored(row))
	}
	if u, scanned := setupFor(setups, ""); scanned && a.hasAPI() {
		if st.Import, err = s.importOf(ctx, a, row, s.since(u)); err != nil {
			return st, err
		}
	}
	st.Warnings, err = s.Warnings(ctx, code)
	return st, err
}

// Setup returns the set-up for a source. For "", if there is none for all articles, it returns the oldest.
func (st Standing) Setup(source string) (StoredSetup, error) {
	i := slices.IndexFunc(st.Setups, func(u StoredSetup) bool { return u.Source == source })
	if len(st.Setups) == 0 || i < 0 && source != "" {
		return StoredSetup{}, notSetUp(st.Account)
	}
	return st.Setups[max(0, i)], nil
}

func (s *Service) importOf(ctx context.Context, a *account, row accountRow, since time.Time) (*Import, error) {
	p, err := row.readProgress()
	if err != nil {
		return nil, err
	}
	p.Since = since
	now := s.store.Now()
	days := func(from time.Time) int { return max(0, int(dayOf(now).Sub(from)/(24*time.Hour))) }
	im := &Import{MessagesRead: p.Offset, MessagesTotal: p.Total, DaysTotal: days(p.firstDay()), ListQuota: a.quota, ScannedAt: p.ScannedAt, Unlinked: []Unlinked{}}
	if p.Imported {
		im.MessagesRead = p.Total
	}
	if !p.From.IsZero() {
		im.DaysRead = min(im.DaysTotal, days(p.From))
	}
	list, err := s.warningOf(ctx, a.code, aboutList)
	if err != nil {
		return nil, err
	}
	statistics, err := s.warningOf(ctx, a.code, aboutStatistics)
	if err != nil {
		return nil, err
	}
	if statistics.closesEndpoint() {
		im.Gap, im.DaysRead, im.DaysTotal = "mass_sent", 0, 0
	} else if since.Before(wechat.FirstStatisticsDay) {
		im.Gap = "early"
	}
	im.Unreachable, im.Done = gapTexts[im.Gap], (p.Imported || list.closesEndpoint()) && im.DaysRead == im.DaysTotal
	biz, _, err := s.knownBiz(ctx, s.store, a.code)
	for i := 0; i < len(p.Unlinked) && err == nil; i++ {
		var id int64
		if id, err = resolve(ctx, s.store, nameOfListed(a.code, biz, p.Unlinked[i])); id == 0 {
			im.Unlinked = append(im.Unlinked, Unlinked{p.Unlinked[i].Time.In(wechat.China).Format(time.DateOnly), p.Unlinked[i].Title})
		}
	}
	if err == nil {
		im.ListCalls, err = usedToday(ctx, s.store, callsName(a.code, wechat.PathPublished), now)
	}
	return im, err
}

func (w Warning) closesEndpoint() bool {
	return w.Kind == string(wechat.KindNoPermission) || w.Kind == string(wechat.KindRetired)
}
