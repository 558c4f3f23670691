package content

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

func TestAHostCannotEndAStyle(t *testing.T) {
	const markup = `<p style="background:url('http://[::1%25%29;position:fixed;a:b%28]/x')">a</p>`
	lacks(t, cleaned(t, markup).HTML, "fixed")
	checkAll(t, markup)
}

// In a page that is laid out by a table, a cell with no table of its own would end the page's cell.
func TestCellsNeverLoseTheirTable(t *testing.T) {
	body := cleaned(t, `<table class="video_iframe" data-src="//a.example"><col><tr><td>a</td></tr></table>`)
	lacks(t, body.HTML, "<td", "<tr", "<tbody", "<col")
	contains(t, body.HTML, ">a<")
}

func TestCodeSpansStayCode(t *testing.T) {
	checkAll(t, "<p><code>a`b`c</code><a href=\"#x\"><code>&lt;img src=x onerror=a()&gt;</code></a></p>")
	// Renderers disagree on whether a bar after two backslashes ends a cell, and with it the code.
	equal(t, toMarkdown(t, `<table><tr><td><code>\|&lt;i&gt;</code></td><td><code>a|b</code></td></tr></table>`),
		`| \\\|&lt;i> | `+"`a\\|b` |\n| --- | --- |")
}

func TestMarkdownKeepsTheMeaning(t *testing.T) {
	for markup, want := range map[string]string{
		`<p>10<sup><span>-3</span></sup> H<sub>2</sub>O<sup>[1]</sup></p>`:                                 `10⁻³ H₂O\[1\]`,
		`<p>run<code> a </code>now</p>`:                                                                    "run `a` now",
		`<p>见https://a.example/a_b#c。http://a.example/d.</p>`:                                              `见[https://a.example/a\_b\#c](https://a.example/a_b#c)。http://a.example/d.`,
		`<section><code>if a:<br>&nbsp;&nbsp;b</code></section>`:                                           "```\nif a:\n  b\n```",
		`<pre><code><span style="display:block">a</span><span style="display:block">b</span></code></pre>`: "```\na\nb\n```",
	} {
		equal(t, toMarkdown(t, markup), want)
	}
}

func TestCodeIsHiddenFromHugoAndNotChanged(t *testing.T) {
	for code, sign := range map[string]string{"{{%s}}": "<", "{{< ref x >}}": "<", "<!--more-->": "<", "{{</* x */>}}": "%"} {
		end := strings.Replace(sign, "<", ">", 1)
		equal(t, toMarkdown(t, "<pre>"+escapeText.Replace(code)+"</pre>"),
			`[//]: # "{{`+sign+"/*\"\n\n```\n"+code+"\n```\n\n[//]: # \"*/"+end+`}}"`)
	}
	contains(t, toMarkdown(t, "<pre>{{&lt;/* a */>}} {{%/* b */%}}</pre>"), "{{</* a */\u200b>}} {{%/* b */%}}")
}

func TestPostsWhoseDataAreDefaults(t *testing.T) {
	page := readPage(t, `<meta property="og:title" content="T"><script>window.item_show_type = '5';
		window.__initCgiDataConfig = function(d) { return { biz: d.biz ? d.biz : 'MTIz', mid: d.mid ? d.mid : '2650841427',
		idx: d.idx ? d.idx : '2', nick_name: d.nick_name ? d.nick_name : 'N', create_time: d.create_time ? d.create_time : '1700000000' } }
		</script>`)
	equal(t, page.ID, ID{"MTIz", 2650841427, 2})
	equal(t, page.Account, "N")
	equal(t, page.PublishedAt, time.Unix(1700000000, 0).UTC())
}

// However emphasis, code and links meet Chinese punctuation, a reader sees the same words and no stray delimiter.
func TestMarkdownRendersTheSameWords(t *testing.T) {
	parts := strings.Split("字~a~1~，~“~”~（~.~!~ ~😀~*~_~\\~`~&amp;~<b>~</b>~<i>~</i>~<s>~</s>~<code>~</code>~<a href=/x>~</a>~<br>", "~")
	engine := goldmark.New(goldmark.WithExtensions(extension.GFM))
	wordsOf := func(markup string) string {
		root, err := parse(markup)
		equal(t, err, nil)
		return strings.Join(strings.Fields(textOf(root)), "")
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		markup := "<p>"
		for range 1 + random.IntN(12) {
			markup += parts[random.IntN(len(parts))]
		}
		var page strings.Builder
		text := toMarkdown(t, markup)
		equal(t, engine.Convert([]byte(text), &page), nil)
		if wordsOf(page.String()) != wordsOf(markup) {
			t.Errorf("%s became %q, which shows as %q", markup, text, page.String())
		}
	}
}
