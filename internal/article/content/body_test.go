package content

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestClean(t *testing.T) {
	for markup, want := range map[string]string{
		"a < b\r\nList<String>\n\nc": `<p style="margin:0 0 1em">a &lt; b<br>List&lt;String&gt;</p><p style="margin:0 0 1em">c</p>`,
		`<div class="x" id="top" onclick="a()"><span leaf="">a</span><o:p></o:p></div>`:                    `<section id="pawl_top">a</section>`,
		`<p style='COLOR: Red !important; mso-x: 1; position: fixed; font-family: "A B", c'>a</p>`:         `<p style="color:Red !important;font-family:'A B', c">a</p>`,
		`<p style="position:sticky;position:var(--a,fixed);top:expression(a);color:r\65 d;left:1px">a</p>`: `<p style="left:1px">a</p>`,
		`<p style="background:image-set('https://a.example/x' 1x);cursor:url(https://a.example)">a</p>`:    `<p>a</p>`,
		`<p style="width:600px">a</p>`: `<p style="max-width:100%;box-sizing:border-box;width:600px">a</p>`,
		`<p><a href=" java&#9;script:a()">a</a><a href="#top">b</a><a href="mailto:a@example.com">c</a></p>`: `<p>a<a href="#pawl_top">b</a><a href="mailto:a@example.com">c</a></p>`,
		`<h1 style="color:red">Heading</h1><h1>A sentence。</h1>`:                                             `<h1 style="margin:0;font-size:1em;color:red">Heading</h1><p>A sentence。</p>`,
		`<pre><p>a</p><p>b</p></pre>`:           `<section><p>a</p><p>b</p></section>`,
		`<mp-new-thing/><p>a</p>`:               `<p>a</p>`,
		`<mp-new-thing>a</mp-new-thing>`:        `a`,
		`<iframe/><p>a</p><form><input></form>`: `<p>a</p><section></section>`,
		`<svg viewbox="0 0 1 1"><rect fill="url(#g)" stroke="url(https://a.example)"><set attributeName="href" to="a"/><set attributeName="opacity" to="0" begin="click"/></rect></svg>`: `<svg viewBox="0 0 1 1"><rect fill="url(#pawl_g)"><set attributeName="opacity" to="0" begin="click"></set></rect></svg>`,
		`<p> <br></p><script>a()</script>`: ``,
	} {
		equal(t, inner(cleaned(t, markup).HTML), want)
	}
}

func TestMediaAreListedOnceAndResolved(t *testing.T) {
	const markup = `<img src="/a.png" alt="A"><img src="b c.png"><img src="/a.png"><img src="data:image/png;base64,AAAA">
		<audio><source src="https://cdn.example/s.mp3"></audio><a href="../x">x</a>`
	body, err := Clean(markup, Source{Base: "https://cms.example/news/1", Cover: "http://mmbiz.qpic.cn/c#x"})
	equal(t, err, nil)
	equal(t, body.Media, []Medium{{"https://cms.example/a.png", Image}, {"https://cms.example/news/b%20c.png", Image},
		{"https://cdn.example/s.mp3", Audio}, {"https://mmbiz.qpic.cn/c", Image}})
	contains(t, body.HTML, `href="https://cms.example/x"`, `src="data:image/png;base64,AAAA"`)
	contains(t, render(t, body.HTML, Target{Media: noCopies}), `<a href="https://cdn.example/s.mp3">`)
	equal(t, cleaned(t, markup).Unresolved, []string{"/a.png", "b c.png"})
	if _, err := Clean(markup, Source{Base: "/news"}); err == nil {
		t.Error("a relative base was accepted")
	}
}

