package content

import (
	"errors"
	"testing"
	"time"
)

func TestDataIsReadByDepth(t *testing.T) {
	page := readPage(t, `<script>var text = 'window.cgiDataNew = {bizuin: \x27OTk5\x27}'; if (window.cgiDataNew == null) {}</script>`+pageWith(`
		related: [{title: 'other', mid: '9' * 1, kind: 'LINK' * 1, on: 'true' === 'true' ? 1 : 0}, ],
		title: JsDecode('R\x26amp;D\x26nbsp;\u7b14\ud83d\ude00 {a: [1,]}'), // a comment, with a }
		nested: {author: 'other', cdn_url: 'https://mmbiz.qpic.cn/other'},
		"author": "" || 'Li', nick_name: 'News'.replace(/[',]/g, ""), user_name: 'gh_1', desc: '',
		cdn_url: 'http://mmbiz.qpic.cn/c/0?wx_fmt=jpeg\x26amp;amp;tp=webp',
		source_url: 'https://example.com/?a=1\x26amp;copy=2#top',
		appmsgalbuminfo: {album_id: '7'}, public_tag_info: {tags: [{album_id: '7'}, {album_id: '8'}]},
		content_noencode: `+jsString(`<p>a \x22 b</p>`)+`, item_show_type: '' * 1,`))
	contains(t, page.Body.HTML, `<p>a \x22 b</p>`)
	page.Body = Body{}
	equal(t, *page, Page{
		State: Live, ID: ID{"MTIz", 2650841427, 1}, Kind: KindArticle, Title: "R&D 笔😀 {a: [1,]}", Author: "Li", Account: "News",
		AccountID: "gh_1", Summary: `a \x22 b`, Cover: "https://mmbiz.qpic.cn/c/0?wx_fmt=jpeg", PublishedAt: time.Unix(1700000000, 0).UTC(),
		URL: articleURL, SourceURL: "https://example.com/?a=1&copy=2#top", AlbumIDs: []string{"7", "8"},
	})
}

func TestOldPageIsReadFromItsVariables(t *testing.T) {
	page := readPage(t, `<script>var mid = start + end >> 1; var idx = list.indexOf('3'); var biz = null;
		var biz = "" || "MTIz"; var mid = "" || "" || "77"; var idx = "2" || ""; var sn = "ab"; var ct = "1500000000";
		var msg_title = 'A &amp; B'.html(false); var nickname = htmlDecode("News");</script>
		<div id="js_article"><div id='js_content' style="visibility: hidden"><div><p>该内容已被发布者删除</p></div>
		<h2 class="weui-msg__title">环境异常</h2><script>"</div>"</script><iframe class="vote_iframe"></iframe>end</div><p>footer</p></div>`)
	equal(t, []any{page.State, page.ID, page.Title, page.Account, page.PublishedAt.Unix()},
		[]any{Live, ID{"MTIz", 77, 2}, "A & B", "News", int64(1500000000)})
	contains(t, page.Body.HTML, "end", "mid=77&amp;idx=2&amp;sn=ab")
	lacks(t, page.Body.HTML, "footer", "visibility")
}

func TestPageSavedByABrowserWithoutScripts(t *testing.T) {
	page := readPage(t, `<meta property="og:url" content="http://mp.weixin.qq.com/s?__biz=MTIz&amp;mid=5&amp;idx=1&amp;sn=a">
		<h1 id="activity-name"> Title </h1><em id="publish_time">2024年3月5日 08:30</em><div id="js_content">
		<img data-src="https://mmbiz.qpic.cn/a/640" src="./page_files/640"><img src="https://mmbiz.qpic.cn/b/640?tp=webp&amp;wx_lazy=1#imgIndex=1">
		<span class="video_iframe" data-mpvid="wxv_1"><video src="https://mpvideo.qpic.cn/expires"></video>Replay</span></div>`)
	equal(t, []any{page.ID, page.Title, page.PublishedAt.Format(time.RFC3339)}, []any{ID{"MTIz", 5, 1}, "Title", "2024-03-05T00:30:00Z"})
	equal(t, page.Body.Media, []Medium{{"https://mmbiz.qpic.cn/a/640", Image}, {"https://mmbiz.qpic.cn/b/640", Image}})
	lacks(t, page.Body.HTML, "Replay")
}

func TestLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		fields string
		kind   Kind
		title  string
		has    []string
	}{
		"titled text": {`item_show_type: '10' * 1, title: 'T', text_page_info: {is_user_title: '1' * 1, content_noencode: ` +
			jsString("1 < 2 <script>\n<a href=\"https://example.com\">more</a>") + `}`,
			KindText, "T", []string{`1 &lt; 2 &lt;script&gt;<br><a href="https://example.com">more</a>`}},
		"text in the title": {`item_show_type: '10', title: 'First\x0a\x0aSecond'`, KindText, "First", []string{"First</p>", "Second</p>"}},
		"untitled pictures": {`item_show_type: '8', title: '', content_noencode: 'Spring', picture_page_info_list: [{cdn_url: 'https://mmbiz.qpic.cn/a'}]`,
			KindPicture, "Spring", []string{"<img"}},
		"video": {`item_show_type: '5', title: 'T', desc: 'About', cdn_url: 'https://mmbiz.qpic.cn/c'`,
			KindOther, "T", []string{`<a href="` + articleURL + `"><img src="https://mmbiz.qpic.cn/c"`, "About"}},
		"audio":   {`item_show_type: '7', title: 'T', voice_in_appmsg: [{voice_id: 'v1'}]`, KindOther, "T", []string{"mediaid=v1"}},
		"unknown": {`item_show_type: '99', title: 'T', content_noencode: 'Words'`, KindOther, "T", []string{"Words", articleURL}},
		"paid": {`title: 'T', is_pay_subscribe: '1' * 1, pay_subscribe_info: {desc: 'Teaser'}, content_noencode: ` +
			jsString("<mp-pay-preview-filter></mp-pay-preview-filter>"), KindArticle, "T", []string{"Teaser", "付费内容"}},
	} {
		t.Run(name, func(t *testing.T) {
			page := readPage(t, pageWith(c.fields))
			equal(t, []any{page.Kind, page.Title, page.Paid}, []any{c.kind, c.title, name == "paid"})
			contains(t, page.Body.HTML, c.has...)
		})
	}
}

func TestNotices(t *testing.T) {
	for words, want := range map[string]State{
		"The content has been deleted by the author.": Deleted,
		"此内容被投诉且经审核涉嫌侵权，无法查看。":                        Removed,
		"此账号已被屏蔽, 内容无法查看":                             AccountBlocked,
		"该公众号已迁移":                                     AccountMoved,
		"参数错误":                                        BadLink,
		"Parameter error":                             BadLink,
		"链接已过期":                                       ExpiredLink,
		"内容审核中":                                       Unavailable,
		"Something new":                               Unavailable,
	} {
		for _, layout := range [][2]string{
			{`<div class="weui-msg"><h2 class="weui-msg__title warn">`, `</h2></div><script>var s = '该内容已被发布者删除'</script>`},
			{`<div class="page_msg"><div class="text_area"><p class="title">`, `</p><p>Help</p></div></div>`},
		} {
			equal(t, *readPage(t, layout[0]+words+layout[1]), Page{State: want, Notice: words})
		}
	}
	equal(t, []State{AccountMoved.Basic(), ExpiredLink.Basic(), Removed.Basic()}, []State{Unavailable, Unavailable, Removed})
}

func TestUnknownPagesAreErrors(t *testing.T) {
	for _, text := range []string{
		"", "该内容已被发布者删除", `{"errcode":-1}`, "<html><title>502 Bad Gateway</title><p>nginx</p></html>",
		`<div id="js_article"><div id="js_content"> <p><br></p> </div></div>`,
		`<div id="js_article"><div id="js_content"><p>cut short`,
		`<script>window.cgiDataNew = {content_noencode: 'cut', a: [[[`,
	} {
		if page, err := ReadPage([]byte(text)); !errors.Is(err, ErrUnknownPage) {
			t.Errorf("%q: got %+v, %v", text, page, err)
		}
	}
}
