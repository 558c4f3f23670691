package content

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

const (
	maxNesting = 8  // of lists and quotes; deeper ones are not indented further
	maxSpan    = 32 // of a table's cell
)

// markdownWriter turns a flat, clean tree into blocks of Markdown. It writes no HTML at all.
type markdownWriter struct {
	blocks  []string
	runs    []run // the paragraph so far
	nesting int
	inline  bool // in a heading or a cell, where all is one line
}

func markdown(root *html.Node) string {
	text := (&markdownWriter{}).within(root, marks{})
	if text == "" {
		return ""
	}
	return hiddenFromHugo(text) + "\n"
}

// within returns the Markdown of n's children.
func (w *markdownWriter) within(n *html.Node, m marks) string {
	w.children(n, m)
	w.endParagraph()
	return strings.Join(w.blocks, "\n\n")
}

func (w *markdownWriter) nested(n *html.Node, m marks) string {
	return (&markdownWriter{nesting: w.nesting + 1}).within(n, m)
}

func oneLineOf(n *html.Node, m marks) string { return (&markdownWriter{inline: true}).within(n, m) }

func (w *markdownWriter) endParagraph() {
	if text := writeRuns(w.runs); text != "" {
		w.blocks = append(w.blocks, text)
	}
	w.runs = nil
}

func (w *markdownWriter) block(text string) {
	w.endParagraph()
	if text != "" {
		w.blocks = append(w.blocks, text)
	}
}

// gap is the edge of a block.
func (w *markdownWriter) gap() {
	if w.inline {
		w.runs = append(w.runs, run{text: " "})
	} else {
		w.endParagraph()
	}
}

func (w *markdownWriter) children(n *html.Node, m marks) {
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			w.runs = append(w.runs, run{text: child.Data, marks: m})
		} else if m := m.within(child); !w.inlineElement(child, m) && (w.inline || !w.blockElement(child, m)) {
			apart := blocks[child.Data] || hasClass(child, cardClass) || cleanStyle(child).get("display") == "block"
			if apart {
				w.gap()
			}
			if w.children(child, m); apart {
				w.gap()
			}
		}
	}
}

func (w *markdownWriter) inlineElement(n *html.Node, m marks) (done bool) {
	switch {
	case n.Data == "br" && w.inline:
		w.gap()
	case n.Data == "br":
		w.runs = append(w.runs, run{kind: lineBreak})
	case n.Data == "img" && hasClass(n.Parent, cardClass): // an icon, which would be shown at full size
	case n.Data == "img":
		w.runs = append(w.runs, run{kind: ready, text: picture(attr(n, "alt"), attr(n, "src")), marks: marks{link: m.link}})
	case n.Data == "audio" || n.Data == "video":
		if poster := attr(n, "poster"); poster != "" {
			w.runs = append(w.runs, run{kind: ready, text: picture("", poster), marks: marks{link: attr(n, "src")}})
		}
		w.runs = append(w.runs, run{text: "▶ 播放", marks: marks{link: attr(n, "src")}})
	case (n.Data == "code" || n.Data == "kbd" || n.Data == "pre" && w.inline) && findTag(n, "img") == nil && findTag(n, "pre") == nil:
		w.code(n, m)
	case (n.Data == "sup" || n.Data == "sub") && raised(n) != "":
		w.runs = append(w.runs, run{text: raised(n), marks: m})
	default:
		return false
	}
	return true
}

func (w *markdownWriter) code(n *html.Node, m marks) {
	if text := linesOf(n); !w.inline && strings.Contains(strings.TrimSpace(text), "\n") {
		w.codeBlock(n) // some editors write a block with no pre
	} else {
		w.runs = append(w.runs, run{kind: codeSpan, text: text, marks: marks{link: m.link, cell: m.cell}})
	}
}

func (w *markdownWriter) blockElement(n *html.Node, m marks) (done bool) {
	switch {
	case headings[n.Data] && find(n, func(n *html.Node) bool { return n.Data == "pre" || n.Data == "table" }) == nil:
		text := oneLineOf(n, marks{link: m.link, plain: true})
		if textOf(n) != "" && text != "" {
			text = strings.Repeat("#", int(n.Data[1]-'0')) + " " + text
		}
		w.block(text)
	case n.Data == "hr":
		w.block("***") // hyphens could be taken for front matter
	case n.Data == "pre":
		w.codeBlock(n)
	case n.Data == "table" && isGrid(n):
		w.block(oneLineOf(cmp.Or(findTag(n, "caption"), element("caption")), m))
		w.block(table(n, m))
	case w.nesting >= maxNesting:
		return false
	case n.Data == "blockquote":
		w.block(indent(w.nested(n, m), "> ", "> "))
	case n.Data == "ul" || n.Data == "ol":
		w.block(w.list(n, m))
	default:
		return false
	}
	return true
}

func indent(text, first, others string) string {
	var out strings.Builder
	prefix := first
	for line := range strings.Lines(text) {
		if line == "\n" {
			prefix = strings.TrimRight(prefix, " ")
		}
		out.WriteString(prefix + line)
		prefix = others
	}
	return out.String()
}

