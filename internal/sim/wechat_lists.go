package sim

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// listable returns the articles of a message that the freepublish endpoints show.
func (m *WeChatMessage) listable() []*WeChatArticle {
	if m.MassSent {
		return nil
	}
	settings := m.account.platform.settings
	return slices.DeleteFunc(slices.Clone(m.Articles), func(a *WeChatArticle) bool {
		return settings.DropDeleted && a.gone() || settings.ListOmitsPictures && a.draft.Type == WeChatPictures
	})
}

func (m *WeChatMessage) content(withBodies bool) wechatObject {
	var items []wechatObject
	for _, a := range m.listable() {
		d := a.draft
		item := wechatObject{
			"title": d.title(), "author": d.Author, "digest": d.Digest, "content": "", "content_source_url": d.SourceURL,
			"thumb_media_id": "", "thumb_url": "", "url": overHTTP(a.LongURL), "is_deleted": a.gone(),
			"show_cover_pic": 0, "need_open_comment": 0, "only_fans_can_comment": 0,
		}
		if withBodies {
			item["content"] = d.Body
		}
		if d.Type != WeChatText && d.Cover != "" {
			item["thumb_media_id"], item["thumb_url"] = wechatID(43, d.Cover), overHTTP(d.Cover)
		}
		items = append(items, item)
	}
	return wechatObject{"news_item": items, "create_time": m.At.Unix(), "update_time": m.edited.Unix()}
}

func (a *WeChatAccount) publishedList(request wechatRequest) (wechatObject, int) {
	if request.Offset < 0 || request.Count < 1 || request.Count > 20 {
		return nil, 40002
	}
	listed := slices.DeleteFunc(slices.Clone(a.messages), func(m *WeChatMessage) bool { return len(m.listable()) == 0 })
	if !a.platform.settings.OldestFirst {
		slices.Reverse(listed)
	}
	rest, items := listed[min(request.Offset, len(listed)):], []wechatObject{}
	for _, m := range rest[:min(request.Count, len(rest))] {
		items = append(items, wechatObject{"article_id": m.ArticleID, "content": m.content(request.NoContent == 0), "update_time": m.edited.Unix()})
	}
	return wechatObject{"item": items, "total_count": len(listed), "item_count": len(items)}, 0
}

func (a *WeChatAccount) publishedMessage(request wechatRequest) (wechatObject, int) {
	for _, m := range a.messages {
		if m.ArticleID == request.ArticleID && len(m.listable()) > 0 {
			return m.content(true), 0
		}
	}
	return nil, 53600
}

func (a *WeChatAccount) statistics(request wechatRequest) (wechatObject, int) {
	settings, now := a.platform.settings, a.platform.now()
	start, err := time.ParseInLocation(time.DateOnly, request.Begin, china)
	end, list := start.Add(24*time.Hour), []wechatObject{}
	switch {
	case err != nil:
		return nil, 61500
	case request.End != request.Begin, request.Begin < "2025-11-01", now.Before(end):
		return nil, 61501
	case now.Before(end.Add(8*time.Hour)) && settings.StatisticsDelayFlag:
		return wechatObject{"is_delay": true, "list": list}, 0
	case now.Before(end.Add(8 * time.Hour)):
		return nil, 61503
	}
	for _, m := range a.messages {
		if m.At.Before(start) || !m.At.Before(end) {
			continue
		}
		for _, article := range m.Articles {
			if !article.gone() || settings.StatisticsDeleted {
				list = append(list, article.statistic(settings))
			}
		}
	}
	return wechatObject{"is_delay": false, "list": list}, 0
}

func (a *WeChatArticle) statistic(settings WeChatSettings) wechatObject {
	m := a.message
	item := wechatObject{
		"ref_date": m.At.Format(time.DateOnly), "msgid": fmt.Sprintf("%d_%d", m.Mid, a.Idx), "publish_type": 1,
		"detail_list": []wechatObject{{"stat_date": m.At.Format(time.DateOnly), "read_user": 120}},
	}
	if m.MassSent {
		item["publish_type"] = 0
	}
	if !settings.StatisticsNoLinks {
		item["title"], item["content_url"] = a.draft.title(), overHTTP(a.LongURL)
		if settings.StatisticsShortURLs {
			item["content_url"] = a.ShortURL
		}
	}
	return item
}

func (s *WeChat) albumList(query url.Values) wechatObject {
	album := s.albums[query.Get("album_id")]
	if album == nil || album.account.Biz != query.Get("__biz") {
		return wechatObject{"base_resp": wechatObject{"ret": 10004}}
	}
	var members []*WeChatArticle
	for _, m := range album.account.messages {
		members = append(members, m.Articles...)
	}
	if query.Get("is_reverse") != "1" {
		slices.Reverse(members)
	}
	outside := func(a *WeChatArticle) bool { return a.draft.Album != album || a.gone() }
	total := len(slices.DeleteFunc(slices.Clone(members), outside))
	cursor := s.articles[album.account.Biz+" "+query.Get("begin_msgid")+" "+query.Get("begin_itemidx")]
	members = slices.DeleteFunc(members[slices.Index(members, cursor)+1:], outside)

	count, err := strconv.Atoi(query.Get("count"))
	if err != nil || count < 1 || count > 20 {
		count = 10
	}
	items := []wechatObject{}
	for _, a := range members[:min(count, len(members))] {
		items = append(items, wechatObject{
			"title": a.draft.title(), "url": overHTTP(a.LongURL), "create_time": fmt.Sprint(a.message.At.Unix()),
			"msgid": fmt.Sprint(a.message.Mid), "itemidx": fmt.Sprint(a.Idx),
			"cover_img_1_1": a.draft.Cover, "item_show_type": fmt.Sprint(a.draft.showType()),
		})
	}
	reply := wechatObject{"article_list": items, "continue_flag": "0",
		"base_info": wechatObject{"title": album.Title, "nickname": album.account.Name, "article_count": fmt.Sprint(total)}}
	if len(items) == 1 {
		reply["article_list"] = items[0]
	}
	if len(members) > count {
		reply["continue_flag"] = "1"
	}
	return wechatObject{"base_resp": wechatObject{"ret": 0}, "getalbum_resp": reply}
}
