package sim

import (
	"bytes"
	"cmp"
	"fmt"
	"image"
	"image/color"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// WeChatImage returns the URL of a picture that the platform draws from name, which is made of letters, digits, "-" and "_".
// It is a JPEG, unless name ends in "-png", "-gif" or "-svg". The SVG holds a script.
func WeChatImage(name string) string {
	format := wechatFormat(name)
	return fmt.Sprintf("https://mmbiz.qpic.cn/mmbiz_%s/%s/640?wx_fmt=%s&from=appmsg", strings.Replace(format, "jpeg", "jpg", 1), name, format)
}

func wechatFormat(name string) string {
	for _, format := range []string{"png", "gif", "svg"} {
		if strings.HasSuffix(name, "-"+format) {
			return format
		}
	}
	return "jpeg"
}

// BreakImage has the next requests for an image answered with 404: that many, or all if times is negative.
func (s *WeChat) BreakImage(name string, times int) { s.locked(func() { s.broken[name] = times }) }

// SlowImage has an image stall for delay after its first bytes.
func (s *WeChat) SlowImage(name string, delay time.Duration) {
	s.locked(func() { s.slow[name] = delay })
}

func (s *WeChat) serveImage(w http.ResponseWriter, r *http.Request) {
	segments := strings.Split(r.URL.Path, "/")
	if len(segments) < 3 {
		http.NotFound(w, r)
		return
	}
	name := segments[2]
	referer, err := url.Parse(r.Referer())
	hotLinked := r.Referer() != "" && (err != nil || !strings.HasSuffix(referer.Hostname(), ".qq.com"))

	s.mu.Lock()
	s.counts.Media[name]++
	broken, delay, settings := s.broken[name] != 0, s.slow[name], s.settings
	if broken {
		s.broken[name]--
	} else if hotLinked {
		s.counts.HotLinks++
	}
	s.mu.Unlock()

	switch {
	case broken:
		http.NotFound(w, r)
	case hotLinked:
		w.WriteHeader(cmp.Or(settings.PlaceholderStatus, http.StatusOK))
		_ = jpeg.Encode(w, wechatPlaceholder(), nil)
	default:
		data := wechatPicture(name, settings.SmallImages)
		w.Header().Set("Content-Type", "text/plain") // clients must sniff
		_, _ = w.Write(data[:64])
		if delay > 0 && (http.NewResponseController(w).Flush() != nil || !wechatStall(r, delay)) {
			return
		}
		_, _ = w.Write(data[64:])
	}
}

// serveVoice answers with a second of silence, in MP3 frames.
func (s *WeChat) serveVoice(w http.ResponseWriter, r *http.Request) {
	s.locked(func() { s.counts.Media[r.URL.Query().Get("mediaid")]++ })
	frame := make([]byte, 417)
	copy(frame, "\xff\xfb\x90\xc0")
	_, _ = w.Write(bytes.Repeat(frame, 38))
}

// wechatPlaceholder is a grey square that is struck through.
func wechatPlaceholder() image.Image {
	square := image.NewGray(image.Rect(0, 0, 140, 140))
	for i := range square.Pix {
		if square.Pix[i] = 0xEE; i%140 == i/140 || i%140 == 139-i/140 {
			square.Pix[i] = 0x88
		}
	}
	return square
}

func wechatPicture(name string, small bool) []byte {
	width := 720
	if small {
		width /= 10
	}
	var out bytes.Buffer // which takes every write
	switch wechatFormat(name) {
	case "svg":
		fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 64 36"><script>document.title="script ran"</script>`+
			`<circle cx="32" cy="18" r="14" fill="#%s"/></svg>`, wechatHex(6, name))
	case "png":
		_ = png.Encode(&out, landscape(name, width/2))
	case "gif":
		_ = gif.Encode(&out, landscape(name, 96), nil)
	default:
		_ = jpeg.Encode(&out, landscape(name, width), &jpeg.Options{Quality: 85})
	}
	return out.Bytes()
}

// landscapeColours are the sky, the horizon and the nearest hills.
var landscapeColours = [][3]color.RGBA{
	{{92, 132, 196, 255}, {255, 214, 170, 255}, {36, 52, 94, 255}},
	{{120, 190, 222, 255}, {236, 246, 226, 255}, {24, 92, 78, 255}},
	{{88, 72, 148, 255}, {255, 172, 140, 255}, {52, 30, 72, 255}},
	{{240, 170, 110, 255}, {255, 236, 196, 255}, {122, 58, 44, 255}},
	{{168, 200, 206, 255}, {246, 244, 234, 255}, {44, 78, 90, 255}},
	{{226, 150, 166, 255}, {255, 232, 214, 255}, {84, 58, 106, 255}},
}

// landscape draws a sun over four ranges of hills.
func landscape(name string, width int) image.Image {
	const ranges = 4
	seed, height := wechatDigest(name), width*9/16
	random := func(i int) float64 { return float64(seed[i]) / 255 }
	colours, w, h := landscapeColours[int(seed[0])%len(landscapeColours)], float64(width), float64(height)
	sunX, sunY, sunRadius := w*(0.2+0.6*random(1)), h*(0.2+0.12*random(2)), h*0.09
	sky := make([]color.RGBA, height)
	for y := range sky {
		sky[y] = blend(colours[0], colours[1], float64(y)/h/0.6)
	}
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for x := range width {
		// Each range is painted down to the next one, so no pixel is painted twice.
		bottom, across := height, float64(x)/w
		var edges [ranges]float64
		for i := ranges - 1; i >= 0; i-- {
			swell, ripple := math.Sin(across*(4+5*random(3+i))+7*random(8+i)), math.Sin(across*(13+9*random(13+i))+7*random(18+i))
			edges[i] = h * (0.48 + 0.125*float64(i) + 0.06*swell + 0.018*ripple)
			for hill := blend(colours[1], colours[2], float64(i+1)/ranges); bottom > int(edges[i]); bottom-- {
				picture.SetRGBA(x, bottom-1, hill)
			}
		}
		for y := range bottom {
			pixel := sky[y]
			if dx, dy := float64(x)-sunX, float64(y)-sunY; math.Abs(dx) <= sunRadius && math.Abs(dy) <= sunRadius {
				pixel = blend(pixel, color.RGBA{255, 250, 236, 255}, sunRadius-math.Hypot(dx, dy))
			}
			picture.SetRGBA(x, y, pixel)
		}
		for _, edge := range edges { // soften it
			y, cover := int(edge), 1-(edge-math.Floor(edge))
			picture.SetRGBA(x, y, blend(picture.RGBAAt(x, y-1), picture.RGBAAt(x, y), cover))
		}
	}
	return picture
}

func blend(from, to color.RGBA, share float64) color.RGBA {
	share = min(1, max(0, share))
	mix := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*share) }
	return color.RGBA{mix(from.R, to.R), mix(from.G, to.G), mix(from.B, to.B), 255}
}
