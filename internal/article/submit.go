package article

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/input"
)

// ErrTaken is returned for a CMS's infoId that names another account's article, or one from WeChat.
var ErrTaken = errors.New("the infoId belongs to another article")

// Submission is a pasted link, or an article from the user's own CMS.
type Submission struct {
	Account string `json:"webappcode" required:"false" doc:"May be left out if there is only one account."`
	URL     string `json:"url,omitempty" doc:"A link to an article or an album. Give this, or infoId, title and html."`
	Source  string `json:"wechatChannelCode,omitempty"`

	InfoID    string    `json:"infoId,omitempty" maxLength:"32"`
	Title     string    `json:"title,omitempty"`
	HTML      string    `json:"html,omitempty"`
	Author    string    `json:"author,omitempty"`
	Summary   string    `json:"summary,omitempty"`
	Cover     string    `json:"cover,omitempty"`
	Base      string    `json:"baseUrl,omitempty" doc:"What relative addresses in html start from."`
	Published time.Time `json:"publishedAt,omitzero"`
}

// Outcome says what a request did about an article.
type Outcome string

// The outcomes.
const (
	Queued  Outcome = "queued"
	Running Outcome = "running"
	Skipped Outcome = "skipped"
	Waiting Outcome = "waiting"
)

// Receipt is the answer to a request for a sync. For an album it has no article.
type Receipt struct {
	*Article
	Album   string  `json:"albumId,omitempty"`
	Outcome Outcome `json:"outcome" enum:"queued,running,skipped,waiting"`
}

func (s *Service) receipt(e *entry) Receipt {
	r := Receipt{Article: s.view(e), Outcome: Queued}
	switch {
	case e.status == Syncing:
		r.Outcome = Running
	case e.status == Success, e.status == Failed:
		r.Outcome = Skipped
	case e.job == 0:
		r.Outcome = Waiting
	}
	return r
}

// Submit takes a link or an article. A repeat changes nothing, unless the article had failed or its text differs.
func (s *Service) Submit(ctx context.Context, sub Submission) (r Receipt, err error) {
	if sub.Account, err = s.Account(sub.Account); err != nil {
		return r, err
	}
	take := s.takeLink
	switch own := sub.InfoID != "" || sub.Title != "" || sub.HTML != ""; {
	case own && sub.URL != "":
		return r, input.Invalid("url", "must not be given together with infoId, title or html")
	case own:
		take = s.takeOwn
	case sub.URL == "":
		return r, input.Invalid("url", "is required, unless infoId, title and html are given")
	}
	store, err := take(sub)
	if err = cmp.Or(err, checkSource(sub.Source)); err != nil {
		return r, err
	}
	if err := s.setUpDefault(ctx, sub.Account); err != nil {
		return r, err
	}
	err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) (err error) {
		r, err = store(ctx, ch)
		return err
	})
	return r, err
}

// storer stores a submission that has been checked.
type storer func(context.Context, *change) (Receipt, error)

func (s *Service) takeLink(sub Submission) (storer, error) {
	link, err := content.ParseLink(sub.URL)
	switch {
	case err != nil:
		return nil, input.Invalid("url", "is %v", err)
	case link.Kind == content.LinkPreview:
		return nil, input.Invalid("url", "is the preview of a draft: publish the article, and paste its own link")
	case link.Kind == content.LinkAlbum:
		return func(ctx context.Context, ch *change) (Receipt, error) {
			return Receipt{Album: link.AlbumID, Outcome: Queued}, ch.startAlbum(ctx, albumPage{Account: sub.Account, ID: link.AlbumID, Biz: link.Biz})
		}, nil
	}
	return func(ctx context.Context, ch *change) (Receipt, error) {
		e, _, err := ch.sight(ctx, sub.Account, sighting{link: link, channel: sub.Source, priority: priorityPerson})
		if err != nil {
			return Receipt{}, err
		}
		return s.receipt(e), nil
	}, nil
}

