package order

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
)

const (
	// codeLife is how long a QR code can be paid, at both channels.
	codeLife = 2 * time.Hour
	// The gaps between polls of a pending order grow from one of these to the other.
	firstPoll, slowestPoll = 5 * time.Second, 30 * time.Second
	// channelCalls is how many codes, and how many polls, a node asks of one channel at once.
	channelCalls = 32
	// watchLimit is how long after an order's expiry its channel may go on failing to answer.
	watchLimit = day
)

// trade is an order's side at its channel.
type trade struct {
	QR  string `json:"qr,omitempty"`
	URL string `json:"url,omitempty"`
	// Trouble says that the channel has failed to give either.
	Trouble bool `json:"trouble,omitempty"`
	// Watched says that the watch has been started.
	Watched bool `json:"watched,omitempty"`
	// Over says that the trade is paid, or can never be.
	Over bool `json:"over,omitempty"`
}

// offered reports whether the buyer may have seen a way to pay.
func (t trade) offered() bool { return t.QR != "" || t.URL != "" }

func (o *row) needsCode() bool { return o.status == Pending && !o.Trade.Watched && !o.Trade.Over }

func errNoChannel(name string) error {
	return fmt.Errorf("the channel %s is no longer in the configuration", name)
}

// codeJobs returns the jobs that fetch new orders' codes. Orders that were placed together share them.
func codeJobs(rows []row) (jobs []pawl.Request) {
	byChannel := map[string][]string{}
	for i := range rows {
		if o := &rows[i]; o.payWith != External {
			byChannel[o.payWith] = append(byChannel[o.payWith], o.id)
		}
	}
	for channel, all := range byChannel {
		for ids := range slices.Chunk(all, channelCalls) {
			jobs = append(jobs, pawl.Request{Queue: queueOf(codeTask, channel), Payload: encode(work{Orders: ids})})
		}
	}
	return jobs
}

// codeHandler returns the handler for one channel's codes. An order that gets
// none from a shared job goes on in a job of its own.
func (s *Service) codeHandler() func(context.Context, *pawl.Job[work]) error {
	slots := make(chan struct{}, channelCalls)
	getCode := func(ctx context.Context, id string) error {
		slots <- struct{}{}
		defer func() { <-slots }()
		return s.getCode(ctx, id)
	}
	return func(ctx context.Context, job *pawl.Job[work]) error {
		if job.Payload.Order != "" {
			return getCode(ctx, job.Payload.Order)
		}
		errs := make([]error, len(job.Payload.Orders))
		var calls sync.WaitGroup
		for i, id := range job.Payload.Orders {
			calls.Go(func() { errs[i] = getCode(ctx, id) })
		}
		calls.Wait()
		var own []pawl.Request
		for i, id := range job.Payload.Orders {
			if errs[i] != nil {
				own = append(own, pawl.Request{Queue: job.Queue, Payload: encode(work{Order: id}), Delay: time.Second})
			}
		}
		if len(own) > 0 {
			job.OnDone(func(ctx context.Context, tx *db.Tx) error { return s.enqueue(ctx, tx, own) })
		}
		return ctx.Err()
	}
}

// getCode begins an order's trade, and starts its watch together with storing the code.
func (s *Service) getCode(ctx context.Context, id string) error {
	o, err := s.read(ctx, id)
	if err != nil || !o.needsCode() {
		return unlessGone(err)
	}
	var checkout pay.Checkout
	if s.now() < o.expiresAt {
		checkout, err = s.begin(ctx, o)
	}
	if err != nil && !errors.Is(err, pay.ErrPaid) && !errors.Is(err, pay.ErrClosed) {
		return s.noCodeYet(ctx, o, err)
	}
	_, err = s.change(ctx, o.id, func(o *sheet) error {
		if !o.Trade.Watched {
			o.Trade = trade{QR: checkout.QR, URL: checkout.URL, Watched: true, Over: o.Trade.Over}
			watch := jobFor(o.row, watchTask)
			watch.RunAt = timeOf(min(o.book.at+firstPoll.Milliseconds(), o.expiresAt))
			o.start(watch)
		}
		return nil
	})
	return err
}

func (s *Service) begin(ctx context.Context, o *row) (pay.Checkout, error) {
	channel := s.Channel(o.payWith)
	if channel == nil {
		return pay.Checkout{}, errNoChannel(o.payWith)
	}
	payment := pay.Payment{OrderID: o.id, Amount: o.amount, Subject: string(o.name), Expires: timeOf(o.expiresAt), NotifyURL: s.notifyURL(o.payWith)}
	if s.config.PublicURL != "" {
		payment.ReturnURL = s.checkoutURL(o)
	}
	return channel.Begin(ctx, payment)
}

