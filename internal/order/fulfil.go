package order

import (
	"context"
	"errors"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/slice"
)

const (
	// markSlack is how long committing the mark may take before the call gets less than its time.
	markSlack = 2 * time.Second
	// reportLimit is how long a run that is being stopped may take to store what it has learnt.
	reportLimit = 10 * time.Second
)

// errOvertaken means that the order changed since a run read it.
var errOvertaken = errors.New("the order has moved on")

// beginning hands a paid order its item, or starts its provider's job. It acts
// once for each order, however many jobs name it and whoever made them.
func (s *Service) beginning(w work) *change {
	return &change{id: w.Order, apply: func(o *sheet) error {
		if !o.needs(fulfilTask, "") {
			return nil
		}
		if w.Bypass {
			o.book.tx.AfterCommit(func() { s.counted.add(func(stats *Stats) { stats.Bypassed++ }) })
		}
		if o.provider == "" {
			o.delivered(nil)
		} else {
			o.beginRound(s.providers[o.provider])
		}
		return nil
	}}
}

func (s *Service) fulfil(ctx context.Context, jobs []*pawl.Job[work]) error {
	changes := slice.Map(jobs, func(job *pawl.Job[work]) *change { return s.beginning(job.Payload) })
	for i, err := range s.changes.DoEach(ctx, changes) {
		if err != nil {
			jobs[i].Fail(err)
		}
	}
	return nil
}

// deliver takes an order's next steps with its provider, until it has to wait.
func (s *Service) deliver(ctx context.Context, job *pawl.Job[work]) error {
	o, err := s.read(ctx, job.Payload.Order)
	for err == nil && o.Delivery.active() && o.Delivery.Round == job.Payload.Round {
		d, p := o.Delivery, s.providers[o.provider]
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case p == nil:
			o, err = s.step(ctx, o, func(o *sheet) {
				o.Delivery.Doubt = d.Doubt || d.Stage == calling
				o.giveUp("it is no longer in the configuration")
			})
		case d.Stage == calling:
			o, err = s.step(ctx, o, func(o *sheet) {
				a := answer{outcome: noAnswer, detail: "the run that made the call was lost"}
				o.note(EventAnswer, "call %d: %v", d.Attempts, a)
				o.afterCall(p, a)
			})
		case s.now() < d.Next:
			return pawl.NotBefore(timeOf(d.Next))
		case d.Stage != due && p.queries != nil:
			o, err = s.ask(ctx, o, p)
		case p.Idempotent || d.Stage == due && (!d.Doubt || d.Forced):
			o, err = s.call(ctx, job, o, p)
		default: // the configuration has changed since this step was planned
			o, err = s.step(ctx, o, func(o *sheet) { o.giveUp("it can neither be asked nor safely called again") })
		}
	}
	return unlessGone(err)
}

// step changes an order whose delivery is still as a run read it.
func (s *Service) step(ctx context.Context, read *row, apply func(*sheet)) (*row, error) {
	return s.change(ctx, read.id, func(o *sheet) error {
		if o.Delivery == read.Delivery {
			apply(o)
		}
		return nil
	})
}

func (s *Service) itemOf(ctx context.Context, o *row) (string, error) {
	if o.item == 0 {
		return "", nil
	}
	return s.stock.Secret(ctx, o.claim())
}

// call commits the mark under the job's lease, calls the provider, and commits what came of it.
func (s *Service) call(ctx context.Context, job *pawl.Job[work], read *row, p *provider) (*row, error) {
	item, err := s.itemOf(ctx, read)
	if err != nil {
		return nil, err
	}
	var deadline time.Time
	marking := &change{id: read.id, apply: func(o *sheet) error {
		if o.Delivery != read.Delivery {
			return errOvertaken
		}
		// Even a run that freezes here cannot call after the time that the mark gives.
		deadline = time.Now().Add(p.Timeout + markSlack)
		o.mark(p.Timeout + markSlack + time.Second)
		o.solve(func(q problem) bool { return q.Task == providerTask }) // someone retried the job itself
		return nil
	}}
	if err := job.Checkpoint(ctx, func(ctx context.Context, tx *db.Tx) error { return s.changeTx(ctx, tx, marking) }); err != nil {
		return nil, err
	}
	if errors.Is(marking.refusal, errOvertaken) {
		return marking.order, nil
	} else if marking.refusal != nil {
		return nil, marking.refusal
	}
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	a, attempt := p.call(limited, read, item), marking.order.Delivery.Attempts
	s.counted.add(a.count)
	return s.report(ctx, read, a, func(o *sheet) {
		o.note(EventAnswer, "call %d: %v", attempt, a)
		if d := &o.Delivery; d.Attempts == attempt {
			if d.Unreported, d.CallEnd = false, o.book.at; d.Stage == calling && a.outcome != saidDone {
				o.afterCall(p, a)
			}
		}
	})
}

func (s *Service) ask(ctx context.Context, read *row, p *provider) (*row, error) {
	item, err := s.itemOf(ctx, read)
	if err != nil {
		return nil, err
	}
	asked := s.now()
	a := p.ask(ctx, read, item)
	if ctx.Err() != nil && a.outcome != saidDone {
		return nil, ctx.Err()
	}
	return s.report(ctx, read, a, func(o *sheet) {
		o.note(EventAnswer, "query: %v", a)
		if o.Delivery == read.Delivery && a.outcome != saidDone {
			o.Delivery.Questions++
			o.afterQuery(p, a, asked)
		}
	})
}

// report commits a provider's answer. That needs no lease: the answer is true
// whoever heard it, and the order's row says whether it still decides anything.
func (s *Service) report(ctx context.Context, read *row, a answer, apply func(*sheet)) (*row, error) {
	goods, err := s.sealGoods(read.id, a.goods)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportLimit)
	defer cancel()
	return s.change(ctx, read.id, func(o *sheet) error {
		if apply(o); a.outcome == saidDone {
			o.delivered(goods)
		}
		return nil
	})
}

func goodsLabel(id string) string { return "goods " + id }

func (s *Service) sealGoods(id, goods string) ([]byte, error) {
	if goods == "" {
		return nil, nil
	}
	return s.key.Seal([]byte(goods), goodsLabel(id))
}

// goodsOf returns what a provider or a person gave for the buyer, or else the
// item, unless that was for a provider to use.
func (s *Service) goodsOf(ctx context.Context, o *row) (string, error) {
	switch {
	case len(o.goods) > 0:
		goods, err := s.key.Unseal(o.goods, goodsLabel(o.id))
		return string(goods), err
	case o.fulfilledAt == 0 || o.provider != "":
		return "", nil
	}
	return s.itemOf(ctx, o)
}
