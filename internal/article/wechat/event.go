package wechat

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The events that announce articles.
const (
	EventPublished = "PUBLISHJOBFINISH"
	EventMassSent  = "MASSSENDJOBFINISH"
)

// An event is no reason to fetch more than this. A message has at most eight articles.
const (
	maxEventURLs = 32
	maxEventURL  = 2048
)

// Event is a callback's message, reduced to what finds articles.
type Event struct {
	// Name is EventPublished, EventMassSent, another event's name, or empty for a follower's message.
	Name string
	// Authenticated is false in plain mode, where whoever has seen one signed URL can send any body.
	Authenticated bool
	// Account is the receiver's "gh_" name.
	Account string
	Time    time.Time
	// Key is the same for each repeat of a job-finished event, and 32 characters long. Other messages have none.
	Key string
	// ArticleID names a quietly published message for [Account.Message].
	ArticleID string
	// URLs are the articles on mp.weixin.qq.com. A failed job has none, and a successful mass send may have none.
	URLs []string
}

// wireEvent leaves out CopyrightCheckResult, whose URLs are other people's articles.
type wireEvent struct {
	ToUserName, FromUserName, Event string
	CreateTime                      scalar

	Publish struct {
		ID        scalar `xml:"publish_id" json:"publish_id"`
		Status    scalar `xml:"publish_status" json:"publish_status"`
		ArticleID string `xml:"article_id" json:"article_id"`
		Detail    struct {
			Items list[struct {
				URL string `xml:"article_url" json:"article_url"`
			}] `xml:"item" json:"item"`
		} `xml:"article_detail" json:"article_detail"`
	} `xml:"PublishEventInfo" json:"PublishEventInfo"`

	MsgID, Status scalar
	Sent          struct {
		// In XML the articles are wrapped in items. JSON may have them directly.
		ResultList list[struct {
			sentArticle
			Items list[sentArticle] `xml:"item" json:"item"`
		}]
	} `xml:"ArticleUrlResult" json:"ArticleUrlResult"`
}

type sentArticle struct {
	URL string `xml:"ArticleUrl" json:"ArticleUrl"`
}

func decode(body []byte, into any) error {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return json.Unmarshal(body, into)
	}
	// A follower can type characters that XML forbids.
	return xml.Unmarshal(bytes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, body), into)
}

func parseEvent(body []byte, authenticated bool) (Event, error) {
	var wire wireEvent
	if err := decode(body, &wire); err != nil {
		return Event{}, fmt.Errorf("%w: it is neither WeChat's XML nor its JSON", ErrUnreadable)
	}
	event := Event{Name: wire.Event, Authenticated: authenticated, Account: wire.ToUserName, Time: wire.CreateTime.time()}
	var job scalar
	switch event.Name {
	case EventPublished:
		if job = wire.Publish.ID; strings.TrimSpace(string(wire.Publish.Status)) == "0" {
			event.ArticleID = strings.TrimSpace(wire.Publish.ArticleID)
			for _, item := range wire.Publish.Detail.Items {
				event.add(item.URL)
			}
		}
	case EventMassSent:
		if job = wire.MsgID; strings.EqualFold(strings.ReplaceAll(string(wire.Status), " ", ""), "sendsuccess") {
			for _, result := range wire.Sent.ResultList {
				event.add(result.URL)
				for _, item := range result.Items {
					event.add(item.URL)
				}
			}
		}
	default:
		return event, nil
	}
	// The key covers the articles too, so that a forged plain body cannot pass for a real one that is yet to come.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %q",
		event.Account, wire.FromUserName, wire.CreateTime, event.Name, job, event.ArticleID, event.URLs))
	event.Key = hex.EncodeToString(sum[:16])
	return event, nil
}

func (e *Event) add(link string) {
	link = strings.TrimSpace(link)
	u, ok := parseHTTP(link)
	if !ok || len(link) > maxEventURL || len(e.URLs) == maxEventURLs || slices.Contains(e.URLs, link) {
		return
	}
	if _, refusal := forPage.admit(*u); refusal == nil {
		e.URLs = append(e.URLs, link)
	}
}
