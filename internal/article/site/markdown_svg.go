package site

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/net/html"
)

// framedSVG returns an SVG of the same size that shows drawing as a picture, in which no browser
// runs script or loads anything. A static site would serve the drawing itself with no sandbox.
func framedSVG(drawing []byte) string {
	var size strings.Builder
	for _, a := range rootAttributes(drawing) {
		box := strings.Fields(strings.ReplaceAll(a.Val, ",", " "))
		if a.Key == "width" || a.Key == "height" {
			fmt.Fprintf(&size, ` %s="%s"`, a.Key, html.EscapeString(a.Val))
		} else if a.Key == "viewbox" && len(box) == 4 {
			fmt.Fprintf(&size, ` viewBox="0 0 %s"`, html.EscapeString(box[2]+" "+box[3]))
		}
	}
	return `<svg xmlns="http://www.w3.org/2000/svg"` + size.String() + `><image width="100%" height="100%" href="data:image/svg+xml;base64,` +
		base64.StdEncoding.EncodeToString(drawing) + `"/></svg>`
}

func rootAttributes(drawing []byte) []html.Attribute {
	z := html.NewTokenizer(bytes.NewReader(drawing))
	for z.Next() != html.ErrorToken {
		if token := z.Token(); token.Type != html.TextToken && token.Data == "svg" {
			return token.Attr
		}
	}
	return nil
}
