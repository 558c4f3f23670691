// Package site puts articles on websites: the built-in one, WordPress, a folder
// of Markdown, a CMS's own tables, or whatever answers a webhook.
//
// A [Publisher] makes one attempt, and its caller retries. The caller runs one
// attempt at a time for an article, and keeps a [State] for each article and
// site, by which a repeat does no harm.
package site

import (
	"context"
	"time"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/media"
)

// Publisher is one site. It is safe for concurrent use, and its failures may be an [*Error].
type Publisher interface {
	// Publish puts a post on the site, or updates it, moves it to another
	// channel or brings it back, as the attempt's state requires.
	Publish(ctx context.Context, post Post, attempt Attempt) (Result, error)
	// Withdraw takes a post off the site, and does nothing if the state is
	// empty. The post needs no HTML and no media.
	Withdraw(ctx context.Context, post Post, attempt Attempt) (Result, error)
	// Check says in plain words what would keep a post out of a channel, or
	// off the site if channel is empty. The built-in site opens the channel.
	Check(ctx context.Context, channel string) error
}

// Post is an article as a site needs it. Its strings are plain text, but for HTML.
type Post struct {
	// ID is the infoId, which no other article has. Account is the webappcode.
	ID, Account string
	// Channel is the site's channel.
	Channel                string
	Title, Author, Summary string
	// HTML is content.Body.HTML, and Cover an address or empty. Both have the media's original addresses.
	HTML, Cover string
	// Media has the copies made so far, by original address, the cover's included.
	Media map[string]media.File
	// SourceURL is the article on WeChat, or empty.
	SourceURL string
	// PublishedAt must be set, and the same in every attempt.
	PublishedAt time.Time
	Draft       bool
}

// State is what a site remembers of one article, in under 4 KiB. It is empty at first.
type State []byte

// Attempt is one try at one article.
type Attempt struct {
	// State is the last one stored, by Checkpoint or from a [Result].
	State State
	// Force says that a person asked for this: write even if nothing changed,
	// and bring back a post that was removed on the site.
	Force bool
	// Checkpoint runs write in a transaction on Pawl's database, and stores the
	// state that it returns in the same one. It fails if the job is no longer held.
	Checkpoint func(ctx context.Context, write func(ctx context.Context, tx *db.Tx) (State, error)) error
}

// Result is a finished attempt.
type Result struct {
	// State is to be stored in the transaction that completes the attempt.
	State State
	// Commit, unless it is nil, must run in that transaction too.
	Commit func(ctx context.Context, tx *db.Tx) error
	// URL is the post's address, or empty if it has none that is known. On the
	// built-in site with no public URL, it is a path.
	URL string
	// Warnings say what the site did not take, for the log.
	Warnings []string
	// Incomplete says that a medium did not arrive, and may if the post is published again.
	Incomplete bool
}
