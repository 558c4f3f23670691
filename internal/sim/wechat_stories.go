package sim

import (
	"fmt"
	"html"
	"strings"
)

// wechatTopics are the news of a tea company: title, opening, heading and closing.
var wechatTopics = [...][4]string{
	{"春茶上市：今年的第一口鲜", "清明前的气温比往年低，芽头长得慢，滋味反而更足。第一批春茶已经下山。", "从枝头到茶杯", "新茶宜用八十五度的水，先闻香，再入口。"},
	{"茶园的一天，从云雾里开始", "天还没亮，山路上已经有了脚步声。露水一干，就是采茶最好的时候。", "山上的作息", "傍晚收工，鲜叶摊在竹匾上，等着夜里的那一炉火。"},
	{"新门店开业，欢迎来坐坐", "新店开在河边的老街上，二楼留了一整面朝南的窗。", "店里有什么", "开业第一周，每天下午都有免费的品茶课。"},
	{"周末山景", "雨后的茶山，一层比一层淡。", "", "下次开园日，欢迎一起上山。"},
	{"开放平台上线：三行代码查询订单", "合作伙伴现在可以直接查询订单和库存，不必再来回发表格。", "快速开始", "接口文档和测试环境已经同步开放。"},
	{"冷泡茶的做法，比想象中简单", "一瓶水，五克茶，放进冰箱，睡一觉就好了。", "比例与时间", "泡好的茶请在当天喝完。"},
	{"转载｜一片叶子的旅行", "一片茶叶要经过十几道工序、上千公里，才来到你的桌上。", "路上的事", "每一盒茶都印着它出发的那座山。"},
	{"包装换新：少用一半的纸", "我们用了一年时间，去掉了礼盒里所有只为好看的部分。", "改了哪些地方", "旧茶罐可以带回门店，换一泡当季的新茶。"},
	{"", "假期发货安排：假期照常接单，节后第一个工作日起按顺序发出。", "", "祝大家假期愉快。"},
	{"季度回顾：谢谢每一位喝茶的人", "这个季度，我们多了两座合作茶园，也收到了很多认真的建议。", "几个数字", "下个季度，我们想把送货再加快一天。"},
}

const (
	storyParagraph = `<p style="margin: 0 0 16px; line-height: 1.8; letter-spacing: 0.5px;"><span leaf="">%s</span></p>`
	storyHeading   = `<section style="margin: 28px 0 16px; padding-left: 12px; border-left: 4px solid rgb(47, 133, 90);">` +
		`<h2 style="margin: 0; font-size: 18px; color: rgb(47, 133, 90);"><span leaf="">%s</span></h2></section>`
	storyImage = `<section style="margin: 0 0 16px; text-align: center;"><img class="rich_pages wxw-img" data-src="%s" ` +
		`data-ratio="0.5625" data-w="720" data-type="jpeg" style="width: 100%%; border-radius: 8px;"></section>`
	storyBanner = `<section style="margin: 24px 0; padding: 56px 20px 20px; border-radius: 8px; color: rgb(255, 255, 255); ` +
		`background-image: url(&quot;%s&quot;); background-size: cover; background-position: bottom;"><strong>好茶，慢慢喝。</strong></section>`
	storyList = `<ul><li><section>看天气，不赶时间</section></li><li><section>小批量制作，每批都试喝</section></li>` +
		`<li><section>产地和日期写在包装上</section></li></ul>`
	storyTable = `<table><tbody><tr><th>茶类</th><th>用量</th><th>时间</th></tr><tr><td>绿茶</td><td>5 克</td><td>4 小时</td></tr>` +
		`<tr><td>乌龙</td><td>6 克</td><td>8 小时</td></tr></tbody></table><p><br></p>`
	storyCode = `<section class="code-snippet__fix code-snippet__js"><ul class="code-snippet__line-index code-snippet__js"><li></li><li></li><li></li></ul>` +
		`<pre class="code-snippet__js" data-lang="javascript"><code><span leaf="">const shop = connect(key);</span></code>` +
		`<code><span leaf="">const order = await shop.order(&quot;A1024&quot;);</span></code><code><span leaf="">console.log(order.status);</span></code></pre></section>`
)

// WeChatStory returns the nth of an endless series of illustrated drafts with distinct titles, from 0.
// Most are ordinary articles, and each other layout comes once in ten.
// Its images are named "cover-N" and "photo-N", and in some stories "extra-N".
func WeChatStory(n int) WeChatDraft {
	topic, issue := n%len(wechatTopics), ""
	if n >= len(wechatTopics) {
		issue = fmt.Sprintf("（第 %d 期）", n/len(wechatTopics)+1)
	}
	title, opening, heading, closing := wechatTopics[topic][0]+issue, wechatTopics[topic][1], wechatTopics[topic][2], wechatTopics[topic][3]
	picture := func(role string) string { return WeChatImage(fmt.Sprintf("%s-%d", role, n)) }
	draft := WeChatDraft{Title: title, Author: "编辑部", Digest: opening, Cover: picture("cover")}
	middle := storyList
	switch topic {
	case 1:
		middle += fmt.Sprintf(storyBanner, html.EscapeString(picture("extra")))
	case 3:
		draft.Type, draft.Body = WeChatPictures, opening+"\n\n"+closing
		draft.Pictures = []string{picture("photo"), picture("extra")}
		return draft
	case 4:
		middle = storyCode
	case 5:
		middle = storyTable
	case 6:
		draft.Type = WeChatRepost
	case 8:
		return WeChatDraft{Type: WeChatText, Body: issue + opening + "\n\n" + closing}
	}
	draft.Body = strings.Join([]string{
		`<section style="font-size: 16px; color: rgb(62, 62, 62);">`,
		fmt.Sprintf(storyParagraph, opening), fmt.Sprintf(storyImage, html.EscapeString(picture("photo"))),
		fmt.Sprintf(storyHeading, heading), middle, fmt.Sprintf(storyParagraph, closing),
		`</section>`,
	}, "")
	return draft
}
