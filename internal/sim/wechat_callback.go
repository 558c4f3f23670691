package sim

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// WeChatMode is how callbacks are written.
type WeChatMode int

// The modes. WeChatJSON is added to one of the others, with "|".
const (
	WeChatPlain      WeChatMode = 0
	WeChatCompatible WeChatMode = 1
	WeChatSafe       WeChatMode = 2
	WeChatJSON       WeChatMode = 4
)

// WeChatCallback is a signed request to an account's callback URL. Sending it again is WeChat's retry.
type WeChatCallback struct {
	Method, Query, ContentType string
	Body                       []byte
}

// Callback returns the job-finished event of the message.
func (m *WeChatMessage) Callback(mode WeChatMode) WeChatCallback {
	s := m.account.platform
	s.mu.Lock()
	defer s.mu.Unlock()
	event := wechatObject{"FromUserName": "o" + wechatID(27, "platform"), "CreateTime": m.At.Unix(), "MsgType": "event"}
	items := []wechatObject{}
	if !m.MassSent {
		for _, a := range m.Articles {
			items = append(items, wechatObject{"idx": a.Idx, "article_url": overHTTP(a.LongURL)})
		}
		event["Event"], event["PublishEventInfo"] = "PUBLISHJOBFINISH", wechatObject{
			"publish_id": m.Mid, "publish_status": 0, "article_id": m.ArticleID,
			"article_detail": wechatObject{"count": len(items), "item": items},
		}
		return m.account.callback(mode, event)
	}
	originals := []wechatObject{}
	for _, a := range m.Articles {
		if !s.settings.MassSendNoURLs {
			items = append(items, wechatObject{"ArticleIdx": a.Idx, "ArticleUrl": overHTTP(a.ShortURL)})
		}
		if a.draft.Type == WeChatRepost {
			originals = append(originals, wechatObject{"ArticleIdx": a.Idx, "CanReprint": 1,
				"OriginalArticleUrl": "http://mp.weixin.qq.com/s/" + wechatID(22, "original", a.sn)})
		}
	}
	event["Event"], event["MsgID"], event["Status"] = "MASSSENDJOBFINISH", 1_000_000_000+m.Mid%1_000_000, "send success"
	event["TotalCount"], event["FilterCount"], event["SentCount"], event["ErrorCount"] = 1200, 1200, 1200, 0
	event["CopyrightCheckResult"] = wechatObject{"Count": len(originals), "ResultList": wechatObject{"item": originals}, "CheckState": 1}
	event["ArticleUrlResult"] = wechatObject{"Count": len(items), "ResultList": wechatObject{"item": items}}
	return m.account.callback(mode, event)
}

// FollowerText returns the callback for a text that a follower sends.
func (a *WeChatAccount) FollowerText(mode WeChatMode, text string) WeChatCallback {
	a.platform.mu.Lock()
	defer a.platform.mu.Unlock()
	now := a.platform.now()
	return a.callback(mode, wechatObject{"FromUserName": "o" + wechatID(27, "follower"), "CreateTime": now.Unix(),
		"MsgType": "text", "Content": text, "MsgId": now.UnixNano()})
}

// URLCheck returns the request that tests a callback URL, whose reply must be echo.
func (a *WeChatAccount) URLCheck(echo string) WeChatCallback {
	a.platform.mu.Lock()
	defer a.platform.mu.Unlock()
	query := a.signedQuery()
	query.Set("echostr", echo)
	return WeChatCallback{Method: http.MethodGet, Query: query.Encode()}
}

func (a *WeChatAccount) signedQuery() url.Values {
	timestamp, nonce := fmt.Sprint(a.platform.now().Unix()), fmt.Sprint(binary.BigEndian.Uint32(wechatDigest(rand.Text())))
	return url.Values{"timestamp": {timestamp}, "nonce": {nonce}, "signature": {wechatSignature(a.Token, timestamp, nonce)}}
}

func (a *WeChatAccount) callback(mode WeChatMode, message wechatObject) WeChatCallback {
	write, contentType := func(o wechatObject) string { return wechatXML("xml", o) }, "text/xml"
	if mode&WeChatJSON != 0 {
		write, contentType = wechatJSON, "application/json"
	}
	message["ToUserName"] = a.UserName
	query := a.signedQuery()
	if mode&(WeChatCompatible|WeChatSafe) != 0 {
		sealed := wechatEncrypt(a.AESKey, a.AppID, rand.Text()[:16], write(message))
		if mode&WeChatSafe != 0 {
			message = wechatObject{"ToUserName": a.UserName}
		}
		message["Encrypt"] = sealed
		query.Set("encrypt_type", "aes")
		query.Set("msg_signature", wechatSignature(a.Token, query.Get("timestamp"), query.Get("nonce"), sealed))
	}
	return WeChatCallback{Method: http.MethodPost, Query: query.Encode(), ContentType: contentType, Body: []byte(write(message))}
}

// wechatXML writes strings in CDATA and numbers bare, and repeats the element for a list.
func wechatXML(name string, value any) string {
	var inner strings.Builder
	switch value := value.(type) {
	case []wechatObject:
		for _, item := range value {
			inner.WriteString(wechatXML(name, item))
		}
		return inner.String()
	case wechatObject:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner.WriteString(wechatXML(key, value[key]))
		}
	case string:
		inner.WriteString("<![CDATA[" + strings.ReplaceAll(value, "]]>", "]]]]><![CDATA[>") + "]]>")
	default:
		fmt.Fprint(&inner, value)
	}
	return "<" + name + ">" + inner.String() + "</" + name + ">\n"
}

func wechatSignature(parts ...string) string {
	slices.Sort(parts)
	return fmt.Sprintf("%x", sha1.Sum([]byte(strings.Join(parts, ""))))
}

func wechatEncrypt(encodingKey, appID, random, message string) string {
	key, _ := base64.StdEncoding.DecodeString(encodingKey + "=")
	block, err := aes.NewCipher(key)
	if err != nil {
		panic("sim: the account's AESKey was changed to one that is not valid")
	}
	data := append(binary.BigEndian.AppendUint32([]byte(random), uint32(len(message))), message+appID...)
	pad := 32 - len(data)%32
	data = append(data, bytes.Repeat([]byte{byte(pad)}, pad)...)
	cipher.NewCBCEncrypter(block, key[:16]).CryptBlocks(data, data)
	return base64.StdEncoding.EncodeToString(data)
}

// Send delivers the callback once, and returns the reply. A status other than 200, or no reply in five seconds, is an error.
func (c WeChatCallback) Send(ctx context.Context, url string) (reply string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, c.Method, url+"?"+c.Query, bytes.NewReader(c.Body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", c.ContentType)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the callback was answered with %s: %s", response.Status, body)
	}
	return string(body), err
}
