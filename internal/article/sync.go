package article

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site"
)

// placed is where an article's post is.
type placed struct {
	// Site and Channel are stored before anything is sent, so that a post whose reply was lost can still be withdrawn.
	Site    string `json:"site,omitempty"`
	Channel string `json:"channel,omitempty"`
	// Sent is a digest of the post that the site is known to have, or withdrawn.
	Sent     string                `json:"sent,omitempty"`
	URL      string                `json:"url,omitempty"`
	Warnings []string              `json:"warnings,omitempty"`
	States   map[string]site.State `json:"states,omitempty"`
}

const withdrawn = "withdrawn"

// delivery is one attempt to bring a site in step with an article. It writes
// only the row's Post and Missing, and does so even when its job has gone
// stale: the next job waits for it, and must know what the site has.
type delivery struct {
	*Service
	job *pawl.Job[step]
	e   *entry
}

// sync is the job that publishes, updates, moves or withdraws an article.
func (s *Service) sync(ctx context.Context, job *pawl.Job[step], e *entry, to Setup) error {
	d := &delivery{s, job, e}
	switch gone := e.unwanted(); {
	case e.Withheld && e.Post.Site == "":
		return nil
	case gone && e.Post.Site == "":
		return moot{fmt.Errorf("the article is %s on WeChat", e.state())}
	case gone:
		return d.withdraw(ctx)
	}
	return d.publish(ctx, to)
}

func (d *delivery) publisher(code string) (site.Publisher, error) {
	publisher, found := d.sites.Publisher(code)
	if !found {
		return nil, fmt.Errorf("site %s is not under wechat.sites in this node's configuration", code)
	}
	return publisher, nil
}

func (d *delivery) update(ctx context.Context, tx *db.Tx, edit func(*entry)) error {
	e, err := lockEntry(ctx, tx, d.e.id)
	if err != nil || e == nil {
		return cmp.Or(err, errStale)
	}
	if e.Post.States == nil {
		e.Post.States = map[string]site.State{}
	}
	edit(e)
	return (&change{Service: d.Service, tx: tx}).save(ctx, e)
}

func (d *delivery) attempt(code string) site.Attempt {
	return site.Attempt{
		State: d.e.Post.States[code], Force: d.e.Resend,
		Checkpoint: func(ctx context.Context, write func(context.Context, *db.Tx) (site.State, error)) error {
			return d.job.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error {
				state, err := write(ctx, tx)
				if err != nil {
					return err
				}
				return d.update(ctx, tx, func(e *entry) { e.Post.States[code] = state })
			})
		},
	}
}

// record commits a site's result together with what the log says of it.
func (d *delivery) record(ctx context.Context, code string, result site.Result, sent string, absent missing) error {
	return d.job.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error {
		if result.Commit != nil {
			if err := result.Commit(ctx, tx); err != nil {
				return err
			}
		}
		return d.update(ctx, tx, func(e *entry) {
			e.Post.States[code], e.Post.Sent, e.Post.URL, e.Post.Warnings = result.State, sent, result.URL, result.Warnings
			e.Missing, e.updated = absent, d.store.Now().UnixMilli()
		})
	})
}

func (d *delivery) post(t text, channel string) site.Post {
	return site.Post{
		ID: d.e.InfoID, Account: d.e.account, Channel: channel, Title: cmp.Or(t.Title, d.e.Title), Author: t.Author, Summary: t.Summary,
		HTML: t.HTML, Cover: t.Cover, SourceURL: d.e.Link, PublishedAt: d.e.Published,
	}
}

func (d *delivery) withdraw(ctx context.Context) error {
	from := d.e.Post
	if from.Sent == withdrawn && !d.e.Resend {
		return nil
	}
	publisher, err := d.publisher(from.Site)
	if err != nil {
		return err
	}
	if err := d.aim(ctx, from.Site, from.Channel); err != nil {
		return err
	}
	result, err := publisher.Withdraw(ctx, d.post(text{}, from.Channel), d.attempt(from.Site))
	if err != nil {
		return fmt.Errorf("withdraw from %s: %w", from.Site, err)
	}
	result.URL = ""
	return d.record(ctx, from.Site, result, withdrawn, missing{})
}

// aim notes that what a site has is about to become unknown.
func (d *delivery) aim(ctx context.Context, code, channel string) error {
	return d.job.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error {
		return d.update(ctx, tx, func(e *entry) { e.Post.Site, e.Post.Channel, e.Post.Sent = code, channel, "" })
	})
}

func (d *delivery) publish(ctx context.Context, to Setup) error {
	publisher, err := d.publisher(to.Site)
	if err != nil {
		return err
	}
	t, err := loadText(ctx, d.store, d.e.id)
	if err != nil {
		return err
	}
	post := d.post(t, to.Channel)
	post.Draft = to.Draft
	var absent missing
	if post.Media, absent, err = d.copyMedia(ctx, t); err != nil {
		return err
	}
	sent, err := digestOf(to.Site, post)
	if err != nil {
		return err
	}
	if before := d.e.Post; sent == before.Sent && !d.e.Resend {
		return d.note(ctx, to.Site, site.Result{State: before.States[to.Site], URL: before.URL, Warnings: before.Warnings}, sent, absent)
	}
	if _, stillThere := d.sites.Publisher(d.e.Post.Site); stillThere && d.e.Post.Site != to.Site {
		if err := d.withdraw(ctx); err != nil {
			return err
		}
	}
	if err := d.aim(ctx, to.Site, to.Channel); err != nil {
		return err
	}
	result, err := publisher.Publish(ctx, post, d.attempt(to.Site))
	if err != nil {
		return fmt.Errorf("publish to %s: %w", to.Site, err)
	}
	if result.Incomplete {
		sent, absent.Passing = "", true
	}
	return d.note(ctx, to.Site, result, sent, absent)
}

var errIncomplete = errors.New("some media have not arrived")

// note records a publication. For a mend, media that are still missing are a failed attempt.
func (d *delivery) note(ctx context.Context, code string, result site.Result, sent string, absent missing) error {
	if err := d.record(ctx, code, result, sent, absent); err != nil || !d.job.Payload.Mend || !absent.Passing {
		return err
	}
	return fmt.Errorf("%w: %s", errIncomplete, absent)
}

// digestOf leaves out the link, of which a better one may turn up without the article having changed.
func digestOf(code string, post site.Post) (string, error) {
	media, err := json.Marshal(post.Media)
	return digest(code, post.Channel, post.Title, post.Author, post.Summary, post.HTML, post.Cover, string(media),
		strconv.FormatInt(post.PublishedAt.Unix(), 10), strconv.FormatBool(post.Draft)), err
}
