package alert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/pawl/pawl/internal/webhook"
)

// vendor is how one make of robot differs from the others. Messages are always
// of the plain text type, in which the least is read as markup.
type vendor struct {
	name string
	// A limit is in bytes, on the text or on the whole JSON body.
	maxText, maxBody int
	// busy are the codes that mean "later", and content those that object to what a message says.
	busy, content []int
	advice        map[int]string
}

const (
	checkGuards = "check the robot's security settings against keyword and secret, and the server's clock and address"
	checkURL    = "check url"
)

var vendors = map[string]vendor{
	typeDingTalk: {
		name: "DingTalk", maxText: 20_000, maxBody: 20_000, busy: []int{-1}, content: []int{430101, 430102, 430103, 430104, 460101, 101002},
		advice: map[int]string{310000: checkGuards, 300005: checkURL, 400101: checkURL},
	},
	typeFeishu: {
		name: "Feishu", maxText: 20_000, maxBody: 20_000, busy: []int{11232}, content: []int{9499},
		advice: map[int]string{19001: checkURL, 19021: checkGuards, 19022: checkGuards, 19024: checkGuards},
	},
	typeWeCom: {
		name: "WeCom", maxText: 2048, maxBody: 20_000, busy: []int{-1}, content: []int{40058},
		advice: map[int]string{93000: checkURL},
	},
}

// robot sends digests to a chat group.
type robot struct {
	writer
	vendor vendor
	url    *url.URL
	// transport is used without a Client, which would follow redirects and put the URL in its errors.
	transport *http.Transport
}

func newRobot(w writer, u *url.URL) *robot {
	return &robot{w, vendors[w.Type], u, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSHandshakeTimeout: sendTimeout}}
}

func (r *robot) close() { r.transport.CloseIdleConnections() }

func (r *robot) send(ctx context.Context, p *progress, last int64, _ func() error) (int64, error) {
	d, err := r.readDigest(ctx, p.sentThrough, last)
	if err != nil {
		return 0, err
	}
	now, text := r.store.Now(), r.bare(d)
	if p.bare == 0 {
		text = r.fit(d, func(text string) bool {
			return len(text) <= r.vendor.maxText && len(r.body(text, now)) <= r.vendor.maxBody
		})
	}
	target := r.target(now)
	status, answer, err := r.post(ctx, target, r.body(text, now))
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	fail := func(wait time.Duration, format string, values ...any) (int64, error) {
		return 0, &failure{webhook.Redact(target, r.Secret, r.vendor.name+" "+fmt.Sprintf(format, values...)), wait}
	}
	if err != nil {
		return fail(outageWait, "gave no answer: %v", err)
	}
	// A refusal comes with HTTP 200, so only a code of 0 is a success.
	code, reason, coded := readVerdict(answer)
	switch {
	case !coded || code == 0 && status != http.StatusOK:
		return fail(outageWait, "answered HTTP %d: %s", status, answer)
	case code == 0:
		return last, nil
	case slices.Contains(r.vendor.busy, code):
		return fail(outageWait, "is busy, code %d: %s", code, reason)
	case slices.Contains(r.vendor.content, code) && p.bare == 0:
		p.bare = 1 // or one bad line would hold up every later alert
		return fail(outageWait, "refused the text, code %d: %s", code, reason)
	case r.vendor.advice[code] != "":
		return fail(refusalWait, "refused, code %d (%s): %s", code, r.vendor.advice[code], reason)
	}
	return fail(refusalWait, "refused, code %d: %s", code, reason)
}

// target is made afresh for each attempt, so that signatures never pile up on the URL.
func (r *robot) target(now time.Time) *url.URL {
	target := *r.url
	if r.Type == typeDingTalk && r.Secret != "" {
		timestamp, values := strconv.FormatInt(now.UnixMilli(), 10), target.Query()
		values.Set("timestamp", timestamp)
		values.Set("sign", sign(r.Secret, timestamp+"\n"+r.Secret))
		target.RawQuery = values.Encode()
	}
	return &target
}

type feishuMessage struct {
	Timestamp string `json:"timestamp,omitempty"`
	Sign      string `json:"sign,omitempty"`
	Type      string `json:"msg_type"`
	Content   struct {
		Text string `json:"text"`
	} `json:"content"`
}

// textMessage is DingTalk's and WeCom's.
type textMessage struct {
	Type string `json:"msgtype"`
	Text struct {
		Content string `json:"content"`
	} `json:"text"`
}

func (r *robot) body(text string, now time.Time) (body []byte) {
	if r.Type != typeFeishu {
		message := textMessage{Type: "text"}
		message.Text.Content = text
		body, _ = json.Marshal(message)
		return body
	}
	message := feishuMessage{Type: "text"}
	if message.Content.Text = text; r.Secret != "" {
		message.Timestamp = strconv.FormatInt(now.Unix(), 10)
		message.Sign = sign(message.Timestamp+"\n"+r.Secret, "")
	}
	body, _ = json.Marshal(message)
	return body
}

func sign(key, data string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(data))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func (r *robot) post(ctx context.Context, target *url.URL, body []byte) (status int, answer []byte, err error) {
	const maxAnswer = 64 << 10
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "Pawl")
	if user := target.User; user != nil { // a relay's
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	return response.StatusCode, answer, err
}

// readVerdict reads any robot's answer. Feishu has an older form too.
func readVerdict(answer []byte) (code int, reason string, coded bool) {
	var v struct {
		ErrCode, Code, StatusCode  *int
		ErrMsg, Msg, StatusMessage string
	}
	if json.Unmarshal(answer, &v) != nil || cmp.Or(v.ErrCode, v.Code, v.StatusCode) == nil {
		return 0, "", false
	}
	return *cmp.Or(v.ErrCode, v.Code, v.StatusCode), cmp.Or(v.ErrMsg, v.Msg, v.StatusMessage), true
}
