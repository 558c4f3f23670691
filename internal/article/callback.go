package article

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/wechat"
	"github.com/pawl/pawl/internal/query"
)

// In plain mode the signature covers only a time and a nonce, so whoever has
// seen one callback URL can send any body. Such a body is a hint. It can only
// add an article, which is published once it proves to be the account's own.

const (
	// freshFor is how far a signature's time may be from now.
	freshFor = 5 * time.Minute
	// hintsPerDay bounds the fetches that one fresh signature can cause, and that all stale ones can together.
	hintsPerDay = 64
	// hintLife bounds the hints that wait, since a link can be made to meet the verification page for ever.
	hintLife = 7 * 24 * time.Hour
	// maxPerMessage is twice what WeChat allows.
	maxPerMessage = 16
	// storeTimeout leaves time to answer within WeChat's five seconds.
	storeTimeout = 4 * time.Second
)

// hint is what a body in plain mode claimed.
type hint struct {
	// Receiver is the "gh_" name that it was addressed to.
	Receiver string `json:"receiver"`
	// Unspent reports that its signature was fresh and had not been seen before, so it was no replay.
	Unspent bool `json:"unspent,omitempty"`
}

func (s *Service) callbackOf(code string) (*account, error) {
	if a := s.accounts[code]; a != nil && a.callback != nil {
		return a, nil
	}
	return nil, fmt.Errorf("an account %.64q that has a token: %w", code, pawl.ErrNotFound)
}

// CheckURL returns the answer to WeChat's test of an account's callback URL.
func (s *Service) CheckURL(ctx context.Context, code string, q url.Values) (string, error) {
	a, err := s.callbackOf(code)
	if err != nil {
		return "", err
	}
	echo, err := a.callback.CheckURL(q)
	if err != nil {
		return "", err
	}
	return echo, s.spendSignature(ctx, code, q)
}

// Receive stores what a callback announces, passes it on to forward_to, and returns the reply for WeChat.
// After an error WeChat delivers it again.
func (s *Service) Receive(ctx context.Context, code string, r *http.Request) (wechat.Reply, error) {
	a, err := s.callbackOf(code)
	if err != nil {
		return wechat.Reply{}, err
	}
	delivery, err := a.callback.Receive(r)
	if err != nil {
		return wechat.Reply{}, err
	}
	storing, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	switch event, unreadable := delivery.Event(); {
	case unreadable != nil:
		s.warn(storing, code, aboutEvents, WarnUnreadable, "")
		if a.forwarder == nil {
			return wechat.Reply{}, unreadable
		}
	case event.Name == wechat.EventPublished, event.Name == wechat.EventMassSent:
		if err := s.announce(storing, code, event, r.URL.Query()); err != nil {
			return wechat.Reply{}, err
		}
	default: // a follower's message must get through even if the database is down
		s.noteTrouble(storing, s.spendSignature(storing, code, r.URL.Query()))
	}
	if a.forwarder == nil {
		return wechat.Success(), nil
	}
	reply, err := a.forwarder.Forward(ctx, delivery)
	noting, cancel := context.WithTimeout(ctx, 250*time.Millisecond)
	defer cancel()
	if err != nil {
		s.warn(noting, code, aboutForwarding, WarnForward, err.Error())
	} else {
		s.clear(noting, code, aboutForwarding)
	}
	return reply, nil
}

// signatureName names a signature in the quotas. All stale ones have one name.
func signatureName(code string, q url.Values, now time.Time) (name string, fresh bool) {
	seconds, _ := strconv.ParseInt(q.Get("timestamp"), 10, 64)
	if now.Sub(time.Unix(seconds, 0)).Abs() > freshFor {
		return code + " stale signatures", false
	}
	return code + " " + digest(q.Get("timestamp"), q.Get("nonce")), true
}

// spendSignature notes that a signature has been seen, for as long as that can matter: until the account's __biz is known.
func (s *Service) spendSignature(ctx context.Context, code string, q url.Values) error {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	name, fresh := signatureName(code, q, s.store.Now())
	if biz, _, err := s.knownBiz(ctx, s.store, code); err != nil || biz != "" || !fresh {
		return err
	}
	return s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		_, err := ch.count(ctx, name+" seen")
		return err
	})
}

