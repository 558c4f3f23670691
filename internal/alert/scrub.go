package alert

import (
	"bytes"
	"encoding/json"
	"regexp"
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

var webAddresses = regexp.MustCompile(`(?i)\b([a-z][a-z0-9+]*://)(?:\S*@)?([\w.:\[\]-]*)(?:[/?#][^\s"'<>]*)?`)

// hideURLs leaves only the scheme and the host, since any other part may be a credential.
func hideURLs(text string) string { return webAddresses.ReplaceAllString(text, "$1$2") }

var (
	// A name, which stays, and its value.
	credentials = regexp.MustCompile(`(?i)((?:passw(?:or)?d|pwd|secret|token|key|sign(?:ature)?|authorization|cookie|密码|密钥|卡密)["']?\s*[=:：]\s*(?:bearer |basic )?|\bbearer )("[^"]*"?|'[^']*'?|\S+)`)
	// The user and password in a connection string with no scheme, as in Go's for MySQL.
	logins = regexp.MustCompile(`[\w.-]+:\S+@`)
	// A document, such as an endpoint's answer, may quote the request in any form.
	documents = regexp.MustCompile(`\{.*`)
	longWords = regexp.MustCompile(`[\w+/=-]{20,}`)
)

// quote makes a job's error fit to leave the building: its first line, less
// whatever is in the payload or looks like a credential.
func (s *Service) quote(message string, payload json.RawMessage) string {
	line, _, _ := strings.Cut(hidePayload(strings.TrimSpace(message), payload), "\n")
	line = credentials.ReplaceAllString(hideURLs(line), "${1}"+hidden)
	line = logins.ReplaceAllString(documents.ReplaceAllString(line, "{"+ellipsis+"}"), hidden+"@")
	line = longWords.ReplaceAllStringFunc(line, func(word string) string {
		if strings.ContainsFunc(word, unicode.IsDigit) {
			return hidden
		}
		return word
	})
	for _, o := range s.outlets {
		line = webhook.Redact(o.url, o.Secret, line)
	}
	return oneLine(line, maxReason)
}

// hidePayload hides each stretch of message that is one of payload's values, or
// the start of one, since a long value may have been cut.
func hidePayload(message string, payload json.RawMessage) string {
	const shortest, start = 4, 12
	private := make([]bool, len(message))
	for _, value := range valuesIn(payload) {
		for from := 0; len(value) >= shortest; {
			at := strings.Index(message[from:], value[:min(len(value), start)])
			if at < 0 {
				break
			}
			at += from
			for from = at; from < len(message) && from-at < len(value) && message[from] == value[from-at]; from++ {
				private[from] = true
			}
		}
	}
	var kept strings.Builder
	for i := range len(message) {
		if !private[i] {
			kept.WriteByte(message[i])
		} else if i == 0 || !private[i-1] {
			kept.WriteString(hidden)
		}
	}
	return kept.String()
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
