package content

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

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
	markup, err := screen(strings.ToValidUTF8(strings.TrimPrefix(markup, "\ufeff"), "\uFFFD"))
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
	return root, nil
}

// screen refuses markup that would make too large a tree. It empties scripts,
// frames and comments, so that the parser meets no tag that was not counted.
func screen(markup string) (string, error) {
	var kept strings.Builder
	kept.Grow(len(markup))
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
			kept.WriteString(raw + "</" + name + ">")
		case rawTextTags[name]:
			kept.WriteString("<!---->")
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

// element makes a node with attributes given as names and values. Empty values are left out.
func element(name string, pairs ...string) *html.Node {
	n := &html.Node{Type: html.ElementNode, Data: name}
	for pair := range slices.Chunk(pairs, 2) {
		setAttr(n, pair[0], pair[1])
	}
	return n
}

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

// with appends children to n, and returns n.
func with(n *html.Node, children ...*html.Node) *html.Node {
	for _, child := range children {
		n.AppendChild(child)
	}
	return n
}

// setAttr gives an attribute a value, unless that is empty.
func setAttr(n *html.Node, key, value string) {
	if value == "" {
		return
	}
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		n.Attr[i].Val = value
	} else {
		n.Attr = append(n.Attr, html.Attribute{Key: key, Val: value})
	}
}

// attr returns the first of some attributes that is not blank. The node may be nil.
func attr(n *html.Node, keys ...string) string {
	if n == nil {
		return ""
	}
	for _, key := range keys {
		for _, a := range n.Attr {
			if a.Key == key && strings.TrimSpace(a.Val) != "" {
				return strings.TrimSpace(a.Val)
			}
		}
	}
	return ""
}

func hasClass(n *html.Node, name string) bool {
	classes := attr(n, "class")
	return strings.Contains(classes, name) && slices.Contains(strings.Fields(classes), name)
}

// find returns the first element below n that matches, or nil. The node may be nil.
func find(n *html.Node, matches func(*html.Node) bool) *html.Node {
	if n == nil {
		return nil
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type != html.ElementNode {
			continue
		}
		if matches(child) {
			return child
		}
		if found := find(child, matches); found != nil {
			return found
		}
	}
	return nil
}

func findTag(n *html.Node, name string) *html.Node {
	return find(n, func(n *html.Node) bool { return n.Data == name })
}

// textOf returns a node's text without the space around it. The node may be nil.
func textOf(n *html.Node) string { return strings.TrimSpace(linesOf(n)) }

// linesOf returns a node's text, with a line break for each br and after each block.
func linesOf(n *html.Node) string {
	var text []byte
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		for child := n.FirstChild; child != nil; child = child.NextSibling {
			if child.Type == html.TextNode {
				text = append(text, child.Data...)
			} else if child.Type == html.ElementNode {
				walk(child)
				if child.Data == "br" || blocks[child.Data] && len(text) > 0 && text[len(text)-1] != '\n' {
					text = append(text, '\n')
				}
			}
		}
	}
	if n != nil {
		walk(n)
	}
	return string(text)
}
