package wechat

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/sim"
)

func newCallback(t *testing.T, options CallbackOptions) *Callback {
	t.Helper()
	c, err := NewCallback(options)
	must(t, err)
	return c
}

func settingsOf(a *sim.WeChatAccount) CallbackOptions {
	return CallbackOptions{Token: a.Token, AppID: a.AppID, AESKey: a.AESKey}
}

func requestOf(sent sim.WeChatCallback) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/cb?"+sent.Query, bytes.NewReader(sent.Body))
	r.Header.Set("Content-Type", sent.ContentType)
	return r
}

func (c *Callback) read(sent sim.WeChatCallback) (Event, error) {
	d, err := c.Receive(requestOf(sent))
	if err != nil {
		return Event{}, err
	}
	return d.Event()
}

// Vector A is from WeChat's documentation.
func TestVectorA(t *testing.T) {
	c := newCallback(t, CallbackOptions{Token: "AAAAA", AppID: "wxba5fad812f8e6fb9", AESKey: strings.Repeat("A", 43)})
	query, _ := url.ParseQuery("signature=f464b24fc39322e44b38aa78f5edd27bd1441696&echostr=4375120948345356249&timestamp=1714036504&nonce=1514711492")
	if echo, err := c.CheckURL(query); err != nil || echo != "4375120948345356249" {
		t.Errorf("%q, %v", echo, err)
	}
	query.Set("nonce", "1")
	if echo, err := c.CheckURL(query); !errors.Is(err, ErrSignature) || echo != "" {
		t.Errorf("%q, %v", echo, err)
	}
	event, err := c.read(sim.WeChatCallback{
		Query: "signature=899cf89e464efb63f54ddac96b0a0a235f53aa78&timestamp=1714037059&nonce=486452656", Body: []byte(`{"Event":"debug_demo"}`)})
	if err != nil || event.Name != "debug_demo" || event.Authenticated {
		t.Errorf("plain: %+v, %v", event, err)
	}
	event, err = c.read(sim.WeChatCallback{
		Query: "signature=6c5c811b55cc85e0e1b54100749188c20beb3f5d&timestamp=1714112445&nonce=415670741&encrypt_type=aes&msg_signature=046e02f8204d34f8ba5fa3b1db94908f3df2e9b3",
		Body:  []byte(`{"ToUserName":"gh_97417a04a28d","Encrypt":"+qdx1OKCy+5JPCBFWw70tm0fJGb2Jmeia4FCB7kao+/Q5c/ohsOzQHi8khUOb05JCpj0JB4RvQMkUyus8TPxLKJGQqcvZqzDpVzazhZv6JsXUnnR8XGT740XgXZUXQ7vJVnAG+tE8NUd4yFyjPy7GgiaviNrlCTj+l5kdfMuFUPpRSrfMZuMcp3Fn2Pede2IuQrKEYwKSqFIZoNqJ4M8EajAsjLY2km32IIjdf8YL/P50F7mStwntrA2cPDrM1kb6mOcfBgRtWygb3VIYnSeOBrebufAlr7F9mFUPAJGj04="}`)})
	if err != nil || event.Name != "debug_demo" || !event.Authenticated || event.Account != "gh_97417a04a28d" || event.Time.Unix() != 1714112445 {
		t.Errorf("safe: %+v, %v", event, err)
	}
}

// Vector B, from the WxJava SDK's tests, has a key with spare bits, and shows a wrong IV in its random prefix.
func TestVectorB(t *testing.T) {
	key, err := parseAESKey("abcdefghijklmnopqrstuvwxyz0123456789ABCDEFG")
	must(t, err)
	plain, _ := key.decrypt("jn1L23DB+6ELqJ+6bruv21Y6MD7KeIfP82D6gU39rmkgczbWwt5+3bnyg5K55bgVtVzd832WzZGMhkP72vVOfg==")
	if message, _ := unframe(plain, "wxb11529c136998cb6"); string(message) != "我是中文abcd123" || !bytes.HasPrefix(plain, []byte("aaaabbbbccccdddd")) {
		t.Errorf("%q", plain)
	}
	for cut := range len(plain) {
		if _, ok := unframe(plain[:cut], "wxb11529c136998cb6"); ok {
			t.Errorf("%d bytes of it were accepted", cut)
		}
	}
	for _, bad := range []string{"", "!", "AAAA", strings.Repeat("A", 22) + "==", strings.Repeat("A", 64)} {
		if _, ok := key.decrypt(bad); ok {
			t.Errorf("%q was decrypted", bad)
		}
	}
}

func TestBothEventsInEveryMode(t *testing.T) {
	account := sim.NewWeChat().AddAccount("茶")
	c := newCallback(t, settingsOf(account))
	quiet, sent := account.Publish(sim.WeChatStory(0), sim.WeChatStory(1)), account.MassSend(sim.WeChatStory(2), sim.WeChatStory(6))
	plain := func(link string) string { return strings.Replace(link, "https", "http", 1) }
	keys := map[string]bool{}
	for message, want := range map[*sim.WeChatMessage]Event{
		quiet: {Name: EventPublished, ArticleID: quiet.ArticleID, URLs: []string{plain(quiet.Articles[0].LongURL), plain(quiet.Articles[1].LongURL)}},
		sent:  {Name: EventMassSent, URLs: []string{plain(sent.Articles[0].ShortURL), plain(sent.Articles[1].ShortURL)}},
	} {
		for _, mode := range []sim.WeChatMode{sim.WeChatPlain, sim.WeChatCompatible, sim.WeChatSafe} {
			for _, format := range []sim.WeChatMode{0, sim.WeChatJSON} {
				got, err := c.read(message.Callback(mode | format))
				want.Account, want.Authenticated, want.Key, want.Time = account.UserName, mode != sim.WeChatPlain, got.Key, got.Time
				if keys[got.Key] = true; err != nil || !reflect.DeepEqual(got, want) || !got.Time.Equal(message.At) || len(got.Key) != 32 {
					t.Errorf("mode %d: %+v, %v", mode|format, got, err)
				}
			}
		}
	}
	if len(keys) != 2 {
		t.Errorf("%d keys for two events", len(keys))
	}
}

