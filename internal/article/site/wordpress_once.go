package site

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/system"
)

// WordPress has no idempotency key. So a post or a file has a slug by which it
// can be found, and a request to create it is recorded before it is sent. While
// that is unanswered, nobody sends another until settleTime has passed, which
// is longer than PHP and gateways let a request live unless they are told to.
const (
	settleTime = 3 * time.Minute
	tidyDelay  = 30 * time.Minute

	postsRoute = "wp/v2/posts"
	mediaRoute = "wp/v2/media"
)

// item is a post or a file on WordPress.
type item struct {
	ID        int64  `json:"id"`
	Slug      string `json:"slug"`
	Status    string `json:"status"`
	Link      string `json:"link"`
	SourceURL string `json:"source_url"`
	Content   struct {
		Raw string `json:"raw"`
	} `json:"content"`
}

func itemQuery() url.Values {
	return url.Values{"context": {"edit"}, "_fields": {"id,slug,status,link,source_url,content.raw"}}
}

// find returns the items that have one of the slugs, oldest first.
func (w *wordpressSite) find(ctx context.Context, route string, slugs ...string) (all []item, err error) {
	for part := range slices.Chunk(slugs, 40) {
		q := itemQuery()
		q.Set("slug", strings.Join(part, ","))
		q.Set("per_page", "100")
		q.Set("orderby", "id")
		q.Set("order", "asc")
		if route == postsRoute {
			q.Set("status", "publish,future,draft,pending,private")
		} else {
			q.Del("context") // with it, an Author does not see the files of others
		}
		var found []item
		if err := w.client.call(ctx, request{http.MethodGet, route, q, nil}, &found); err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

type sentRequest struct {
	id     query.Raw
	sentAt int64
}

var sentRequests = query.NewTable("pawl_site_requests", "id, sent_at", func(r *sentRequest) []any { return []any{&r.id, &r.sentAt} })

// underWay says that a request, sent age ago for this article or another, may still create the item.
type underWay struct{ age time.Duration }

func (u underWay) Error() string {
	return "WordPress has not answered an earlier request, and may still be working on it"
}

// createOnce sends create for an item that was looked for and not found, unless that could make a second one.
func (w *wordpressSite) createOnce(ctx context.Context, slug string, create request) (made item, err error) {
	store := w.options.Store
	hash := sha256.Sum256([]byte(w.client.home + " " + slug))
	mine := sentRequest{query.Raw(hash[:]), store.Now().UnixMicro()}
	var first bool
	var earlier int64
	err = store.Tx(ctx, func(tx *db.Tx) error {
		added, err := sentRequests.InsertMissing(ctx, tx, []sentRequest{mine})
		if first = added == 1; err != nil || first {
			return err
		}
		if earlier, err = query.Value[int64](ctx, tx, "SELECT sent_at FROM pawl_site_requests WHERE id = ? {lock}", mine.id); err != nil {
			return err
		}
		if age := time.UnixMicro(mine.sentAt).Sub(time.UnixMicro(earlier)); age < settleTime {
			return underWay{age}
		}
		return sentRequests.Update(ctx, tx, []sentRequest{mine})
	})
	if err != nil {
		return made, err
	}
	look := func() (bool, error) {
		found, err := w.find(ctx, create.route, slug)
		if len(found) > 0 {
			made = found[0]
		}
		return len(found) > 0, err
	}
	// An earlier request may have ended since the caller looked.
	var found bool
	if !first {
		found, err = look()
	}
	if err == nil && !found {
		if err = w.client.call(ctx, create, &made); refusalOf(err).unknown {
			if found, _ = look(); !found {
				return made, errors.Join(err, underWay{store.Now().Sub(time.UnixMicro(mine.sentAt))})
			}
			err = nil
		}
	}
	ctx = system.Allow(context.WithoutCancel(ctx))
	return made, errors.Join(err, store.Tx(ctx, func(tx *db.Tx) error {
		if earlier != 0 && made.ID != 0 {
			if _, err := w.tidyings.EnqueueTx(ctx, tx, tidyJob{w.code, create.route, slug, made.ID}, pawl.Delay(tidyDelay)); err != nil {
				return err
			}
		}
		_, err := query.Exec(ctx, tx, "UPDATE pawl_site_requests SET sent_at = 0 WHERE id = ? AND sent_at = ?", mine.id, mine.sentAt)
		return err
	}))
}

var tidyQueue = system.Reserve("site.tidy")

// tidyJob follows a request that was sent again, in case the first arrives after all.
type tidyJob struct {
	Site  string `json:"site"`
	Route string `json:"route"`
	Slug  string `json:"slug"`
	Keep  int64  `json:"keep"`
}

// tidy deletes what a late request made: an empty draft, or a file under a numbered slug, which Pawl never finds.
func (s *Sites) tidy(ctx context.Context, job *pawl.Job[tidyJob]) error {
	j := job.Payload
	w, ok := s.publishers[j.Site].(*wordpressSite)
	if !ok {
		return fmt.Errorf("the site %q is not a WordPress on this node", j.Site)
	}
	if _, err := w.client.signIn(ctx); err != nil {
		return err
	}
	found, err := w.find(ctx, j.Route, j.Slug, j.Slug+"-2", j.Slug+"-3", j.Slug+"-4")
	for _, twin := range found {
		unused := j.Route == mediaRoute && twin.Slug != j.Slug || twin.Status == "draft" && twin.Content.Raw == ""
		if twin.ID != j.Keep && unused {
			err = errors.Join(err, w.remove(ctx, j.Route, twin.ID, url.Values{"force": {"true"}}))
		}
	}
	return err
}

// remove posts its DELETE, since hosts often block that verb.
func (w *wordpressSite) remove(ctx context.Context, route string, id int64, q url.Values) error {
	q.Set("_method", "DELETE")
	return w.client.call(ctx, request{http.MethodPost, fmt.Sprint(route, "/", id), q, struct{}{}}, &struct{}{})
}
