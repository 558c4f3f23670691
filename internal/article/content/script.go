package content

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	jsinput "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// value is a literal in a script. Numbers and booleans are text.
type value struct {
	text   string
	fields map[string]value
	items  []value
}

func (v value) isZero() bool { return v.text == "" && v.fields == nil && v.items == nil }

func (v value) has(key string) bool {
	_, ok := v.fields[key]
	return ok
}

// get follows keys downwards, and returns the zero value if one is missing.
func (v value) get(path ...string) value {
	for _, key := range path {
		v = v.fields[key]
	}
	return v
}

var (
	dataAssignment = regexp.MustCompile(`^\s*=\s*\{`)
	// declaration ends where a variable's name begins.
	declaration = regexp.MustCompile(`\b(?:(?:var|let|const)\s+|(?:window|d)\.)$`)
	// assignment reaches from a name to the first literal that is not empty, over what WeChat's templates put between.
	assignment = regexp.MustCompile(`^\s*=(?:\s|""|''|\|\||\(|JsDecode|htmlDecode|window\.\w+\s*(?:=|\|\|)|xml\s*\?[^:]*:)*(?:"[^"]|'[^']|\[\s*[^\s\]])`)
	property   = regexp.MustCompile(`^\s*:\s*['"]([\w=+/-]+)['"]`)
)

// mentions yields the text before and after each place where a script has name.
func (d *document) mentions(name string) iter.Seq2[[]byte, []byte] {
	return func(yield func(before, after []byte) bool) {
		for _, rest := range d.scripts {
			for {
				before, after, found := bytes.Cut(rest, []byte(name))
				if !found {
					break
				}
				if !yield(before, after) {
					return
				}
				rest = after
			}
		}
	}
}

// head bounds what a pattern is tried on.
func head(text []byte) []byte { return text[:min(len(text), 400)] }

// maxTries bounds how often text that only looks like an assignment is read.
const maxTries = 8

func (d *document) readData() value {
	tries := 0
	for _, after := range d.mentions("window.cgiDataNew") {
		lead := dataAssignment.Find(head(after))
		if lead == nil {
			continue
		}
		// An article's own words cannot pass for the data: their quotes are escaped.
		if data := readLiteral(after[len(lead)-1:]); data.get("bizuin").text != "" || data.get("content_noencode").text != "" {
			return data
		}
		if tries++; tries == maxTries {
			break
		}
	}
	return value{}
}

// variable returns the first text or list that a script assigns to one of names.
func (d *document) variable(names ...string) value {
	for _, name := range names {
		for before, after := range d.mentions(name) {
			if !bytes.HasPrefix(bytes.TrimLeft(head(after), " \t"), []byte("=")) || !declaration.Match(before[max(0, len(before)-16):]) {
				continue
			}
			if lead := assignment.Find(head(after)); lead != nil {
				// The match ends with the literal's opening sign and its first character.
				_, last := utf8.DecodeLastRune(lead)
				return readLiteral(after[bytes.LastIndexAny(lead[:len(lead)-last], `"'[`):])
			}
		}
	}
	// Posts that are not articles may give their data as defaults: mid: d.mid ? d.mid : '1'.
	for _, name := range names {
		for _, after := range d.mentions(name + ": d." + name + " ? d." + name + " : ") {
			return readLiteral(after)
		}
	}
	return value{}
}

// scriptField returns the first token that any object in any script has under key.
func (d *document) scriptField(key string) string {
	for _, after := range d.mentions(key) {
		if match := property.FindSubmatch(head(after)); match != nil {
			return string(match[1])
		}
	}
	return ""
}

// readLiteral reads the string, list or object that script begins with, and runs nothing.
// It returns the zero value if the script ends first.
func readLiteral(script []byte) value {
	r := literalReader{lexer: js.NewLexer(jsinput.NewInputBytes(slices.Clip(script)))}
	r.next()
	if v := r.literal(0); !r.failed {
		return v
	}
	return value{}
}

type literalReader struct {
	lexer  *js.Lexer
	kind   js.TokenType
	text   []byte
	tokens int
	failed bool
}

