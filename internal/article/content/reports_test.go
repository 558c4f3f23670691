package content

import (
	"strings"
	"testing"
)

// These are the faults that users of other converters have reported.

func TestEveryLazyImageReachesMarkdown(t *testing.T) {
	equal(t, toMarkdown(t, `<p><img data-src="https://mmbiz.qpic.cn/a"><img data-src="https://mmbiz.qpic.cn/b"></p><img src="" data-src="//mmecoa.qpic.cn/c">`),
		"![](/media/a)![](/media/b)\n\n![](/media/c)")
}

func TestNoImageIsHotLinked(t *testing.T) {
	body := cleaned(t, `<p style="background:#fff url(&quot;https://mmbiz.qpic.cn/a&quot;)">Text</p><img data-src="https://mmbiz.qpic.cn/b" data-w="400" data-ratio="0.5">
		<svg style="background-image:url(https://mmbiz.qpic.cn/c)"><image xlink:href="https://mmbiz.qpic.cn/d"/></svg>
		<video src="https://mpvideo.qpic.cn/e" poster="https://mmbiz.qpic.cn/f"></video><mpvoice voice_encode_fileid="g"></mpvoice>`)
	equal(t, len(body.Media), 7)
	contains(t, render(t, body.HTML, Target{Media: copies}), "url(/media/a)", `src="/media/b"`, "url(/media/c)", `href="/media/d"`, `poster="/media/f"`)
	contains(t, render(t, body.HTML, Target{Media: noCopies}), "Text", "background:#fff none", "aspect-ratio:400/200")
	for _, to := range []Target{{Media: copies}, {Media: noCopies}, {Media: copies, WordPress: true}, {Media: noCopies, WordPress: true}} {
		text, err := Markdown(body.HTML, to)
		equal(t, err, nil)
		lacks(t, text+render(t, body.HTML, to), "qpic.cn", "res.wx.qq.com")
	}
}

func TestOneDeadBackgroundHoldsNothingBack(t *testing.T) {
	body := cleaned(t, `<section style="background-image:url(https://mmbiz.qpic.cn/dead);color:red">Text<img data-src="https://mmbiz.qpic.cn/b"></section>`)
	contains(t, render(t, body.HTML, Target{Media: func(m Medium) string {
		if strings.HasSuffix(m.URL, "dead") {
			return ""
		}
		return copies(m)
	}}), `style="background-image:none;color:red">Text<img src="/media/b"`)
}

func TestCodeKeepsItsLinesAndPictures(t *testing.T) {
	const editor = `<pre><span style="display:block;height:30px"></span><code class="language-go" style="white-space:nowrap;display:-webkit-box">` +
		`if&nbsp;a&nbsp;{<br>&nbsp;&nbsp;<span>b()</span><br><br>}<br></code><img data-src="https://mmbiz.qpic.cn/a"></pre>`
	equal(t, toMarkdown(t, editor), "```go\nif a {\n  b()\n\n}\n```\n\n![](/media/a)")
	contains(t, cleaned(t, editor).HTML, `<code style="display:block" class="language-go">if a {`+"\n  b()\n\n}\n</code><img")
}

func TestLineNumbersAreNoList(t *testing.T) {
	const native = `<section class="code-snippet__fix code-snippet__js"><ul class="code-snippet__line-index code-snippet__js"><li></li><li></li><li></li></ul>` +
		`<pre class="code-snippet__js" data-lang="python"><code><span class="code-snippet__keyword">def</span>&nbsp;f():</code>` + "\n" +
		`<code><span leaf=""><br></span></code><code></code><code>&nbsp;&nbsp;return "` + "```" + `"</code></pre></section>`
	equal(t, toMarkdown(t, native), "````python\ndef f():\n\n\n  return \"```\"\n````")
	lacks(t, cleaned(t, native).HTML, "<li", "<ul")
}

func TestTitlesAreKeptWhole(t *testing.T) {
	for _, title := range []string{`TCP/IP: a\b <c> "d" | e? *`, strings.Repeat("很长的标题，带标点！　", 12) + "完。"} {
		equal(t, readPage(t, pageWith("content_noencode: 'x', title: "+jsString(escapeAttr.Replace(title)))).Title, title)
	}
}

func TestTablesAndParagraphsInLists(t *testing.T) {
	equal(t, toMarkdown(t, `<table><tr><td><p>a</p><p>b</p></td><td colspan="2">c|d</td></tr>
		<tr><td rowspan="2">e</td><td>f<br>g</td><td><code>h|i</code></td></tr><tr><td>j</td></tr></table>`),
		"| a b | c\\|d |  |\n| --- | --- | --- |\n| e | f g | `h\\|i` |\n|  | j |")
	equal(t, toMarkdown(t, `<ol start="3"><li><section><p>one</p></section></li><li><p>two</p><p>more</p></li><li></li></ol><ul><li><p>a</p></li><li>b</li></ul>`),
		"3. one\n\n4. two\n\n   more\n\n- a\n- b")
}

func TestPicturePostIsNotEmpty(t *testing.T) {
	page := readPage(t, pageWith(`item_show_type: '8' * 1, title: 'T', content_noencode: 'One\x0aTwo', picture_page_info_list: [
		{watermark_info: {cdn_url: 'https://mmbiz.qpic.cn/w'}, cdn_url: 'https://mmbiz.qpic.cn/a', share_cover: {cdn_url: 'https://mmbiz.qpic.cn/s'}},
		{cdn_url: 'https://mmbiz.qpic.cn/b'},]`))
	equal(t, page.Body.Media, []Medium{{"https://mmbiz.qpic.cn/a", Image}, {"https://mmbiz.qpic.cn/b", Image}})
	contains(t, page.Body.HTML, "One<br>Two")
}

func TestVerificationIsNeitherAnArticleNorADeletion(t *testing.T) {
	for _, text := range []string{
		`<div class="weui-msg"><h2 class="weui-msg__title">环境异常</h2><p class="weui-msg__desc">当前环境异常，完成验证后即可继续访问。</p></div>`,
		`<div class="weui-msg"></div><script>var PAGE_MID='mmbizwap:secitptpage/verify.html';</script>`,
		`<a href="https://mp.weixin.qq.com/mp/wappoc_appmsgcaptcha?poc_token=x">Found</a>`,
	} {
		page := readPage(t, text)
		equal(t, []any{page.State, page.State.Gone(), page.Body.HTML}, []any{Verification, false, ""})
	}
}

func TestWholePageGivesOnlyItsBody(t *testing.T) {
	const page = `<html><head><meta charset="utf-8"><title>Title</title></head><body><div id="js_article"><h1 id="activity-name">Title</h1>
		<div id="js_content" style="visibility: hidden; opacity: 0;"><img data-src="https://mmbiz.qpic.cn/a"></div></div></body></html>`
	for _, body := range []Body{readPage(t, page).Body, cleaned(t, page)} {
		contains(t, body.HTML, ` src="https://mmbiz.qpic.cn/a"`)
		lacks(t, body.HTML, "Title", "opacity")
	}
}
