package article

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
)

var errVerification = errors.New("WeChat asks for verification, so the page will be read later")

const (
	// After this many verification pages in a row, only what a person or a callback asks for is fetched, for calmPeriod.
	verificationStreak = 3
	calmPeriod         = 10 * time.Minute
)

// verificationWait doubles from a minute to about four hours.
func verificationWait(waits int) time.Duration { return time.Minute << min(waits, 8) }

// politely makes a request for a public page, unless WeChat has been refusing them and it can wait.
func (s *Service) politely(ctx context.Context, urgent bool, request func() error) error {
	streak, err := s.warningOf(ctx, "", aboutPages)
	if err != nil {
		return err
	}
	if !urgent && streak.Times >= verificationStreak && s.store.Now().Before(streak.Last.Add(calmPeriod)) {
		return errVerification
	}
	err = request()
	if fault := wechat.AsError(err); errors.Is(err, errVerification) || fault != nil && fault.Kind == wechat.KindVerification {
		s.warn(ctx, "", aboutPages, string(wechat.KindVerification), "")
		return errVerification
	}
	if err == nil && streak.Times > 0 {
		s.clear(ctx, "", aboutPages)
	}
	return err
}

// fetchPage returns a page that is live or gone. Any other is an error.
func (s *Service) fetchPage(ctx context.Context, link string, urgent bool) (page *content.Page, err error) {
	err = s.politely(ctx, urgent, func() error {
		data, err := s.client.Page(ctx, link)
		if err == nil {
			page, err = content.ReadPage(data)
		}
		if err == nil && page.State == content.Verification {
			return errVerification
		}
		return err
	})
	switch {
	case errors.Is(err, content.ErrTooLarge), isPermanent(err):
		return nil, lasting{err}
	case err != nil:
		return nil, err
	case page.State == content.Live, page.State.Gone():
		return page, nil
	case page.State == content.Unavailable:
		return nil, fmt.Errorf("WeChat does not show the article for now: %s", page.Notice)
	}
	return nil, lasting{fmt.Errorf("WeChat does not open this link (%s): %s", page.State, page.Notice)}
}

func isPermanent(err error) bool {
	fault := wechat.AsError(err)
	return fault != nil && fault.Class == wechat.Permanent
}

func readingOf(page *content.Page) *reading {
	heading := text{Title: page.Title, Author: page.Author, Summary: page.Summary, Cover: page.Cover, SourceURL: page.SourceURL}
	return &reading{page.State, heading.with(page.Body), page.PublishedAt, false}
}

// readPage is the job that gets an article's text, its identity and its albums from its public page.
func (s *Service) readPage(ctx context.Context, job *pawl.Job[step], e *entry, _ Setup) error {
	page, err := s.fetchPage(ctx, e.Link, e.Priority >= priorityCallback && (e.Hint == nil || e.Waits == 0))
	if e.Hint != nil && errors.Is(err, errVerification) && s.store.Now().Sub(timeOf(e.created)) > hintLife {
		return s.dismiss(ctx, job, "its link has met only the verification page for a week")
	}
	if _, lasts := errors.AsType[lasting](err); e.Hint != nil && (lasts || err == nil && page.State.Gone()) {
		return s.dismiss(ctx, job, "its link does not open an article")
	}
	if err != nil && e.wasRead() && !e.Reread && ctx.Err() == nil && (e.Partial || e.Resend || !errors.Is(err, errVerification)) {
		// The API's text will do until a later check or an album's list tells more.
		return s.hold(ctx, job, func(ctx context.Context, ch *change, e *entry) error { return ch.startSync(ctx, e) })
	}
	if err != nil {
		return err
	}
	if page.State.Gone() && !e.wasRead() {
		return moot{fmt.Errorf("the article is %s on WeChat: %s", page.State, page.Notice)}
	}
	identity := cmp.Or(e.Identity, page.ID)
	if identity.IsZero() {
		return lasting{errors.New("the page does not say which article it is")}
	}
	if e.Hint != nil {
		if doubt, err := s.doubt(ctx, e, page); err != nil {
			return err
		} else if doubt != "" {
			return s.dismiss(ctx, job, doubt)
		}
	}
	return s.hold(ctx, job, func(ctx context.Context, ch *change, e *entry) (err error) {
		e.Hint = nil
		own := e
		if e.Own {
			if err := ch.learnBiz(ctx, e.account, identity.Biz); err != nil {
				return err
			}
		}
		var moved bool
		if e.Identity.IsZero() {
			moved = len(e.Channels) > 0
			if own, err = ch.identify(ctx, e, identity); err != nil {
				return err
			}
		}
		changed, err := ch.absorbPage(ctx, own, page)
		switch {
		case err != nil:
			return err
		case changed, moved, own == e, own.status == Failed, own.cause == causeVerification, own.Withheld && e.Priority == priorityPerson:
			own.Withheld = own.Withheld && e.Priority != priorityPerson
			return ch.startSync(ctx, own)
		}
		return ch.save(ctx, own)
	})
}

func (ch *change) absorbPage(ctx context.Context, e *entry, page *content.Page) (changed bool, err error) {
	e.offer(page.URL)
	moved := e.join(page.AlbumIDs...)
	changed, err = ch.absorb(ctx, e, &e.Seen.Page, readingOf(page))
	return changed || moved, err
}

// recheck reads the page of a recent article again. Only a page that says that
// the article is gone withdraws it. After any failure, the next round tries again.
func (s *Service) recheck(ctx context.Context, job *pawl.Job[step]) error {
	e, err := oneEntry(ctx, s.store, "WHERE id = ?", job.Payload.Recheck)
	if err != nil || e == nil {
		return err
	}
	page, failure := s.fetchPage(ctx, e.Link, false)
	err = s.transact(ctx, job.Checkpoint, func(ctx context.Context, ch *change) error {
		e, err := lockEntry(ctx, ch.tx, job.Payload.Recheck)
		if err != nil || e == nil {
			return err
		}
		if failure != nil {
			e.planCheck(ch.now)
		} else if changed, err := ch.absorbPage(ctx, e, page); err != nil {
			return err
		} else if changed {
			return ch.startSync(ctx, e)
		}
		return ch.save(ctx, e)
	})
	if err == nil && failure != nil {
		return pawl.Cancel(failure.Error())
	}
	return err
}

// visit is the handler of the one queue through which every request for a public page goes.
func (s *Service) visit(ctx context.Context, job *pawl.Job[step]) error {
	switch {
	case job.Payload.Album != nil:
		return s.readAlbum(ctx, job)
	case job.Payload.Recheck != 0:
		return s.recheck(ctx, job)
	}
	return s.run(ctx, job, s.readPage)
}
