package demo

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/input"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/sim"
)

func init() { register(func() part { return new(webhooks) }) }

// webhooks delivers mail to a flaky endpoint. Its outages outlast the retries,
// and those dead letters are redriven. Mail to a closed account stays dead.
type webhooks struct {
	mail     *queue
	endpoint *sim.Webhook
}

type mail struct {
	Ref     string `json:"ref"`
	To      string `json:"to"`
	Subject string `json:"subject"`
}

func (p *webhooks) prepare(s *stage) error {
	p.endpoint = sim.NewWebhook()
	p.endpoint.Gone = func(ref string) bool { return strings.HasPrefix(ref, "reminder-") }
	url, err := s.simulate(p.endpoint)
	p.mail = s.queue("mail", fmt.Sprintf("retry: [300ms, 1s], rate: 50/s, deliver: {webhook: {url: %q, secret: %q}}", url, p.endpoint.Secret()))
	return err
}

func (p *webhooks) play(s *stage) {
	s.send(120*time.Millisecond, func(n int) error {
		m := mail{fmt.Sprint("receipt-", n), fmt.Sprintf("customer%d@example.com", n%97), anyOf("Your receipt", "您的订单已发货", "Thanks for your order 🎉")}
		if n%150 == 4 {
			m.Ref, m.Subject = fmt.Sprint("reminder-", n), "Your account was closed"
		}
		return p.mail.enqueue(m.Ref, m, api.NewJob{})
	})
	s.send(time.Minute, func(int) error {
		pause(s.sending, time.Second)
		p.endpoint.Down.Store(true)
		pause(s.sending, 6*time.Second)
		p.endpoint.Down.Store(false)
		pause(s.sending, 6*time.Second)
		return p.redrive(s)
	})
	s.whileSettling(func() error { return p.redrive(s) })
}

// redrive does as an operator would: it retries each cause of death that can pass.
func (p *webhooks) redrive(s *stage) error {
	causes := map[string]bool{}
	for cursor := new(""); cursor != nil; {
		var dead api.List[pawl.JobInfo]
		if err := s.call(http.MethodGet, "/v1/jobs?queue=mail&state=dead&cursor="+*cursor, nil, &dead); err != nil {
			return err
		}
		for _, job := range dead.Items {
			causes[job.Cause] = true
		}
		cursor = dead.Next
	}
	for cause := range causes {
		if strings.Contains(cause, "410") || cause == "" {
			continue
		}
		if err := p.mail.post("redrive", api.Selection{Cause: new(input.Exact(cause))}, nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *webhooks) count(ctx context.Context, _ *stage) ([]line, error) {
	l, err := p.mail.count(ctx, "mail, by webhook", &p.endpoint.Journal)
	if forged := p.endpoint.Forged(); forged > 0 {
		l.fault("%d calls had a bad signature", forged)
	}
	return []line{l}, err
}