func (r *literalReader) next() {
	afterOperand := r.kind == js.StringToken || r.kind == js.CloseParenToken || js.IsNumeric(r.kind) || js.IsIdentifierName(r.kind)
	for {
		r.kind, r.text = r.lexer.Next()
		if r.kind == js.DivToken && !afterOperand {
			r.kind, r.text = r.lexer.RegExp()
		}
		r.tokens++
		r.failed = r.failed || r.kind == js.ErrorToken || r.tokens > maxTokens
		if r.failed || r.kind != js.WhitespaceToken && r.kind != js.LineTerminatorToken && r.kind != js.CommentToken && r.kind != js.CommentLineTerminatorToken {
			return
		}
	}
}

// literal reads the literal that begins at the current token, and stops on its last.
func (r *literalReader) literal(depth int) (v value) {
	const maxDepth = 64
	r.failed = r.failed || depth > maxDepth
	switch {
	case r.kind == js.StringToken:
		v.text = unquote(string(r.text[1 : len(r.text)-1]))
	case js.IsNumeric(r.kind) || r.kind == js.TrueToken || r.kind == js.FalseToken:
		v.text = string(r.text)
	case r.kind == js.OpenBracketToken:
		for more := true; more && !r.failed; more = r.kind == js.CommaToken {
			if item := r.expression(depth + 1); !item.isZero() {
				v.items = append(v.items, item)
			}
		}
	case r.kind == js.OpenBraceToken:
		v.fields = map[string]value{}
		for more := true; more && !r.failed; more = r.kind == js.CommaToken {
			if r.next(); r.kind == js.CloseBraceToken {
				break
			}
			key := strings.Trim(string(r.text), `"'`)
			if field := r.expression(depth + 1); depth == 0 || !field.isZero() {
				v.fields[key] = field
			}
		}
	}
	return v
}

// expression reads past the current token to the comma or bracket that ends an
// expression. Its value is its first operand that is not empty, as in
// JsDecode('a'), '1' * 1 and "" || 'a'.
func (r *literalReader) expression(depth int) (v value) {
	parens, wanted := 0, true
	for r.next(); !r.failed; r.next() {
		switch r.kind {
		case js.CloseBraceToken, js.CloseBracketToken:
			return v
		case js.CommaToken:
			if parens <= 0 {
				return v
			}
		case js.OpenParenToken:
			parens++
		case js.CloseParenToken:
			parens--
		case js.OrToken:
			wanted = v.isZero()
		default:
			isString := r.kind == js.StringToken
			if operand := r.literal(depth); wanted && (isString || !operand.isZero()) {
				v, wanted = operand, false
			}
		}
	}
	return v
}

// unquote decodes the escapes of a JavaScript string.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return validText(quoted)
	}
	var text strings.Builder
	text.Grow(len(quoted))
	for {
		plain, rest, _ := strings.Cut(quoted, `\`)
		text.WriteString(plain)
		if rest == "" {
			return validText(text.String())
		}
		quoted = rest[1:]
		switch c := rest[0]; c {
		case 'x', 'u':
			var char rune
			char, quoted = codePoint(rest)
			if utf16.IsSurrogate(char) && strings.HasPrefix(quoted, `\u`) {
				low, after := codePoint(quoted[1:])
				char, quoted = utf16.DecodeRune(char, low), after
			}
			text.WriteRune(char)
		case 'n', 'r', 't', 'b', 'f', 'v':
			text.WriteByte("\n\r\t\b\f\v"[strings.IndexByte("nrtbfv", c)])
		case '\n':
		default:
			text.WriteByte(c)
		}
	}
}

// codePoint reads the "x41" or "u0041" that text begins with.
func codePoint(text string) (char rune, rest string) {
	end := 3
	if text[0] == 'u' {
		end = 5
	}
	end = min(end, len(text))
	number, err := strconv.ParseUint(text[1:end], 16, 16)
	if err != nil {
		return rune(text[0]), text[1:]
	}
	return rune(number), text[end:]
}
