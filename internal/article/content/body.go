package content

import (
	"fmt"
	"net/url"
)

// Body is an article's clean content.
type Body struct {
	// HTML is a safe fragment whose media have their original addresses. Store
	// it, and show it through [Render] or [Markdown].
	HTML string
	// Media lists what to copy, each address once, in order of appearance. The cover is last, unless the body shows it.
	Media []Medium
	// Excerpt is the start of the text, as plain text on one line.
	Excerpt string
	// Unresolved lists the addresses of media that were left out, being relative with no [Source.Base], or not HTTP.
	Unresolved []string
}

// MediumKind tells pictures from sound and film.
type MediumKind string

// The kinds of medium.
const (
	Image MediumKind = "image" // also backgrounds, pictures in SVG, posters and the cover
	Audio MediumKind = "audio"
	Video MediumKind = "video" // a file in a video element; WeChat's own videos become a cover and a link
)

// Medium is a file that a body loads. Its URL is absolute HTTP or HTTPS, on any
// host: whoever fetches it must guard against private addresses. Pictures in
// data: URLs stay in the HTML, and are not listed.
type Medium struct {
	URL  string
	Kind MediumKind
}

// Source says where HTML came from. Every field is optional.
type Source struct {
	Base  string // resolves relative addresses
	URL   string // the article on WeChat, if it is from there: what plays only there links to it, and WeChat's default styles apply
	Cover string // added to Body.Media, in the form that [MediaURL] gives
}

// Clean makes a safe body of an HTML fragment, a whole document or plain text.
// If nothing in it can be seen, Body.HTML is empty.
func Clean(markup string, from Source) (Body, error) {
	if len(markup) <= MaxBodySize && !isHTML(markup) {
		markup = paragraphs(markup)
	}
	return clean(markup, from, from.URL != "")
}

func clean(markup string, from Source, native bool) (Body, error) {
	c := newCleaner(Target{})
	c.native, c.article = native, MediaURL(from.URL)
	if from.Base != "" {
		if MediaURL(from.Base) == "" {
			return Body{}, fmt.Errorf("the base %.80q is not an absolute HTTP or HTTPS address", from.Base)
		}
		c.base, _ = url.Parse(MediaURL(from.Base))
	}
	root, err := c.run(markup)
	if err != nil {
		return Body{}, err
	}
	text, err := c.write(root)
	if err != nil {
		return Body{}, err
	}
	c.medium(from.Cover, Image)
	return Body{HTML: text, Media: c.media, Excerpt: excerpt(root), Unresolved: c.unresolved}, nil
}

// Target says how a site shows a body.
type Target struct {
	// Media returns the address of a medium's copy, which may be relative, or
	// "" if there is none yet. Such a medium is never loaded from its origin: a
	// picture becomes a blank of the same size (in Markdown and for WordPress,
	// a word), a background is left out, and audio and video become a link,
	// unless they are WeChat's, whose card has one.
	// If Media is nil, the original addresses stay.
	Media func(Medium) string
	// WordPress writes only what WordPress's kses filter keeps: hex colours,
	// and links in place of frames.
	WordPress bool
}

// Render returns [Body.HTML] as the target shows it. It cleans its input again, so the result is always safe.
func Render(body string, to Target) (string, error) {
	c := newCleaner(to)
	root, err := c.run(body)
	if err != nil {
		return "", err
	}
	return c.write(root)
}

// Markdown returns [Body.HTML] as GitHub-flavoured Markdown, with no front
// matter, and nothing that Hugo or Hexo would run as a shortcode or a tag.
func Markdown(body string, to Target) (string, error) {
	c := newCleaner(Target{Media: to.Media})
	c.flat = true
	root, err := c.run(body)
	if err != nil {
		return "", err
	}
	return markdown(root), nil
}
