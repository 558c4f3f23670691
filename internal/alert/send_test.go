package alert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/sim"
)

func TestTheWorkedSignatures(t *testing.T) {
	at := time.Unix(1700000000, 0)
	ding := newRobot(writer{Endpoint: Endpoint{Type: typeDingTalk, Secret: "SECdemo"}}, webAddress("https://robot.example/send?access_token=T&sign=stale"))
	for range 2 {
		if got := ding.target(at).RawQuery; got != "access_token=T&sign=lOvVf9TQCVugV68mGbSZCg0gzOl1SVjxWi1MyVZCUuA%3D&timestamp=1700000000000" {
			t.Errorf("DingTalk's query is %s", got)
		}
	}
	feishu := newRobot(writer{Endpoint: Endpoint{Type: typeFeishu, Secret: "demo"}}, nil)
	const want = `{"timestamp":"1700000000","sign":"8oT2n3SMKFfEnDoiwer8BUM/SjKLwe9SqoEIHlhDTKo=","msg_type":"text","content":{"text":"x"}}`
	if got := string(feishu.body("x", at)); got != want {
		t.Errorf("Feishu's body is %s", got)
	}
}

func TestAStreamKeepsToTheRateAndPilesNothingOnTheURL(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeDingTalk, English, guarded)
	r.start(1)
	const alerts = 24
	for i := range alerts {
		must(r.SendTest(t.Context(), fmt.Sprintf("(%d)", i)))
		r.pass(watchGap)
	}
	r.pass(sendGap)
	messages := robot.Messages()
	if len(robot.Refusals()) > 0 || len(messages) != alerts/2+1 {
		t.Errorf("%d were taken, and these refused: %v", len(messages), robot.Refusals())
	}
	for i := range alerts {
		if n := strings.Count(fmt.Sprint(messages), fmt.Sprintf("(%d)", i)); n != 1 {
			t.Errorf("alert %d came %d times", i, n)
		}
	}
}

func TestADigestFitsAndCountsWhatItLeavesOut(t *testing.T) {
	// & takes six bytes in JSON, so the body passes its limit long before the text would.
	for name, filler := range map[string]string{"chinese": "库存", "emoji": "🎉", "escaped": "&", "plain": "x"} {
		t.Run(name, func(t *testing.T) {
			r := onSQLite(t)
			robots := []*sim.Robot{r.add(typeDingTalk, English, guarded), r.add(typeFeishu, English, guarded), r.add(typeWeCom, English)}
			long := strings.Repeat(filler, 1000)
			r.start(1).raise(Alert{Kind: LowStock, Subject: "cards", Text: long})
			r.raiseMany(99, func(i int) Alert { return Alert{Kind: OrderNeedsPerson, Subject: strconv.Itoa(i) + long, Text: long} })
			r.pass(watchGap)
			for _, robot := range robots {
				message := r.only(robot)
				has(t, message, "Low stock: cards", testAddress+alertsPath)
				lacks(t, message, "\uFFFD")
				leftOut := must(strconv.Atoi(regexp.MustCompile(`(\d+) more left out`).FindStringSubmatch(message)[1]))
				if listed := strings.Count(message, "•"); listed+leftOut != 100 || listed < 5 {
					t.Errorf("%d are listed, and %d left out", listed, leftOut)
				}
			}
		})
	}
}

func TestOnlyACodeOfZeroIsASuccess(t *testing.T) {
	r := onSQLite(t)
	answers := []string{
		`{"errcode":40058,"errmsg":"too long"}`, `{"code":19024,"msg":"Key Words Not Found"}`, `{"StatusCode":9499}`, `{}`, `<html>ok</html>`, ``,
		`{"errcode":0,"errmsg":"ok"}`, `{"code":0,"msg":"success"}`, `{"StatusCode":0}`,
	}
	for _, answer := range answers {
		url := r.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) }))
		r.options.Destinations = append(r.options.Destinations, Destination{Feishu: &Endpoint{URL: url}})
	}
	r.start(1).raise(Alert{Kind: LowStock})
	r.pass(watchGap)
	for i, d := range must(r.Destinations(t.Context())) {
		if good := i >= 6; (d.Pending == 0) != good || (d.Failures == 0) != good {
			t.Errorf("after %s: %+v", answers[i], d)
		}
	}
}

