package content

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	excerptLength  = 120
	headlineLength = 40
)

var (
	entity = regexp.MustCompile(`&#?\w+;`)
	anyTag = regexp.MustCompile(`<([a-zA-Z][\w:-]*)(?:[\s/][^<>]*)?[<>]`)
	// inlineTag matches the tags that WeChat puts in plain text.
	inlineTag  = regexp.MustCompile(`<(?:a|img|span)\s+[\w-]+=[^<>]*>|</(?:a|span)>|<br\s*/?>`)
	blockStart = regexp.MustCompile(`^\s*<(?:p|section|div)[\s>]`)
	blankLines = regexp.MustCompile(`\n\s*\n`)
)

// validText replaces bytes that are not UTF-8. Checking first is several times faster.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// unescape decodes only references that end in a semicolon, so that "R&notes" stays as it is.
func unescape(text string) string { return entity.ReplaceAllStringFunc(text, html.UnescapeString) }

// isHTML tells markup from plain text, which may have links.
func isHTML(text string) bool {
	for {
		match := anyTag.FindStringSubmatchIndex(text)
		if match == nil {
			return false
		}
		name := strings.ToLower(text[match[2]:match[3]])
		if name != "a" && (atom.Lookup([]byte(name)) != 0 || isWidget(name)) {
			return true
		}
		text = text[match[3]:]
	}
}

// paragraphs turns plain text, which may have links and character references, into HTML.
func paragraphs(text string) string {
	escape := strings.NewReplacer("<", "&lt;", "\n", "<br>", "  ", " \u00a0")
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	var markup strings.Builder
	for _, paragraph := range blankLines.Split(strings.TrimSpace(text), -1) {
		if paragraph == "" {
			continue
		}
		markup.WriteString(`<p style="margin:0 0 1em">`)
		at := 0
		for _, tag := range inlineTag.FindAllStringIndex(paragraph, -1) {
			markup.WriteString(escape.Replace(paragraph[at:tag[0]]) + paragraph[tag[0]:tag[1]])
			at = tag[1]
		}
		markup.WriteString(escape.Replace(paragraph[at:]) + "</p>")
	}
	return markup.String()
}

// oneLine puts a space for each run of line breaks and other control characters.
func oneLine(text string) string {
	lines := strings.FieldsFunc(strings.ReplaceAll(text, "\u00a0", " "), unicode.IsControl)
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.TrimSpace(strings.Join(lines, " "))
}

func shorten(text string, most int) string {
	for at := range text {
		if most--; most < 0 {
			return strings.TrimSpace(text[:at]) + "…"
		}
	}
	return text
}

// headline makes a title of a text's first line, or of as many of its clauses as fit.
func headline(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	short := shorten(line, headlineLength)
	if end := strings.LastIndexAny(short, "，。！？；"); short != line && end > len(short)/3 {
		return short[:end]
	}
	return short
}

// excerpt returns the first words of the author's own, without cards and what is hidden.
func excerpt(root *html.Node) string {
	var text strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		if text.Len() > 40*excerptLength || hasClass(n, cardClass) || isHidden(n) {
			return
		}
		if n.Type == html.TextNode {
			text.WriteString(n.Data)
		}
		for child := range n.ChildNodes() {
			walk(child)
		}
		if n.Type == html.ElementNode && (blocks[n.Data] || n.Data == "br") {
			text.WriteByte(' ')
		}
	}
	walk(root)
	return shorten(strings.Join(strings.Fields(text.String()), " "), excerptLength)
}
