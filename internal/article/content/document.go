package content

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// document is a page taken apart. Nine tenths of a page are scripts, which are
// only searched, so that no more is parsed than is needed.
type document struct {
	frame    *html.Node // the markup around the body
	bodyTag  string     // of #js_content, or "" if there is none
	fromBody []byte     // the page from within that element on
	scripts  [][]byte
	data     value // window.cgiDataNew
}

func outline(page []byte) (*document, error) {
	d := &document{}
	var frame strings.Builder
	z := html.NewTokenizer(bytes.NewReader(page))
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		raw := page[:len(z.Raw())]
		page = page[len(raw):]
		name, _ := z.TagName()
		skip := 0
		switch {
		case kind != html.StartTagToken:
		case string(name) == "script":
			skip = rawTextLength(page, name)
			d.scripts = append(d.scripts, page[:skip])
		case string(name) == "style":
			skip = rawTextLength(page, name)
		case d.bodyTag == "" && bytes.Contains(raw, []byte("js_content")) && tokenID(z) == "js_content":
			d.bodyTag, d.fromBody = string(name), page
			if body := page[:rawTextLength(page, name)]; !bytes.Contains(body, []byte("<script")) && !bytes.Contains(body, []byte("<"+d.bodyTag)) {
				skip = len(body)
			}
		}
		frame.Write(raw)
		if skip > 4096 { // a new tokenizer costs less than reading this much
			page = page[skip:]
			z = html.NewTokenizer(bytes.NewReader(page))
		}
	}
	d.data = d.readData()
	var err error
	d.frame, err = parse(frame.String())
	return d, err
}

// body returns the content of #js_content, or "" if the page ends before it does.
func (d *document) body() string {
	z := html.NewTokenizer(bytes.NewReader(d.fromBody))
	at, depth := 0, 1
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		length := len(z.Raw())
		if name, _ := z.TagName(); string(name) == d.bodyTag && kind == html.StartTagToken {
			depth++
		} else if string(name) == d.bodyTag && kind == html.EndTagToken {
			if depth--; depth == 0 {
				return strings.TrimSpace(string(d.fromBody[:at]))
			}
		}
		at += length
	}
	return ""
}

// rawTextLength returns how much of text comes before the named end tag.
func rawTextLength(text, name []byte) int {
	for at := 0; ; at += 2 {
		next := bytes.Index(text[at:], []byte("</"))
		if next < 0 {
			return len(text)
		}
		at += next
		if rest := text[at+2:]; len(rest) >= len(name) && bytes.EqualFold(rest[:len(name)], name) {
			return at
		}
	}
}

func tokenID(z *html.Tokenizer) string {
	for more := true; more; {
		var key, val []byte
		if key, val, more = z.TagAttr(); string(key) == "id" {
			return string(val)
		}
	}
	return ""
}

func (d *document) byID(id string) *html.Node {
	return find(d.frame, func(n *html.Node) bool { return attr(n, "id") == id })
}

func (d *document) meta(name string) string {
	tag := find(d.frame, func(n *html.Node) bool {
		return n.Data == "meta" && (attr(n, "property") == name || attr(n, "name") == name)
	})
	return unescape(attr(tag, "content"))
}

// field returns a top-level field of the page's data or, in a page without it, the first of some variables.
func (d *document) field(key string, variables ...string) string {
	if d.data.has(key) {
		return d.data.get(key).text
	}
	return d.variable(variables...).text
}
