package article

import (
	"context"
	"fmt"
	"time"

	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/query"
)

// statisticsQuota is Pawl's own bound: WeChat publishes none for that endpoint.
const statisticsQuota = 1000

type quotaRow struct {
	name      query.Raw
	day, used int64
}

var quotaRows = query.NewTable("pawl_article_quotas", "name, day, used", func(r *quotaRow) []any { return []any{&r.name, &r.day, &r.used} })

// dayOf returns the midnight in China that begins t's day.
func dayOf(t time.Time) time.Time { return midnight(t, wechat.China) }

func midnight(t time.Time, zone *time.Location) time.Time {
	year, month, day := t.In(zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, zone)
}

// count adds one to today's uses of an allowance, and returns them.
func (ch *change) count(ctx context.Context, name string) (int64, error) {
	err := quotaRows.Upsert(ctx, ch.tx, []quotaRow{{query.Raw(name), dayOf(ch.now).Unix(), 1}}, 1,
		"used = CASE WHEN old.day = new.day THEN old.used + 1 ELSE 1 END, day = new.day")
	if err != nil {
		return 0, err
	}
	return usedToday(ctx, ch.tx, name, ch.now)
}

func usedToday(ctx context.Context, on query.On, name string, now time.Time) (int64, error) {
	return query.Value[int64](ctx, on, "SELECT used FROM pawl_article_quotas WHERE name = ? AND day = ?", query.Raw(name), dayOf(now).Unix())
}

func callsName(code, path string) string   { return code + " " + path }
func refusedName(code, path string) string { return code + " " + path + " refused" }

// metered makes one call of an endpoint that has a daily quota. The call is
// counted before it is made, so no crash can lead to one too many.
func (s *Service) metered(ctx context.Context, a *account, path string, call func() error) error {
	limit := a.quota
	if path == wechat.PathDay {
		limit = statisticsQuota
	}
	err := s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		refused, err := usedToday(ctx, ch.tx, refusedName(a.code, path), ch.now)
		if err != nil {
			return err
		}
		if refused > 0 {
			return quotaSpent(path, ch.now, "WeChat says that today's quota is spent")
		}
		if used, err := ch.count(ctx, callsName(a.code, path)); err != nil || used <= limit {
			return err
		}
		return quotaSpent(path, ch.now, fmt.Sprintf("today's %d calls are spent", limit))
	})
	if err != nil {
		return err
	}
	failure := call()
	switch fault, now := wechat.AsError(failure), s.store.Now(); {
	case fault == nil:
		return failure
	case fault.Class == wechat.QuotaSpent && now.Sub(dayOf(now)) < time.Hour:
		// WeChat's day may turn a little after midnight.
		return &wechat.Error{Class: fault.Class, Kind: fault.Kind, Op: path, Code: fault.Code, Detail: fault.Detail, Wait: time.Hour, Until: now.Add(time.Hour)}
	case fault.Class == wechat.QuotaSpent:
		err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
			_, err := ch.count(ctx, refusedName(a.code, path))
			return err
		})
	case fault.Op == wechat.PathToken: // the endpoint was never reached
		err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
			_, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_quotas SET used = used - 1 WHERE name = ? AND day = ? AND used > 0",
				query.Raw(callsName(a.code, path)), dayOf(now).Unix())
			return err
		})
	}
	if err != nil {
		return err
	}
	return failure
}

func quotaSpent(path string, now time.Time, detail string) error {
	until := dayOf(now).AddDate(0, 0, 1).Add(time.Minute)
	return &wechat.Error{Class: wechat.QuotaSpent, Kind: wechat.KindQuota, Op: path, Detail: detail, Wait: until.Sub(now), Until: until}
}

// forgetRefusals lets the account ask again, since its admin may have cleared the quotas.
func (ch *change) forgetRefusals(ctx context.Context, code string) error {
	var refusals []query.Raw
	for _, path := range []string{wechat.PathPublished, wechat.PathMessage, wechat.PathDay} {
		refusals = append(refusals, query.Raw(refusedName(code, path)))
	}
	return query.Delete(ctx, ch.tx, quotaRows, refusals)
}
