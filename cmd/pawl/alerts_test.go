//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func TestAlertsReachRobots(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ding, feishu := sim.NewDingTalk(), sim.NewFeishu()
	ding.Secret, feishu.Secret = "SECone", "two"
	at := func(robot *sim.Robot) string { return simulate(t, robot) + robot.Path() }

	// This job dies before there is anywhere to tell.
	n := u.serve()
	contains(t, u.fails("alerts", "test"), "no destination is configured")
	id := n.enqueue("mail", `{"to":"li@example.com"}`)
	token := post[api.Claimed](n, "/v1/queues/mail/claim", "{}").Jobs[0].Token
	post[struct{}](n, "/v1/jobs/"+id.String()+"/fail", `{"token":"`+token+`","error":"no mailbox li@example.com","permanent":true}`)
	n.terminate()
	n.succeeds()

	u.write("pawl.yaml", fmt.Sprintf("alerts:\n  - dingtalk: {url: %q, secret: SECone, language: en}\n  - feishu: {url: %q, secret: wrong}", at(ding), at(feishu)))
	checked := u.pawl("check")
	contains(t, checked, "alerts to dingtalk", "alerts to feishu", "alerting.console_url")
	n = u.serve()
	if !eventually(func() bool { return strings.Contains(u.pawl("alerts"), "code 19021") && len(ding.Messages()) > 0 }) {
		t.Fatalf("the robot has %q, and the server says:\n%s", ding.Messages(), u.pawl("alerts"))
	}
	contains(t, ding.Messages()[0], "Dead letters: mail (1 new)", "no mailbox [hidden]", n.url+"/console/dead?queue=mail")
	contains(t, u.pawl("alerts", "list"), "Dead letters: mail")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, n.url+"/metrics", nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+n.key)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	must(t, err)
	contains(t, string(metrics), `pawl_alert_failures{destination="feishu"} 1`, `pawl_alerts_pending{destination="feishu"} 1`)
	lacks(t, checked+string(metrics)+n.stderr.String()+u.pawl("alerts", "--json")+u.pawl("queues", "--json"), ding.Token(), feishu.Token(), "SECone")
}

func TestATestAlertGivesEachDestinationsAnswer(t *testing.T) {
	t.Parallel()
	u, good, guarded := newUser(t), sim.NewWeCom(), sim.NewDingTalk()
	guarded.Keyword = "运维"
	u.write("pawl.yaml", fmt.Sprintf("alerts: [{wecom: {url: %q}}, {dingtalk: {url: %q}}]\nalerting: {console_url: \"https://ops.example/console/\"}",
		simulate(t, good)+good.Path(), simulate(t, guarded)+guarded.Path()))
	u.serve()
	test := u.start(binary, "alerts", "test")
	if status := test.wait(); status != 1 {
		t.Errorf("it ended with %d", status)
	}
	contains(t, strings.Join(strings.Fields(test.stdout.String()), " "), "wecom sent", "dingtalk DingTalk refused, code 310000")
	contains(t, fmt.Sprint(good.Messages()), "测试：admin", "https://ops.example/console/alerts")
}

func TestTheWeChatSyncsWarningsAreAlerts(t *testing.T) {
	t.Parallel()
	u, platform, robot := newUser(t), sim.NewWeChat(), sim.NewWeCom()
	u.write("pawl.yaml", fmt.Sprintf("wechat: {via: %q, accounts: {acme: {app_id: %q, secret: mistyped}}, sites: {own: {builtin: {}}}}\nalerts: [{wecom: {url: %q}}]",
		simulate(t, platform), platform.AddAccount("Acme").AppID, simulate(t, robot)+robot.Path()))
	n := u.serve()
	post[struct{}](n, "/wechat/sync/setup", `{"webappcode":"acme","syncWebappCode":"own","syncChannelCode":"news"}`)
	if !eventually(func() bool { return len(robot.Messages()) > 0 }) {
		t.Fatalf("no alert came: %s", &n.stderr)
	}
	contains(t, robot.Messages()[0], "公众号同步：acme", n.url+"/console/wechat")
	lacks(t, robot.Messages()[0], "mistyped")
}
