package wechat

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gabriel-vasile/mimetype"
)

// MaxMedium is the limit in bytes on an image or a sound.
const MaxMedium = 32 << 20

var forMedia = purpose{op: "media", size: MaxMedium, timeout: time.Minute, anyHost: true}

// mediaTypes are what a browser may show or play.
var mediaTypes = []string{
	"image/jpeg", "image/png", "image/gif", "image/webp", "image/avif", "image/bmp", "image/x-icon", "image/svg+xml",
	"audio/mpeg", "audio/mp4", "audio/x-m4a", "audio/aac", "audio/ogg", "audio/wav", "audio/flac", "audio/amr",
}

// Medium is an image or a sound.
type Medium struct {
	Data []byte
	Type string // sniffed from Data, such as "image/png"; an SVG may hold script
	Ext  string // with its dot
}

// Media fetches an image or a sound from WeChat's hosts or any public address.
func (c *Client) Media(ctx context.Context, link string) (Medium, error) {
	reply, err := c.get(ctx, forMedia, link)
	if err != nil {
		return Medium{}, err
	}
	if reply.status != http.StatusOK {
		return Medium{}, c.statusError(forMedia.op, reply)
	}
	if len(reply.body) == 0 {
		return Medium{}, failure(Passing, KindReply, forMedia.op, "the reply is empty")
	}
	sniffed := mimetype.Detect(reply.body)
	for t := sniffed; t != nil; t = t.Parent() { // an animated PNG is a PNG
		if i := slices.IndexFunc(mediaTypes, t.Is); i >= 0 {
			return Medium{Data: reply.body, Type: mediaTypes[i], Ext: t.Extension()}, nil
		}
	}
	return Medium{}, failure(Permanent, KindNotMedia, forMedia.op, "the file is "+sniffed.String()+", and no image or sound for the web")
}
