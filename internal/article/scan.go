package article

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/query"
)

// progress is how far an account's lists have been read. It is saved after each call, so a scan resumes.
type progress struct {
	Since time.Time `json:"since,omitzero"`
	// Served is the account's count of asked scans that the last pass over the published list answered.
	Served int64 `json:"served,omitempty"`

	// Imported is set once the published list has been read back to Since, and Known is its total at the last whole pass.
	Imported bool `json:"imported,omitempty"`
	Known    int  `json:"known,omitempty"`
	// Offset, Total and Found belong to the pass under way.
	Offset int `json:"offset,omitempty"`
	Total  int `json:"total,omitempty"`
	Found  int `json:"found,omitempty"`

	// The statistics of the days from From to before Until are read.
	From     time.Time       `json:"from,omitzero"`
	Until    time.Time       `json:"until,omitzero"`
	Unlinked []wechat.Listed `json:"unlinked,omitempty"`

	ScannedAt time.Time `json:"scanned_at,omitzero"`
}

func (r accountRow) readProgress() (p progress, err error) {
	if len(r.progress) > 0 {
		err = json.Unmarshal(r.progress, &p)
	}
	return p, err
}

const maxUnlinked = 100

// scanner is one run of an account's scan, of which the merge key allows one at a time.
type scanner struct {
	*Service
	progress
	account *account
	job     *pawl.Job[string]
}

func (ch *change) startScan(ctx context.Context, code string, withList bool) error {
	if withList {
		if _, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_accounts SET asked = asked + 1 WHERE name = ?", code); err != nil {
			return err
		}
	}
	_, err := ch.scans.EnqueueTx(ctx, ch.tx, code, pawl.MergeKey(code))
	return err
}

func (s *Service) scan(ctx context.Context, job *pawl.Job[string]) error {
	sc := &scanner{Service: s, account: s.accounts[job.Payload], job: job}
	setups, err := readSetups(ctx, s.store, job.Payload)
	if err != nil {
		return err
	}
	u, found := setupFor(setups, "")
	if !found || !sc.account.hasAPI() {
		return pawl.Cancel("the account has no set-up for all its articles, or no credentials on this node")
	}
	row, err := readAccount(ctx, s.store, job.Payload, "")
	if err == nil {
		sc.progress, err = row.readProgress()
	}
	if err != nil {
		return err
	}
	if since := s.since(u); since.Before(sc.Since) {
		sc.progress = progress{Since: since}
	} else {
		sc.Since = since
	}
	// One list's trouble must not keep the other from being read.
	var outcome scanOutcome
	if row.asked > sc.Served {
		sc.weigh(ctx, &outcome, aboutList, sc.readList(ctx, row.asked))
	}
	sc.weigh(ctx, &outcome, aboutStatistics, sc.readDays(ctx))
	switch {
	case outcome.failure != nil:
		return giveUp(job.Lease, outcome.failure)
	case !outcome.resume.IsZero():
		return pawl.NotBefore(outcome.resume)
	}
	return nil
}

type scanOutcome struct {
	failure error
	resume  time.Time
}

// weigh shows the end of one list's reading to the operator, and adds it to the outcome.
func (sc *scanner) weigh(ctx context.Context, o *scanOutcome, about string, failure error) {
	fault := wechat.AsError(failure)
	if failure != nil && ctx.Err() == nil && (fault == nil || fault.Class != wechat.Later) {
		sc.warnOf(ctx, sc.account.code, about, failure)
	}
	switch {
	case fault == nil:
		o.failure = cmp.Or(o.failure, failure)
	case fault.Wait > 0:
		if resume := sc.store.Now().Add(fault.Wait); o.resume.IsZero() || resume.Before(o.resume) {
			o.resume = resume
		}
	case fault.Class != wechat.Permanent && fault.Kind != wechat.KindNoPermission:
		o.failure = cmp.Or(o.failure, failure)
	}
}

func (sc *scanner) checkpoint(ctx context.Context) error {
	sc.ScannedAt = sc.store.Now()
	encoded, err := json.Marshal(sc.progress)
	if err != nil {
		return err
	}
	return sc.transact(ctx, sc.job.Checkpoint, func(ctx context.Context, ch *change) error {
		_, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_accounts SET progress = ? WHERE name = ?", encoded, sc.account.code)
		return err
	})
}

