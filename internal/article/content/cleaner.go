package content

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	bodyClass = "pawl-body"
	// bodyStyle clips whatever the article moves, stacks or floats to its own box.
	bodyStyle = "position:relative;z-index:0;overflow:hidden;overflow-wrap:break-word"
)

var (
	blocks = set(`blockquote caption dd details dl dt figcaption figure h1 h2 h3 h4 h5 h6 hr li ol p pre section summary
		table tbody td tfoot th thead tr ul`)
	inlines = set(`a abbr b bdi br cite code col colgroup del dfn em font i ins kbd mark q rp rt ruby s samp small span
		strong sub sup time u var wbr`)
	// These become sections, so that no end tag can close a part of the page around. Other unknown tags become spans.
	sections = set("address article aside center dir div fieldset footer form header hgroup legend listing main menu nav")
	renamed  = map[string]string{"strike": "s", "tt": "code"}
	dropped  = set(`annotation annotation-xml applet area base canvas datalist dialog embed frame frameset input link map meta
		noembed noframes noscript option param script select source style template textarea title track`)
	headings   = set("h1 h2 h3 h4 h5 h6")
	tableParts = set("caption col colgroup tbody td tfoot th thead tr")
	tableFrame = set("colgroup table tbody tfoot thead tr")

	plainAttributes = set(`align bgcolor border cellpadding cellspacing color colspan datetime dir face height lang open
		reversed rowspan scope size span start type valign value width`)
	plainValue = regexp.MustCompile(`^[\pL\pN #%,.:+-]{0,100}$`)
)

// cleaner builds a new tree that has only what is known to be safe. Its output is fit to be its input.
type cleaner struct {
	to      Target
	flat    bool     // the target can show neither SVG nor frames, and cannot hide an element
	base    *url.URL // may be nil
	native  bool     // the markup was written for WeChat's style sheet
	article string   // the article's address on WeChat, or ""

	styles     map[string]style
	sources    map[string]string // for each medium met, where it is loaded from
	media      []Medium
	unresolved []string
	inputSize  int
	addresses  int  // bytes of all addresses made, which a long base or link multiplies
	blockCount int  // blocks made so far
	visible    bool // something can be seen
}

// place is what an element's ancestors mean for it.
type place struct {
	list       string // the list that may take items here: "ul", "dl" or ""
	link       bool
	heading    bool
	code       bool // in a code block
	keepsLines bool // white-space shows line breaks
	reusable   bool // in a part of an SVG that has an id
}

func newCleaner(to Target) *cleaner {
	return &cleaner{to: to, flat: to.WordPress, styles: map[string]style{}, sources: map[string]string{}}
}

func (c *cleaner) run(markup string) (*html.Node, error) {
	source, err := parse(markup)
	if err != nil {
		return nil, err
	}
	c.inputSize = len(markup)
	if first := source.FirstChild; first != nil && first == source.LastChild && hasClass(first, bodyClass) {
		source = first
	} else if body := find(source, func(n *html.Node) bool { return attr(n, "id") == "js_content" }); body != nil &&
		(strings.Contains(attr(body, "style"), "hidden") || find(source, func(n *html.Node) bool { return attr(n, "id") == "js_article" }) != nil) {
		// A page of WeChat's, or its body, was passed on whole. The root is hidden until a script runs.
		body.Attr = nil
		if findTag(source, "meta") != nil {
			source = body
		}
	}
	root := element("section", "class", bodyClass, "style", bodyStyle)
	c.children(root, source, place{})
	if c.addresses > MaxBodySize {
		return nil, errTooLong
	}
	return root, nil
}

func (c *cleaner) children(out, source *html.Node, at place) {
	for n := source.FirstChild; n != nil && c.addresses <= MaxBodySize; n = n.NextSibling {
		if tableFrame[out.Data] && (n.Type != html.ElementNode || !tableParts[n.Data]) {
			continue
		}
		c.node(out, n, at)
	}
}

// node appends to out what is left of n.
func (c *cleaner) node(out, n *html.Node, at place) {
	switch {
	case n.Type == html.TextNode:
		c.text(out, n.Data, at)
	case n.Type != html.ElementNode || dropped[n.Data] || hasClass(n, "code-snippet__line-index"):
	case n.Data == "iframe" || isWidget(n.Data) || hasClass(n, "video_iframe"):
		c.widget(out, n, at)
	case c.flat && c.style(n).get("display") == "none":
	case c.flat && attr(n, "data-formula") != "":
		c.text(out, attr(n, "data-formula"), at)
	case n.Namespace == "svg" && c.flat:
		c.flattenSVG(out, n, at)
	case n.Namespace == "svg":
		c.svg(out, n, at)
	case n.Namespace != "":
		c.children(out, n, at)
	case n.Data == "img":
		c.image(out, n)
	case n.Data == "audio" || n.Data == "video":
		c.player(out, n, at)
	case n.Data == "br" && at.code:
		c.text(out, "\n", at)
	case n.Data == "pre" && !at.code && isCode(n):
		c.codeBlock(out, n, at)
	default:
		c.element(out, n, at)
	}
}

