package console

import (
	"html/template"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Payloads are never decoded, so each number shows as it was written.

const (
	// shownBytes is how much of a value a page shows.
	shownBytes    = 16 << 10
	previewBytes  = 160
	deepestIndent = 16
)

var (
	// A string may lack its end, where the value was cut.
	jsonToken  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?(?:\s*:)?|\{\s*\}|\[\s*\]|[{}\[\],]|[^\s"{}\[\],]+`)
	jsonEscape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\.`)
)

// readable spells out escaped letters, as in the Chinese that PHP and Python write.
func readable(text string) string {
	return jsonEscape.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:], 16, 16)
		if r := rune(code); r > unicode.MaxASCII && unicode.IsPrint(r) {
			return string(r)
		}
		return escape
	})
}

// preview is the start of a value, for one line of a table.
func preview(value []byte) string {
	return readable(clip(previewBytes, string(value[:min(len(value), previewBytes+1)])))
}

type highlighted struct {
	HTML template.HTML
	Cut  bool
}

// highlight indents and colours the start of valid JSON.
func highlight(value []byte) highlighted {
	var out strings.Builder
	depth := 0
	newLine := func() { out.WriteString("\n" + strings.Repeat("  ", min(depth, deepestIndent))) }
	paint := func(class, text string) {
		out.WriteString(`<span class="json-` + class + `">` + template.HTMLEscapeString(readable(text)) + "</span>")
	}
	for _, token := range jsonToken.FindAllString(strings.ToValidUTF8(string(value[:min(len(value), shownBytes)]), "\uFFFD"), -1) {
		switch {
		case token == "{" || token == "[":
			depth++
			fallthrough
		case token == ",":
			out.WriteString(token)
			newLine()
		case token == "}" || token == "]":
			depth = max(0, depth-1)
			newLine()
			out.WriteString(token)
		case token[0] == '{' || token[0] == '[':
			out.WriteString(token[:1] + token[len(token)-1:])
		case token[0] != '"':
			paint("literal", token)
		case strings.HasSuffix(token, ":"):
			paint("name", strings.TrimSpace(strings.TrimSuffix(token, ":")))
			out.WriteString(": ")
		default:
			paint("string", token)
		}
	}
	return highlighted{template.HTML(out.String()), len(value) > shownBytes}
}
