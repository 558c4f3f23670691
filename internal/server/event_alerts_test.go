package server

import (
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/event"
)

func TestATopicAlertsOnceItHasStalledForAMinute(t *testing.T) {
	seen, now := stalls{}, time.Now()
	const secret = "ann@example.com"
	for i, step := range []struct {
		topic event.TopicStats
		want  string
	}{
		{event.TopicStats{Trouble: secret}, ""},
		{event.TopicStats{}, ""},
		{event.TopicStats{Trouble: secret}, ""},
		{event.TopicStats{Trouble: secret, Delivered: 1}, ""},
		{event.TopicStats{Trouble: secret, Delivered: 1, Backlog: 2, Retrying: 1}, "The sink is failing, and the topic's page says why. Events waiting: 3."},
		{event.TopicStats{Unhandled: true, Delivered: 1}, "No running node"},
		{event.TopicStats{Backlog: 89}, ""},
		{event.TopicStats{Backlog: 90}, "The buffer is nearly full"},
	} {
		step.topic.Name, step.topic.BufferLimit, now = "read", 100, now.Add(time.Minute)
		var got string
		for _, a := range seen.look(now, []event.TopicStats{step.topic}) {
			got += a.Text + a.Chinese
		}
		if !strings.HasPrefix(got, step.want) || (got == "") != (step.want == "") || strings.Contains(got, secret) {
			t.Errorf("look %d: got %q, want %q", i, got, step.want)
		}
	}
}
