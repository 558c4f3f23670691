package order

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/internal/system"
)

// task is a kind of work that a job does for an order, and names its queue.
type task string

const (
	codeTask     task = "code"     // get the QR code
	watchTask    task = "watch"    // poll the trade, and close it
	closeTask    task = "close"    // close unpaid orders, whatever their channels do
	fulfilTask   task = "fulfil"   // hand over, or start the provider's job
	providerTask task = "provider" // call the provider
	refundTask   task = "refund"
)

const (
	queuePrefix = "order."
	// fulfilBatch is how many paid orders one call of their handler takes.
	fulfilBatch = 200
)

// queueOf names a task's queue. Each channel and provider has its own, so a slow one holds up no other.
func queueOf(t task, party string) string {
	if party != "" {
		party = "." + party
	}
	return system.Prefix + queuePrefix + string(t) + party
}

// work is the payload of an order's jobs.
type work struct {
	Order string `json:"order_id,omitempty"`
	// Payment is the one to refund.
	Payment string `json:"payment,omitempty"`
	// Round tells the provider's job that the order names from earlier ones.
	Round int64 `json:"round,omitempty"`
	// Orders are those of a job for several. Last tells a closing job that their channels have had their time.
	Orders []string `json:"order_ids,omitempty"`
	Last   bool     `json:"last,omitempty"`
	// Bypass marks the job that stands in for a relay's message, should that not come.
	Bypass bool `json:"bypass,omitempty"`
}

func jobFor(o *row, t task) pawl.Request {
	w, party := work{Order: o.id}, ""
	switch t {
	case codeTask, watchTask:
		party = o.payWith
	case providerTask:
		w.Round, party = o.Delivery.Round, o.provider
	case closeTask:
		return closingJobs([]row{*o})[0]
	}
	return pawl.Request{Queue: queueOf(t, party), Payload: encode(w)}
}

// firstFulfilmentJobs commit with an order's payment. They may take any way to
// [Service.beginning], which believes nothing of a job but which row to read.
func (s *Service) firstFulfilmentJobs(o *row) []pawl.Request {
	if s.config.Relay != nil {
		return s.config.Relay.relayedJobs(o)
	}
	return []pawl.Request{jobFor(o, fulfilTask)}
}

func (s *Service) startQueues(ctx context.Context) error {
	stored, err := s.client.Queues(ctx)
	if err != nil {
		return fmt.Errorf("list the queues: %w", err)
	}
	// A party that has left the configuration may still have jobs, whose orders must not be stranded.
	parties := func(t task, configured []string) []string {
		for _, queue := range stored {
			if name, ours := strings.CutPrefix(queue.Name, queueOf(t, "")+"."); ours && !slices.Contains(configured, name) {
				configured = append(configured, name)
			}
		}
		return configured
	}
	patient := pawl.Backoff(20, time.Second, time.Minute)
	s.queue(closeTask, "", patient).HandleBatch(20, s.closeExpired)
	s.queue(fulfilTask, "", patient).HandleBatch(fulfilBatch, s.fulfil)
	s.startRelay(stored, patient, pawl.Retention(day))
	s.queue(refundTask, "", pawl.Backoff(12, 15*time.Second, time.Hour)).Handle(s.refund, pawl.Workers(16))
	for _, name := range parties(watchTask, slice.Map(s.config.Channels, pay.Channel.Name)) {
		// These handlers choose their own gaps, and when to give up.
		endless := pawl.Backoff(1000, time.Second, time.Minute)
		s.queue(codeTask, name, endless).Handle(s.codeHandler(), pawl.Workers(channelCalls))
		s.queue(watchTask, name, endless).Handle(s.watch, pawl.Workers(channelCalls))
	}
	for _, name := range parties(providerTask, s.Providers()) {
		limit := s.config.Providers[name].withDefaults().Concurrency
		s.queue(providerTask, name, patient, pawl.Concurrency(limit)).Handle(s.deliver, pawl.Workers(limit))
	}
	return nil
}

func (s *Service) queue(t task, party string, options ...pawl.QueueOption) *pawl.Queue[work] {
	name := system.Reserve(strings.TrimPrefix(queueOf(t, party), system.Prefix))
	s.client.Hook(name, pawl.Hooks{OnSettle: func(ctx context.Context, tx *db.Tx, job pawl.Settlement) error {
		return s.noteStall(ctx, tx, t, job)
	}})
	return pawl.NewQueue[work](s.client, name, append(options, pawl.Retention(day))...)
}

// noteStall lists for a person the orders that a dead or cancelled job leaves behind.
func (s *Service) noteStall(ctx context.Context, tx *db.Tx, t task, job pawl.Settlement) error {
	var w work
	if job.State != pawl.Dead && job.State != pawl.Cancelled || json.Unmarshal(job.Payload, &w) != nil {
		return nil
	}
	why := fmt.Sprintf("job %s of %s is %s", job.ID, job.Queue, job.State)
	stall := func(o *sheet) error {
		switch {
		case !o.needs(t, w.Payment) || t == providerTask && w.Round != o.Delivery.Round:
		case t == providerTask && (o.Delivery.Doubt || o.Delivery.Stage == calling):
			o.Delivery.Doubt = true
			o.giveUp(why)
		default:
			o.raise(problem{Problem{Kind: ProblemStalled, Payment: w.Payment}, t}, "%s", why)
		}
		return nil
	}
	return s.changeTx(ctx, tx, slice.Map(append(w.Orders, w.Order), func(id string) *change { return &change{id: id, apply: stall} })...)
}

// needs reports whether the order would be stranded without a job for the task.
func (o *sheet) needs(t task, paymentID string) bool {
	switch t {
	case codeTask:
		return o.needsCode()
	case watchTask:
		return !o.Trade.Over
	case closeTask:
		return o.status == Pending
	case fulfilTask:
		return o.status == Paid && o.Delivery.Stage == notBegun
	case providerTask:
		return o.Delivery.active()
	}
	p := o.payment(paymentID)
	return p != nil && o.awaitsRefund(&p.paymentRow)
}

// restart replaces a stalled job. If that is retried too, both do no harm.
func (o *sheet) restart(p problem) {
	switch p.Task {
	case refundTask:
		o.start(refundJob(o.payment(p.Payment)))
	case providerTask:
		o.Delivery.Round++
		fallthrough
	default:
		o.start(jobFor(o.row, p.Task))
	}
}

// gapAfter is a wait that grows with how long Pawl has been waiting.
func gapAfter(waitedMillis int64, least, most time.Duration) time.Duration {
	return min(max(least, time.Duration(waitedMillis)*time.Millisecond/2), most)
}

// unlessGone is for jobs, which have nothing to do for what does not exist.
func unlessGone(err error) error {
	if errors.Is(err, pawl.ErrNotFound) {
		return nil
	}
	return err
}
