package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site/media"
)

const (
	// uploadPatience is how long an article waits for an unanswered upload before its text goes on without it.
	uploadPatience = 30 * time.Second
	lookAgain      = 3 * time.Second
)

type wordpressSite struct {
	place
	client *restClient
}

// wordpressState has the status and the channel that were last sent. They are
// sent again only when they change, so what an editor chose stands.
type wordpressState struct {
	// Home is the site that ID belongs to. At another address the post is looked for by its slug.
	Home    string `json:"home"`
	ID      int64  `json:"id"`
	Status  string `json:"status,omitzero"`
	Channel string `json:"channel,omitzero"`
}

type postFields struct {
	Title         string  `json:"title,omitzero"`
	Content       string  `json:"content,omitzero"`
	Excerpt       *string `json:"excerpt,omitzero"`
	Slug          string  `json:"slug,omitzero"`
	Status        string  `json:"status,omitzero"`
	DateGMT       string  `json:"date_gmt,omitzero"`
	Categories    []int64 `json:"categories,omitzero"`
	FeaturedMedia *int64  `json:"featured_media,omitzero"`
}

func newWordPress(at place, config WordPress) Publisher {
	w := &wordpressSite{at, newRESTClient(config)}
	at.closers = append(at.closers, w.client.transport.CloseIdleConnections)
	if at.tidyings == nil {
		at.tidyings = pawl.NewQueue[tidyJob](at.options.Client, tidyQueue)
		at.tidyings.Handle(at.tidy)
	}
	return w
}

// inert keeps WordPress from running bracketed text as a shortcode. It would decode the decimal form.
func inert(markup string) string { return strings.ReplaceAll(markup, "[", "&#x5B;") }

func plainText(text string) string {
	return inert(html.EscapeString(strings.ToValidUTF8(text, "\uFFFD")))
}

// current returns the article's post, whose ID is 0 if it has none.
func (w *wordpressSite) current(ctx context.Context, post Post, state wordpressState) (found item, err error) {
	if state.ID != 0 && state.Home == w.client.home {
		err = w.client.call(ctx, request{http.MethodGet, fmt.Sprint(postsRoute, "/", state.ID), itemQuery(), nil}, &found)
		if refusalOf(err).Code != "rest_post_invalid_id" {
			return found, err
		}
	}
	all, err := w.find(ctx, postsRoute, post.slug())
	if len(all) > 0 {
		found = all[0]
	}
	return found, err
}

func (w *wordpressSite) Publish(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err := cmp.Or(err, post.check()); err != nil {
		return Result{}, err
	}
	if _, err := w.client.signIn(ctx); err != nil {
		return Result{}, err
	}
	state := stored.WordPress
	existing, err := w.current(ctx, post, state)
	if err != nil {
		return Result{}, err
	}
	if existing.ID == 0 || existing.Status == "trash" {
		if state.Status != "" && state.Home == w.client.home && !attempt.Force {
			return Result{State: attempt.State, Warnings: []string{
				"the post was deleted in WordPress, and is left so: sync it with force to bring it back"}}, nil
		}
		state = wordpressState{}
	}
	fields, result, err := w.fields(ctx, post, state)
	if err != nil {
		return Result{}, err
	}
	if existing.ID == 0 {
		// Only an empty draft is ever created, so a request that arrives late shows nothing to readers.
		existing, err = w.createOnce(ctx, post.slug(), request{http.MethodPost, postsRoute, itemQuery(),
			postFields{Title: fields.Title, Slug: post.slug(), Status: "draft"}})
		if _, waiting := errors.AsType[underWay](err); waiting && !refusalOf(err).unknown {
			return Result{}, &Error{Err: err, Wait: lookAgain}
		} else if err != nil {
			return Result{}, err
		}
	}
	state.Home, state.ID = w.client.home, existing.ID
	if err := attempt.save(ctx, states{WordPress: state}); err != nil {
		return Result{}, err
	}
	var saved item
	if err := w.client.call(ctx, request{http.MethodPost, fmt.Sprint(postsRoute, "/", state.ID), itemQuery(), fields}, &saved); err != nil {
		return Result{}, err
	}
	if lost := strings.Count(fields.Content, "<") - strings.Count(saved.Content.Raw, "<"); lost > 0 {
		result.Warnings = append(result.Warnings, "WordPress removed some of the article's markup: an Editor or Administrator may keep it all")
	}
	state.Status, state.Channel = cmp.Or(fields.Status, state.Status), post.Channel
	if result.State = (states{WordPress: state}).encode(); isLink(saved.Link) {
		result.URL = saved.Link
	}
	return result, nil
}

