package server

import (
	"fmt"
	"time"

	"github.com/pawl/pawl/event"
	"github.com/pawl/pawl/internal/alert"
)

const (
	// stallPatience lets a sink, or a node that has the handler, restart unreported.
	stallPatience = time.Minute
	stallReminder = 6 * time.Hour
)

// stalls has the topics whose events could not move when this node last looked.
type stalls map[string]stall

// stall goes on while delivered stays the same, which holds even if other nodes look in between.
type stall struct {
	since     time.Time
	delivered int64
}

// look returns an alert for each topic that has stalled or is nearly full. A
// sink's error may quote an event, so only the console shows it.
func (s stalls) look(now time.Time, topics []event.TopicStats) (alerts []alert.Alert) {
	for _, t := range topics {
		tell := func(cause, english, chinese string) {
			waiting := t.Backlog + t.Retrying
			alerts = append(alerts, alert.Alert{
				Kind: alert.EventSink, Subject: t.Name, Path: "/console/topics/" + t.Name, Key: cause + " " + t.Name, Quiet: stallReminder,
				Text: fmt.Sprintf("%s Events waiting: %d.", english, waiting), Chinese: fmt.Sprintf("%s等待中的事件：%d 条。", chinese, waiting),
			})
		}
		if t.NearlyFull() {
			tell("full", "The buffer is nearly full, and then senders are refused.", "缓冲区将满，之后将拒绝新的事件。")
		}
		switch before, known := s[t.Name]; {
		case t.Trouble == "" && !t.Unhandled:
			delete(s, t.Name)
		case !known || before.delivered != t.Delivered:
			s[t.Name] = stall{now, t.Delivered}
		case now.Sub(before.since) < stallPatience:
		case t.Unhandled:
			tell("unhandled", "No running node handles this topic.", "没有运行中的节点处理此主题。")
		default:
			tell("failing", "The sink is failing, and the topic's page says why.", "写入持续失败，原因见主题页面。")
		}
	}
	return alerts
}
