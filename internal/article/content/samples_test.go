package content

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testshared"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(testshared.Path(t, "samples/wechat/"+name+".html"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var liveSamples = []struct {
	name, id      string
	kind          Kind
	time          int64
	title, author string
	pictures      int // img elements, with those of cards
	media         int
	has           []string
}{
	{"01-article-code-blocks", "MzkzMzYzNzMzMQ==_2247486005_1", KindRepost, 1730080366, "20分钟带你vue转react", "Dolphin海豚",
		22, 24, []string{"npm i -g creat-react-app\n", "background:url(https://mmbiz.qpic.cn/mmbiz_svg/"}},
	{"02-article-audio-svg-idx2", "MzIzNDcyMTI5MQ==_2247664546_2", KindArticle, 1764842451,
		"睡前数学知识点｜Day15：疯狂星期四，V你一个知识点：定积分核心公式~", "小榜",
		18, 18, []string{"getvoice?mediaid=MzIzNDcyMTI5MV8yMjQ3NjY0NTQ1", "【Day 15】", "1:06", "<svg"}},
	{"04-repost-card", "MzI4NjAxNjY4Nw==_2650222329_1", KindRepost, 1574683643, "和死神赛跑：趁父亲还在世，我想用人工智能留住他", "",
		0, 1, []string{"上周，我推荐", "转载自 索罗说", "录音里第一个出现的"}},
	{"05-picture-type8", "MzkyODQ5MTIzNw==_2247490415_1", KindPicture, 1766049188, "20251218 警惕技术泡沫", "",
		4, 5, []string{"观察样本代表：<br>", "20251217 大象起舞</a>"}},
	{"06-text-type10-untitled", "MzIyNjMxOTY0NA==_2247483649_1", KindText, 1590487813,
		"大家好，我是轩辕之风，这是新的账号，和原来是同样的名字，我没有卖号哈", "", 0, 0, []string{"有趣的技术故事🙏🙏</p>"}},
	{"07-legacy-video-iframe", "MzA4ODUzNjAxOA==_2671068104_7", KindArticle, 1521515999, "【视频】石榴花开", "",
		6, 7, []string{`<iframe src="https://v.qq.com/txp/iframe/player.html?vid=o0608305r9k"`}},
	{"08-legacy-mpvoice", "MjM5ODAyNTcwMA==_2651788393_1", KindArticle, 1521408600, "语音 | 早安武汉〔2018.3.19 周一〕", "读武汉关注☞",
		9, 11, []string{"<audio", "投票"}},
	{"09-legacy-background-image", "ODUzMjkwMzYx_2654593305_1", KindArticle, 1522968980, "4月6日周五【新闻速览一分钟】", "🌏华商君",
		30, 31, []string{"柔如彩虹", "url(https://mmbiz.qpic.cn/"}},
}

func TestLiveSamples(t *testing.T) {
	for _, want := range liveSamples {
		t.Run(want.name, func(t *testing.T) {
			t.Parallel()
			data := sample(t, want.name)
			page := readPage(t, string(data))
			equal(t, []any{page.State, page.ID.String(), page.Kind, page.PublishedAt.Unix(), page.Title, page.Author},
				[]any{Live, want.id, want.kind, want.time, want.title, want.author})
			equal(t, []int{strings.Count(page.Body.HTML, "<img"), len(page.Body.Media)}, []int{want.pictures, want.media})
			contains(t, page.Body.HTML, want.has...)
			lacks(t, page.Body.HTML, "data-src", "<mp", "visibility:hidden")
			checkSafe(t, page.Body.HTML)
			equal(t, render(t, page.Body.HTML, Target{}), page.Body.HTML)
			checkMarkdown(t, page.Body.HTML)
			lacks(t, render(t, page.Body.HTML, Target{Media: noCopies}), "qpic.cn", "qlogo.cn", "res.wx.qq.com")
			lacks(t, render(t, page.Body.HTML, Target{WordPress: true}), "rgb(", "rgba(", "<svg", "<iframe")

			windows := append([]byte("\ufeff"), bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r"), nil), []byte("\n"), []byte("\r\n"))...)
			if !reflect.DeepEqual(readPage(t, string(windows)), page) {
				t.Error("a BOM and CRLF change the result")
			}
		})
	}
}

// Pages of the years before cgiDataNew have the same variables as today's.
func TestSamplesWithoutTheirData(t *testing.T) {
	for _, name := range []string{"02-article-audio-svg-idx2", "05-picture-type8", "06-text-type10-untitled"} {
		data := string(sample(t, name))
		want, got := readPage(t, data), readPage(t, strings.ReplaceAll(data, "cgiDataNew", "other"))
		got.Summary = want.Summary
		equal(t, got, want)
	}
}

func TestSamplesWithPlainStrings(t *testing.T) {
	data := sample(t, "05-picture-type8")
	plain := regexp.MustCompile(`JsDecode\(('[^']*')\)`).ReplaceAll(data, []byte("$1"))
	equal(t, readPage(t, string(plain)), readPage(t, string(data)))
}

func TestNoticeSamples(t *testing.T) {
	for name, want := range map[string]Page{
		"10-deleted-by-author":       {State: Deleted, Notice: "该内容已被发布者删除"},
		"11-removed-violation":       {State: Removed, Notice: "此内容因违规无法查看"},
		"12-temporarily-unavailable": {State: Unavailable, Notice: "该内容暂时无法查看"},
	} {
		equal(t, *readPage(t, string(sample(t, name))), want)
	}
}

func TestPageCutShortIsAnError(t *testing.T) {
	data := sample(t, "01-article-code-blocks")
	for _, length := range []int{0, 100_000, 500_000} {
		if page, err := ReadPage(data[:length]); !errors.Is(err, ErrUnknownPage) {
			t.Errorf("%d bytes: got %v, %v", length, page != nil, err)
		}
	}
}

func BenchmarkReadPage(b *testing.B) {
	data := sample(b, "01-article-code-blocks")
	for b.Loop() {
		if _, err := ReadPage(data); err != nil {
			b.Fatal(err)
		}
	}
}
