package webhook

import (
	"encoding/base64"
	"html"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const (
	maxExcerpt = 512

	// minToken is the length from which one path segment or query value is hidden
	// on its own. Hiding shorter ones, like "v1", would garble ordinary text.
	minToken = 8
)

// A redactor makes an endpoint's text fit to store. Error pages often quote
// the request, and a webhook's URL is often a credential.
type redactor struct{ hide *strings.Replacer }

func newRedactor(u *url.URL, secret string) redactor {
	private := []string{secret, strings.TrimPrefix(secret, "whsec_"), u.RequestURI(), u.EscapedPath(), u.Path, u.RawQuery}
	if u.User != nil {
		password, _ := u.User.Password()
		basic := base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
		private = append(private, u.User.String(), u.User.Username(), password, basic)
	}
	tokens := strings.Split(u.Path, "/")
	for _, values := range u.Query() {
		tokens = append(tokens, values...)
	}
	for _, token := range tokens {
		if len(token) >= minToken {
			escaped := url.QueryEscape(token)
			private = append(private, token, escaped, url.QueryEscape(escaped)) // a page may link back to the request
		}
	}
	for _, text := range private {
		private = append(private, html.EscapeString(text))
	}

	// A Replacer takes the first that matches, so the longest go first.
	slices.SortFunc(private, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, text := range private {
		if text != "" && text != "/" {
			pairs = append(pairs, text, "[hidden]")
		}
	}
	return redactor{strings.NewReplacer(pairs...)}
}

// excerpt returns the start of text as one line of printable UTF-8.
func (r redactor) excerpt(text string) string {
	// Hide before cutting, which could leave half of a secret.
	words := strings.FieldsFunc(r.hide.Replace(text), func(c rune) bool {
		return c == ' ' || c == unicode.ReplacementChar || !unicode.IsPrint(c)
	})
	line := strings.Join(words, " ")
	if len(line) > maxExcerpt {
		return strings.ToValidUTF8(line[:maxExcerpt], "") + "..."
	}
	return line
}

// Redact returns the start of text, as one line without the secret or the
// private parts of u. It is for senders that sign in another way.
func Redact(u *url.URL, secret, text string) string { return newRedactor(u, secret).excerpt(text) }
