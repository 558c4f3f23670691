package content

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	cardClass = "pawl-card"
	cardStyle = "display:block;overflow:hidden;margin:12px 0;padding:12px;border:1px solid #8883;border-radius:8px;" +
		"font-size:15px;font-weight:400;line-height:1.6;text-align:left;text-indent:0;letter-spacing:0;white-space:normal"
	viewInWeChat  = "在微信中查看"
	watchInWeChat = "▶ 在微信中观看视频"
)

var videoID = regexp.MustCompile(`^\w{1,64}$`)

// isWidget reports whether a tag is one of WeChat's own, which its script draws from the attributes.
func isWidget(name string) bool { return strings.HasPrefix(name, "mp") || name == "qqmusic" }

// card stands for a widget. All its fields are optional.
type card struct {
	icon, picture string
	title, detail string
	audio         string
	action, link  string
}

func (c *cleaner) widget(out, n *html.Node, at place) {
	words := func(keys ...string) string { return oneLine(unescape(unescape(attr(n, keys...)))) }
	source := &url.URL{}
	if address := attr(n, "data-src", "src"); address != "" {
		source = cmp.Or(c.resolve(address), source)
	}
	vid := cmp.Or(attr(n, "data-mpvid"), source.Query().Get("vid"), attr(n, "vid"))
	k := card{action: viewInWeChat, link: c.article}
	switch {
	case source.Host == "v.qq.com" && videoID.MatchString(vid) && !strings.HasPrefix(vid, "wxv_"):
		c.tencentVideo(out, vid, at)
		return
	case strings.HasPrefix(vid, "wxv_") || n.Data == "mpvideo" || hasClass(n, "video_iframe") && (source.Host == "" || source.Host == Host):
		k.picture, k.action = percentDecoded(attr(n, "data-cover")), watchInWeChat
		k.link = cmp.Or(k.link, webURL(source.String()))
	case hasClass(n, "vote_iframe") || strings.Contains(n.Data, "vote"):
		k.title = "投票"
	case n.Data == "iframe" && isWeb(source.Scheme):
		k.action, k.link = cmp.Or(words("title"), source.Host), source.String()
	case n.Data == "iframe":
		return
	case attr(n, "voice_encode_fileid") != "":
		k.icon, k.title, k.action = attr(n, "cover"), cmp.Or(words("name"), "音频"), "在微信中收听"
		k.detail = strings.TrimSpace(words("author") + " " + playLength(attr(n, "play_length")))
		k.audio = "https://res.wx.qq.com/voice/getvoice?mediaid=" + url.QueryEscape(attr(n, "voice_encode_fileid"))
	case strings.Contains(n.Data, "videosnap"):
		k.picture, k.title, k.detail, k.action = attr(n, "data-url"), words("data-nickname"), words("data-desc"), watchInWeChat
	case strings.Contains(n.Data, "profile"):
		k = card{icon: attr(n, "data-headimg"), title: words("data-nickname"), detail: words("data-signature")}
	default:
		k.icon = attr(n, "albumurl", "data-headimg")
		k.picture = percentDecoded(attr(n, "data-miniprogram-imageurl", "data-cover", "data-imgurl", "data-img", "cover"))
		k.title = percentDecoded(words("music_name", "data-miniprogram-title", "data-title", "data-name", "data-nickname", "title", "name"))
		k.detail = percentDecoded(words("singer", "data-miniprogram-nickname", "data-desc", "data-address"))
		if k.title == "" && k.detail == "" && k.picture == "" {
			c.children(out, n, at)
			return
		}
	}
	c.node(out, k.node(), at)
}

// node is made of spans, since widgets stand in paragraphs. It still has to be cleaned.
func (k card) node() *html.Node {
	box := element("span", "class", cardClass, "style", cardStyle)
	if k.icon != "" {
		with(box, element("img", "src", k.icon, "width", "48", "style", "float:left;margin:0 12px 8px 0;border-radius:6px"))
	}
	lines := 0
	line := func(present bool, n *html.Node) {
		if present {
			if lines++; lines > 1 {
				with(box, element("br"))
			}
			with(box, n)
		}
	}
	link := func(n *html.Node) *html.Node { return with(element("a", "href", k.link), n) }
	line(k.picture != "", link(element("img", "src", k.picture, "style", "width:100%;border-radius:4px")))
	line(k.title != "", with(element("strong"), textNode(k.title)))
	line(k.detail != "", with(element("span", "style", "font-size:13px;color:#888"), textNode(k.detail)))
	line(k.audio != "", element("audio", "src", k.audio))
	line(k.action != "" && (k.link != "" || k.audio == ""), link(textNode(k.action)))
	return box
}

// tencentVideo writes the only frame that is ever kept. Its address is made here, from the id alone.
func (c *cleaner) tencentVideo(out *html.Node, vid string, at place) {
	player := "https://v.qq.com/txp/iframe/player.html?vid=" + vid
	if c.flat {
		c.node(out, card{action: "▶ 在腾讯视频观看", link: player}.node(), at)
		return
	}
	c.visible = true
	out.AppendChild(element("iframe", "src", player, "title", "腾讯视频", "loading", "lazy", "allowfullscreen", "allowfullscreen",
		"sandbox", "allow-scripts allow-same-origin allow-popups", "style", "width:100%;aspect-ratio:16/9;border:0"))
}

// percentDecoded decodes an attribute that is encoded as a whole, and leaves an ordinary address alone.
func percentDecoded(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil && !strings.Contains(text, "://") && utf8.ValidString(decoded) {
		return decoded
	}
	return text
}

func playLength(millis string) string {
	length, err := time.ParseDuration(millis + "ms")
	if err != nil || length < time.Second {
		return ""
	}
	return fmt.Sprintf("%d:%02d", int(length.Minutes()), int(length.Seconds())%60)
}
