package console

import (
	"bytes"
	"embed"
	"html/template"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A page is templates/NAME.html, which defines "title" and "main". The files
// whose names begin with "_" are shared by all.
//
//go:embed all:templates
var templateFiles embed.FS

var pages = sync.OnceValue(func() map[string]*template.Template {
	shared := must(template.New("").Funcs(new(call).functions()).ParseFS(templateFiles, "templates/_*.html"))
	all := map[string]*template.Template{}
	for _, file := range must(fs.Glob(templateFiles, "templates/[^_]*.html")) {
		all[strings.TrimSuffix(path.Base(file), ".html")] = must(must(shared.Clone()).ParseFS(templateFiles, file))
	}
	return all
})

// live marks the one element of a page that refreshes itself, in place.
const live template.HTMLAttr = `id="live" hx-get="" hx-trigger="every 3s" hx-select="#live" hx-swap="outerMorph" hx-sync="drop"`

// functions are what templates can call.
func (c *call) functions() template.FuncMap {
	return template.FuncMap{
		"t": c.translate, "number": number, "money": money, "clip": clip, "size": size, "json": highlight, "preview": preview,
		"span": c.span, "age": c.age, "relative": c.relative, "exact": c.exact, "clock": c.clock,
		"link": link, "here": c.here, "again": c.again, "asset": assetPath, "frame": c.frame, "origin": c.origin,
		"iso":   func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
		"zone":  func() string { return c.zone.String() },
		"admin": func() bool { return admins.allows(c.key) },
		"live":  func() template.HTMLAttr { return live },
	}
}

// frame is what surrounds a page.
type frame struct {
	// Who is empty if nobody has signed in.
	Who, Version, Theme, Done string
	Language                  language
	Languages                 []language
	Themes, Styles, Scripts   []string
	Navigation                []navGroup
}

func (c *call) frame() frame {
	f := frame{
		Theme: c.theme(), Themes: themes, Language: c.language, Languages: languages,
		Styles: assets().styles, Scripts: assets().scripts,
	}
	if c.key != nil {
		f.Who, f.Version, f.Navigation, f.Done = c.key.Name, c.console.Version, c.navigation(), c.takeDone()
	}
	return f
}

// origin is the server's address as the reader's browser has it, for examples.
func (c *call) origin() string {
	if overTLS(c.request) {
		return "https://" + c.request.Host
	}
	return "http://" + c.request.Host
}

// show answers with a page in its frame.
func (c *call) show(page string, data any) error { return c.showPart(page, "frame", data) }

// showPart answers with one of the templates that a page defines.
func (c *call) showPart(page, part string, data any) error {
	// A copy, because the functions are this call's own.
	own, err := pages()[page].Clone()
	if err != nil {
		return err
	}
	var body bytes.Buffer
	if err := own.Funcs(c.functions()).ExecuteTemplate(&body, part, data); err != nil {
		return err
	}
	return c.send("text/html; charset=utf-8", body.Bytes())
}

func (c *call) send(contentType string, body []byte) error {
	c.writer.Header().Set("Content-Type", contentType)
	c.writer.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.writer.WriteHeader(c.status)
	_, _ = c.writer.Write(body) // a reader who has gone cannot be told
	return nil
}

// download answers with a JSON file.
func (c *call) download(name string, body []byte) error {
	c.writer.Header().Set("Content-Disposition", `attachment; filename="`+name+`.json"`)
	return c.send("application/json", body)
}
