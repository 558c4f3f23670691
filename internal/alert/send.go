package alert

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/query"
)

const (
	sendTimeout = 10 * time.Second
	// sendGap keeps a robot to 6 messages a minute, which leaves most of the
	// lowest limit, 20, to whoever shares it.
	sendGap = 10 * time.Second
	// A destination is tried again after outageWait, or after refusalWait if it
	// answered and said no. It may ask for up to longestWait.
	outageWait  = 10 * time.Second
	refusalWait = 30 * time.Second
	longestWait = 10 * time.Minute
)

// outlet is a destination and its queue.
type outlet struct {
	Endpoint
	url    *url.URL
	queue  *pawl.Queue[struct{}]
	sender sender
}

type sender interface {
	// send sends what follows p.sentThrough, up to last at most, and says how far
	// that was. It may change p, and store it with save.
	send(ctx context.Context, p *progress, last int64, save func() error) (through int64, err error)
	close()
}

// failure is a message that a destination did not take. Its text holds no credential.
type failure struct {
	text string
	wait time.Duration
}

func (f *failure) Error() string { return f.text }

func (s *Service) openOutlet(e Endpoint) (o *outlet, err error) {
	o = &outlet{Endpoint: e, url: webAddress(e.URL)}
	pace := pawl.RateLimit(1, sendGap)
	if e.Type != typeWebhook {
		o.sender = newRobot(writer{s, e}, o.url)
	} else if o.sender, err = newHook(writer{s, e}); err != nil {
		return nil, err
	} else {
		pace = pawl.RateLimit(5, time.Second)
	}
	o.queue = s.newQueue(sendQueues+e.Name, pace)
	o.queue.Handle(func(ctx context.Context, job *pawl.Job[struct{}]) error { return s.send(ctx, o, job) }, pawl.Workers(1))
	return o, nil
}

// send sends one message. A failure spends no attempt, so what is unsent waits in
// the log for as long as it takes, and makes no dead letter.
func (s *Service) send(ctx context.Context, o *outlet, job *pawl.Job[struct{}]) error {
	all, err := readProgress(ctx, s.store)
	p, known := all[o.Name]
	if !known {
		return err
	}
	last, err := lastLogged(ctx, s.store)
	if err != nil || last <= p.sentThrough {
		return err
	}
	save := func() error {
		return job.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error { return progressRows.Update(ctx, tx, []progress{p}) })
	}
	through, err := o.sender.send(ctx, &p, last, save)
	if failed, ok := errors.AsType[*failure](err); ok {
		if p.failures == 0 {
			s.log.Warn("alerts are not reaching a destination", "destination", o.Name, "error", failed.text)
		}
		p.failures, p.failedAt, p.lastError = p.failures+1, s.store.Now().UnixMilli(), query.Raw(failed.text)
		if err := save(); err != nil {
			return err
		}
		return pawl.Unavailable(min(failed.wait, longestWait), failed)
	} else if err != nil {
		return err
	}
	if p.failures > 0 {
		s.log.Info("alerts are reaching a destination again", "destination", o.Name)
	}
	p.sentThrough, p.messages, p.failures, p.bare, p.succeededAt = through, p.messages+1, 0, 0, s.store.Now().UnixMilli()
	if through < last {
		if err := save(); err != nil {
			return err
		}
		return pawl.NotBefore(s.store.Now())
	}
	job.OnDone(func(ctx context.Context, tx *db.Tx) error { return progressRows.Update(ctx, tx, []progress{p}) })
	return nil
}
