package console

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/sim"
)

func addAlerts(s *site, destinations ...alert.Destination) {
	s.ShowAlerts(must(alert.Open(s.t.Context(), alert.Options{Engine: s.Engine, Log: s.Log, Address: s.url, Destinations: destinations})))
}

func TestAlertsWithNoDestinationSayHowToAddOne(t *testing.T) {
	s := onSQLite(t)
	addAlerts(s)
	v := s.admin()
	v.get(alertsPath).is(http.StatusOK, "Alerts go nowhere").lacks("Send a test")
	v.post(alertsPath + "/test").leadsTo(alertsPath)
}

func TestAlertsInChromium(t *testing.T) {
	s := onSQLite(t)
	ding, feishu := sim.NewDingTalk(), sim.NewFeishu()
	feishu.Keyword = "运维"
	at := func(robot *sim.Robot) *alert.Endpoint {
		server := httptest.NewServer(robot)
		t.Cleanup(server.Close)
		return &alert.Endpoint{URL: server.URL + robot.Path()}
	}
	addAlerts(s, alert.Destination{DingTalk: at(ding)}, alert.Destination{Feishu: at(feishu)})
	s.kill("mail", "<script>alert(1)</script> is no mailbox", 3)
	b := s.browse()
	b.Visit(s.url + alertsPath)
	b.See("#destination-dingtalk", "Not tried")
	b.Follow("#test")
	s.pass(5 * time.Second)
	b.Visit(s.url + alertsPath)
	b.See("#destination-dingtalk", "Working")
	b.See("#destination-feishu", "Key Words Not Found")
	b.See("main", "Test: admin")
	b.See("main", "<script>alert(1)</script> is no mailbox")
	b.Screenshot("alerts")
	b.Follow(`main [href="/console/dead?queue=mail"]`)

	v := s.admin()
	v.get(Root).is(http.StatusOK, "Alerts are not reaching feishu")
	v.get(alertsPath, "Accept-Language", "zh").is(http.StatusOK, "死信：mail（新增 3 条）", "发送失败").lacks(ding.Token(), feishu.Token())
}