func (c *cleaner) text(out *html.Node, text string, at place) {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\u00a0' && at.code, r == '\n' && c.flat && !at.code && !at.keepsLines:
			return ' '
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return -1
		}
		return r
	}, text)
	c.visible = c.visible || strings.TrimSpace(text) != ""
	for c.flat && !at.code && strings.Contains(text, "\n") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		with(out, textNode(line), element("br"))
	}
	if text != "" {
		out.AppendChild(textNode(text))
	}
}

// tagFor returns the tag that stands for name. It avoids every nesting that a
// browser would read otherwise, for then an end tag could close too much.
func tagFor(name string, out *html.Node, at place) string {
	name = cmp.Or(renamed[name], name)
	switch {
	case sections[name], name == "pre", headings[name] && at.heading, tableParts[name] && !tableFrame[out.Data],
		name == "li" && at.list != "ul", (name == "dd" || name == "dt") && at.list != "dl":
		return "section"
	case name == "a" && at.link, (name == "rt" || name == "rp") && out.Data != "ruby", !blocks[name] && !inlines[name]:
		return "span"
	}
	return name
}

func (c *cleaner) element(out, n *html.Node, at place) {
	made := element(tagFor(n.Data, out, at))
	s := c.style(n)
	if c.native {
		s = asOnWeChat(made, n, s, hasClass(out, bodyClass))
	}
	c.attributes(made, n)
	switch made.Data {
	case "a":
		setAttr(made, "id", cmp.Or(attr(made, "id"), localID(attr(n, "name"))))
		if setAttr(made, "href", c.href(attr(n, "href"))); attr(made, "href") == "" {
			made.Data = "span"
		}
		at.link = made.Data == "a"
	case "ul", "ol":
		at.list = "ul"
	case "dl":
		at.list = "dl"
	case "li", "dd", "dt":
		at.list = ""
	case "table":
		out = scroller(out)
	}
	if n.Data == "center" {
		s = s.fallback(rule{"text-align", "center"})
	}
	if at.code {
		s = styleInCode(n, s)
	} else if space := s.get("white-space"); space != "" || n.Data == "pre" {
		at.keepsLines = strings.HasPrefix(space, "pre") || space == "break-spaces"
	}
	at.heading = at.heading || headings[n.Data]
	setAttr(made, "style", s.String())
	if made.Data == "span" && len(made.Attr) == 0 {
		c.children(out, n, at)
		return
	}
	if blocks[made.Data] {
		c.blockCount++
	}
	before := c.blockCount
	c.children(made, n, at)
	if made.Data == "p" && c.blockCount > before {
		made.Data = "section"
	}
	c.visible = c.visible || strings.Contains(attr(made, "style"), "url(")
	out.AppendChild(made)
}

// asOnWeChat writes out what WeChat's sheet does, for a site's own would distort
// the layout. There, headings have the size of text, so that editors use them
// for paragraphs, and nothing has a margin that it does not ask for.
func asOnWeChat(made, n *html.Node, s style, topLevel bool) style {
	const longestHeading = 60
	if headings[made.Data] {
		if text := textOf(n); utf8.RuneCountInString(text) > longestHeading || strings.HasSuffix(text, "。") {
			made.Data = "p"
		} else if len(s) > 0 {
			return s.fallback(rule{"margin", "0"}, rule{"font-size", "1em"})
		}
	}
	if made.Data == "figure" || len(s) > 0 && (made.Data == "blockquote" || made.Data == "p" && !topLevel) {
		return s.fallback(rule{"margin", "0"})
	}
	return s
}

// attributes copies those that can neither load nor run anything.
func (c *cleaner) attributes(made, n *html.Node) {
	for _, a := range n.Attr {
		switch {
		case a.Key == "id":
			setAttr(made, a.Key, localID(a.Val))
		case a.Key == "title" || a.Key == "data-formula":
			setAttr(made, a.Key, oneLine(a.Val))
		case a.Key == "class" && (a.Val == cardClass || a.Val == scrollerClass):
			setAttr(made, a.Key, a.Val)
		case made.Data == n.Data && plainAttributes[a.Key] && plainValue.MatchString(a.Val):
			if a.Key == "open" || a.Key == "reversed" {
				a.Val = a.Key
			}
			setAttr(made, a.Key, strings.TrimSpace(a.Val))
		}
	}
}

const scrollerClass = "pawl-scroll"

// scroller returns a box in out in which a wide table scrolls, rather than being cut off.
func scroller(out *html.Node) *html.Node {
	if hasClass(out, scrollerClass) {
		return out
	}
	box := element("section", "class", scrollerClass, "style", "overflow:auto")
	out.AppendChild(box)
	return box
}
