package sim

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
)

// Robot is a chat group's robot: DingTalk's, Feishu's or WeCom's. Like them, it
// refuses with HTTP 200 and a code. Set its fields before the first call.
type Robot struct {
	// Secret, if set, must sign every message, and Keyword must be in it. WeCom has neither guard.
	Secret, Keyword string
	// Banned, if set, is a word for which DingTalk's content check refuses a message.
	Banned string
	// Now is the robot's clock.
	Now func() time.Time
	// Down has every call answered with a gateway's page that quotes the address.
	Down atomic.Bool

	token, path string
	// judge returns the code of the answer, and the message's text.
	judge  func(r *http.Request, body []byte) (code int, text string)
	answer string

	mu           sync.Mutex
	calls        []time.Time
	blockedUntil time.Time
	messages     []string
	refusals     []int
}

func newRobot(path, answer string) *Robot {
	token := strings.ToLower(rand.Text())
	return &Robot{Now: time.Now, token: token, path: path + token, answer: answer}
}

// Path returns what follows the host in the robot's URL. It holds the token.
func (b *Robot) Path() string { return b.path }

// Token returns the part of the URL that is the credential.
func (b *Robot) Token() string { return b.token }

// Messages returns the text of each message that the group saw, oldest first.
func (b *Robot) Messages() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.messages)
}

// Refusals returns the code of each call that was refused.
func (b *Robot) Refusals() []int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refusals)
}

var robotReasons = map[int]string{
	0: "ok", 300005: "token is not exist", 310000: "keywords not in content, or sign not match", 400105: "unsupported msgtype",
	410100: "send too fast", 430104: "inappropriate content", 460101: "message too long",
	9499: "Bad Request", 11232: "frequency limited", 19001: "incoming webhook access token invalid",
	19021: "sign match fail or timestamp is not within one hour from current time", 19024: "Key Words Not Found",
	40058: "invalid or too long", 45009: "api freq out of limit", 93000: "invalid webhook url",
}

func (b *Robot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	switch {
	case b.Down.Load():
		http.Error(w, "<h1>Bad gateway</h1> no upstream for "+r.RequestURI, http.StatusBadGateway)
		return
	case len(r.RequestURI) > 2048:
		http.Error(w, "the address is too long", http.StatusRequestURITooLong)
		return
	case err != nil || r.Method != http.MethodPost:
		http.Error(w, "post a message", http.StatusBadRequest)
		return
	case !utf8.Valid(body) || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		body = nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(slices.DeleteFunc(b.calls, func(at time.Time) bool { return b.Now().Sub(at) >= time.Minute }), b.Now())
	code, text := b.judge(r, body)
	if code == 0 {
		b.messages = append(b.messages, text)
	} else {
		b.refusals = append(b.refusals, code)
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, b.answer, code, robotReasons[code])
}

// callsWithin counts the latest calls, the current one included.
func (b *Robot) callsWithin(span time.Duration) (n int) {
	for _, at := range b.calls {
		if b.Now().Sub(at) < span {
			n++
		}
	}
	return n
}

// signed checks a signature, and a timestamp that counts units since 1970.
func (b *Robot) signed(timestamp string, unit time.Duration, signature, key, data string) bool {
	count, err := strconv.ParseInt(timestamp, 10, 64)
	if off := b.Now().UnixNano()/int64(unit) - count; err != nil || max(off, -off) > int64(time.Hour/unit) {
		return false
	}
	mac := hmac.New(sha256.New, []byte(key))
	_, _ = io.WriteString(mac, data)
	given, err := base64.StdEncoding.DecodeString(signature)
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

const errcodeAnswer = `{"errcode":%d,"errmsg":%q}`

// robotText reads the text message of DingTalk and WeCom.
func robotText(body []byte) (text string, ok bool) {
	var message struct {
		MsgType string
		Text    struct{ Content string }
	}
	ok = json.Unmarshal(body, &message) == nil && message.MsgType == "text" && message.Text.Content != ""
	return message.Text.Content, ok
}

// NewDingTalk returns a robot that takes 20 messages a minute, and past that none for 10 minutes.
func NewDingTalk() *Robot {
	b := newRobot("/robot/send?access_token=", errcodeAnswer)
	b.judge = func(r *http.Request, body []byte) (int, string) {
		if b.callsWithin(time.Minute) > 20 {
			b.blockedUntil = b.Now().Add(10 * time.Minute)
		}
		query := r.URL.Query()
		text, ok := robotText(body)
		timestamp := query.Get("timestamp")
		switch {
		case r.URL.Path != "/robot/send" || query.Get("access_token") != b.token:
			return 300005, ""
		case b.Now().Before(b.blockedUntil):
			return 410100, ""
		case b.Secret != "" && !b.signed(timestamp, time.Millisecond, query.Get("sign"), b.Secret, timestamp+"\n"+b.Secret):
			return 310000, ""
		case len(body) > 20_000:
			return 460101, ""
		case !ok:
			return 400105, ""
		case !strings.Contains(text, b.Keyword):
			return 310000, ""
		case b.Banned != "" && strings.Contains(text, b.Banned):
			return 430104, ""
		}
		return 0, text
	}
	return b
}

// NewFeishu returns a robot that takes 5 messages a second and 100 a minute.
func NewFeishu() *Robot {
	b := newRobot("/open-apis/bot/v2/hook/", `{"code":%d,"msg":%q,"data":{}}`)
	b.judge = func(r *http.Request, body []byte) (int, string) {
		var message struct {
			Timestamp, Sign string
			Type            string `json:"msg_type"`
			Content         struct{ Text string }
		}
		switch err := json.Unmarshal(body, &message); {
		case r.URL.Path != b.path:
			return 19001, ""
		case b.callsWithin(time.Second) > 5 || b.callsWithin(time.Minute) > 100:
			return 11232, ""
		case err != nil || len(body) > 20_000 || message.Type != "text" || message.Content.Text == "":
			return 9499, ""
		case b.Secret != "" && !b.signed(message.Timestamp, time.Second, message.Sign, message.Timestamp+"\n"+b.Secret, ""):
			return 19021, ""
		case !strings.Contains(message.Content.Text, b.Keyword):
			return 19024, ""
		}
		return 0, message.Content.Text
	}
	return b
}

// NewWeCom returns a robot that takes 20 messages a minute, of 2,048 bytes of text.
func NewWeCom() *Robot {
	b := newRobot("/cgi-bin/webhook/send?key=", errcodeAnswer)
	b.judge = func(r *http.Request, body []byte) (int, string) {
		switch text, ok := robotText(body); {
		case r.URL.Path != "/cgi-bin/webhook/send" || r.URL.Query().Get("key") != b.token:
			return 93000, ""
		case b.callsWithin(time.Minute) > 20:
			return 45009, ""
		case !ok || len(text) > 2048:
			return 40058, ""
		default:
			return 0, text
		}
	}
	return b
}
