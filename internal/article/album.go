package article

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
)

// albumPage is a job's place in an album. Each job reads one page, and starts the next.
type albumPage struct {
	Account string             `json:"account"`
	ID      string             `json:"id"`
	Biz     string             `json:"biz,omitempty"`
	After   wechat.AlbumCursor `json:"after,omitempty"`
	Since   time.Time          `json:"since,omitzero"`
	// Followed is set for a set-up's album, and not for a pasted one.
	Followed bool `json:"followed,omitempty"`
}

func (ch *change) startAlbum(ctx context.Context, p albumPage) error {
	_, err := ch.pages.EnqueueTx(ctx, ch.tx, step{Album: &p},
		pawl.MergeKey("album "+digest(p.Account, p.ID, p.Biz, string(p.After), p.Since.String())), pawl.Priority(priorityAlbum))
	return err
}

var errNoBiz = errors.New("the account's __biz is not known yet: paste the album's link once, or set biz")

func (s *Service) readAlbum(ctx context.Context, job *pawl.Job[step]) error {
	p := *job.Payload.Album
	var page wechat.AlbumPage
	var err error
	if p.Biz == "" {
		p.Biz, err = s.bizOfAlbum(ctx, p)
	}
	if err == nil {
		err = s.politely(ctx, !p.Followed && p.After == "", func() (err error) {
			page, err = s.client.Album(ctx, p.Biz, p.ID, p.After)
			return err
		})
	}
	if err == nil && p.After == "" && len(page.Articles) == 0 {
		err = lasting{errors.New("it has no articles")}
	}
	if err != nil {
		return s.albumFailed(ctx, job, err)
	}
	s.clear(ctx, p.Account, aboutAlbum+p.ID)
	if _, err := s.sightListed(ctx, p.Account, page.Articles, p.Since, sighting{channel: p.ID}); err != nil {
		return err
	}
	if page.Next == "" || page.Next == p.After {
		return nil
	}
	p.After = page.Next
	return s.transact(ctx, job.Checkpoint, func(ctx context.Context, ch *change) error { return ch.startAlbum(ctx, p) })
}

func (s *Service) albumFailed(ctx context.Context, job *pawl.Job[step], failure error) error {
	p := job.Payload.Album
	if errors.Is(failure, errVerification) {
		return pawl.NotBefore(s.store.Now().Add(calmPeriod))
	}
	if !p.Followed || (Setup{Source: p.ID}).isAlbum() { // a short number is more likely a CMS's code
		s.warn(ctx, p.Account, aboutAlbum+p.ID, WarnAlbum, p.ID+": "+failure.Error())
	}
	if _, lasts := errors.AsType[lasting](failure); lasts || isPermanent(failure) {
		return pawl.Cancel(failure.Error())
	}
	return giveUp(job.Lease, failure)
}

// bizOfAlbum finds whose album a set-up names: the account's, or else that of its latest articles.
func (s *Service) bizOfAlbum(ctx context.Context, p albumPage) (string, error) {
	biz, err := s.discoverBiz(ctx, p.Account)
	if biz != "" {
		return biz, nil
	}
	latest, readErr := s.latestKnown(ctx, p.Account)
	if len(latest) > 0 {
		return latest[max(0, slices.IndexFunc(latest, func(e *entry) bool { return slices.Contains(e.Channels, p.ID) }))].Identity.Biz, nil
	}
	if err = errors.Join(err, readErr); err != nil {
		return "", err
	}
	return "", lasting{errNoBiz}
}

// latestKnown returns those of an account's latest articles whose identity is certain.
func (s *Service) latestKnown(ctx context.Context, code string) ([]*entry, error) {
	latest, err := selectEntries(ctx, s.store, "WHERE account = ? ORDER BY id DESC LIMIT 200", code)
	return slices.DeleteFunc(latest, func(e *entry) bool { return e.Identity.IsZero() || e.Hint != nil }), err
}

// sightListed notes the articles of a list that has no bodies, and returns those that have no usable link.
// like has what the sightings share: an album, or in its identity the account's __biz.
func (s *Service) sightListed(ctx context.Context, code string, list []wechat.Listed, since time.Time, like sighting) (unlinked []wechat.Listed, err error) {
	for _, item := range list {
		link, err := articleLink(item.URL)
		switch {
		case !item.Time.IsZero() && item.Time.Before(since):
			continue
		case err != nil:
			unlinked = append(unlinked, item)
			continue
		}
		found := sighting{link: link, title: item.Title, published: item.Time, channel: like.channel}
		if like.identity.Biz != "" && item.Mid != 0 && item.Idx != 0 {
			found.identity = content.ID{Biz: like.identity.Biz, Mid: item.Mid, Idx: item.Idx}
		}
		err = s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
			_, _, err := ch.sight(ctx, code, found)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return unlinked, nil
}

// articleLink reads the link of one published article.
func articleLink(address string) (content.Link, error) {
	link, err := content.ParseLink(address)
	if err == nil && (link.Kind == content.LinkAlbum || link.Kind == content.LinkPreview) {
		err = errors.New("not a link to a published article")
	}
	return link, err
}