func TestAFailingDestinationLosesNothingAndCausesNoAlerts(t *testing.T) {
	r := onSQLite(t)
	down, wrong, gone, good := r.add(typeDingTalk, English, guarded), r.add(typeFeishu, English, guarded), r.add(typeWeCom, English), r.add(typeWeCom, English)
	down.Down.Store(true)
	r.options.Destinations[1].Feishu.Secret = "not the secret"
	closed := httptest.NewServer(gone)
	closed.Close()
	r.options.Destinations[2].WeCom.URL = closed.URL + gone.Path()
	r.options.Rules.Behind = Patience(time.Second)
	r.start(1)
	for range 3 {
		r.kill("mail", "refused", 2)
		r.pass(deadGap)
	}
	r.skip(time.Hour)
	r.expect(slices.Repeat([]string{"Dead letters: mail (2 new)"}, 3)...)
	if len(good.Messages()) != 3 {
		t.Errorf("the working one has %q", good.Messages())
	}

	jobs, _, err := r.engine.Jobs(t.Context(), pawl.Filter{}, pawl.Page{})
	r.check(err)
	shown := string(must(json.Marshal([]any{must(r.Destinations(t.Context())), must(r.engine.Queues(t.Context())), jobs}))) + r.logged.String()
	has(t, shown, "DingTalk answered HTTP 502", "Feishu refused, code 19021", "WeCom gave no answer", `"pending":3`, "alerts are not reaching")
	lacks(t, shown, down.Token(), wrong.Token(), gone.Token(), "sign=", down.Secret)

	down.Down.Store(false)
	r.pass(outageWait)
	has(t, r.only(down), "Dead letters: mail (6 new) [03-02 09:01 +00:00]")
}

func TestARobotThatHangsDelaysNoOther(t *testing.T) {
	r := onSQLite(t)
	reached, release, arrived := make(chan struct{}), make(chan struct{}), make(chan struct{})
	hanging := r.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(reached); <-release }))
	working := r.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-reached; close(arrived) }))
	r.options.Destinations = Destinations{{DingTalk: &Endpoint{URL: hanging}}, {DingTalk: &Endpoint{URL: working}}}
	must(r.start(1).SendTest(t.Context(), "admin"))
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- r.engine.Run(ctx) }()
	select {
	case <-arrived:
	case <-time.After(sendTimeout - time.Second):
		t.Error("the second waited for the first")
	}
	close(release)
	stop()
	r.check(<-stopped)
}

func TestTextThatARobotRefusesHoldsUpNothing(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeDingTalk, English, guarded, func(robot *sim.Robot) { robot.Banned = "casino" })
	r.start(1).kill("mail", "casino", 1)
	r.pass(watchGap + sendGap)
	r.raise(Alert{Kind: LowStock, Subject: "cards"})
	r.pass(sendGap)
	has(t, strings.Join(robot.Messages(), "\n"), "Dead letters × 1", "refused the details", "Low stock: cards")
}

