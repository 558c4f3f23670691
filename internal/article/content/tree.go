package content

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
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
			switch child.Type {
			case html.TextNode:
				text = append(text, child.Data...)
			case html.ElementNode:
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
