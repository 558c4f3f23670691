package content

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// marks are how a piece of text is set.
type marks struct {
	bold, italic, struck bool
	plain                bool // in a heading, which is bold already
	cell                 bool // in a table
	link                 string
}

// within returns the marks inside n. Editors set text in bold by style more often than by tag.
func (m marks) within(n *html.Node) marks {
	switch n.Data {
	case "b", "strong":
		m.bold = true
	case "i", "em":
		m.italic = true
	case "s", "del":
		m.struck = true
	case "a":
		if m.link = attr(n, "href"); strings.HasPrefix(m.link, "#") {
			m.link = "" // Markdown keeps no ids
		}
	}
	if weight := cleanStyle(n).get("font-weight"); weight != "" && weight != "inherit" {
		m.bold = strings.HasPrefix(weight, "bold") || number(weight) >= 600
	}
	return m
}

// delimiter picks one emphasis, as nested ones are read differently from one renderer to the next.
func (m marks) delimiter() string {
	switch {
	case m.struck:
		return "~~"
	case m.bold && !m.plain:
		return "**"
	case m.italic:
		return "*"
	}
	return ""
}

type runKind int

const (
	words runKind = iota
	codeSpan
	lineBreak
	ready // Markdown already
)

type run struct {
	kind runKind
	text string
	marks
}

var (
	spaces      = regexp.MustCompile(`[ \t\n\x{a0}]+`)
	bareAddress = regexp.MustCompile(`https?://[\w.~:/?#@!$&*+,;=%-]*[\w/#=~-]`)
	// Braces go as references, so that neither Hugo nor Hexo finds a tag. Bars are escaped by the table.
	escapeMarkdown = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "~", `\~`, "#", `\#`,
		"<", "&lt;", "{", "&#123;")
	// blockMarker matches the start of a line that would begin a block, up to the sign to escape.
	blockMarker = regexp.MustCompile(`^(?:\d+[.)](?:\s|$)|[-+=>:|])`)
)

// escapeEntities keeps what looks like a character reference from being read as one.
func escapeEntities(text string) string {
	return entity.ReplaceAllStringFunc(text, func(match string) string { return "&amp;" + match[1:] })
}

func escapeWords(text string) string { return escapeMarkdown.Replace(escapeEntities(text)) }

func destination(address string) string {
	return "(" + escapeEntities(escapeAddress.Replace(address)) + ")"
}

func picture(alt, source string) string { return "![" + escapeWords(alt) + "]" + destination(source) }

// backticks returns a fence that is longer than any in code.
func backticks(code string, least int) string {
	length := 0
	for _, c := range []byte(code) {
		if length++; c != '`' {
			length = 0
		}
		least = max(least, length+1)
	}
	return strings.Repeat("`", least)
}

