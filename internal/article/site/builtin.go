package site

import (
	"context"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/site/builtin"
	"github.com/pawl/pawl/internal/article/site/media"
)

// builtinSite writes only in the transaction that completes the attempt.
type builtinSite struct{ place }

func (b builtinSite) Publish(_ context.Context, post Post, _ Attempt) (Result, error) {
	if err := post.check(); err != nil {
		return Result{}, err
	}
	html, _, err := post.render(func(file media.File) string { return b.pages.Path(file.Path()) })
	if err != nil {
		return Result{}, err
	}
	page := builtin.Page{
		Site: b.code, Channel: post.Channel, InfoID: post.ID, Title: post.Title, Author: post.Author, Summary: post.Summary,
		HTML: html, Cover: post.address(post.Cover, media.File.Path), SourceURL: post.SourceURL,
		PublishedAt: post.PublishedAt, Draft: post.Draft,
	}
	result := Result{State: states{Builtin: true}.encode()}
	var shown []media.File
	if !post.Draft {
		result.URL, shown = b.pages.URL(page), post.files()
	}
	result.Commit = func(ctx context.Context, tx *db.Tx) error {
		if err := b.pages.Put(ctx, tx, page); err != nil {
			return err
		}
		return b.show(ctx, tx, post, shown)
	}
	return result, nil
}

func (b builtinSite) Withdraw(_ context.Context, post Post, attempt Attempt) (Result, error) {
	return Result{State: attempt.State, Commit: func(ctx context.Context, tx *db.Tx) error {
		if err := b.pages.Withdraw(ctx, tx, b.code, post.ID); err != nil {
			return err
		}
		return b.show(ctx, tx, post, nil)
	}}, nil
}

func (b builtinSite) Check(ctx context.Context, channel string) error {
	if channel == "feed.xml" || channel == "sitemap.xml" {
		return permanent("the channel cannot be named %s: the site has a page of that name", channel)
	}
	if err := checkChannel(channel); err != nil || channel == "" {
		return err
	}
	return b.options.Store.Tx(ctx, func(tx *db.Tx) error { return b.pages.AddChannel(ctx, tx, b.code, channel) })
}