func (s *Service) announce(ctx context.Context, code string, event wechat.Event, q url.Values) error {
	var links []content.Link
	for _, address := range event.URLs[:min(len(event.URLs), maxPerMessage)] {
		if link, err := articleLink(address); err == nil {
			links = append(links, link)
		}
	}
	if len(links) == 0 && event.Authenticated && event.Name == wechat.EventMassSent {
		s.warn(ctx, code, aboutEvents, WarnNoLinks, "")
	}
	if err := s.setUpDefault(ctx, code); err != nil {
		return err
	}
	var refusal string
	err := s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) (err error) {
		like := sighting{priority: priorityCallback}
		if len(event.ArticleID) <= 128 {
			like.message = event.ArticleID
		}
		name, fresh := signatureName(code, q, ch.now)
		seen, err := ch.count(ctx, name+" seen")
		if err != nil {
			return err
		}
		if !event.Authenticated {
			like.hint = &hint{Receiver: fmt.Sprintf("%.64s", event.Account), Unspent: fresh && seen == 1}
		}
		for _, like.link = range links {
			doubt, err := ch.takeAnnounced(ctx, code, like, name)
			if err != nil {
				return err
			}
			refusal = cmp.Or(refusal, doubt)
		}
		if len(links) == 0 && event.Authenticated && like.message != "" && ch.accounts[code].hasAPI() {
			return ch.startScan(ctx, code, true)
		}
		return nil
	})
	if err == nil && refusal != "" {
		s.warn(ctx, code, aboutHints, WarnHint, refusal)
	}
	return err
}

const foreign = "it belongs to another account"

// takeAnnounced notes one article of a callback, or says why it does not.
func (ch *change) takeAnnounced(ctx context.Context, code string, found sighting, signature string) (refusal string, err error) {
	if found.hint == nil {
		found.vouched = true
		if _, _, err := ch.sight(ctx, code, found); err != nil {
			return "", err
		}
		return "", ch.learnBiz(ctx, code, found.link.Biz)
	}
	biz, guessed, err := ch.knownBiz(ctx, ch.tx, code)
	if err != nil {
		return "", err
	}
	if biz != "" && !guessed && found.link.Biz != "" && found.link.Biz != biz {
		return foreign, nil
	}
	if id, err := resolve(ctx, ch.tx, nameOfLink(code, found.link)); err != nil || id != 0 {
		return "", err
	}
	if used, err := ch.count(ctx, signature); err != nil || used > hintsPerDay {
		return "its signature has been used too often", err
	}
	_, _, err = ch.sight(ctx, code, found)
	return "", err
}

// doubt says why a hinted article, whose page is live, must not be taken, or returns "".
func (s *Service) doubt(ctx context.Context, e *entry, page *content.Page) (string, error) {
	biz, err := s.discoverBiz(ctx, e.account)
	switch {
	case err != nil:
		return "", err
	case !e.Identity.IsZero() && e.Identity != page.ID:
		return "its link and its page name different articles", nil
	case biz != "" && biz != page.ID.Biz:
		return foreign, nil
	case biz != "":
		return "", nil
	case page.AccountID != "" && page.AccountID != e.Hint.Receiver:
		return foreign, nil
	case !e.Hint.Unspent:
		return "its signature is old or was used before, and nothing else says which account is yours: set biz", nil
	}
	if page.AccountID == "" {
		latest, err := s.latestKnown(ctx, e.account)
		if err != nil || len(latest) > 0 && !slices.ContainsFunc(latest, func(known *entry) bool { return known.Identity.Biz == page.ID.Biz }) {
			return foreign, err
		}
	}
	// Nothing else can tell. Only someone between WeChat and Pawl could have forged a signature's first use.
	return "", s.transact(ctx, s.plainly, func(ctx context.Context, ch *change) error {
		_, err := query.Exec(ctx, ch.tx, "UPDATE pawl_article_accounts SET biz = ?, guessed = 1 WHERE name = ? AND biz = ''", page.ID.Biz, e.account)
		return err
	})
}

// discoverBiz returns the account's __biz, asking the API if that is not certain, or "" if nothing can tell.
func (s *Service) discoverBiz(ctx context.Context, code string) (string, error) {
	biz, guessed, err := s.knownBiz(ctx, s.store, code)
	a := s.accounts[code]
	if err != nil || biz != "" && !guessed || !a.hasAPI() {
		return biz, err
	}
	var links []string
	failure := s.metered(ctx, a, wechat.PathPublished, func() error {
		page, err := a.api.Published(ctx, 0, false)
		for _, m := range page.Messages {
			for _, item := range m.Articles {
				links = append(links, item.URL)
			}
		}
		return err
	})
	sure, err := s.learnFrom(ctx, code, links)
	if sure == "" && err == nil {
		_, sure, _ = s.listDay(ctx, a, wechat.LatestStatisticsDay(s.store.Now()))
	}
	// An API that may answer soon is worth waiting for. One that is closed to the account is not.
	if fault := wechat.AsError(failure); sure == "" && biz == "" && (fault == nil || fault.Class != wechat.Operator && fault.Class != wechat.Permanent) {
		err = errors.Join(err, failure)
	}
	return cmp.Or(sure, biz), err
}

// dismiss takes a hinted article out of the log.
func (s *Service) dismiss(ctx context.Context, job *pawl.Job[step], why string) error {
	var account string
	err := s.hold(ctx, job, func(ctx context.Context, ch *change, e *entry) error {
		account = e.account
		return ch.remove(ctx, e)
	})
	if err == nil {
		s.warn(ctx, account, aboutHints, WarnHint, why)
	}
	return err
}