func TestWidgets(t *testing.T) {
	for markup, want := range map[string]string{
		`<iframe class="video_iframe" data-mpvid="wxv_1" data-cover="http%3A%2F%2Fmmbiz.qpic.cn%2Fc"></iframe>`:        "[![](/media/c)](@)  \n[▶ 在微信中观看视频](@)",
		`<mp-common-videosnap data-nickname="N" data-desc="D" data-url="https://findermp.video.qq.com/c"/>`:            "[![](/media/c)](@)  \n**N**  \nD  \n[▶ 在微信中观看视频](@)",
		`<iframe data-src="//v.qq.com/iframe/preview.html?vid=a1&auto=1"></iframe>`:                                    "[▶ 在腾讯视频观看](https://v.qq.com/txp/iframe/player.html?vid=a1)",
		`<iframe src="https://maps.example/embed"></iframe>`:                                                           "[maps.example](https://maps.example/embed)",
		`<mp-common-profile data-nickname="N" data-signature="S" data-headimg="https://mmbiz.qpic.cn/h"/>`:             "**N**  \nS",
		`<mp-common-miniprogram data-miniprogram-title="T" data-miniprogram-nickname="N"></mp-common-miniprogram>`:     "**T**  \nN  \n[在微信中查看](@)",
		`<mp-common-poi data-name="%E5%8C%97%E4%BA%AC"></mp-common-poi><mp-style-type data-value="3"></mp-style-type>`: "**北京**  \n[在微信中查看](@)",
		`<svg style="background:url(https://mmbiz.qpic.cn/a)"><foreignObject><p>Words</p></foreignObject></svg>`:       "![](/media/a)\n\nWords",
		`<p><span data-formula="a^2"><svg><path d="M0 0"/></svg></span><span style="display:none">hidden</span> b</p>`: "a^2 b",
	} {
		equal(t, toMarkdown(t, markup), strings.ReplaceAll(want, "@", articleURL))
	}
}

func TestWordPressVariant(t *testing.T) {
	body := cleaned(t, `<p style="color:rgb(255, 0, 16);border:1px solid RGBA(0,0,0,.5);background:rgb(100% 0% 0% / 100%)">[gallery]`+"\n"+`b</p>`)
	equal(t, inner(render(t, body.HTML, Target{WordPress: true})), `<p style="color:#ff0010;border:1px solid #00000080;background:#ff0000">&#91;gallery&#93; b</p>`)
	code := cleaned(t, `<pre><code style="display:block;background:#000;color:#fff;overflow-x:auto">a</code></pre>`)
	contains(t, render(t, code.HTML, Target{WordPress: true}), `<pre style="background:#000;`, "color:#fff;overflow:auto;background-color:transparent")
}

func TestMarkdown(t *testing.T) {
	for markup, want := range map[string]string{
		`<p>前<b>“重点”</b>后，<span style="font-weight:700">a</span><strong>b </strong>c</p>`: "前“**重点**”后，**ab** c",
		`<p>1. a<br>- b<br><br># c *d* &amp;copy; &lt;i&gt;</p>`:                          "1\\. a  \n\\- b\n\n\\# c \\*d\\* &amp;copy; &lt;i>",
		`<p>{{&lt; ref &gt;}} {% raw %} {# c #}</p>`:                                      `&#123;&#123;&lt; ref >}} &#123;% raw %} &#123;\# c \#}`,
		"<pre>{{ b }}</pre>": "```\n{{ b }}\n```",
		`<h2><b>A</b></h2><blockquote><p>a</p><p>b!<a href="/x(1)">c</a></p></blockquote>`: "## A\n\n> a\n>\n> b\\![c](/x%281%29)",
		`<ul><li>a</li><ul><li>b</li></ul><li>c</li></ul>`:                                 "- a\n  - b\n- c",
		`<table><tr><td><p>a</p><p>b</p></td></tr></table><hr>`:                            "a\n\nb\n\n***",
	} {
		equal(t, toMarkdown(t, markup), want)
	}
}

func TestHostileSizesAreRefused(t *testing.T) {
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for name, markup := range map[string]string{
		"long":            strings.Repeat("a", MaxBodySize+1),
		"deep":            strings.Repeat("<div>", 10_000),
		"many":            strings.Repeat("<br>", maxTokens+1),
		"reopened":        "<p>" + unclosed.String() + strings.Repeat("<p>a", 50_000),
		"falsely closed":  "<p>" + unclosed.String() + "<table>" + strings.Repeat("</b>", 400) + "</table>" + strings.Repeat("<p>a", 50_000),
		"long attribute":  `<p><b title="` + strings.Repeat("a", 1<<20) + `">` + strings.Repeat("<p>a", 5000),
		"long base, used": strings.Repeat("<img src=a>", 5000),
	} {
		if _, err := Clean(markup, Source{Base: "https://a.example/" + strings.Repeat("a", 8000) + "/"}); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := ReadPage(make([]byte, MaxPageSize+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a long page: got %v", err)
	}
}
