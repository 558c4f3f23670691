package content

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// notices gives the state for a notice's words. The first match counts.
var notices = []struct {
	state   State
	phrases []string
}{
	{Verification, []string{"环境异常", "完成验证", "过于频繁", "操作频繁", "environment abnormal", "abnormal environment", "verification"}},
	{Unavailable, []string{"暂时", "审核中", "temporarily"}},
	{AccountMoved, []string{"迁移", "migrated"}},
	{AccountBlocked, []string{"号已被屏蔽", "注销", "号已被封", "冻结", "account has been blocked", "account has been deleted"}},
	{Deleted, []string{"发布者删除", "deleted by the author"}},
	{Removed, []string{"违规", "违反", "侵权", "多人投诉", "violat"}},
	{ExpiredLink, []string{"已过期", "已失效", "expired"}},
	{BadLink, []string{"参数错误", "parameter error"}},
}

// notice reads a page that has no article, or returns nil if WeChat did not write it.
func (d *document) notice() *Page {
	byClass := func(name string) *html.Node {
		return find(d.frame, func(n *html.Node) bool { return hasClass(n, name) })
	}
	words := oneLine(cmp.Or(textOf(byClass("weui-msg__title")), textOf(byClass("mesg-block")),
		textOf(byClass("global_error_msg")), textOf(find(byClass("page_msg"), func(n *html.Node) bool { return hasClass(n, "title") })),
		textOf(byClass("page_msg")), textOf(byClass("weui-msg__desc"))))
	words = shorten(strings.Join(strings.Fields(words), " "), excerptLength)
	if d.asksForVerification() {
		return &Page{State: Verification, Notice: words}
	}
	if words == "" {
		return nil
	}
	lower := strings.ToLower(words)
	for _, known := range notices {
		if slices.ContainsFunc(known.phrases, func(phrase string) bool { return strings.Contains(lower, phrase) }) {
			return &Page{State: known.state, Notice: words}
		}
	}
	return &Page{State: Unavailable, Notice: words}
}

// asksForVerification goes by the page's template, for it may have no visible text.
func (d *document) asksForVerification() bool {
	const template = "secitptpage/verify"
	return slices.ContainsFunc(d.scripts, func(script []byte) bool { return bytes.Contains(script, []byte("mmbizwap:"+template)) }) ||
		find(d.frame, func(n *html.Node) bool {
			return attr(n, "id") == "js_verify" || strings.Contains(attr(n, "href"), template) ||
				strings.Contains(attr(n, "href"), "/mp/wappoc_appmsgcaptcha")
		}) != nil
}
