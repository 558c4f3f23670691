package alert

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pawl/pawl/internal/webhook"
)

const (
	ellipsis = "…"
	hidden   = "[hidden]"
	// maxReason is in bytes, for one job's error.
	maxReason = 180
)

// oneLine returns text as one line of printable UTF-8, of at most limit bytes.
func oneLine(text string, limit int) string {
	words := strings.FieldsFunc(text, func(c rune) bool { return c == ' ' || c == unicode.ReplacementChar || !unicode.IsPrint(c) })
	line := strings.Join(words, " ")
	if len(line) <= limit {
		return line
	}
	return strings.ToValidUTF8(line[:limit-len(ellipsis)], "") + ellipsis
}

// inert disarms what a chat would read as a mention, a link or a style even in
// a text message, such as <at user_id="all">, <@name> and [text](address).
var inert = strings.NewReplacer("<", "＜", ">", "＞", "@", "＠", "](", "]（", "**", "＊＊", "~~", "～～").Replace

// The groups of these patterns are private. The rest of a match only shows where they are.
var (
	// Any part of a URL but its scheme and host may be a credential.
	webAddresses = regexp.MustCompile(`(?i)\b[a-z][a-z0-9+]*://(?:(\S*)@)?[\w.:\[\]-]*(?:[/?#]([^\s"'<>]*))?`)
	credentials  = regexp.MustCompile(`(?i)(?:(?:passw(?:or)?d|pwd|secret|token|key|sign(?:ature)?|authorization|cookie|密码|密钥|卡密)["']?\s*[=:：]\s*(?:bearer |basic )?|\bbearer )("[^"]*"?|'[^']*'?|\S+)`)
	// The user and password in a connection string with no scheme, as in Go's for MySQL.
	logins = regexp.MustCompile(`([\w.-]+:[^\s/]\S*)@`)
	// A document, such as an endpoint's answer, may quote the request in any form.
	documents = regexp.MustCompile(`(\{.*)`)
	// One of these is taken for a token if it has a digit.
	longWords = regexp.MustCompile(`[\w+/=-]{20,}`)
)

// censor marks bytes of a text as private. Every rule sees the original, so none can blind another.
type censor struct {
	text    string
	private []bool
}

func newCensor(text string) censor { return censor{text, make([]bool, len(text))} }

func (c censor) mark(from, to int) {
	for i := from; i < to; i++ {
		c.private[i] = true
	}
}

func (c censor) markGroups(patterns ...*regexp.Regexp) {
	for _, pattern := range patterns {
		for _, match := range pattern.FindAllStringSubmatchIndex(c.text, -1) {
			for group := range slices.Chunk(match[2:], 2) {
				c.mark(group[0], group[1])
			}
		}
	}
}

// markValue marks each stretch that is value or the start of it, since a long one may have been cut.
func (c censor) markValue(value string) {
	const shortest, start = 4, 12
	for from := 0; len(value) >= shortest; {
		at := strings.Index(c.text[from:], value[:min(len(value), start)])
		if at < 0 {
			return
		}
		at += from
		for from = at; from < len(c.text) && from-at < len(value) && c.text[from] == value[from-at]; from++ {
			c.private[from] = true
		}
	}
}

func (c censor) String() string {
	var kept strings.Builder
	for i := range len(c.text) {
		if !c.private[i] {
			kept.WriteByte(c.text[i])
		} else if i == 0 || !c.private[i-1] {
			kept.WriteString(hidden)
		}
	}
	return kept.String()
}

func hideURLs(text string) string {
	c := newCensor(text)
	c.markGroups(webAddresses)
	return c.String()
}

// quote makes a job's error fit to leave the building: its first line, less
// whatever is in the payload or looks like a credential.
func (s *Service) quote(message string, payload json.RawMessage) string {
	c := newCensor(strings.TrimSpace(message))
	c.markGroups(webAddresses, credentials, logins, documents)
	for _, word := range longWords.FindAllStringIndex(c.text, -1) {
		if strings.ContainsAny(c.text[word[0]:word[1]], "0123456789") {
			c.mark(word[0], word[1])
		}
	}
	for _, value := range valuesIn(payload) {
		c.markValue(value)
	}
	line, _, _ := strings.Cut(c.String(), "\n")
	for _, o := range s.outlets {
		line = webhook.Redact(o.url, o.Secret, line)
	}
	return oneLine(line, maxReason)
}

// valuesIn returns the strings and numbers in a JSON document, less its names.
func valuesIn(document json.RawMessage) (values []string) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return values
		}
		switch value := token.(type) {
		case json.Number:
			values = append(values, string(value))
		case string:
			if !bytes.HasPrefix(bytes.TrimLeft(document[decoder.InputOffset():], " \t\r\n"), []byte(":")) {
				values = append(values, value)
			}
		}
	}
}
