package article

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/query"
)

// Article is a row of the log.
type Article struct {
	ID        string     `json:"id"`
	InfoID    string     `json:"infoId"`
	Account   string     `json:"wechatWebappcode"`
	Status    Status     `json:"syncStatus" doc:"0 pending, 1 syncing, 2 success, 3 failed, 4 retrying."`
	Retries   int        `json:"retryCount"`
	RetriedAt *time.Time `json:"lastRetryTime"`
	Error     string     `json:"errorMsg" doc:"Why it failed or waits, or what a success lacks."`
	Created   time.Time  `json:"createTime"`
	Updated   time.Time  `json:"updateTime"`
	Title     string     `json:"title"`
	URL       string     `json:"url" doc:"The post on the site. On the built-in site with no public.url, a path."`

	State     content.State `json:"state" doc:"live, or deleted or removed once it is gone from WeChat."`
	Withdrawn bool          `json:"withdrawn" doc:"Set if it is gone from WeChat, or a person took it off the site."`
	Link      string        `json:"sourceUrl"`
	Published time.Time     `json:"publishedAt,omitzero"`
	Site      string        `json:"syncWebappCode"`
	Channel   string        `json:"syncChannelCode"`
	Missing   int           `json:"missingImages"`

	// Waits is why a pending article waits, or empty, and Job the engine's job that has it, or 0.
	Waits   Cause   `json:"-"`
	Job     pawl.ID `json:"-"`
	HasText bool    `json:"-"`
}

var waitTexts = map[Cause]string{
	causeDisabled:     "waiting: the account's sync is disabled",
	causeNoSetup:      "waiting: no set-up says which site and channel this article goes to",
	causeVerification: "waiting: " + errVerification.Error(),
}

func (s *Service) view(e *entry) *Article {
	a := &Article{
		ID: strconv.FormatInt(e.id, 10), InfoID: e.InfoID, Account: e.account, Status: e.status, Retries: e.Retries, Error: e.Error,
		Created: timeOf(e.created), Updated: timeOf(e.updated), Title: e.Title, URL: e.Post.URL, State: e.state(), Link: e.Link,
		Published: e.Published.UTC(), Site: e.Post.Site, Channel: e.Post.Channel, Missing: e.Missing.Count, Job: pawl.ID(e.job),
		HasText: e.wasRead(), Withdrawn: e.unwanted(),
	}
	if at := e.RetriedAt.UTC(); !at.IsZero() {
		a.RetriedAt = &at
	}
	switch e.status {
	case Pending:
		a.Waits, a.Error = e.cause, cmp.Or(waitTexts[e.cause], e.Error)
	case Success:
		a.Error = strings.Trim(strings.Join(append([]string{e.Missing.String()}, e.Post.Warnings...), "; "), "; ")
	}
	return a
}

func (s *Service) find(ctx context.Context, infoID string) (*entry, error) {
	if !infoIDs.MatchString(infoID) {
		return nil, noArticle(infoID)
	}
	e, err := byName(ctx, s.store, infoID, "")
	if e == nil {
		return nil, cmp.Or(err, noArticle(infoID))
	}
	return e, nil
}

// Article returns the row that an infoId names, or has ever named.
func (s *Service) Article(ctx context.Context, infoID string) (*Article, error) {
	e, err := s.find(ctx, infoID)
	if err != nil {
		return nil, err
	}
	return s.view(e), nil
}

// Preview returns an article's safe HTML, with each copied file's name after prefix, or "" if it has not been read.
func (s *Service) Preview(ctx context.Context, infoID, prefix string) (string, error) {
	e, err := s.find(ctx, infoID)
	if err != nil {
		return "", err
	}
	t, err := loadText(ctx, s.store, e.id)
	if errors.Is(err, errNoText) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	copies, err := s.sites.Media().Find(ctx, addressesOf(t.Media))
	if err != nil {
		return "", err
	}
	return content.Render(t.HTML, content.Target{Media: func(m content.Medium) string {
		if file, copied := copies[m.URL]; copied {
			return prefix + file.Name
		}
		return ""
	}})
}

// Filter chooses rows of the log, in the API's words. An empty field chooses all.
type Filter struct {
	Account, Status string
	// From and To are dates or times, and both are included. They bound when the article was found.
	From, To string
}

func (s *Service) where(f Filter) (clause string, args []any, err error) {
	clause = "WHERE 1 = 1"
	add := func(condition string, arg any) { clause, args = clause+" AND "+condition, append(args, arg) }
	if f.Account != "" {
		if err := checkCode("webappcode", f.Account); err != nil {
			return "", nil, err
		}
		add("account = ?", f.Account)
	}
	if f.Status != "" {
		status, err := strconv.Atoi(f.Status)
		if err != nil || status < int(Pending) || status > int(Retrying) {
			return "", nil, input.Invalid("syncStatus", "must be from 0 to 4")
		}
		add("status = ?", int64(status))
	}
	from, badFrom := parseTime("startDate", f.From, s.logZone)
	to, badTo := parseTime("endDate", f.To, s.logZone)
	if f.From != "" {
		add("created_at >= ?", from.UnixMilli())
	}
	if len(f.To) == len(time.DateOnly) {
		add("created_at < ?", to.AddDate(0, 0, 1).UnixMilli())
	} else if f.To != "" {
		add("created_at <= ?", to.UnixMilli())
	}
	return clause, args, cmp.Or(badFrom, badTo)
}

// Log is a page of the log.
type Log struct {
	Total int64      `json:"total"`
	Items []*Article `json:"items" nullable:"false"`
}

// Log returns up to limit of the rows that match, newest first, after skipping offset.
func (s *Service) Log(ctx context.Context, f Filter, offset, limit int) (Log, error) {
	log := Log{Items: []*Article{}}
	clause, args, err := s.where(f)
	if err != nil {
		return log, err
	}
	if log.Total, err = query.Value[int64](ctx, s.store, "SELECT COUNT(*) FROM pawl_articles "+clause, args...); err != nil {
		return log, err
	}
	entries, err := selectEntries(ctx, s.store, clause+" ORDER BY id DESC LIMIT ? OFFSET ?", append(args, limit, offset)...)
	for _, e := range entries {
		log.Items = append(log.Items, s.view(e))
	}
	return log, err
}
