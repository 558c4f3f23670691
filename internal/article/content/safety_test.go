package content

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	goldtext "github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

var (
	forbiddenTags = set("script style object embed form input button link meta base noscript template math textarea frame")
	scriptScheme  = regexp.MustCompile(`(?i)^[\x00-\x20]*(?:javascript|vbscript|data:(?:text|image/svg|application))`)
	forbiddenCSS  = regexp.MustCompile(`(?i)position:[^;]*(?:fixed|sticky)|expression\(|image-set\(|\\|url\(\s*['"]?(?:javascript|data:(?:text|image/svg))`)
	hugoComment   = regexp.MustCompile(`(?s)\{\{</\*.*?\*/>\}\}|\{\{%/\*.*?\*/%\}\}`)
	hugoShortcode = regexp.MustCompile(`\{\{[<%]`)
)

// checkSafe reads a body as a browser would in a page, and fails on what could run or reach out of its box.
func checkSafe(t *testing.T, body string) {
	t.Helper()
	page, err := html.Parse(strings.NewReader(`<!doctype html><section id="page"><div>` + body + `</div></section><hr id="after">`))
	if err != nil {
		return // at the parser's own limit on depth
	}
	box := find(page, func(n *html.Node) bool { return attr(n, "id") == "page" })
	if hasClass(box.FirstChild.FirstChild, bodyClass) && box.FirstChild.FirstChild.NextSibling != nil ||
		box.FirstChild != box.LastChild || attr(box.NextSibling, "id") != "after" {
		t.Fatalf("escapes from its box: %s", body)
	}
	for n := range box.Descendants() {
		if n.Type == html.ElementNode && (forbiddenTags[n.Data] || n.Data == "iframe" && !strings.HasPrefix(attr(n, "src"), "https://v.qq.com/txp/")) {
			t.Fatalf("<%s> in %s", n.Data, body)
		}
		for _, a := range n.Attr {
			address := slices.Contains([]string{"href", "src", "poster", "to", "from", "values"}, a.Key)
			if strings.HasPrefix(a.Key, "on") || a.Key == "srcdoc" || a.Key == "srcset" || a.Key == "attributeName" && strings.Contains(a.Val, "href") ||
				address && scriptScheme.MatchString(a.Val) && strings.Contains(a.Val, ":") || a.Key == "style" && forbiddenCSS.MatchString(a.Val) {
				t.Fatalf("%s=%q in %s", a.Key, a.Val, body)
			}
		}
	}
}

// checkMarkdown fails if Hugo's parser finds HTML or a script's address in a body's Markdown, or if a template would find a tag.
func checkMarkdown(t *testing.T, body string) {
	t.Helper()
	text, err := Markdown(body, Target{})
	if err != nil {
		t.Fatal(err)
	}
	engine := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	source := []byte(text)
	tree := engine.Parser().Parse(goldtext.NewReader(source))
	_ = ast.Walk(tree, func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		words, isText := n.(*ast.Text)
		if n.Kind() == ast.KindRawHTML || n.Kind() == ast.KindHTMLBlock ||
			isText && n.Parent().Kind() != ast.KindCodeSpan && bytes.Contains(words.Value(source), []byte("{")) {
			t.Fatalf("HTML or a brace in %q, from %s", text, body)
		}
		return ast.WalkContinue, nil
	})
	if hugoShortcode.MatchString(hugoComment.ReplaceAllString(text, "")) {
		t.Fatalf("a shortcode in %q", text)
	}
	var page strings.Builder
	equal(t, engine.Renderer().Render(&page, source, tree), nil)
	checkSafe(t, page.String())
}

func checkAll(t *testing.T, markup string) {
	t.Helper()
	body, err := Clean(markup, Source{URL: articleURL})
	if errors.Is(err, ErrTooLarge) {
		return
	}
	equal(t, err, nil)
	checkSafe(t, body.HTML)
	checkMarkdown(t, body.HTML)
	for _, to := range []Target{{}, {Media: noCopies}, {Media: copies, WordPress: true}} {
		checkSafe(t, render(t, markup, to))
	}
	// Nothing is loaded that was not listed.
	render(t, body.HTML, Target{Media: func(m Medium) string {
		if !slices.ContainsFunc(body.Media, func(listed Medium) bool { return listed.URL == m.URL }) {
			t.Fatalf("%s is not listed for %s", m.URL, markup)
		}
		return ""
	}})
}

var pieces = strings.Split(strings.ReplaceAll(`<script>a()</script>~<style>~</style>~<img src=x onerror=a()>~<img src="https://a.example/(a)" alt="]({{<">
<a href="javascript:a()">~<a href="javascript&amp;colon;a()">~<a href="https://a.example/|">~</a>~<a href="#a">~https://a.example/_~<sup>~<svg onload=a()>~</svg>~<foreignObject>~</foreignObject>
<math><mtext>~<mglyph>~<desc>~<title>~<noscript>~</noscript>~<textarea>~<xmp>~<template>~</template>~<select>~<button>~</button>~<object>~<form>~</form>
<iframe srcdoc="<script>a()</script>">~</iframe>~<iframe src="//v.qq.com/?vid=a"/>~<animate attributeName=href values=javascript:a()>~<use href="data:image/svg+xml,a">
<image href="//a.example/i">~<table>~</table>~<tr>~<td>~</td>~<caption>~<col>~<ul>~</ul>~<ol>~<li>~</li>~<dl>~<dd>~<ruby>~<rt>~<h1>~<h2>~</h1>~<p>~</p>~<div>~</div>
<section>~</section>~<b>~</b>~<i>~<s>~<span>~</span>~<pre>~</pre>~<code>~</code>~<blockquote>~<br>~<hr>~<!--~-->~<![CDATA[~<mpvoice voice_encode_fileid=a name="<b>">
<p style="position:/**/fixed;background:url(javascript:a())">~<p style="background:url('//a.example/b');a:b\">~<video src=//a.example/v poster=//a.example/p>
&lt;script&gt;~{{~{{&lt;~%}}~&gt;}}~{%~\~|~!~[~](~&~"~<~>~ ~    ~&#10;~&#96;~*~- ~a~字~。~[a]: `, "\n", "~"), "~")

func TestNoScriptSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var markup strings.Builder
		for range 1 + random.IntN(25) {
			markup.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkAll(t, markup.String())
	}
}

func FuzzClean(f *testing.F) {
	for some := range slices.Chunk(pieces, 6) {
		f.Add(strings.Join(some, ""))
	}
	f.Fuzz(checkAll)
}

func FuzzReadPage(f *testing.F) {
	f.Add(pageWith(`item_show_type: '8' * 1, title: JsDecode('a\x0a\u4e2d'), picture_page_info_list: [{cdn_url: '//a.example/a'}]`))
	f.Add(`<script>var biz = "" || "MTIz"; window.picture_page_info_list = [{a: /b/}]</script><div id="js_content"><p>a</p></div>`)
	f.Add(`<div class="weui-msg__title">参数错误</div>`)
	f.Fuzz(func(t *testing.T, text string) {
		if page, err := ReadPage([]byte(text)); err == nil && page.State == Live {
			if checkSafe(t, page.Body.HTML); page.Body.HTML == "" {
				t.Error("a live page is empty")
			}
		}
	})
}
