package wechat

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

var forAlbum = purpose{op: "album", size: 16 << 20, timeout: time.Minute}

// AlbumCursor is a place in an album, which may be stored. The empty one is the start.
type AlbumCursor string

// AlbumPage is a part of an album, in the album's own order.
type AlbumPage struct {
	Title    string // may be empty after the first page
	Articles []Listed
	Next     AlbumCursor // empty on the last page
}

// Listed is an article in a list that has no bodies.
type Listed struct {
	Mid   int64
	Idx   int
	Title string
	URL   string    // statistics may lack both this and Title
	Time  time.Time // from statistics, only the start of the day
}

type albumReply struct {
	Base struct {
		Ret scalar `json:"ret"`
	} `json:"base_resp"`
	Album *struct {
		Info struct {
			Title string `json:"title"`
		} `json:"base_info"`
		Articles list[struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Created scalar `json:"create_time"`
			Mid     scalar `json:"msgid"`
			Idx     scalar `json:"itemidx"`
		}] `json:"article_list"`
		More scalar `json:"continue_flag"`
	} `json:"getalbum_resp"`
}

// Album fetches one page of an album. It needs no credentials, and is paced like [Client.Page].
func (c *Client) Album(ctx context.Context, biz, albumID string, after AlbumCursor) (AlbumPage, error) {
	query := url.Values{"action": {"getalbum"}, "__biz": {biz}, "album_id": {albumID}, "count": {strconv.Itoa(PageSize)}, "f": {"json"}}
	if mid, idx, ok := strings.Cut(string(after), "_"); ok {
		query.Set("begin_msgid", mid)
		query.Set("begin_itemidx", idx)
	}
	reply, err := c.get(ctx, forAlbum, "https://"+pageHost+"/mp/appmsgalbum?"+query.Encode())
	if err != nil {
		return AlbumPage{}, err
	}
	var album albumReply
	unreadable := json.Unmarshal(reply.body, &album) != nil
	switch {
	case unreadable && bytes.Contains(reply.body, []byte(verificationMark)):
		return AlbumPage{}, c.verification(forAlbum)
	case reply.status != http.StatusOK:
		return AlbumPage{}, c.statusError(forAlbum.op, reply)
	case album.Base.Ret.number() != 0:
		e := failure(Passing, KindReply, forAlbum.op, "the list was refused")
		if e.Code = int(album.Base.Ret.number()); e.Code == 10004 {
			e.Class, e.Kind, e.Detail = Permanent, KindNotFound, "there is no such album"
		}
		return AlbumPage{}, e
	case unreadable || album.Album == nil:
		return AlbumPage{}, failure(Passing, KindReply, forAlbum.op, "the reply is no album list")
	}
	return album.page(after)
}

func (r albumReply) page(after AlbumCursor) (AlbumPage, error) {
	page, last := AlbumPage{Title: r.Album.Info.Title}, after
	for _, a := range r.Album.Articles {
		if a.URL == "" && a.Mid == "" { // an empty album's {}
			continue
		}
		page.Articles = append(page.Articles, Listed{Mid: a.Mid.number(), Idx: int(a.Idx.number()), Title: a.Title, URL: a.URL, Time: a.Created.time()})
		last = AlbumCursor(a.Mid + "_" + a.Idx)
	}
	if r.Album.More.isSet() {
		if last == after {
			return AlbumPage{}, failure(Passing, KindReply, forAlbum.op, "the list promises more articles but does not advance")
		}
		page.Next = last
	}
	return page, nil
}
