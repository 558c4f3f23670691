package console

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"path"
	"sync"

	"github.com/pawl/pawl"
)

// Every page loads each style sheet and script in assets/vendor, and then each in assets.
//
//go:embed assets
var assetFiles embed.FS

type assetList struct {
	// version changes with any file, so browsers may keep them for ever.
	version         string
	styles, scripts []string
}

var assets = sync.OnceValue(func() (list assetList) {
	files, sum := must(fs.Sub(assetFiles, "assets")), sha256.New()
	for _, name := range append(must(fs.Glob(files, "vendor/*")), must(fs.Glob(files, "*.*"))...) {
		sum.Write(must(fs.ReadFile(files, name)))
		switch path.Ext(name) {
		case ".css":
			list.styles = append(list.styles, name)
		case ".js":
			list.scripts = append(list.scripts, name)
		}
	}
	list.version = hex.EncodeToString(sum.Sum(nil)[:6])
	return list
})

func assetPath(name string) string { return "/console/assets/" + assets().version + "/" + name }

// assetTypes does not come from package mime, which believes the host's settings.
var assetTypes = map[string]string{
	".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".svg": "image/svg+xml", ".woff2": "font/woff2",
}

// serveAsset answers for any version, since the page may have come from a node that is newer.
func serveAsset(c *call) error {
	body, err := assetFiles.ReadFile("assets/" + c.path("name"))
	if err != nil {
		return pawl.ErrNotFound
	}
	if c.path("version") == assets().version {
		c.writer.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	return c.send(assetTypes[path.Ext(c.path("name"))], body)
}
