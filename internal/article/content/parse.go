package content

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	voidTags    = set("area base br col embed hr img input link meta param source track wbr")
	rawTextTags = set("iframe noembed noframes noscript plaintext script style textarea title xmp")
	// The parser opens these again, in every paragraph, until they are closed.
	formattingTags = set("a b big code em font i nobr s small strike strong tt u")
)

// parse returns a node whose children are markup as a browser reads it.
func parse(markup string) (*html.Node, error) {
	if len(markup) > MaxBodySize {
		return nil, errTooLong
	}
	styles := styleTable{tags: map[string]string{}}
	markup, err := screen(validText(strings.TrimPrefix(markup, "\ufeff")), &styles)
	if err != nil {
		return nil, err
	}
	root := &html.Node{Type: html.ElementNode, Data: "body", DataAtom: atom.Body}
	nodes, err := html.ParseFragment(strings.NewReader(markup), root)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrTooLarge, err) // it fails only on depth
	}
	for _, n := range nodes {
		root.AppendChild(n)
	}
	styles.restore(root)
	return root, nil
}

// styleTable spares the parser the style attributes, which are most of a body
// and few in kind, by putting numbers in their place.
type styleTable struct {
	tags   map[string]string // each distinct start tag, and its short form
	styles []string
}

// shorten returns the short form of raw, the start tag that z is on.
func (t *styleTable) shorten(z *html.Tokenizer, kind html.TokenType, name, raw string) string {
	short, known := t.tags[raw]
	if !known {
		token := html.Token{Type: kind, Data: name}
		for more := true; more; {
			var key, val []byte
			if key, val, more = z.TagAttr(); string(key) == "style" {
				token.Attr = append(token.Attr, html.Attribute{Key: "style", Val: strconv.Itoa(len(t.styles))})
				t.styles = append(t.styles, string(val))
			} else if len(key) > 0 && key[0] != '=' {
				token.Attr = append(token.Attr, html.Attribute{Key: atom.String(key), Val: string(val)})
			}
		}
		short = token.String()
		t.tags[raw] = short
	}
	return short
}

func (t *styleTable) restore(n *html.Node) {
	for i, a := range n.Attr {
		if a.Key == "style" {
			if number, err := strconv.Atoi(a.Val); err == nil && number >= 0 && number < len(t.styles) {
				n.Attr[i].Val = t.styles[number]
			}
		}
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		t.restore(child)
	}
}

// screen refuses markup that would make too large a tree. It empties scripts,
// frames and comments, so that the parser meets no tag that was not counted.
func screen(markup string, styles *styleTable) (string, error) {
	var kept strings.Builder
	kept.Grow(len(markup) / 2)
	var growth growth
	z := html.NewTokenizer(strings.NewReader(markup))
	at, inRawText := 0, false
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		raw := markup[at : at+len(z.Raw())]
		at += len(raw)
		nameBytes, _ := z.TagName()
		name := atom.String(nameBytes)
		opens := kind == html.StartTagToken || kind == html.SelfClosingTagToken
		skip := inRawText
		inRawText = false
		switch {
		case skip && kind == html.TextToken:
		case kind == html.CommentToken || kind == html.DoctypeToken || name == "plaintext" || name == "xmp":
			z.NextIsNotRawText()
			kept.WriteString("<!---->")
		case opens && (rawTextTags[name] || kind == html.SelfClosingTagToken && isWidget(name)):
			// Closed at once: written as <iframe/>, it would swallow the rest of the article.
			if inRawText = kind == html.StartTagToken; !inRawText {
				z.NextIsNotRawText()
			}
			kept.WriteString(styles.shorten(z, kind, name, raw) + "</" + name + ">")
		case rawTextTags[name]:
			kept.WriteString("<!---->")
		case opens:
			kept.WriteString(styles.shorten(z, kind, name, raw))
			growth.tag(kind, name, raw)
		default:
			kept.WriteString(raw)
			growth.tag(kind, name, raw)
		}
		if !growth.step() {
			return "", fmt.Errorf("%w: the HTML has too many tags, or leaves too many open", ErrTooLarge)
		}
	}
	return kept.String(), nil
}

// growth is an upper bound on what the parser builds. A formatting element may
// be copied at every token until it is closed, and is sure to be closed only
// if all within it is well nested.
type growth struct {
	open   []openTag
	leaked map[string]int // by start tag; the parser keeps three of a kind
	weight int            // of the formatting elements that are open or leaked
	tokens int
	copies int
}

type openTag struct{ name, raw string }

func (t openTag) weight() int {
	if !formattingTags[t.name] {
		return 0
	}
	return 1 + len(t.raw)/100
}

func (g *growth) step() (ok bool) {
	g.tokens++
	g.copies += g.weight
	return g.tokens <= maxTokens && g.copies <= 2*maxTokens
}

func (g *growth) tag(kind html.TokenType, name, raw string) {
	last := len(g.open) - 1
	switch {
	case name == "" || voidTags[name]:
	case kind != html.EndTagToken:
		g.open = append(g.open, openTag{name, raw})
		g.weight += g.open[last+1].weight()
	case last >= 0 && g.open[last].name == name:
		g.weight -= g.open[last].weight()
		g.open = g.open[:last]
	default:
		if g.leaked == nil {
			g.leaked = map[string]int{}
		}
		for _, tag := range g.open {
			if g.leaked[tag.raw]++; g.leaked[tag.raw] > 3 {
				g.weight -= tag.weight()
			}
		}
		g.open = g.open[:0]
	}
}
