package content

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

func (c *cleaner) image(out, n *html.Node) {
	// A browser that saves a page leaves data-src as it was, and points src at a file or a placeholder.
	address := attr(n, "data-src", "data-original", "src")
	if address == "" {
		return
	}
	source, alt := c.medium(address, Image), oneLine(attr(n, "alt"))
	s := c.style(n).without("visibility")
	width, height := dimensions(n)
	if w := s.get("width"); s.get("height") != "" && s.get("height") != "auto" && (w == "" || w == "auto") {
		width, height = "", "" // the author has set the height alone
	} else if s.get("object-fit") != "cover" {
		s = s.force("height", "auto")
	}
	s = s.fallback(rule{"max-width", "100%"})
	switch {
	case source == "" && mediaURL(c.resolve(address)) == "":
		c.text(out, alt, place{})
		return
	case source == "" && c.flat:
		out.AppendChild(textNode("[" + cmp.Or(alt, "图片") + "]"))
	case source == "":
		out.AppendChild(element("span", "role", "img", "aria-label", cmp.Or(alt, "图片"), "style", blankStyle(s, width, height).String()))
	default:
		made := element("img", "src", source, "width", width, "height", height, "title", oneLine(attr(n, "title")), "style", s.String())
		made.Attr = append(made.Attr, html.Attribute{Key: "alt", Val: alt})
		if c.to.Media == nil {
			setAttr(made, "referrerpolicy", "no-referrer") // with a referrer, WeChat sends a placeholder
		}
		out.AppendChild(made)
	}
	c.visible = true
}

// number returns a positive length or ratio, or 0.
func number(text string) float64 {
	if value, err := strconv.ParseFloat(strings.TrimSuffix(text, "px"), 64); err == nil && value > 0 && value < 1e5 {
		return value
	}
	return 0
}

func pixels(length float64) string {
	if length < 1 {
		return ""
	}
	return strconv.Itoa(int(math.Round(length)))
}

// dimensions returns a picture's width and height attributes, which keep its place while it loads.
func dimensions(img *html.Node) (width, height string) {
	given := attr(img, "width")
	if share, ok := strings.CutSuffix(given, "%"); ok && number(share) > 0 {
		return given, ""
	}
	w := cmp.Or(number(given), number(attr(img, "data-w")))
	return pixels(w), pixels(number(pixels(cmp.Or(w*number(attr(img, "data-ratio")), number(attr(img, "height"))))))
}

func blankStyle(s style, width, height string) style {
	ratio := "16/9"
	if number(width) > 0 && height != "" {
		ratio = width + "/" + height
	}
	if number(width) > 0 {
		width += "px"
	}
	if s.get("width") == "auto" {
		s = s.without("width")
	}
	return s.fallback(rule{"display", "inline-block"}, rule{"width", cmp.Or(width, "100%")}, rule{"aspect-ratio", ratio}).
		force("background-color", "#8882")
}

// player writes an audio or video element, with its source in src since WordPress drops source elements.
func (c *cleaner) player(out, n *html.Node, at place) {
	kind, label := Audio, "音频"
	if n.Data == "video" {
		kind, label = Video, "视频"
	}
	address := cmp.Or(attr(n, "src", "data-src"), attr(findTag(n, "source"), "src"))
	if source := c.medium(address, kind); source != "" {
		c.visible = true
		out.AppendChild(element(n.Data, "src", source, "poster", c.medium(attr(n, "poster"), Image),
			"controls", "controls", "preload", "none", "style", "width:100%"))
	} else if original := c.resolve(address); address != "" && original != nil && isWeb(original.Scheme) && !isWeChatMedia(original.Host) {
		c.node(out, with(element("a", "href", original.String()), textNode("▶ "+label)), at)
	}
}
