package article

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
)

// ingest takes a message that the API gave, and reports whether it held anything new.
func (s *Service) ingest(ctx context.Context, code string, m wechat.Message, priority int) (news bool, err error) {
	for _, item := range m.Articles {
		link, err := articleLink(item.URL)
		if err != nil {
			if !item.Deleted {
				s.warn(ctx, code, aboutItems, WarnUnusable, oneLine(item.Title))
			}
			continue
		}
		found := sighting{link: link, title: oneLine(item.Title), published: publishedAt(m), priority: priority}
		r := readingOfItem(item, found)
		var fresh bool
		err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) (err error) {
			if r == nil || link.ID.IsZero() { // the page must tell
				if !item.Deleted {
					_, fresh, err = ch.sight(ctx, code, found)
				}
			} else {
				found.message = m.ArticleID
				fresh, err = ch.takeItem(ctx, code, found, r)
			}
			if err != nil {
				return err
			}
			return ch.learnBiz(ctx, code, link.Biz)
		})
		if err != nil {
			return false, err
		}
		news = news || fresh
	}
	return news, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// readingOfItem returns nil if only the page has the whole article.
func readingOfItem(item wechat.Article, found sighting) *reading {
	if item.Deleted {
		return &reading{state: content.Deleted}
	}
	markup := strings.TrimSpace(item.Content)
	plain := !strings.HasPrefix(markup, "<")
	if markup == "" {
		return nil
	}
	body, err := content.Clean(markup, content.Source{Base: found.link.URL, URL: found.link.URL, Cover: item.CoverURL})
	if err != nil {
		return nil
	}
	heading := text{Title: found.title, Author: oneLine(item.Author), Summary: oneLine(item.Digest), Cover: content.MediaURL(item.CoverURL), SourceURL: item.SourceURL}
	if heading.Title == "" || plain && heading.Title == oneLine(markup) {
		heading.Title = body.Excerpt
	}
	return &reading{content.Live, heading.with(body), found.published, plain}
}

// takeItem stores an article that came with its text, and reports whether the API had not given it before.
func (ch *change) takeItem(ctx context.Context, code string, found sighting, r *reading) (news bool, err error) {
	if r.state.Gone() {
		if id, err := resolve(ctx, ch.tx, nameOfLink(code, found.link)); id == 0 {
			return false, err
		}
	}
	e, _, err := ch.locate(ctx, code, found)
	if err != nil {
		return false, err
	}
	if e.Hint != nil {
		e.Hint, e.Link = nil, ""
	}
	news, e.Message, e.Priority = e.Seen.API == "", cmp.Or(found.message, e.Message), max(e.Priority, found.priority)
	if e.offer(found.link.URL); r.partial {
		e.Message, e.Watched = "", cmp.Or(e.Watched, ch.now.Add(watchPeriod))
	}
	changed, err := ch.absorb(ctx, e, &e.Seen.API, r)
	switch {
	case err != nil:
		return false, err
	case changed:
		return news, ch.advance(ctx, e)
	}
	return news, ch.save(ctx, e)
}

// readMessage is the job that gets an article's text from the API. If the API does not give it, the page may.
func (s *Service) readMessage(ctx context.Context, job *pawl.Job[step], e *entry, _ Setup) error {
	if a := s.accounts[e.account]; a.hasAPI() {
		var m wechat.Message
		failure := s.metered(ctx, a, wechat.PathMessage, func() (err error) {
			m, err = a.api.Message(ctx, e.Message)
			return err
		})
		if failure == nil {
			m.ArticleID = e.Message
			_, failure = s.ingest(ctx, e.account, m, e.Priority)
		}
		if failure != nil && wechat.AsError(failure) == nil {
			return failure
		}
	}
	err := s.hold(ctx, job, func(ctx context.Context, ch *change, e *entry) error {
		if e.Hint != nil {
			e.Message = ""
		}
		return ch.start(ctx, e, ch.pages, "")
	})
	if errors.Is(err, errStale) { // as it is once the text has come
		return nil
	}
	return err
}
