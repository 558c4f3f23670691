package demo

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func init() { register(func() part { return new(alerts) }) }

// alerts gives the other parts' troubles to three robots, and follows a test alert to each.
type alerts struct {
	robots map[string]*sim.Robot
	tested atomic.Bool
}

func (p *alerts) prepare(s *stage) error {
	p.robots = map[string]*sim.Robot{"dingtalk": sim.NewDingTalk(), "feishu": sim.NewFeishu(), "wecom": sim.NewWeCom()}
	p.robots["dingtalk"].Secret, p.robots["feishu"].Secret, p.robots["feishu"].Keyword = "SECdemo", "demo", "运维"
	for _, name := range []string{"dingtalk", "feishu", "wecom"} {
		robot := p.robots[name]
		url, err := s.simulate(robot)
		if err != nil {
			return err
		}
		s.configure("alerts", "- %s: {url: %q, secret: %q, keyword: %q}", name, url+robot.Path(), robot.Secret, robot.Keyword)
	}
	s.configure("alerting", "behind: 1m")
	return nil
}

func (p *alerts) play(s *stage) {
	s.senders.Go(func() {
		// Not s.call: a repeat would be a second alert.
		if err := s.client.Call(s.working, http.MethodPost, "/v1/alerts/test", nil, nil); err != nil {
			s.fail(err)
		}
		p.tested.Store(true)
	})
}

func (p *alerts) count(_ context.Context, s *stage) ([]line, error) {
	l := line{name: "test alert, to robots"}
	if !p.tested.Load() {
		return []line{l}, nil
	}
	var destinations api.List[alert.DestinationStatus]
	err := s.call(http.MethodGet, "/v1/alerts/destinations", nil, &destinations)
	for _, d := range destinations.Items {
		robot := p.robots[d.Name]
		l.sent++
		switch seen := slices.ContainsFunc(robot.Messages(), func(text string) bool { return strings.Contains(text, "• 测试") }); {
		case seen:
			l.effective++
		case d.Pending > 0:
			l.pending++
		default:
			l.lost++
			l.fault("%s has nothing pending, and never saw the test", d.Name)
		}
		if refusals := robot.Refusals(); len(refusals) > 0 {
			l.failures += len(refusals)
			l.fault("%s refused messages with the codes %v", d.Name, refusals)
		}
	}
	return []line{l}, err
}