func TestFollowersTextOfEveryPaddingIsRead(t *testing.T) {
	account := sim.NewWeChat().AddAccount("茶")
	c := newCallback(t, settingsOf(account))
	for n := range 32 {
		event, err := c.read(account.FollowerText(sim.WeChatCompatible, "\x08]]>\xff"+strings.Repeat("x", n)))
		if err != nil || event.Name != "" || event.Key != "" || !event.Authenticated {
			t.Errorf("%d: %+v, %v", n, event, err)
		}
	}
}

func TestKeysAndForgeries(t *testing.T) {
	platform := sim.NewWeChat()
	account, other := platform.AddAccount("a"), platform.AddAccount("b")
	message := account.MassSend(sim.WeChatStory(0))
	safe, compatible, own := message.Callback(sim.WeChatSafe), message.Callback(sim.WeChatCompatible), settingsOf(account)
	withBody := func(sent sim.WeChatCallback, body []byte) sim.WeChatCallback {
		sent.Body = body
		return sent
	}
	for name, test := range map[string]struct {
		options       CallbackOptions
		sent          sim.WeChatCallback
		err           error
		authenticated bool
	}{
		"previous key":       {options: CallbackOptions{own.Token, own.AppID, other.AESKey, own.AESKey}, sent: safe, authenticated: true},
		"wrong key":          {options: CallbackOptions{own.Token, own.AppID, other.AESKey, ""}, sent: safe, err: ErrUnreadable},
		"wrong AppID":        {options: CallbackOptions{own.Token, other.AppID, own.AESKey, ""}, sent: safe, err: ErrUnreadable},
		"safe, no key":       {options: CallbackOptions{Token: own.Token}, sent: safe, err: ErrUnreadable},
		"compatible, no key": {options: CallbackOptions{Token: own.Token}, sent: compatible},
		"wrong token, plain": {options: settingsOf(other), sent: message.Callback(sim.WeChatPlain), err: ErrSignature},
		"wrong token, safe":  {options: settingsOf(other), sent: safe, err: ErrSignature},
		"no query":           {options: own, sent: sim.WeChatCallback{Body: safe.Body}, err: ErrSignature},
		"other ciphertext":   {options: own, sent: withBody(safe, compatible.Body), err: ErrSignature},
		"no ciphertext":      {options: own, sent: withBody(safe, message.Callback(sim.WeChatPlain).Body), err: ErrSignature},
		"plain copy changed": {options: own, sent: withBody(compatible, bytes.ReplaceAll(compatible.Body, []byte("/s/"), []byte("/s/x"))), authenticated: true},
		"garbage":            {options: own, sent: withBody(account.URLCheck(""), []byte("<xml>")), err: ErrUnreadable},
		"too large":          {options: own, sent: withBody(safe, make([]byte, MaxCallback+1)), err: ErrBodyTooLarge},
	} {
		event, err := newCallback(t, test.options).read(test.sent)
		if !errors.Is(err, test.err) || event.Authenticated != test.authenticated ||
			err == nil && (len(event.URLs) != 1 || event.URLs[0][4:] != message.Articles[0].ShortURL[5:]) {
			t.Errorf("%s: %+v, %v", name, event, err)
		}
	}
	for _, bad := range []CallbackOptions{{}, {Token: "t", AppID: "a", AESKey: own.AESKey[1:]}, {Token: "t", AESKey: own.AESKey}} {
		if errorOf(NewCallback(bad)) == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestWhichURLsAnEventYields(t *testing.T) {
	mass := func(status string, links ...string) string {
		var items strings.Builder
		for _, link := range links {
			items.WriteString("<item><ArticleUrl> " + link + "\n</ArticleUrl></item>")
		}
		return "<xml><Event>MASSSENDJOBFINISH</Event><Status>" + status + "</Status><ArticleUrlResult><ResultList>" + items.String() + "</ResultList></ArticleUrlResult></xml>"
	}
	var many []string
	for n := range 100 {
		many = append(many, fmt.Sprint(somePage, n))
	}
	const published = `{"Event":"PUBLISHJOBFINISH","PublishEventInfo":{"publish_id":"2247503051","publish_status":%d,"article_detail":{"item":{"article_url":%q}}}}`
	for body, want := range map[string]int{
		mass("sendsuccess", somePage, somePage):                               1,
		mass("send success"):                                                  0,
		mass("err(30003)", somePage):                                          0,
		mass("send success", many...):                                         maxEventURLs,
		fmt.Sprintf(published, 0, somePage):                                   1,
		fmt.Sprintf(published, 2, somePage):                                   0,
		mass("send success", "http://10.0.0.1/s/a", "javascript:1", somePage): 1,
		`{"Event":"MASSSENDJOBFINISH","Status":"send success","ArticleUrlResult":{"ResultList":[{"ArticleUrl":"` + somePage + `"}]}}`: 1,
	} {
		if event, err := parseEvent([]byte(body), false); err != nil || len(event.URLs) != want {
			t.Errorf("%.200s: %+v, %v", body, event, err)
		}
	}
	forged, _ := parseEvent([]byte(mass("send success")), false)
	if genuine, _ := parseEvent([]byte(mass("send success", somePage)), false); genuine.Key == forged.Key {
		t.Error("an event without articles can pass for a repeat of one with them")
	}
}