func TestAWebhookGetsEveryAlertUnderIDsThatNeverChange(t *testing.T) {
	r := onSQLite(t)
	const secret = "whsec_c2VjcmV0LXNlY3JldC1zZWNyZXQ="
	bodies, calls, subjects := map[string]string{}, 0, map[string]int{}
	url := r.serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, id := must(io.ReadAll(request.Body)), request.Header.Get("Webhook-Id")
		var message hookMessage
		if err := errors.Join(must(standardwebhooks.NewWebhook(secret)).Verify(body, request.Header), json.Unmarshal(body, &message)); err != nil {
			t.Error(err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if earlier, repeat := bodies[id]; !repeat {
			bodies[id] = string(body)
			for _, a := range message.Alerts {
				subjects[a.Subject]++
			}
		} else if earlier != string(body) {
			t.Errorf("%s was %s, and is now %s", id, earlier, body)
		}
		if calls++; calls == 1 { // it took effect, and the sender is told otherwise
			w.WriteHeader(http.StatusGatewayTimeout)
		}
	}))
	r.options.Destinations = Destinations{{Webhook: &Endpoint{URL: url, Secret: secret}}}
	r.start(1).raise(Alert{Kind: LowStock, Subject: "cards", Text: "3 left", Path: "/console/pools/cards"})
	r.pass(watchGap)
	r.raiseMany(250, func(i int) Alert { return Alert{Kind: OrderNeedsPerson, Subject: strconv.Itoa(i)} })
	r.pass(outageWait + watchGap)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(subjects) != 251 || subjects["cards"] != 1 || calls != 5 {
		t.Errorf("%d calls had %d subjects", calls, len(subjects))
	}
	has(t, fmt.Sprint(bodies), `{"id":"1","kind":"low_stock","subject":"cards","title":"Low stock: cards","text":"3 left","url":"`+testAddress+`/console/pools/cards"`)
}

func TestOutsideTextStaysText(t *testing.T) {
	r := onSQLite(t)
	robot := r.add(typeFeishu, English)
	r.start(1).kill("mail", `<at user_id="all">x</at> <@boss> @all [win](evil.example) **now**`+"\u202e\x00", 1)
	r.raise(Alert{Kind: OrderNeedsPerson, Subject: "1\n• Forged <b>", Text: "see https://u:p@host.example/a?token=T1", Path: `/console/"><at>`})
	r.pass(watchGap)
	message := r.only(robot)
	has(t, message, "＜at user_id", "see https://[hidden]＠host.example/[hidden]\n")
	lacks(t, message, "<", ">", "@", "](", "**", "\u202e", "\x00", "\n• Forged")
}

func TestAJobsErrorLosesItsPayloadAndSecrets(t *testing.T) {
	s := &Service{outlets: []*outlet{{Endpoint: Endpoint{Secret: "our-secret"}, url: webAddress("https://robot.example/send?key=our-ticket")}}}
	long := strings.Repeat("confidential ", 100)
	payload := json.RawMessage(`{"mailbox" : "li@example.com", "card": [622202000111], "note": "` + long + `", "n": 5, "home": "https://shop.example/", "type": "token", "名": "张三丰"}`)
	for message, want := range map[string]string{
		"the mailbox li@example.com is full, 5 times\nstack":           "the mailbox [hidden] is full, 5 times",
		"card 622202000111 of 张三丰 was declined":                        "card [hidden] of [hidden] was declined",
		"cannot read " + long[:300] + "...":                            "cannot read [hidden]...",
		`webhook answered 422: {"got":"\u5f20\u4e09"}`:                 "webhook answered 422: [hidden]",
		`Post "https://api.example/hook/abc?access_token=x": time-out`: `Post "https://api.example/[hidden] time-out`,
		"https://shop.example/hook/abc refused token=t1":               "[hidden] refused [hidden]=[hidden]",
		"dial postgres://app:p@ss/w@db:5432/shop failed":               "dial postgres://[hidden]@db:5432/[hidden] failed",
		"open app:hunter2@tcp(db)/shop":                                "open [hidden]@tcp(db)/shop",
		`bad login: password="a b" api_key=k1 Authorization: Bearer t`: "bad login: password=[hidden] api_key=[hidden] Authorization: Bearer [hidden]",
		"refused sk_live_51Habcdefghijklmnop by NullPointerExceptionX": "refused [hidden] by NullPointerExceptionX",
		"tried our-ticket and our-secret":                              "tried [hidden] and [hidden]",
		strings.Repeat("长", 100):                                       strings.Repeat("长", 59) + "…",
	} {
		if got := s.quote(message, payload); got != want {
			t.Errorf("%q became %q, want %q", message, got, want)
		}
	}
}