func (w *markdownWriter) list(list *html.Node, m marks) string {
	count, err := strconv.ParseUint(attr(list, "start"), 10, 24)
	if err != nil {
		count = 1
	}
	var items []string
	separator, margin := "\n", ""
	for child := range list.ChildNodes() {
		text := w.nested(with(element("li"), shallowCopy(child)), m)
		switch {
		case text == "":
			continue
		case child.Data == "ul" && len(items) > 0: // editors put an inner list beside its item
			items = append(items, indent(text, margin, margin))
		case child.Data != "li" && len(items) > 0:
			items = append(items, "\n"+indent(text, margin, margin))
		case child.Data != "li":
			items = append(items, text+"\n")
		default:
			marker := "- "
			if list.Data == "ol" {
				marker = fmt.Sprintf("%d. ", count)
			}
			count++
			margin = strings.Repeat(" ", len(marker))
			items = append(items, indent(text, marker, margin))
		}
		if strings.Contains(text, "\n\n") {
			separator = "\n\n"
		}
	}
	return strings.TrimRight(strings.Join(items, separator), "\n")
}

// shallowCopy returns n with its children and without its siblings, to be read and not changed.
func shallowCopy(n *html.Node) *html.Node {
	return &html.Node{Type: n.Type, Data: n.Data, Attr: n.Attr, FirstChild: n.FirstChild, LastChild: n.LastChild}
}

// codeBlock puts the pictures of a block after it, since a fence cannot hold them.
func (w *markdownWriter) codeBlock(pre *html.Node) {
	for n := range pre.Descendants() {
		if n.Type == html.ElementNode && n.Data == "span" && cleanStyle(n).get("display") == "block" {
			n.Data = "section" // a line
		}
	}
	lines := strings.ReplaceAll(linesOf(pre), "\u00a0", " ")
	if code := strings.TrimRight(strings.TrimLeft(lines, "\n"), "\n \t"); code != "" {
		fence := backticks(code, 3)
		w.block(fence + cmp.Or(language(findTag(pre, "code")), language(pre)) + "\n" + code + "\n" + fence)
	}
	for n := range pre.Descendants() {
		if n.Type == html.ElementNode && n.Data == "img" {
			w.block(picture(attr(n, "alt"), attr(n, "src")))
		}
	}
}

// isGrid tells a table of data from one that lays out other blocks.
func isGrid(table *html.Node) bool {
	cells := 0
	return find(table, func(n *html.Node) bool {
		if n.Data == "td" || n.Data == "th" {
			cells++
		}
		return n.Data == "table" || n.Data == "pre"
	}) == nil && cells > 1
}

// table takes the first row as the heading, which Markdown must have, and pads merged cells.
func table(n *html.Node, m marks) string {
	m.cell = true
	var rows [][]string
	var busyUntil [8 * maxSpan]int // for each column, the first row that no cell above reaches
	columns := 0
	for tr := range n.Descendants() {
		if tr.Type != html.ElementNode || tr.Data != "tr" || tr.FirstChild == nil {
			continue
		}
		var row []string
		for cell := range tr.ChildNodes() {
			for len(row) < len(busyUntil) && busyUntil[len(row)] > len(rows) {
				row = append(row, "")
			}
			text := strings.ReplaceAll(oneLineOf(cell, m.within(cell)), "|", `\|`)
			for range min(max(int(number(attr(cell, "colspan"))), 1), maxSpan) {
				if len(row) < len(busyUntil) {
					busyUntil[len(row)] = len(rows) + min(int(number(attr(cell, "rowspan"))), maxSpan)
				}
				row, text = append(row, text), ""
			}
		}
		rows, columns = append(rows, row), max(columns, len(row))
	}
	var out strings.Builder
	for i, row := range rows {
		if i == 0 {
			row = append(row, make([]string, columns-len(row))...)
		}
		out.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			out.WriteString(strings.Repeat("| --- ", columns) + "|\n")
		}
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// hiddenFromHugo deals with code, the only place where braces are left, and
// where Hugo looks for shortcodes and the end of a summary too. The text goes
// into one of Hugo's shortcode comments, whose ends are in link definitions,
// which no renderer shows. So the code itself is not changed.
func hiddenFromHugo(text string) string {
	if !strings.Contains(text, "{{<") && !strings.Contains(text, "{{%") && !strings.Contains(text, "<!--more-->") {
		return text
	}
	begin, end := "{{</*", "*/>}}"
	if strings.Contains(text, end) && !strings.Contains(text, "*/%}}") {
		begin, end = "{{%/*", "*/%}}"
	}
	// Only a text that has both ends of a comment needs a space of no width.
	text = strings.ReplaceAll(text, end, end[:2]+"\u200b"+end[2:])
	return `[//]: # "` + begin + "\"\n\n" + text + "\n\n[//]: # \"" + end + `"`
}
