package content

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	cssinput "github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

var (
	// A property is kept if its name, up to the first hyphen and without a vendor's prefix, is one of these.
	propertyFamilies = set(`align aspect background border bottom box caption clear clip color column columns direction
		display dominant empty fill flex float font gap grid height hyphens justify left letter line list margin max min mix
		object opacity order overflow padding perspective place pointer position right row stop stroke tab table text top
		transform vertical visibility white width word writing z`)
	pictureProperties = set("background background-image border-image border-image-source list-style list-style-image")
	cssFunctions      = set(`rgb rgba hsl hsla oklch calc min max clamp var linear-gradient radial-gradient conic-gradient
		repeating-linear-gradient repeating-radial-gradient gradient from to color-stop matrix matrix3d translate translatex
		translatey translatez translate3d scale scalex scaley scale3d rotate rotatex rotatey rotatez rotate3d skew skewx skewy
		perspective repeat minmax fit-content polygon circle ellipse inset rect`)
	// Other positions escape from the article's box.
	positions    = set("static relative absolute")
	vendorPrefix = regexp.MustCompile(`^-(?:webkit|moz|ms|o)-`)
	rgbColour    = regexp.MustCompile(`(?i)rgba?\(([^()]*)\)`)
)

// rule is one declaration, whose value may end in !important.
type rule struct{ name, value string }

// style is a filtered style attribute. It is shared, so its methods change only copies.
type style []rule

// get returns the last value of a property, in lower case and without its priority.
func (s style) get(name string) string {
	for _, r := range slices.Backward(s) {
		if r.name == name {
			value, _, _ := strings.Cut(r.value, "!")
			return strings.ToLower(strings.TrimSpace(value))
		}
	}
	return ""
}

func (s style) without(names ...string) style {
	named := func(r rule) bool { return slices.Contains(names, r.name) }
	if !slices.ContainsFunc(s, named) {
		return slices.Clip(s)
	}
	return slices.DeleteFunc(slices.Clone(s), named)
}

// force gives a property a value, whatever it had.
func (s style) force(name, value string) style { return append(s.without(name), rule{name, value}) }

// fallback gives values to properties that have none. They come first, so that shorthands overrule them.
func (s style) fallback(rules ...rule) style {
	return append(slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return s.get(r.name) != "" }), s...)
}

func (s style) String() string {
	size := 0
	for _, r := range s {
		size += len(r.name) + len(r.value) + 2
	}
	var text strings.Builder
	text.Grow(size)
	for i, r := range s {
		if i > 0 {
			text.WriteByte(';')
		}
		text.WriteString(r.name)
		text.WriteByte(':')
		text.WriteString(r.value)
	}
	return text.String()
}

// cleanStyle reads back the style of an element of the clean tree, where only a data: address has a semicolon.
func cleanStyle(n *html.Node) (s style) {
	for declaration := range strings.SplitSeq(attr(n, "style"), ";") {
		if name, value, ok := strings.Cut(declaration, ":"); ok {
			s = append(s, rule{name, value})
		}
	}
	return s
}

func isHidden(n *html.Node) bool { return cleanStyle(n).get("display") == "none" }

// style filters an element's style. Editors repeat a few styles thousands of times, so each is parsed once.
func (c *cleaner) style(n *html.Node) style {
	text := attr(n, "style")
	s, known := c.styles[text]
	if !known {
		s = c.parseStyle(text)
		if width := s.get("width"); width != "" && width != "auto" {
			// WeChat's own sheet gives these to every element, and authors rely on it.
			s = s.fallback(rule{"max-width", "100%"}, rule{"box-sizing", "border-box"})
		}
		c.styles[text] = s
	}
	return s
}

type cssToken struct {
	kind css.TokenType
	text string
}

// declarations splits CSS at its semicolons, and drops comments.
func declarations(text string) (all [][]cssToken) {
	var current []cssToken
	lexer := css.NewLexer(cssinput.NewInputString(text))
	for at, count := 0, 0; ; count++ {
		kind, data := lexer.Next()
		token := cssToken{kind, text[at : at+len(data)]}
		at += len(data)
		switch {
		case kind == css.ErrorToken:
			return append(all, current)
		case count > 5000: // far more than any editor writes
			return all
		case kind == css.SemicolonToken:
			all, current = append(all, current), nil
		case kind == css.WhitespaceToken || kind == css.CommentToken:
			if len(current) > 2 {
				current = append(current, cssToken{css.WhitespaceToken, " "})
			}
		default:
			current = append(current, token)
		}
	}
}

