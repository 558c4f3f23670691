package content

import (
	"cmp"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	languageName  = regexp.MustCompile(`^[\w+#.-]{1,30}$`)
	languageClass = regexp.MustCompile(`(?:^|\s)lang(?:uage)?-(\S+)`)
	// WeChat's own code blocks are coloured by its sheet, through classes.
	tokenColours = map[string]string{
		"keyword": "#b35c00", "string": "#c7254e", "comment": "#8a8f98", "number": "#0a7ec2", "literal": "#0a7ec2",
		"built_in": "#b35c00", "title": "#6f42c1", "attr": "#0a7ec2", "name": "#0a7ec2", "meta": "#8a8f98",
	}
	nativeCodeStyle = []rule{{"margin", "1em 0"}, {"padding", "1em"}, {"font-size", "14px"}, {"line-height", "1.6"},
		{"text-align", "left"}, {"color", "#333"}, {"background-color", "#f7f7f7"}, {"border-radius", "4px"}}
)

// isCode tells a code block from a pre that an editor has put around ordinary paragraphs.
func isCode(pre *html.Node) bool {
	if find(pre, func(n *html.Node) bool { return n.Data == "pre" || n.Data == "table" || headings[n.Data] }) != nil {
		return false
	}
	return findTag(pre, "code") != nil || find(pre, func(n *html.Node) bool { return n.Data == "p" || n.Data == "section" }) == nil
}

// codeBlock writes every editor's code alike: real line breaks and real spaces, so that it can be copied.
func (c *cleaner) codeBlock(out, pre *html.Node, at place) {
	code := findTag(pre, "code")
	s := c.style(pre)
	if strings.Contains(attr(pre, "class"), "code-snippet") {
		s = s.fallback(nativeCodeStyle...)
	}
	if c.to.WordPress && code != nil {
		s = c.liftBox(s, code)
	}
	wrap := "pre"
	if code == nil || s.get("white-space") == "pre-wrap" {
		wrap = "pre-wrap"
	}
	s = s.without("white-space", "overflow", "overflow-x").force("white-space", wrap).force("overflow", "auto")
	made := element("pre", "style", s.String())
	joinLines(pre)
	at.code = true
	c.blockCount++
	c.children(made, pre, at)
	if name := cmp.Or(language(code), language(pre)); name != "" {
		setAttr(cmp.Or(findTag(made, "code"), made), "class", "language-"+name)
	}
	out.AppendChild(made)
}

// liftBox moves a code element's box to its pre, since WordPress may drop the display that makes it a block.
func (c *cleaner) liftBox(pre style, code *html.Node) style {
	var left style
	for _, r := range c.style(code) {
		if strings.HasPrefix(r.name, "background") || strings.HasPrefix(r.name, "padding") {
			pre = pre.force(r.name, r.value)
		} else {
			left = append(left, r)
		}
	}
	setAttr(code, "style", left.force("background-color", "transparent").String())
	return pre
}

func language(n *html.Node) string {
	name := attr(n, "data-lang")
	if match := languageClass.FindStringSubmatch(attr(n, "class")); match != nil {
		name = match[1]
	}
	if !languageName.MatchString(name) {
		return ""
	}
	return name
}

// joinLines makes one code element of WeChat's one a line.
func joinLines(pre *html.Node) {
	var lines []*html.Node
	for n := range pre.ChildNodes() {
		if n.Type == html.ElementNode && n.Data == "code" {
			lines = append(lines, n)
		} else if n.Type == html.ElementNode || strings.TrimSpace(n.Data) != "" {
			return
		}
	}
	if len(lines) < 2 {
		return
	}
	for pre.FirstChild != nil {
		pre.RemoveChild(pre.FirstChild)
	}
	joined := element("code")
	for _, line := range lines {
		ended := strings.HasSuffix(linesOf(line), "\n") // as a blank line is, by its br
		line.Data, line.Attr = "span", nil
		if joined.AppendChild(line); !ended {
			joined.AppendChild(textNode("\n"))
		}
	}
	pre.AppendChild(joined)
}

// styleInCode removes what would undo the block's line breaks, and colours WeChat's tokens.
func styleInCode(n *html.Node, s style) style {
	if token, ok := strings.CutPrefix(attr(n, "class"), "code-snippet__"); ok && tokenColours[token] != "" {
		s = s.fallback(rule{"color", tokenColours[token]})
	}
	if display := s.get("display"); n.Data == "code" && (strings.Contains(display, "box") || strings.Contains(display, "flex")) {
		s = s.force("display", "block")
	}
	return s.without("white-space", "white-space-collapse", "text-wrap", "text-wrap-mode")
}
