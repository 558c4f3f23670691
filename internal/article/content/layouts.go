package content

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// The values of item_show_type that have a layout of their own.
const (
	showArticle = "0"
	showVideo   = "5"
	showAudio   = "7"
	showPicture = "8"
	showText    = "10"
)

// fill gives a page its kind and its body, and a title if it has none.
func (d *document) fill(page *Page) (err error) {
	var markup string
	untitled := strings.Contains(strings.TrimSpace(page.Title), "\n")
	switch show := cmp.Or(d.field("item_show_type", "item_show_type"), showArticle); show {
	case showArticle:
		page.Kind, markup = d.article(page)
	case showPicture:
		page.Kind, markup = KindPicture, d.pictures()+caption(d.postText(page, untitled))
	case showText:
		untitled = d.data.get("text_page_info", "is_user_title").text == "0" || untitled
		page.Kind, markup = KindText, caption(d.postText(page, true))+d.pictures()
	default:
		page.Kind, markup = KindOther, d.other(page, show)
	}
	if page.Body, err = clean(markup, Source{URL: d.address(page), Cover: page.Cover}, true); err != nil {
		return err
	}
	if page.Body.HTML == "" {
		return fmt.Errorf("%w: its body is empty, or the file is cut short", ErrUnknownPage)
	}
	if page.Title == "" || untitled && page.Kind != KindArticle && page.Kind != KindRepost {
		page.Title = headline(cmp.Or(inlineTag.ReplaceAllString(page.Title, ""), page.Body.Excerpt, page.Account))
	}
	page.Title = oneLine(page.Title)
	page.Summary = cmp.Or(shorten(page.Summary, excerptLength), page.Body.Excerpt)
	return nil
}

// address returns a link that a reader can follow to the article, or "".
func (d *document) address(page *Page) string {
	if page.URL != "" || page.ID.IsZero() || d.field("sn", "sn") == "" {
		return page.URL
	}
	return longURL(page.ID, d.field("sn", "sn"), "")
}

// article prefers the script's copy of the body, which neither a browser nor a
// formatter has touched, and which is whole in a repost.
func (d *document) article(page *Page) (Kind, string) {
	markup := strings.TrimSpace(d.data.get("content_noencode").text)
	if markup == "" {
		markup = d.body()
	}
	if page.Paid {
		if !strings.Contains(markup, "</p>") && !strings.Contains(markup, "</section>") || strings.HasPrefix(markup, "<mp-pay") {
			markup += paragraphs(d.data.get("pay_subscribe_info", "desc").text)
		}
		markup += linkParagraph("付费内容，请在微信中阅读全文", d.address(page))
	}
	rights := d.data.get("copyright_info")
	shared := d.byID("js_share_source")
	if rights.get("copyright_stat").text != "2" && shared == nil {
		if markup == "" && d.data.has("content_noencode") {
			return KindText, paragraphs(html.EscapeString(page.Title)) // early text posts have only a title
		}
		return KindArticle, markup
	}
	original := unescapeURL(cmp.Or(rights.get("reprint_url").text, attr(shared, "data-url")))
	account := cmp.Or(unescape(rights.get("platform").text), textOf(d.byID("js_share_author")), "原文")
	if rights.get("hide_source").text != "1" && original != "" {
		markup = linkParagraph("转载自 "+account, original) + markup
	}
	comment := cmp.Or(rights.get("guide_words").text, rights.get("reprint_recommend_content_noencode").text)
	return KindRepost, caption(cmp.Or(comment, html.EscapeString(textOf(d.byID("js_share_notice"))))) + markup
}

// postText returns the words of a post that is not an article, as text with links.
func (d *document) postText(page *Page, orTitle bool) string {
	text := cmp.Or(d.data.get("text_page_info", "content_noencode").text, d.data.get("content_noencode").text,
		d.data.get("text_page_info", "content").text)
	if d.data.fields == nil {
		text = cmp.Or(d.variable("TextContentNoEncode", "ContentNoEncode").text,
			html.EscapeString(cmp.Or(textOf(d.byID("js_text_desc")), textOf(d.byID("js_image_desc")))))
	}
	if text == "" {
		text = unescape(d.field("desc", "msg_desc", "desc"))
	}
	if text == "" && orTitle {
		text = html.EscapeString(page.Title)
	}
	return text
}

func (d *document) pictures() string {
	list := d.data.get("picture_page_info_list")
	if d.data.fields == nil {
		list = d.variable("picture_page_info_list")
	}
	var markup strings.Builder
	for i, picture := range list.items {
		fmt.Fprintf(&markup, `<p style="text-align:center"><img src="%s" alt="图%d" width="%s" height="%s"></p>`,
			html.EscapeString(unescapeURL(picture.get("cdn_url").text)), i+1,
			html.EscapeString(picture.get("width").text), html.EscapeString(picture.get("height").text))
	}
	return markup.String()
}

// other shows what it can of a post whose layout is not known, and leads to WeChat for the rest.
func (d *document) other(page *Page, show string) string {
	if page.Title == "" && page.ID.IsZero() {
		return ""
	}
	text := caption(d.postText(page, false))
	voice := d.data.get("voice_page_info", "voice_id").text
	for _, known := range d.data.get("voice_in_appmsg").items {
		voice = cmp.Or(voice, known.get("voice_id").text)
	}
	switch {
	case show == showVideo:
		return fmt.Sprintf(`<p><mpvideo data-cover="%s"></mpvideo></p>`, url.PathEscape(page.Cover)) + text
	case show == showAudio && cmp.Or(voice, d.scriptField("voiceid")) != "":
		return fmt.Sprintf(`<p><mpvoice voice_encode_fileid="%s" name="%s"></mpvoice></p>`,
			html.EscapeString(cmp.Or(voice, d.scriptField("voiceid"))), html.EscapeString(page.Title)) + text
	}
	cover := fmt.Sprintf(`<p><img src="%s"></p>`, html.EscapeString(page.Cover))
	if page.Cover == "" {
		cover = ""
	}
	return cmp.Or(d.pictures(), cover) + text + linkParagraph(viewInWeChat, d.address(page))
}

// caption returns HTML for text that may have links, or may already be paragraphs.
func caption(text string) string {
	if blockStart.MatchString(text) {
		return text
	}
	return paragraphs(text)
}

func linkParagraph(text, address string) string {
	return fmt.Sprintf(`<p style="margin:1em 0;font-size:14px;color:#888"><a href="%s">%s</a></p>`,
		html.EscapeString(address), html.EscapeString(text))
}
