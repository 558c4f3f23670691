package content

import (
	"strings"

	"golang.org/x/net/html"
)

var (
	// WordPress's style filter misreads an escaped apostrophe, which html.Render would write.
	escapeAttr = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")
	escapeText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// WordPress runs [shortcodes] in text and in attributes.
	escapeBrackets = strings.NewReplacer("[", "&#91;", "]", "&#93;")
)

// write returns a clean tree as HTML, or "" if it shows nothing.
func (c *cleaner) write(root *html.Node) (string, error) {
	if !c.visible {
		return "", nil
	}
	var out strings.Builder
	out.Grow(c.inputSize)
	if writeNode(&out, root); out.Len() > MaxBodySize {
		return "", errTooLong
	}
	if c.to.WordPress {
		return escapeBrackets.Replace(out.String()), nil
	}
	return out.String(), nil
}

func writeNode(out *strings.Builder, n *html.Node) {
	if out.Len() > MaxBodySize {
		return
	}
	if n.Type == html.TextNode {
		_, _ = escapeText.WriteString(out, n.Data)
		return
	}
	out.WriteByte('<')
	out.WriteString(n.Data)
	for _, a := range n.Attr {
		out.WriteByte(' ')
		out.WriteString(a.Key)
		out.WriteString(`="`)
		_, _ = escapeAttr.WriteString(out, a.Val)
		out.WriteByte('"')
	}
	out.WriteByte('>')
	if voidTags[n.Data] {
		return
	}
	if first := n.FirstChild; n.Data == "pre" && first != nil && strings.HasPrefix(first.Data, "\n") {
		out.WriteByte('\n') // a parser drops the first
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		writeNode(out, child)
	}
	out.WriteString("</" + n.Data + ">")
}
