package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAlertsGetTheirDefaults(t *testing.T) {
	c := mustLoad(t, `alerts:
  - dingtalk: {url: "http://127.0.0.1/1", secret: SEC1}
  - dingtalk: {url: "http://127.0.0.1/2", keyword: 110, language: en}
  - webhook: {url: "http://127.0.0.1/3", secret: s, name: pager}
alerting: {behind: 1h, queues: {bulk: {behind: never}}}`, Overrides{})
	var got []string
	for _, e := range c.Alerts.Endpoints() {
		got = append(got, fmt.Sprint(e.Name, ":", e.Language, ":", e.Keyword))
	}
	if want := "[dingtalk:zh: dingtalk-2:en:110 pager:en:]"; fmt.Sprint(got) != want || time.Duration(c.Alerting.Behind) != time.Hour {
		t.Errorf("got %v and %+v", got, c.Alerting)
	}
}

func TestBadAlertsNameTheirLineAndNoURL(t *testing.T) {
	const first = "alerts:\n  - wecom: {url: \"http://127.0.0.1/TOKEN\"}\n"
	for text, want := range map[string]string{
		"  - {}": "alerts[1] must name one of",
		`  - {wecom: {url: "http://a/TOKEN"}, feishu: {url: "http://b"}}`: "alerts[1] must name one of",
		`  - slack: {url: "http://a/TOKEN"}`:                              "alerts[1].slack",
		`  - feishu: "http://a/TOKEN"`:                                    "alerts[1].feishu must be",
		`  - feishu: {url: "a/TOKEN"}`:                                    "alerts[1].feishu.url must be an http",
		`  - feishu: {url: "http://127.0.0.1/TOKEN"}`:                     "url must differ from that of alerts[0]",
		`  - feishu: {url: "http://a", name: wecom}`:                      "name must differ from that of alerts[0]",
		`  - feishu: {url: "http://a", name: "a b"}`:                      "alerts[1].feishu.name must",
		`  - feishu: {url: "http://a", language: fr}`:                     "must be en or zh",
		`  - wecom: {url: "http://a", secret: TOKEN}`:                     "take no signature",
		`  - webhook: {url: "http://a/TOKEN"}`:                            "alerts[1].webhook.secret",
		`alerting: {console_url: "http://u:TOKEN@a"}`:                     "alerting.console_url must be",
		`alerting: {behind: 0s}`:                                          "alerting.behind must be a duration of at least 1s",
		`alerting: {queues: {"a b": {behind: 1m}}}`:                       "alerting.queues",
	} {
		_, err := load(t, first+text, Overrides{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, "line 3") || strings.Contains(got, "TOKEN") {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