func (c *cleaner) parseStyle(text string) (s style) {
	for _, tokens := range declarations(text) {
		if len(tokens) < 3 || tokens[0].kind != css.IdentToken || tokens[1].kind != css.ColonToken {
			continue
		}
		name := strings.ToLower(tokens[0].text)
		bare := unprefixed(name)
		if family, _, _ := strings.Cut(bare, "-"); !propertyFamilies[family] || strings.Trim(name, "-abcdefghijklmnopqrstuvwxyz") != "" {
			continue
		}
		r := rule{name, c.cssValue(bare, tokens[2:])}
		if r.value == "" || bare == "position" && !positions[style{r}.get(name)] {
			continue
		}
		if c.to.WordPress {
			r.value = rgbColour.ReplaceAllStringFunc(r.value, hexColour)
			if (name == "overflow-x" || name == "overflow-y") && (r.value == "auto" || r.value == "scroll") {
				r = rule{"overflow", "auto"} // the only form that every version keeps
			}
		}
		s = append(s, r)
	}
	return s
}

func unprefixed(name string) string {
	if strings.HasPrefix(name, "-") {
		return vendorPrefix.ReplaceAllString(name, "")
	}
	return name
}

// cssValue writes a value again from its tokens, or returns "" if one of them is not known to be harmless.
func (c *cleaner) cssValue(property string, tokens []cssToken) string {
	if !harmless(property, tokens) {
		return ""
	}
	var value strings.Builder
	for i, token := range tokens {
		switch token.kind {
		case css.URLToken:
			value.WriteString(c.cssURL(property, token.text))
		case css.StringToken:
			value.WriteString("'" + token.text[1:len(token.text)-1] + "'")
		case css.WhitespaceToken:
			if i > 0 && tokens[i-1].kind != css.WhitespaceToken {
				value.WriteByte(' ')
			}
		default:
			value.WriteString(token.text)
		}
	}
	return strings.TrimSpace(value.String())
}

func harmless(property string, tokens []cssToken) bool {
	depth := 0
	for _, token := range tokens {
		ok := !strings.Contains(token.text, `\`)
		switch token.kind {
		case css.IdentToken, css.CustomPropertyNameToken, css.NumberToken, css.PercentageToken, css.DimensionToken,
			css.HashToken, css.CommaToken, css.WhitespaceToken:
		case css.URLToken:
			ok = ok && strings.HasSuffix(token.text, ")")
		case css.DelimToken:
			ok = ok && strings.Contains("+-*/!", token.text)
		case css.StringToken:
			last := len(token.text) - 1
			ok = ok && (property == "font" || property == "font-family")
			ok = ok && last > 0 && token.text[last] == token.text[0] && !strings.ContainsAny(token.text[1:last], `"';:<>(){}&`)
		case css.FunctionToken:
			ok = ok && cssFunctions[unprefixed(strings.ToLower(strings.TrimSuffix(token.text, "(")))]
			depth++
		case css.RightParenthesisToken:
			depth--
		default:
			ok = false
		}
		if !ok || depth < 0 {
			return false
		}
	}
	return depth == 0
}

// cssURL rewrites a url() token. "none" keeps the rest of a shorthand, such as its colour.
func (c *cleaner) cssURL(property, token string) string {
	address := strings.Trim(token[len("url("):len(token)-1], "\"' \t\n")
	if id, local := strings.CutPrefix(address, "#"); local && localID(id) != "" {
		return "url(#" + localID(id) + ")"
	}
	if pictureProperties[property] {
		if source := c.medium(address, Image); source != "" {
			return "url(" + source + ")"
		}
	}
	return "none"
}

// hexColour turns rgb() or rgba() into #rrggbb or #rrggbbaa, and leaves alone what it cannot read.
func hexColour(colour string) string {
	channels := strings.FieldsFunc(rgbColour.FindStringSubmatch(colour)[1], func(r rune) bool { return r == ',' || r == ' ' || r == '/' })
	if len(channels) != 3 && len(channels) != 4 {
		return colour
	}
	hex := "#"
	for i, channel := range channels {
		digits, percent := strings.CutSuffix(channel, "%")
		level, err := strconv.ParseFloat(digits, 64)
		switch {
		case err != nil || math.IsNaN(level):
			return colour
		case percent:
			level = level * 255 / 100
		case i == 3:
			level *= 255
		}
		if level = math.Round(min(max(level, 0), 255)); i < 3 || level < 255 {
			hex += fmt.Sprintf("%02x", int(level))
		}
	}
	return hex
}
