package content

import (
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

var (
	svgShapes = set(`svg g defs symbol use path rect circle ellipse line polyline polygon text tspan image foreignObject
		linearGradient radialGradient stop clipPath mask pattern`)
	svgAnimations = set("animate animateTransform animateMotion set")
	// Animation may change only these: none of them takes an address.
	svgAnimated = set(`cx cy d display fill fill-opacity font-size height opacity points r rx ry stroke stroke-dasharray
		stroke-dashoffset stroke-opacity stroke-width transform viewBox visibility width x x1 x2 y y1 y2`)
	svgAttributes = set(`clip-path clip-rule clipPathUnits dominant-baseline dx dy fill-rule font-family font-style font-weight
		fx fy gradientTransform gradientUnits letter-spacing mask maskUnits offset patternContentUnits patternTransform
		patternUnits pointer-events preserveAspectRatio spreadMethod stop-color stop-opacity stroke-linecap stroke-linejoin
		stroke-miterlimit text-anchor
		accumulate additive attributeName begin by calcMode dur end from keySplines keyTimes path repeatCount restart to type values`)
	svgValue    = regexp.MustCompile(`^[\pL\pN\s#%(),.;+'-]*$`)
	svgFunction = regexp.MustCompile(`([\pL\pN-]*)\s*\(`)
	svgLocalURL = regexp.MustCompile(`^url\(['"]?#([^'")]+)['"]?\)$`)
	cssPicture  = regexp.MustCompile(`url\(([^#)][^)]*)\)`)
)

// svg keeps shapes, pictures and the animations that authors build layouts from.
func (c *cleaner) svg(out, n *html.Node, at place) {
	animation := svgAnimations[n.Data] && (n.Data == "animateMotion" || svgAnimated[attr(n, "attributeName")])
	if n.Data == "a" || n.Data == "switch" {
		n.Data = "g"
	}
	// A use within something that can be used again multiplies without bound.
	if !svgShapes[n.Data] && !animation || n.Data == "use" && at.reusable || n.Data != "svg" && !isSVGParent(out) {
		return
	}
	made := element(n.Data, "style", c.style(n).String())
	made.Namespace = "svg"
	for _, a := range n.Attr {
		if a.Key == "id" && n.Data != "use" && n.Data != "svg" {
			setAttr(made, a.Key, localID(a.Val))
		} else if svgAttributes[a.Key] || svgAnimated[a.Key] {
			setAttr(made, a.Key, cleanSVGValue(a.Val))
		}
	}
	switch href := attr(n, "href", "data-href"); {
	case n.Data == "image":
		setAttr(made, "href", c.medium(href, Image))
	case n.Data == "use" && strings.HasPrefix(href, "#"):
		setAttr(made, "href", c.href(href))
	}
	c.visible = c.visible || n.Data != "svg" || strings.Contains(attr(made, "style"), "url(")
	at.reusable = at.reusable || attr(made, "id") != ""
	for child := range n.ChildNodes() {
		switch {
		case c.addresses > MaxBodySize:
		case child.Namespace == "svg":
			c.svg(made, child, at)
		case child.Type == html.TextNode || n.Data == "foreignObject":
			c.node(made, child, at)
		}
	}
	out.AppendChild(made)
}

func isSVGParent(n *html.Node) bool { return n.Namespace == "svg" && n.Data != "foreignObject" }

// cleanSVGValue lets through numbers, names, colours, transforms and references within the article.
func cleanSVGValue(value string) string {
	value = oneLine(value)
	if match := svgLocalURL.FindStringSubmatch(value); match != nil && localID(match[1]) != "" {
		return "url(#" + localID(match[1]) + ")"
	}
	if !svgValue.MatchString(value) {
		return ""
	}
	if strings.Contains(value, "(") {
		for _, call := range svgFunction.FindAllStringSubmatch(value, -1) {
			if !cssFunctions[strings.ToLower(call[1])] {
				return ""
			}
		}
	}
	return value
}

// flattenSVG keeps the pictures and the words of an SVG, for a target that drops it.
func (c *cleaner) flattenSVG(out, n *html.Node, at place) {
	if n.Data == "title" || n.Data == "desc" {
		return
	}
	// The style is read with the original addresses, which image then maps.
	pictures := cssPicture.FindAllStringSubmatch(newCleaner(Target{}).style(n).String(), -1)
	for _, picture := range pictures {
		c.image(out, element("img", "src", picture[1], "style", "width:100%"))
	}
	if n.Data == "image" {
		c.image(out, element("img", "src", attr(n, "href")))
	}
	c.children(out, n, at)
}
