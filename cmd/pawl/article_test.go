//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
)

const savedArticle = `<div id="js_article"><div id="js_content"><p>Hello <b>there</b><img data-src="https://mmbiz.qpic.cn/a"></p></div></div>
<script>var biz = "MTIz"; var mid = "2650841427"; var idx = "2"; var ct = "1700000000"; var msg_title = 'A: "B"';</script>`

func TestArticleConvertReadsFiles(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("live.html", savedArticle)
	u.write("gone.html", `<div class="weui-msg__title">该内容已被发布者删除</div>`)
	u.write("other.html", "<p>Hello</p>")

	contains(t, u.pawl("article", "convert", "live.html"), `<b>there</b><img src="https://mmbiz.qpic.cn/a"`)
	contains(t, u.pawl("article", "convert", "live.html", "--format", "markdown"),
		"---\ntitle: \"A: \\\"B\\\"\"\ndate: \"2023-11-14T22:13:20Z\"\n---\n\nHello **there**![](https://mmbiz.qpic.cn/a)\n")
	var got converted
	must(t, json.Unmarshal([]byte(u.pawl("article", "convert", "live.html", "--format", "json")), &got))
	contains(t, fmt.Sprintln(got.State, got.Biz, got.Mid, got.Idx, got.PublishedAt.Unix(), got.Images), "live MTIz 2650841427 2 1700000000 [https://mmbiz.qpic.cn/a]")

	contains(t, u.pawl("article", "convert", "gone.html", "--format", "json"), `"state": "deleted"`)
	contains(t, u.fails("article", "convert", "gone.html"), "its state is deleted")
	contains(t, u.fails("article", "convert", "other.html", "--format", "json"), "not a WeChat article page")
	contains(t, u.fails("article", "convert", "missing.html"), "no such file")
}

func TestArticleConvertFetchesOnlyThePage(t *testing.T) {
	t.Parallel()
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Host + r.RequestURI {
		case "mp.weixin.qq.com/s/live":
			fmt.Fprint(w, savedArticle)
		case "mp.weixin.qq.com/s/guarded":
			http.Redirect(w, r, "https://mp.weixin.qq.com/mp/wappoc_appmsgcaptcha?poc_token=a", http.StatusFound)
		default:
			t.Errorf("fetched %s%s", r.Host, r.RequestURI)
		}
	}))
	defer relay.Close()
	u := newUser(t)
	u.write("pawl.yaml", "wechat: {via: '"+relay.URL+"'}")

	contains(t, u.pawl("article", "convert", "http://mp.weixin.qq.com/s/live?pass_ticket=a"), "<b>there</b>")
	contains(t, u.pawl("article", "convert", "https://mp.weixin.qq.com/s/guarded", "--format", "json"), `"state": "verification"`)
	contains(t, u.fails("article", "convert", relay.URL+"/s/live"), "must be mp.weixin.qq.com")
}