// readList goes on with the pass over the published list, whose order WeChat does not promise.
func (sc *scanner) readList(ctx context.Context, asked int64) error {
	for sc.Served < asked {
		var page wechat.MessagePage
		err := sc.metered(ctx, sc.account, wechat.PathPublished, func() (err error) {
			page, err = sc.account.api.Published(ctx, sc.Offset, true)
			return err
		})
		if err != nil {
			return err
		}
		if shrunk := sc.Total - page.Total; sc.Offset > 0 && shrunk > 0 { // unread messages may have moved up
			sc.Offset, sc.Total = max(0, sc.Offset-shrunk), page.Total
			continue
		}
		ended, err := sc.takePage(ctx, page)
		if err != nil {
			return err
		}
		if ended {
			sc.endPass(ctx, len(page.Messages) == 0 && sc.Offset < page.Total)
			sc.Served = asked
		}
		if err := sc.checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

// takePage reports whether the pass can end after this page.
func (sc *scanner) takePage(ctx context.Context, page wechat.MessagePage) (ended bool, err error) {
	var lastWasNew bool
	for _, m := range page.Messages {
		if lastWasNew = false; sc.tooOld(m) {
			continue
		}
		if lastWasNew, err = sc.ingest(ctx, sc.account.code, m, priorityList); err != nil {
			return false, err
		} else if lastWasNew {
			sc.Found++
		}
	}
	sc.Offset, sc.Total = sc.Offset+len(page.Messages), page.Total
	if len(page.Messages) == 0 || sc.Offset >= page.Total {
		return true, nil
	}
	first, last := page.Messages[0], page.Messages[len(page.Messages)-1]
	newestFirst := slices.IsSortedFunc(page.Messages, func(a, b wechat.Message) int { return publishedAt(b).Compare(publishedAt(a)) }) &&
		publishedAt(first).After(publishedAt(last))
	if newestFirst && sc.tooOld(last) {
		return true, nil
	}
	return sc.Imported && !lastWasNew && sc.Known+sc.Found >= page.Total, nil
}

func publishedAt(m wechat.Message) time.Time { return cmp.Or(m.Created, m.Updated) }

func (sc *scanner) tooOld(m wechat.Message) bool {
	return !publishedAt(m).IsZero() && publishedAt(m).Before(sc.Since)
}

func (sc *scanner) endPass(ctx context.Context, short bool) {
	switch {
	case short:
		sc.warn(ctx, sc.account.code, aboutList, WarnShortList, "")
	case sc.Total == 0:
		sc.warn(ctx, sc.account.code, aboutList, WarnEmptyList, "")
	default:
		sc.clear(ctx, sc.account.code, aboutList)
	}
	sc.Imported, sc.Known, sc.Offset, sc.Found = !short, sc.Total, 0, 0
}

// firstDay is the earliest day of statistics that is wanted and exists.
func (p progress) firstDay() time.Time {
	if p.Since.After(wechat.FirstStatisticsDay) {
		return dayOf(p.Since)
	}
	return wechat.FirstStatisticsDay
}

// readDays reads the statistics that are new, and then goes on backwards with the import.
func (sc *scanner) readDays(ctx context.Context) error {
	now := sc.store.Now()
	today := dayOf(now)
	// The last two days are read every time, since they may not have been whole.
	unsettled := today.AddDate(0, 0, -2)
	if sc.Until.IsZero() {
		sc.From, sc.Until = unsettled, unsettled
	}
	var late error
	for day := dayOf(sc.Until); day.Before(today); day = day.AddDate(0, 0, 1) {
		err := sc.readDay(ctx, day)
		switch {
		case notReady(err) && today.Sub(day) <= 7*24*time.Hour:
			if !day.After(wechat.LatestStatisticsDay(now)) { // otherwise the morning's round is soon enough
				late = err
			}
		case err != nil && !notReady(err):
			return err
		case day.Equal(sc.Until) && day.Before(unsettled):
			sc.Until = day.AddDate(0, 0, 1)
		}
		if err := sc.checkpoint(ctx); err != nil {
			return err
		}
	}
	sc.clear(ctx, sc.account.code, aboutStatistics)
	for day := dayOf(sc.From).AddDate(0, 0, -1); !day.Before(sc.firstDay()); day = day.AddDate(0, 0, -1) {
		if err := sc.readDay(ctx, day); err != nil && !notReady(err) {
			return err
		}
		sc.From = day
		if err := sc.checkpoint(ctx); err != nil {
			return err
		}
	}
	return late
}

func notReady(err error) bool {
	fault := wechat.AsError(err)
	return fault != nil && fault.Kind == wechat.KindNotReady
}

func (sc *scanner) readDay(ctx context.Context, day time.Time) error {
	if day.Before(sc.firstDay()) {
		return nil
	}
	list, biz, err := sc.listDay(ctx, sc.account, day)
	if err != nil {
		return err
	}
	unlinked, err := sc.sightListed(ctx, sc.account.code, list, time.Time{}, sighting{identity: content.ID{Biz: biz}})
	for _, item := range unlinked {
		noted := slices.ContainsFunc(sc.Unlinked, func(o wechat.Listed) bool { return o.Mid == item.Mid && o.Idx == item.Idx })
		if id, _ := resolve(ctx, sc.store, nameOfListed(sc.account.code, biz, item)); !noted && id == 0 {
			sc.Unlinked = append(sc.Unlinked, item)
		}
	}
	slices.SortStableFunc(sc.Unlinked, func(a, b wechat.Listed) int { return b.Time.Compare(a.Time) })
	sc.Unlinked = sc.Unlinked[:min(len(sc.Unlinked), maxUnlinked)]
	return err
}

func nameOfListed(code, biz string, item wechat.Listed) string {
	return nameOfIdentity(code, content.ID{Biz: biz, Mid: item.Mid, Idx: item.Idx})
}

// listDay returns a day's statistics, and the account's __biz if that is certain.
func (s *Service) listDay(ctx context.Context, a *account, day time.Time) (list []wechat.Listed, biz string, err error) {
	err = s.metered(ctx, a, wechat.PathDay, func() (err error) {
		list, err = a.api.Day(ctx, day)
		return err
	})
	if err != nil || len(list) == 0 {
		return nil, "", err
	}
	var links []string
	for _, item := range list {
		links = append(links, item.URL)
	}
	biz, err = s.learnFrom(ctx, a.code, links)
	return list, biz, err
}

// learnFrom takes the account's __biz from links that WeChat gave for it, and returns it if it is now certain.
func (s *Service) learnFrom(ctx context.Context, code string, links []string) (string, error) {
	for _, address := range links {
		if link, err := articleLink(address); err == nil && link.Biz != "" {
			return link.Biz, s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error { return ch.learnBiz(ctx, code, link.Biz) })
		}
	}
	biz, guessed, err := s.knownBiz(ctx, s.store, code)
	if guessed {
		biz = ""
	}
	return biz, err
}
