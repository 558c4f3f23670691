package content

import (
	"errors"
	"net/url"
	"strings"
	"testing"
)

func TestEveryFormOfLongLinkGivesOneArticle(t *testing.T) {
	const fetch = "https://mp.weixin.qq.com/s?__biz=MzA3MDM3NjE5NQ==&mid=2650841427&idx=2&sn=ab12&chksm=cd34"
	id := ID{"MzA3MDM3NjE5NQ==", 2650841427, 2}
	want := Link{Kind: LinkLong, ID: id, Biz: id.Biz, URL: fetch, Key: "MzA3MDM3NjE5NQ==_2650841427_2"}
	for _, address := range []string{
		fetch,
		" " + fetch + "#rd\n",
		fetch + "&scene=21&srcid=1&sharer_shareid=x&pass_ticket=secret&exportkey=secret&key=secret#wechat_redirect",
		strings.Replace(fetch, "https", "http", 1),
		strings.TrimPrefix(fetch, "https://"),
		strings.Replace(fetch, "https://mp.weixin", "HTTPS://MP.Weixin", 1),
		strings.ReplaceAll(fetch, "&", "&amp;"),
		strings.ReplaceAll(fetch, "&", `\x26amp;amp;`),
		strings.ReplaceAll(fetch, "/", `\/`),
		strings.Replace(fetch, "==", "%3D%3D", 1),
		strings.Replace(fetch, "==", "", 1),
		"http://mp.weixin.qq.com/mp/appmsg/show?__biz=MzA3MDM3NjE5NQ==&appmsgid=2650841427&itemidx=2&sign=ab12&chksm=cd34",
		"https://mp.weixin.qq.com/mp/wappoc_appmsgcaptcha?poc_token=x&target_url=" + url.QueryEscape(fetch),
	} {
		if got, err := ParseLink(address); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
}

func TestLinksWithoutAnIdentity(t *testing.T) {
	for address, want := range map[string]Link{
		"/s/aB_-0123456789abcdefGH?scene=1#rd": {Kind: LinkShort, URL: "/s/aB_-0123456789abcdefGH", Key: "s/aB_-0123456789abcdefGH"},
		"/s?src=11&timestamp=15&ver=7&signature=a*b-c=&new=1&scene=2": {
			Kind: LinkExpiring, URL: "/s?src=11&timestamp=15&ver=7&signature=a*b-c=&new=1", Key: "search/a*b-c=",
		},
		"/s?__biz=MTIz&tempkey=a%2Bb&chksm=1&token=secret": {
			Kind: LinkPreview, Biz: "MTIz", URL: "/s?__biz=MTIz&tempkey=a%2Bb&chksm=1", Key: "preview/a+b",
		},
		"/mp/appmsgalbum?action=getalbum&album_id=42&__biz=MTIz&scene=1#wechat_redirect": {
			Kind: LinkAlbum, Biz: "MTIz", AlbumID: "42", URL: "/mp/appmsgalbum?__biz=MTIz&action=getalbum&album_id=42", Key: "album/42",
		},
	} {
		want.URL = origin + want.URL
		if got, err := ParseLink(origin + address); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", address, got, err)
		}
	}
}

func TestBadLinksNameTheirFault(t *testing.T) {
	for address, cause := range map[string]string{
		"":                                        "must begin",
		"https://example.com/s/abc":               "host",
		"https://mp.weixin.qq.com.example/s/abc":  "host",
		"https://mp.weixin.qq.com:8443/s/abc":     "host",
		"https://mp.weixin.qq.com@example.com/s/": "must begin",
		"ftp://mp.weixin.qq.com/s/abc":            "must begin",
		origin + "/cgi-bin/home?token=secret":     "path",
		origin + "/s/../mp/x":                     "path",
		origin + "/s?__biz=MTIz&mid=1&key=secret": "idx",
		origin + "/s?__biz=MTIz&mid=x&idx=1":      "mid",
		origin + "/s?mid=1&idx=1":                 "__biz",
		origin + "/mp/appmsgalbum?__biz=MTIz":     "album_id",
	} {
		_, err := ParseLink(address)
		if !errors.Is(err, ErrLink) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an error about %s", address, err, cause)
		}
	}
}
