package article

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/pawl/pawl/internal/article/content"
)

// sighting is word of an article, from a person, a callback or a list.
type sighting struct {
	link content.Link
	// identity may be known although the link is a short one.
	identity  content.ID
	title     string
	published time.Time
	channel   string
	message   string
	priority  int
	hint      *hint
	// vouched is set if WeChat itself says that the article is the account's.
	vouched bool
}

// sight notes an article, and sets it going if it is new or the news can help it.
func (ch *change) sight(ctx context.Context, account string, s sighting) (e *entry, fresh bool, err error) {
	e, fresh, err = ch.locate(ctx, account, s)
	if err != nil || !fresh && s.hint != nil { // a hint says nothing of what is known
		return e, false, err
	}
	confirmed := e.Hint != nil
	if e.Own = e.Own || s.vouched; confirmed {
		e.Link, e.Message = "", ""
	}
	e.Hint, e.Message = s.hint, cmp.Or(e.Message, s.message)
	relinked := e.offer(s.link.URL)
	if !e.wasRead() {
		e.Title = cmp.Or(e.Title, s.title)
	}
	if e.Published.IsZero() {
		e.Published = s.published
	}
	if s.priority >= priorityCallback && e.Watched.Before(ch.now) {
		e.Watched = ch.now.Add(watchPeriod)
		e.planCheck(ch.now)
	}
	moved := e.join(s.channel)
	stuck := e.status == Failed || e.cause == causeVerification || e.Withheld
	e.Withheld = e.Withheld && s.priority != priorityPerson
	switch {
	case fresh, confirmed,
		moved && (e.status == Success || e.status == Syncing || e.cause == causeNoSetup),
		relinked && !e.wasRead(),
		s.priority == priorityPerson && stuck,
		s.priority > e.Priority && e.status == Pending:
		e.Priority = max(e.Priority, s.priority)
		return e, fresh, ch.advance(ctx, e)
	}
	return e, false, ch.save(ctx, e)
}

// locate locks the row of a sighting, and makes it if there is none.
func (ch *change) locate(ctx context.Context, account string, s sighting) (e *entry, fresh bool, err error) {
	identity, infoID := cmp.Or(s.link.ID, s.identity), nameOfLink(account, s.link)
	if e, fresh, err = ch.open(ctx, account, infoID); err != nil || identity.IsZero() || !e.Identity.IsZero() {
		return e, fresh, err
	}
	if !s.link.ID.IsZero() {
		e.Identity = identity
		return e, fresh, nil
	}
	own, err := ch.identify(ctx, e, identity)
	return own, fresh && own == e, err
}

// offer keeps the link that is likeliest to open the page, and reports whether that is a new one.
func (e *entry) offer(link string) bool {
	if link == e.Link || linkRank(link) < linkRank(e.Link) || linkRank(link) == linkRank(e.Link) && (e.wasRead() || e.status != Failed) {
		return false
	}
	e.Link = link
	return true
}

func linkRank(address string) int {
	switch link, err := content.ParseLink(address); {
	case err != nil:
		return 0
	case !link.Permanent():
		return 1
	case link.Kind == content.LinkLong && !strings.Contains(link.URL, "chksm="):
		return 2 // WeChat answers it with the verification page
	}
	return 3
}

// watchPeriod is how long an article is recent.
const watchPeriod = 30 * 24 * time.Hour

// planCheck spaces the checks of a page by its age, so that a frequent cron does not multiply them.
// An article that was never read gets none, since a check does not ask which article it is, or whose.
func (e *entry) planCheck(now time.Time) {
	if until := e.Published.Add(watchPeriod); e.Watched.Before(until) {
		e.Watched = until
	}
	e.checkAt = 0
	if e.Link != "" && e.wasRead() && now.Before(e.Watched) && e.state() != content.Deleted {
		e.checkAt = now.Add(min(now.Sub(time.UnixMilli(e.created))/8, 20*time.Hour)).UnixMilli()
	}
}