// fields uploads the post's media, and returns what to write to it.
func (w *wordpressSite) fields(ctx context.Context, post Post, state wordpressState) (fields postFields, result Result, err error) {
	fields = postFields{
		Title: plainText(post.Title), Excerpt: new(plainText(post.Summary)), DateGMT: post.PublishedAt.UTC().Format("2006-01-02T15:04:05"),
	}
	status := "publish"
	if post.Draft {
		status = "draft"
	}
	if status != state.Status {
		fields.Status = status
	}
	if post.Channel != state.Channel {
		id, err := w.category(ctx, post.Channel)
		if err == nil && id == 0 {
			id, err = w.addCategory(ctx, post.Channel)
		}
		if err != nil {
			return fields, result, err
		}
		fields.Categories = []int64{id}
	}
	uploaded, err := w.upload(ctx, post, &result)
	if err != nil {
		return fields, result, err
	}
	if cover, ok := uploaded[mediaSlug(post.Media[post.Cover])]; ok {
		fields.FeaturedMedia = &cover.ID
	}
	// What WordPress does not take, Pawl serves if it can be reached.
	var served []media.File
	target := post.target(func(file media.File) string {
		if there, ok := uploaded[mediaSlug(file)]; ok || w.options.PublicURL == "" {
			return there.SourceURL
		}
		served = append(served, file)
		return w.served(file)
	})
	target.WordPress = true
	body, err := post.convert(content.Render, target)
	// As a block of HTML, it is spared the paragraphs and line breaks that WordPress would add.
	fields.Content = "<!-- wp:html -->\n" + inert(body) + "\n<!-- /wp:html -->"
	result.Commit = func(ctx context.Context, tx *db.Tx) error { return w.show(ctx, tx, post, served) }
	return fields, result, err
}

func mediaSlug(file media.File) string { return strings.TrimSuffix(file.Name, path.Ext(file.Name)) }

// upload returns, by slug, the post's media that WordPress has. A file that it refuses is noted in result.
func (w *wordpressSite) upload(ctx context.Context, post Post, result *Result) (map[string]item, error) {
	var slugs []string
	for _, file := range post.files() {
		slugs = append(slugs, mediaSlug(file))
	}
	found, err := w.find(ctx, mediaRoute, slugs...)
	if err != nil {
		return nil, err
	}
	uploaded := map[string]item{}
	for _, there := range found {
		uploaded[there.Slug] = there
	}
	var wait error
	for _, file := range post.files() {
		slug := mediaSlug(file)
		if _, ok := uploaded[slug]; ok {
			continue
		}
		q := itemQuery()
		q.Set("slug", slug) // or it would come from a title in the file's own metadata
		made, err := w.createOnce(ctx, slug, request{http.MethodPost, mediaRoute, q, upload{file.Name, file.Type, w.media.Reader(ctx, file)}})
		pending, waiting := errors.AsType[underWay](err)
		switch status := refusalOf(err).status; {
		case err == nil:
			uploaded[slug] = made
		case waiting && pending.age < uploadPatience:
			wait = &Error{Err: pending, Wait: lookAgain}
		case !waiting && (status == 0 || isOutage(status)):
			return nil, err
		default:
			hopeless := status == http.StatusRequestEntityTooLarge || file.Type == "image/svg+xml"
			result.Incomplete = result.Incomplete || !hopeless
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s was not uploaded: %v", file.Name, strings.ReplaceAll(err.Error(), "\n", "; ")))
		}
	}
	return uploaded, wait
}