// noCodeYet tries again until the order expires. Even a refusal may end, when someone mends a key.
func (s *Service) noCodeYet(ctx context.Context, o *row, cause error) error {
	retry := pawl.RetryIn(o.untilExpiry(s.now(), gapAfter(s.now()-o.createdAt, time.Second, time.Minute)), cause)
	if o.Trade.Trouble || ctx.Err() != nil {
		return retry
	}
	_, err := s.change(ctx, o.id, func(o *sheet) error {
		o.Trade.Trouble = true
		o.note(EventAnswer, "no way to pay yet: %v", cause)
		if errors.Is(cause, pay.ErrRefused) {
			o.book.raised = append(o.book.raised, alert.Alert{
				Kind: alert.OrderNeedsPerson, Subject: o.id, Path: "/console/orders/" + o.id, Key: "refused by " + o.payWith, Quiet: time.Hour,
				Text:    o.payWith + " refuses to take payment. The order's timeline says why.",
				Chinese: o.payWith + " 拒绝收款，原因见订单时间线。",
			})
		}
		return nil
	})
	return errors.Join(retry, err)
}

// untilExpiry cuts a gap short, if the order expires within it.
func (o *row) untilExpiry(now int64, gap time.Duration) time.Duration {
	if now >= o.expiresAt {
		return gap
	}
	return min(gap, time.Duration(o.expiresAt-now)*time.Millisecond)
}

func (o *row) pollGap(now int64) time.Duration {
	if now < o.expiresAt {
		return o.untilExpiry(now, gapAfter(now-o.createdAt, firstPoll, slowestPoll))
	}
	return gapAfter(4*(now-o.expiresAt), 2*firstPoll, time.Hour)
}

// watch makes up for callbacks that do not come. It goes on after the order has
// closed, until the channel says that the trade is over.
func (s *Service) watch(ctx context.Context, job *pawl.Job[work]) error {
	o, err := s.read(ctx, job.Payload.Order)
	if err != nil || o.Trade.Over {
		return unlessGone(err)
	}
	over, err := s.poll(ctx, o)
	switch now := s.now(); {
	case over && err == nil:
		return nil
	case err == nil:
		return pawl.NotBefore(timeOf(now).Add(o.pollGap(now)))
	case o.status != Pending && !o.Trade.offered(): // nobody can have paid
		return nil
	case now >= o.expiresAt+watchLimit.Milliseconds(), now >= o.expiresAt && s.Channel(o.payWith) == nil:
		return pawl.Permanent(err)
	default:
		return pawl.RetryIn(o.pollGap(now), err)
	}
}

// poll asks about a trade, and closes it if the order is not to be paid any more.
func (s *Service) poll(ctx context.Context, o *row) (over bool, err error) {
	channel := s.Channel(o.payWith)
	if channel == nil {
		return false, errNoChannel(o.payWith)
	}
	asked := s.now()
	found, err := channel.Query(ctx, o.id)
	switch {
	case err != nil:
		return false, err
	case isOver(found):
		return true, s.learn(ctx, o, found)
	case o.status == Pending && asked < o.expiresAt:
		return false, nil
	case o.status == Pending || found.State == pay.Unpaid:
		err = channel.Close(ctx, o.id)
	}
	if errors.Is(err, pay.ErrPaid) { // just now
		if found, failed := channel.Query(ctx, o.id); failed == nil && isOver(found) {
			return true, s.learn(ctx, o, found)
		}
	}
	if err != nil {
		return false, err
	}
	// A code that nobody has scanned has no trade to close, and can still be paid.
	over = found.State == pay.Unpaid || !o.Trade.offered() || asked > o.expiresAt+codeLife.Milliseconds()
	if !over && o.status != Pending {
		return false, nil
	}
	_, err = s.change(ctx, o.id, func(o *sheet) error {
		o.Trade.Over = o.Trade.Over || over
		return expire(o)
	})
	return over, err
}

func isOver(t pay.Trade) bool { return t.State != pay.Unpaid && t.State != pay.Absent }

// learn commits what a query found. A trade that does not fit is listed for a
// person, and asking again would not change it.
func (s *Service) learn(ctx context.Context, o *row, found pay.Trade) error {
	_, err := s.commit(ctx, &change{id: o.id, payment: paymentID(o.payWith, found.TradeNo), apply: func(o *sheet) error {
		o.note(EventAnswer, "%s says that the trade is %s", o.payWith, found.State)
		_ = o.observe(o.payWith, pay.Notice{Trade: found})
		o.Trade.Over = true
		return nil
	}})
	return err
}

// hurryWatch has the trade closed now, for an order that a person took out of pending.
func (o *sheet) hurryWatch() {
	if o.Trade.Watched && !o.Trade.Over {
		o.start(jobFor(o.row, watchTask))
	}
}
