package wechat

import (
	"context"
	"time"
)

// PageSize is the most messages that one call of [Account.Published] gives.
const PageSize = 20

// Message is what was published at once: one or more articles.
type Message struct {
	ArticleID        string // names the whole message
	Created, Updated time.Time
	Articles         []Article
}

// Article is one of a message. Its identity is in URL, and not its position: a deleted one may lose its slot.
type Article struct {
	Title     string `json:"title"`
	Author    string `json:"author"`
	Digest    string `json:"digest"`
	Content   string `json:"content"`            // HTML, or plain text for a text post
	SourceURL string `json:"content_source_url"` // the target of "read the original"
	CoverURL  string `json:"thumb_url"`
	URL       string `json:"url"`
	Deleted   bool   `json:"is_deleted"`
}

// MessagePage is a part of the published list. Its order is not documented.
type MessagePage struct {
	Total    int // of messages
	Messages []Message
}

type newsContent struct {
	Articles list[Article] `json:"news_item"`
	Created  scalar        `json:"create_time"`
	Updated  scalar        `json:"update_time"`
}

// message makes do with whichever of the three times WeChat sent.
func (n newsContent) message(articleID string, outerUpdated scalar) Message {
	m := Message{ArticleID: articleID, Articles: n.Articles, Created: n.Created.time()}
	for _, t := range []time.Time{m.Created, n.Updated.time(), outerUpdated.time()} {
		if m.Created.IsZero() {
			m.Created = t
		}
		if t.After(m.Updated) {
			m.Updated = t
		}
	}
	return m
}

// Published lists up to [PageSize] quietly published messages from offset. Mass-sent ones are never listed.
// Without content, only Article.Content is left out. A new account may call it 100 times a day.
func (a *Account) Published(ctx context.Context, offset int, content bool) (MessagePage, error) {
	request := struct {
		Offset    int `json:"offset"`
		Count     int `json:"count"`
		NoContent int `json:"no_content"`
	}{Offset: offset, Count: PageSize}
	if !content {
		request.NoContent = 1
	}
	var reply struct {
		Total *int `json:"total_count"`
		Items list[struct {
			ArticleID string      `json:"article_id"`
			Content   newsContent `json:"content"`
			Updated   scalar      `json:"update_time"`
		}] `json:"item"`
	}
	if err := a.call(ctx, PathPublished, request, &reply); err != nil {
		return MessagePage{}, err
	}
	if reply.Total == nil {
		return MessagePage{}, incomplete(PathPublished, "total_count")
	}
	page := MessagePage{Total: *reply.Total}
	for _, item := range reply.Items {
		page.Messages = append(page.Messages, item.Content.message(item.ArticleID, item.Updated))
	}
	return page, nil
}

// Message reads a quietly published message. A new account may call it 100 times a day.
func (a *Account) Message(ctx context.Context, articleID string) (Message, error) {
	request := struct {
		ArticleID string `json:"article_id"`
	}{articleID}
	var reply newsContent
	if err := a.call(ctx, PathMessage, request, &reply); err != nil {
		return Message{}, err
	}
	if reply.Articles == nil {
		return Message{}, incomplete(PathMessage, "news_item")
	}
	return reply.message(articleID, ""), nil
}
