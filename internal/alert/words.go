package alert

import (
	"cmp"

	tags "golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Language is that of a destination's messages.
type Language string

// The languages of alerts.
const (
	English Language = "en"
	Chinese Language = "zh"
)

// phrase is a format in both languages.
type phrase struct{ english, chinese string }

// Both languages group digits alike.
var printer = message.NewPrinter(tags.English)

func (p phrase) in(language Language, values ...any) string {
	if language == Chinese {
		return printer.Sprintf(p.chinese, values...)
	}
	return printer.Sprintf(p.english, values...)
}

var titles = map[Kind]phrase{
	DeadLetters:       {"Dead letters", "死信"},
	QueueBehind:       {"Queue falling behind", "队列积压"},
	QueueCaughtUp:     {"Queue caught up", "队列积压已消除"},
	OrderNeedsPerson:  {"Order needs a person", "订单需要人工处理"},
	LowStock:          {"Low stock", "库存不足"},
	BrokenKey:         {"Broken key file", "密钥文件无法使用"},
	CertificateExpiry: {"Certificate expiring", "证书即将到期"},
	Broker:            {"Broker failing", "消息中间件故障"},
	EventSink:         {"Event sink failing", "事件写入失败"},
	WeChat:            {"WeChat sync", "公众号同步"},
	Test:              {"Test", "测试"},
}

// numbers follow a headline, with the alert's number.
var numbers = map[Kind]phrase{
	DeadLetters: {" (%d new)", "（新增 %d 条）"},
	QueueBehind: {" (%d ready)", "（%d 个任务待处理）"},
}

var (
	headingText = phrase{"Pawl alert", "Pawl 告警"}
	subjectText = phrase{"%s: %s", "%s：%s"}
	leftOutText = phrase{"%d more left out (%s)", "另有 %d 条未列出（%s）"}
	bareText    = phrase{"The robot refused the details. They are in the console.", "机器人拒收了详情，请到控制台查看。"}

	deadText    = phrase{"%d in all, kept until someone retries or discards them.", "共 %d 条，保留至有人重试或丢弃。"}
	clearedText = phrase{"All have been retried or discarded since.", "均已被重试或丢弃。"}
	reasonsText = phrase{" Errors: %s", "错误：%s"}
	behindText  = phrase{"Work has been waiting for %s, with %d running.", "任务已等待 %s，当前有 %d 个在运行。"}
	outageText  = phrase{" Its destination is unavailable.", "其投递目标不可用。"}
	testText    = phrase{"This is a test. Alerts reach this destination.", "这是一条测试消息，告警可以送达这里。"}
)

// add appends a sentence in both languages.
func (a *Alert) add(p phrase, values ...any) {
	a.Text += p.in(English, values...)
	a.Chinese += p.in(Chinese, values...)
}

func (k Kind) title(language Language) string {
	if title, known := titles[k]; known {
		return title.in(language)
	}
	return string(k)
}

// headline is an alert in one line.
func (r alertRow) headline(language Language) string {
	line := Kind(r.kind).title(language)
	if r.subject != "" {
		line = subjectText.in(language, line, string(r.subject))
	}
	if number, has := numbers[Kind(r.kind)]; has && r.number > 0 {
		line += number.in(language, r.number)
	}
	return line
}

func (r alertRow) text(language Language) string {
	if language == Chinese {
		return string(cmp.Or(r.chinese, r.english))
	}
	return string(r.english)
}
