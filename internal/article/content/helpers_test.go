package content

import (
	"path"
	"reflect"
	"strings"
	"testing"
)

const articleURL = "https://mp.weixin.qq.com/s/abc"

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %.2000s", part, text)
		}
	}
}

func readPage(t *testing.T, text string) *Page {
	t.Helper()
	page, err := ReadPage([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func cleaned(t *testing.T, markup string) Body {
	t.Helper()
	body, err := Clean(markup, Source{URL: articleURL})
	if err != nil {
		t.Fatal(err)
	}
	return body
}

// inner returns a body's HTML without the box around it.
func inner(text string) string {
	_, text, _ = strings.Cut(text, ">")
	return strings.TrimSuffix(text, "</section>")
}

func render(t *testing.T, body string, to Target) string {
	t.Helper()
	text, err := Render(body, to)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func toMarkdown(t *testing.T, markup string) string {
	t.Helper()
	text, err := Markdown(cleaned(t, markup).HTML, Target{Media: copies})
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(text, "\n")
}

func copies(m Medium) string { return "/media/" + path.Base(m.URL) }

func noCopies(Medium) string { return "" }

// jsString writes text as WeChat's templates do.
func jsString(text string) string {
	return "'" + strings.NewReplacer("\n", `\x0a`, `"`, `\x22`, "&", `\x26`, "'", `\x27`, "<", `\x3c`, ">", `\x3e`, `\`, `\x5c`).Replace(text) + "'"
}

// pageWith returns a live page whose data has fields as well as an identity.
func pageWith(fields string) string {
	return `<html><body><div id="js_article"></div><script>try { window.cgiDataNew = {
		bizuin: JsDecode('MTIz'), mid: '2650841427' * 1, idx: '1' * 1, ori_create_time: '1700000000' * 1,
		link: 'https://mp.weixin.qq.com/s/abc', ` + fields + `}; } catch (e) {}</script></body></html>`
}
