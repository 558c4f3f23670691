package site

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/article/content"
	"github.com/pawl/pawl/internal/article/site/media"
)

// place is what every kind of site has: its code, and the node's stores.
type place struct {
	*Sites
	code string
}

// show makes files public for a post, in place of those that were.
func (p place) show(ctx context.Context, tx *db.Tx, post Post, files []media.File) error {
	return p.media.Show(ctx, tx, p.code+"/"+post.ID, files)
}

// hide is the [Result.Commit] of a withdrawal.
func (p place) hide(post Post) func(context.Context, *db.Tx) error {
	return func(ctx context.Context, tx *db.Tx) error { return p.show(ctx, tx, post, nil) }
}

// served is the address of a file on Pawl, for another site to show.
func (p place) served(file media.File) string { return p.options.PublicURL + file.Path() }

// servedWarnings are for a site that is given the addresses of [place.served].
func (p place) servedWarnings(post Post) []string {
	if p.options.PublicURL == "" && len(post.Media) > 0 {
		return []string{"public.url is not set, so the pictures' addresses are paths under /media/: set it, or have the site pass those paths on to Pawl"}
	}
	return nil
}

// files returns each of the post's copies once.
func (p Post) files() []media.File {
	return slices.Compact(slices.SortedFunc(maps.Values(p.Media), func(a, b media.File) int { return strings.Compare(a.Name, b.Name) }))
}

// address returns where the copy of an original is, or "" if there is none.
func (p Post) address(original string, locate func(media.File) string) string {
	if file, copied := p.Media[original]; copied {
		return locate(file)
	}
	return ""
}

func (p Post) target(locate func(media.File) string) content.Target {
	return content.Target{Media: func(m content.Medium) string { return p.address(m.URL, locate) }}
}

// convert runs [content.Render] or [content.Markdown], which fail the same way every time.
func (p Post) convert(with func(string, content.Target) (string, error), to content.Target) (string, error) {
	text, err := with(p.HTML, to)
	if err != nil {
		return "", permanent("convert the article: %w", err)
	}
	return text, nil
}

// render returns the post's HTML, and the addresses of its pictures in order, the cover's last.
func (p Post) render(locate func(media.File) string) (html string, images []string, err error) {
	images = []string{}
	note := func(m content.Medium) string {
		address := p.address(m.URL, locate)
		if address != "" && m.Kind == content.Image && !slices.Contains(images, address) {
			images = append(images, address)
		}
		return address
	}
	html, err = p.convert(content.Render, content.Target{Media: note})
	note(content.Medium{URL: p.Cover, Kind: content.Image})
	return html, images, err
}

// slug names the post in a way that every file system and WordPress leave alone.
func (p Post) slug() string {
	return fmt.Sprintf("wx-%.8x", sha256.Sum256([]byte(p.Account+"\x00"+p.ID)))
}

const maxChannel = 200

// checkChannel accepts an empty channel, which names the whole site.
func checkChannel(channel string) error {
	if len(channel) > maxChannel || channel == "." || channel == ".." ||
		!utf8.ValidString(channel) || strings.ContainsFunc(channel, unicode.IsControl) {
		return permanent(`a channel must be one line of up to %d bytes, and not "." or ".."`, maxChannel)
	}
	return nil
}

func (p Post) check() error {
	if p.ID == "" || p.Channel == "" {
		return permanent("a post needs an id and a channel")
	}
	return checkChannel(p.Channel)
}

// A state is JSON under the name of its kind of site, so that it counts for
// nothing once the site's code is given to another kind.
type states struct {
	Builtin   bool           `json:"builtin,omitzero"`
	Markdown  bool           `json:"markdown,omitzero"`
	WordPress wordpressState `json:"wordpress,omitzero"`
	Table     tableState     `json:"table,omitzero"`
	Webhook   webhookState   `json:"webhook,omitzero"`
}

func (s states) encode() State {
	encoded, _ := json.Marshal(s) // its texts were checked, or came from JSON
	return encoded
}

func (a Attempt) states() (s states, err error) {
	if len(a.State) > 0 && json.Unmarshal(a.State, &s) != nil {
		err = permanent("what Pawl remembers of this article on the site cannot be read")
	}
	return s, err
}

// save stores a state in mid-attempt, and so also proves that the job is still held.
func (a Attempt) save(ctx context.Context, s states) error {
	return a.Checkpoint(ctx, func(context.Context, *db.Tx) (State, error) { return s.encode(), nil })
}
