package site_test

import (
	"encoding/base64"
	"fmt"
	"html"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/article/site"
)

func filesIn(dir string) (paths []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestMarkdownFollowsAnArticle(t *testing.T) {
	for layout, page := range map[string]string{"hugo": "other/wx-*/index.md", "hexo": "wx-*.md"} {
		t.Run(layout, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "content")
			r := onSQLite(t, site.Config{Markdown: &site.Markdown{Dir: dir, Layout: layout}})
			a := r.article("../../x")
			a.crash(1)
			if got := filesIn(dir); len(got) != 0 {
				t.Fatalf("a lost job wrote %q", got)
			}
			a.crash(2)
			a.Channel, a.Media[photoURL] = "other", r.picture()
			a.publish()
			pages := must(filepath.Glob(filepath.Join(dir, page)))
			if got := filesIn(filepath.Dir(dir)); len(got) != 3 || len(pages) != 1 {
				t.Fatalf("the files are %q", got)
			}
			wantText(t, string(must(os.ReadFile(pages[0]))), `title: "新品发布 <b>&"`, "date: 2023-05-07T07:08:09+08:00",
				`channel: "other"`, "("+a.Media[photoURL].Name+")", a.Media[coverURL].Name)
			a.withdraw()
			a.withdraw()
			if got := filesIn(dir); len(got) != 0 {
				t.Errorf("a withdrawal left %q", got)
			}
		})
	}
}

func TestMarkdownIsNeverSeenHalfWritten(t *testing.T) {
	dir := t.TempDir()
	r := onSQLite(t, site.Config{Markdown: &site.Markdown{Dir: dir}})
	a := r.article("a")
	a.HTML += "<p>" + strings.Repeat("long ", 4_000) + "END</p>"
	stop, reads := make(chan struct{}), make(chan int)
	go func() {
		for n := 0; ; {
			select {
			case <-stop:
				reads <- n
				return
			default:
			}
			for _, folder := range must(filepath.Glob(filepath.Join(dir, "news", "*"))) {
				text, err := os.ReadFile(filepath.Join(folder, "index.md"))
				if n++; err != nil || !strings.HasSuffix(string(text), "END\n") {
					t.Errorf("a reader saw %d bytes, %v", len(text), err)
				}
				if _, err := os.Stat(filepath.Join(folder, a.Media[photoURL].Name)); err != nil {
					t.Errorf("a reader saw a page without its picture: %v", err)
				}
			}
		}
	}()
	for i := range 20 {
		a.Title = fmt.Sprint(i)
		a.publish()
	}
	close(stop)
	if <-reads == 0 {
		t.Error("the reader saw nothing")
	}
}

func TestHugoBuildsAwkwardArticles(t *testing.T) {
	hugo, err := exec.LookPath("hugo")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("hugo is not installed: see scripts/services")
	}
	root := t.TempDir()
	for path, text := range map[string]string{
		"config.toml":                       "baseURL = 'https://example.com/'\nmarkup.goldmark.extensions.typographer = false",
		"layouts/_default/single.html":      `<title>{{.Title}}</title><time>{{.Date.Unix}}</time>{{.Content}}`,
		"content/.pawl/left.X/new/index.md": "---\ntitle: \"what a crash left",
	} {
		path = filepath.Join(root, path)
		if os.MkdirAll(filepath.Dir(path), 0o777) != nil || os.WriteFile(path, []byte(text), 0o666) != nil {
			t.Fatal("cannot write", path)
		}
	}
	r := onSQLite(t, site.Config{Markdown: &site.Markdown{Dir: filepath.Join(root, "content")}})
	texts := []string{"---", "+++", "{{< ref \"nowhere\" >}}", "{{% x %}}", "<!--more-->", "{{</* x */>}}", "draft: true", "{{%s}}"}
	titles := append([]string{"a/b\\c: *?\"<>| #1 😀", "x\n---\ndraft: true\n---", "null", "a\u2028b\u0085c\x7f", strings.Repeat("长", 300)}, texts...)
	channels := []string{"news", "../..", "公司 新闻", "CON", ".hidden", "a/b", "_index.md", "{{< x >}}"}
	for i, title := range titles {
		a := r.article(title)
		a.Title, a.Summary, a.Author, a.Channel = title, title, title, channels[i%len(channels)]
		var body strings.Builder
		for _, text := range texts {
			fmt.Fprintf(&body, "<p>%s</p><pre><code>%[1]s</code></pre>", html.EscapeString(text))
		}
		a.HTML = body.String() + a.HTML
		a.publish()
	}
	draft, gone := r.article("draft"), r.article("gone")
	draft.Draft = true
	draft.publish()
	gone.publish()
	gone.withdraw()

	if output, err := exec.CommandContext(t.Context(), hugo, "--source", root, "--cacheDir", t.TempDir()).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	built, all := filepath.Join(root, "public"), ""
	pages := must(filepath.Glob(filepath.Join(built, "*", "wx-*", "index.html")))
	for _, page := range pages {
		text := html.UnescapeString(string(must(os.ReadFile(page))))
		all += text
		wantText(t, text, "<time>1683414489</time>", "<p>{{% x %}}</p>", "<p>---</p>", "<p><!--more--></p>", "{{< ref \"nowhere\" >}}\n</code>")
		for _, code := range texts {
			wantText(t, text, "<code>"+code+"\n</code>", "![//]")
		}
		photo := regexp.MustCompile(`<img src="([^"]+)"`).FindStringSubmatch(text)
		if _, err := os.Stat(filepath.Join(filepath.Dir(page), photo[1])); err != nil {
			t.Error(err)
		}
	}
	for _, title := range titles {
		wantText(t, all, "<title>"+title+"</title>")
	}
	wantText(t, fmt.Sprint(filesIn(built)), "!"+draft.Media[photoURL].Name, "!"+gone.Media[photoURL].Name)
	if len(pages) != len(titles) {
		t.Errorf("Hugo built %d pages of %d", len(pages), len(titles))
	}
}

// A static site serves an SVG file with no sandbox, so that opening it would run its script as the site's own.
func TestMarkdownWritesSVGThatCannotRun(t *testing.T) {
	const drawing = `<?xml version="1.0" encoding="gb2312"?><svg xmlns="http://www.w3.org/2000/svg" width="2em" viewBox="5,5 20 10" onload="a()"><script>a()</script></svg>`
	dir := t.TempDir()
	r := onSQLite(t, site.Config{Markdown: &site.Markdown{Dir: dir}})
	a := r.article("a")
	a.Media[photoURL] = must(r.sites.Media().Put(r.Context(), "drawing", strings.NewReader(drawing)))
	a.publish()
	path := must(filepath.Glob(filepath.Join(dir, "news", "*", "*.svg")))[0]
	wantText(t, string(must(os.ReadFile(path))), "!<script", "!onload", ` width="2em"`, ` viewBox="0 0 20 10"`,
		`href="data:image/svg+xml;base64,`+base64.StdEncoding.EncodeToString([]byte(drawing))+`"`)
}