var infoIDs = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,31}$`)

func checkLength(field, text string, most int) error {
	if utf8.RuneCountInString(text) > most {
		return input.Invalid(field, "must have at most %d characters", most)
	}
	return nil
}

func (s *Service) takeOwn(sub Submission) (storer, error) {
	heading := text{Title: oneLine(sub.Title), Author: oneLine(sub.Author), Summary: oneLine(sub.Summary), Cover: content.MediaURL(sub.Cover)}
	switch {
	case !infoIDs.MatchString(sub.InfoID):
		return nil, input.Invalid("infoId", "must be 1 to 32 letters, digits or . _ -, the first a letter or digit")
	case heading.Title == "":
		return nil, input.Invalid("title", "is required")
	case sub.HTML == "":
		return nil, input.Invalid("html", "is required")
	case sub.Cover != "" && heading.Cover == "":
		return nil, input.Invalid("cover", "must be an http:// or https:// address")
	}
	if err := cmp.Or(checkLength("title", heading.Title, 500), checkLength("author", heading.Author, 200), checkLength("summary", heading.Summary, 2000)); err != nil {
		return nil, err
	}
	body, err := content.Clean(sub.HTML, content.Source{Base: sub.Base, Cover: sub.Cover})
	if err != nil {
		return nil, input.Invalid("html", "cannot be used: %v", err)
	}
	r := &reading{content.Live, heading.with(body), sub.Published, false}
	return func(ctx context.Context, ch *change) (Receipt, error) {
		e, fresh, err := ch.open(ctx, sub.Account, sub.InfoID)
		if err != nil {
			return Receipt{}, err
		}
		if !fresh && (e.account != sub.Account || e.Seen.CMS == "") {
			return Receipt{}, fmt.Errorf("%s: %w", sub.InfoID, ErrTaken)
		}
		moved := cmp.Or(e.Channels...) != sub.Source || !sub.Published.IsZero() && !sub.Published.Equal(e.Published)
		e.Channels, e.Published = nil, cmp.Or(sub.Published, e.Published)
		e.join(sub.Source)
		changed, err := ch.absorb(ctx, e, &e.Seen.CMS, r)
		if err == nil && (changed || moved || e.status == Failed || e.Withheld) {
			e.Priority, e.Withheld = priorityCallback, false
			err = ch.advance(ctx, e)
		}
		return s.receipt(e), err
	}, nil
}

// Sync starts an article's sync now, whether it waits, is between attempts or has failed. One that
// is running is left to run. One that is finished is skipped, unless force has it read and sent again.
func (s *Service) Sync(ctx context.Context, infoID string, force bool) (Receipt, error) {
	return s.act(ctx, infoID, func(ctx context.Context, ch *change, e *entry) error { return ch.hurry(ctx, e, force) })
}

// Withdraw takes an article off its site, and keeps it off until a person submits it again or forces its sync.
func (s *Service) Withdraw(ctx context.Context, infoID string) (Receipt, error) {
	return s.act(ctx, infoID, func(ctx context.Context, ch *change, e *entry) error {
		e.Withheld, e.Resend, e.Priority = true, false, priorityPerson
		return ch.startSync(ctx, e)
	})
}

func (s *Service) act(ctx context.Context, infoID string, do func(context.Context, *change, *entry) error) (r Receipt, err error) {
	if !infoIDs.MatchString(infoID) {
		return r, noArticle(infoID)
	}
	err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		e, err := ch.lockByName(ctx, infoID)
		if e == nil {
			return cmp.Or(err, noArticle(infoID))
		}
		err = do(ctx, ch, e)
		r = s.receipt(e)
		return err
	})
	return r, err
}

func (ch *change) hurry(ctx context.Context, e *entry, force bool) error {
	onItsWay := e.status == Pending && e.cause == "" && e.Error == "" && e.Priority == priorityPerson && (!force || e.Resend)
	switch {
	case e.status == Syncing, onItsWay:
		return nil
	case e.status == Success && !force && e.Missing.Passing:
		return ch.startMend(ctx, e, 0)
	case e.status == Success && !force:
		return nil
	case e.status == Failed:
		e.Retries, e.RetriedAt = e.Retries+1, ch.now
	case e.status == Retrying:
		e.RetriedAt = ch.now
	}
	e.Priority, e.Waits = priorityPerson, 0
	if force {
		e.Reread, e.Resend, e.Withheld = e.Link != "", true, false
	}
	return ch.advance(ctx, e)
}

func noArticle(infoID string) error { return fmt.Errorf("article %.40q: %w", infoID, pawl.ErrNotFound) }