// writeRuns returns a paragraph. Two line breaks in a row begin another.
func writeRuns(runs []run) string {
	var out strings.Builder
	breaks := 0
	for start, end := 0, 0; start < len(runs); start = end + 1 {
		for end = start; end < len(runs) && runs[end].kind != lineBreak; {
			end++
		}
		if line := strings.TrimSpace(writeLine(linkAddresses(merge(runs[start:end])))); line != "" {
			if out.Len() > 0 {
				out.WriteString([]string{"  \n", "\n\n"}[min(breaks, 2)-1])
			}
			if marker := strings.TrimSpace(blockMarker.FindString(line)); marker != "" {
				line = line[:len(marker)-1] + `\` + line[len(marker)-1:]
			}
			out.WriteString(line)
			breaks = 0
		}
		breaks++
	}
	return out.String()
}

// merge joins neighbours that are set alike, for editors cut a sentence into many spans.
func merge(runs []run) (merged []run) {
	for len(runs) > 0 {
		r := runs[0]
		var text strings.Builder
		for len(runs) > 0 && runs[0].kind == r.kind && runs[0].link == r.link && runs[0].delimiter() == r.delimiter() {
			text.WriteString(runs[0].text)
			runs = runs[1:]
		}
		if r.text = spaces.ReplaceAllString(text.String(), " "); r.kind == codeSpan && strings.TrimSpace(r.text) == "" {
			r.kind, r.text = words, " "
		}
		if r.kind == codeSpan && r.cell && strings.Contains(r.text, `\|`) {
			r.kind = words // to some renderers that bar would end the cell, and the rest would be HTML
		}
		if r.text != "" {
			merged = append(merged, r)
		}
	}
	return merged
}

// linkAddresses makes links of the addresses in words that need an escape, at which a renderer's own link would break.
func linkAddresses(runs []run) (linked []run) {
	for _, r := range runs {
		at := 0
		if r.kind == words && r.link == "" {
			for _, span := range bareAddress.FindAllStringIndex(r.text, -1) {
				if address := r.text[span[0]:span[1]]; escapeWords(address) != address {
					link := run{text: address, marks: r.marks}
					link.link = address
					linked, at = append(linked, run{text: r.text[at:span[0]], marks: r.marks}, link), span[1]
				}
			}
		}
		r.text = r.text[at:]
		linked = append(linked, r)
	}
	return slices.DeleteFunc(linked, func(r run) bool { return r.text == "" })
}

// raised returns a sup or a sub in Unicode's own figures, or "" if it has other signs. Else 10³ would read as 103.
func raised(n *html.Node) string {
	const plain = "0123456789+-"
	figures, text := []rune("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"), textOf(n)
	if n.Data == "sub" {
		figures = []rune("₀₁₂₃₄₅₆₇₈₉₊₋")
	}
	if strings.Trim(text, plain) != "" || find(n, func(n *html.Node) bool { return n.Data == "a" || n.Data == "img" }) != nil {
		return ""
	}
	return strings.Map(func(r rune) rune { return figures[strings.IndexRune(plain, r)] }, text)
}

func writeLine(runs []run) string {
	var out []byte
	for start, end := 0, 0; start < len(runs); start = end {
		var text strings.Builder
		for end = start; end < len(runs) && runs[end].link == runs[start].link; end++ {
			text.WriteString(writeRun(runs, end))
		}
		if link := runs[start].link; link != "" && strings.TrimSpace(text.String()) != "" {
			if last := len(out) - 1; last >= 0 && out[last] == '!' {
				out = append(out[:last], `\!`...) // or the link would be a picture
			}
			out = append(out, "["+text.String()+"]"+destination(link)...)
		} else {
			out = append(out, text.String()...)
		}
	}
	return string(out)
}

func writeRun(runs []run, i int) string {
	r := runs[i]
	switch r.kind {
	case ready:
		return r.text
	case codeSpan:
		code := strings.TrimSpace(r.text)
		fence := backticks(code, 1)
		if len(fence) > 1 {
			code = " " + code + " "
		}
		before, after, _ := strings.Cut(r.text, strings.TrimSpace(r.text))
		return before + fence + code + fence + after
	}
	if r.delimiter() == "" {
		return escapeWords(r.text)
	}
	// A delimiter between a letter and punctuation is not read as one, and Chinese has no spaces to help.
	left, right := unicode.IsSpace, unicode.IsSpace
	if i > 0 && touches(runs[i-1], utf8.DecodeLastRuneInString) {
		left = notLetter
	}
	if i+1 < len(runs) && touches(runs[i+1], utf8.DecodeRuneInString) {
		right = notLetter
	}
	tail := strings.TrimLeftFunc(r.text, left)
	core := strings.TrimRightFunc(tail, right)
	if core == "" {
		return escapeWords(r.text)
	}
	return escapeWords(r.text[:len(r.text)-len(tail)]) + r.delimiter() + escapeWords(core) + r.delimiter() + escapeWords(tail[len(core):])
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }

// touches reports whether a neighbour's nearest character keeps punctuation from standing inside a delimiter.
func touches(neighbour run, nearest func(string) (rune, int)) bool {
	c, _ := nearest(neighbour.text)
	return neighbour.kind == words && !unicode.IsSpace(c) && (neighbour.delimiter() != "" || !unicode.IsPunct(c))
}