// category returns the id of the one whose slug, name or id is channel, or 0.
func (w *wordpressSite) category(ctx context.Context, channel string) (int64, error) {
	filters := []url.Values{{"slug[]": {channel}}, {"search": {strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(channel)}}}
	if _, err := strconv.ParseUint(channel, 10, 63); err == nil {
		filters = append(filters, url.Values{"include": {channel}})
	}
	for _, filter := range filters {
		filter.Set("per_page", "100")
		var found []struct {
			ID   int64  `json:"id"`
			Slug string `json:"slug"`
			Name string `json:"name"`
		}
		if err := w.client.call(ctx, request{http.MethodGet, "wp/v2/categories", filter, nil}, &found); err != nil {
			return 0, err
		}
		for _, c := range found {
			// WordPress's own match is loose: C++ finds C.
			slug, _ := url.PathUnescape(c.Slug)
			if strings.EqualFold(slug, channel) || strings.EqualFold(html.UnescapeString(c.Name), channel) || filter.Has("include") && fmt.Sprint(c.ID) == channel {
				return c.ID, nil
			}
		}
	}
	return 0, nil
}

func (w *wordpressSite) addCategory(ctx context.Context, channel string) (int64, error) {
	var made item
	err := w.client.call(ctx, request{http.MethodPost, "wp/v2/categories", nil, map[string]string{"name": channel}}, &made)
	switch failure := refusalOf(err); failure.Code {
	case "term_exists":
		return failure.Data.TermID, nil
	case "rest_cannot_create":
		return 0, noCategory(channel)
	}
	return made.ID, err
}

func noCategory(channel string) error {
	return permanent("WordPress has no category %q, and this user may not add one: add it there, or make the user an Editor", channel)
}

func (w *wordpressSite) Withdraw(ctx context.Context, post Post, attempt Attempt) (Result, error) {
	stored, err := attempt.states()
	if err != nil || stored.WordPress.ID == 0 {
		return Result{State: attempt.State}, err
	}
	if _, err := w.client.signIn(ctx); err != nil {
		return Result{}, err
	}
	existing, err := w.current(ctx, post, stored.WordPress)
	if err != nil {
		return Result{}, err
	}
	// Without a status, a post in the bin is known to be there by Pawl's doing.
	stored.WordPress.Status, stored.WordPress.Channel = "", ""
	if existing.ID != 0 && existing.Status != "trash" {
		stored.WordPress.Home, stored.WordPress.ID = w.client.home, existing.ID
		if err := attempt.save(ctx, stored); err != nil {
			return Result{}, err
		}
		if err = w.remove(ctx, postsRoute, existing.ID, url.Values{"_fields": {"id"}}); refusalOf(err).Code == "rest_trash_not_supported" {
			err = w.client.call(ctx, request{http.MethodPost, fmt.Sprint(postsRoute, "/", existing.ID), itemQuery(), postFields{Status: "draft"}}, &existing)
		}
	}
	return Result{State: stored.encode(), Commit: w.hide(post)}, err
}

func (w *wordpressSite) Check(ctx context.Context, channel string) error {
	user, err := w.client.signIn(ctx)
	switch err := cmp.Or(checkChannel(channel), err); {
	case err != nil:
		return err
	case !user.Can.Publish || !user.Can.Upload:
		return permanent("this WordPress user may not publish posts and upload files: make it an Editor")
	case channel == "" || user.Can.Categories:
		return nil
	}
	id, err := w.category(ctx, channel)
	if err == nil && id == 0 {
		return noCategory(channel)
	}
	return err
}
