package sim

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"
)

func postToRobot(t *testing.T, robot *Robot, query, body string) {
	t.Helper()
	request, answer := httptest.NewRequest(http.MethodPost, robot.Path()+query, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", "application/json")
	if robot.ServeHTTP(answer, request); answer.Code != http.StatusOK {
		t.Errorf("the status is %d", answer.Code)
	}
}

func plainText(text string) string { return `{"msgtype":"text","text":{"content":"` + text + `"}}` }

func TestRobotsCheckSignaturesKeywordsAndSizes(t *testing.T) {
	now := time.Unix(1700000000, 0)
	ding, feishu, wecom := NewDingTalk(), NewFeishu(), NewWeCom()
	ding.Secret, ding.Keyword, feishu.Secret, feishu.Keyword = "SECdemo", "x", "demo", "x"
	ding.Now, feishu.Now = func() time.Time { return now }, func() time.Time { return now }
	const signed = "&timestamp=1700000000000&sign=lOvVf9TQCVugV68mGbSZCg0gzOl1SVjxWi1MyVZCUuA%3D"
	lark := func(text string) string {
		return `{"timestamp":"1700000000","sign":"8oT2n3SMKFfEnDoiwer8BUM/SjKLwe9SqoEIHlhDTKo=","msg_type":"text","content":{"text":"` + text + `"}}`
	}
	for _, text := range []string{"x", "y", strings.Repeat("x", 19_990)} {
		postToRobot(t, ding, signed, plainText(text))
		postToRobot(t, feishu, "", lark(text))
	}
	postToRobot(t, ding, "", plainText("x"))
	now = now.Add(61 * time.Minute)
	postToRobot(t, ding, signed, plainText("x"))
	postToRobot(t, feishu, "", lark("x"))
	postToRobot(t, wecom, "", plainText(strings.Repeat("库", 682)))
	postToRobot(t, wecom, "", plainText(strings.Repeat("库", 683)))
	postToRobot(t, wecom, "wrong", plainText("x"))
	for robot, want := range map[*Robot][]int{ding: {310000, 460101, 310000, 310000}, feishu: {19024, 9499, 19021}, wecom: {40058, 93000}} {
		if len(robot.Messages()) != 1 || !slices.Equal(robot.Refusals(), want) {
			t.Errorf("took %d and refused %v, want 1 and %v", len(robot.Messages()), robot.Refusals(), want)
		}
	}
}

func TestRobotsLimitTheRate(t *testing.T) {
	for robot, want := range map[*Robot]int{NewDingTalk(): 20, NewWeCom(): 21, NewFeishu(): 6} {
		now := time.Now()
		robot.Now = func() time.Time { return now }
		const body = `{"msgtype":"text","text":{"content":"x"},"msg_type":"text","content":{"text":"x"}}`
		for range 25 {
			postToRobot(t, robot, "", body)
		}
		now = now.Add(9 * time.Minute) // DingTalk's block has not ended
		if postToRobot(t, robot, "", body); len(robot.Messages()) != want {
			t.Errorf("%s took %d, want %d", robot.Path(), len(robot.Messages()), want)
		}
	}
}
