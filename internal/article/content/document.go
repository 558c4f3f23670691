package content

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
)

// document is a page taken apart. Nine tenths of a page are scripts, which are
// only searched, so that no more is parsed than is needed.
type document struct {
	frame   *html.Node // the markup around the body
	hasBody bool       // there is a #js_content
	body    string     // its content, if the page reaches its end
	scripts [][]byte
	data    value // window.cgiDataNew
}

func outline(page []byte) (*document, error) {
	d := &document{}
	var frame strings.Builder
	var bodyTag string
	var at, bodyStart, bodyDepth int
	z := html.NewTokenizer(bytes.NewReader(page))
	for kind := z.Next(); kind != html.ErrorToken; kind = z.Next() {
		start := at
		at += len(z.Raw())
		raw := page[start:at]
		name, _ := z.TagName()
		opens := kind == html.StartTagToken
		if opens && (string(name) == "script" || string(name) == "style") {
			length := rawTextLength(page[at:], name)
			if string(name) == "script" {
				d.scripts = append(d.scripts, page[at:at+length])
			}
			if length > 4096 { // a new tokenizer costs less than reading this much
				at += length
				z = html.NewTokenizer(bytes.NewReader(page[at:]))
				continue
			}
		}
		switch {
		case bodyDepth == 0:
			frame.Write(raw)
			if opens && !d.hasBody && bytes.Contains(raw, []byte("js_content")) && tokenID(z) == "js_content" {
				d.hasBody, bodyTag, bodyStart, bodyDepth = true, string(name), at, 1
			}
		case string(name) != bodyTag:
		case opens:
			bodyDepth++
		case kind == html.EndTagToken:
			if bodyDepth--; bodyDepth == 0 {
				d.body = strings.TrimSpace(string(page[bodyStart:start]))
				frame.Write(raw)
			}
		}
	}
	d.data = d.readData()
	var err error
	d.frame, err = parse(frame.String())
	return d, err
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
