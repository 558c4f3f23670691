package order

import "time"

const (
	// maxMisses is how many queries in a row may go unanswered.
	maxMisses = 3
	// A provider that says "pending" is asked again after gaps between these.
	firstPendingGap, lastPendingGap = 2 * time.Second, 5 * time.Minute
)

// stage is how far an order is with its provider.
type stage string

const (
	notBegun stage = ""
	// due: the provider may be called at Next.
	due stage = "due"
	// calling is the mark, which is committed before each call.
	calling stage = "calling"
	// unsure: the outcome is unknown, and the provider is to be asked at Next.
	unsure stage = "unsure"
	// waiting: the provider said "pending", and is to be asked at Next.
	waiting stage = "waiting"
	// ended: nothing more happens unless a person retries.
	ended stage = "ended"
)

// delivery is an order's dealings with its provider. Times are Unix milliseconds.
type delivery struct {
	Stage stage `json:"stage,omitempty"`
	// Round is that of the one job that may call.
	Round int64 `json:"round,omitempty"`
	// Attempts counts all calls, and so tells one mark from the next. Tries
	// counts those that use up the provider's retries, since a person last retried.
	Attempts int `json:"attempts,omitempty"`
	Tries    int `json:"tries,omitempty"`
	// Questions counts all queries, and Misses the latest that got no answer.
	Questions int `json:"questions,omitempty"`
	Misses    int `json:"misses,omitempty"`
	// Doubt says that some call may have delivered.
	Doubt bool `json:"doubt,omitempty"`
	// Forced says that a person wants a call despite the doubt. A call that may deliver uses that up.
	Forced bool `json:"forced,omitempty"`

	Next int64 `json:"next,omitempty"`
	// CallEnd is when the latest call ended, or, until its run says so, when it must have.
	CallEnd      int64 `json:"call_end,omitempty"`
	Unreported   bool  `json:"unreported,omitempty"`
	PendingSince int64 `json:"pending_since,omitempty"`
}

// active reports whether a job is at work on the order.
func (d *delivery) active() bool { return d.Stage != notBegun && d.Stage != ended }

// inFlight covers a call, and the time after it in which Pawl is still finding out what came of it.
func (d *delivery) inFlight(now int64) bool {
	return d.Unreported && now < d.CallEnd || d.active() && (d.Stage != due || d.Doubt && d.Tries > 0)
}

// beginRound has a new job take the order over, with all its attempts.
func (o *sheet) beginRound(p *provider) {
	d := &o.Delivery
	d.Round++
	d.Stage, d.Next, d.Tries, d.Misses, d.PendingSince = due, 0, 0, 0, 0
	if d.Forced = d.Doubt; d.Doubt && p != nil && p.queries != nil {
		d.Stage = unsure
	}
	o.start(jobFor(o.row, providerTask))
}

// mark says that a call is about to be made, which cannot outlast limit.
func (o *sheet) mark(limit time.Duration) {
	d := &o.Delivery
	if d.Stage == due { // otherwise the call only asks an idempotent provider about a pending order
		d.Tries++
		d.PendingSince = 0
	}
	d.Attempts++
	d.Stage, d.Misses, d.Unreported, d.CallEnd = calling, 0, true, o.book.at+limit.Milliseconds()
	o.note(EventCall, "call %d to %s", d.Attempts, o.provider)
}

// afterCall decides what follows a call that did not say "done".
func (o *sheet) afterCall(p *provider, a answer) {
	d := &o.Delivery
	switch a.outcome {
	case saidFailed, notTaken:
		// Only an idempotent provider's word covers the earlier calls too.
		d.Doubt = d.Doubt && (a.outcome == notTaken || !p.Idempotent)
		if d.Doubt && d.PendingSince != 0 {
			o.keepWaiting(p)
		} else {
			o.tryAgain(p, a)
		}
		return
	}
	switch d.Doubt, d.Forced = true, false; {
	case a.outcome == saidPending && (p.queries != nil || p.Idempotent):
		o.keepWaiting(p)
	case p.queries != nil && (!p.Idempotent || d.Tries > len(p.Retry)):
		d.Stage, d.Next = unsure, d.CallEnd+p.Quiet.Milliseconds()
	case p.Idempotent:
		o.tryAgain(p, a)
	default:
		o.giveUp(a.String())
	}
}

// afterQuery decides what follows a query, sent at asked, that did not say "done".
func (o *sheet) afterQuery(p *provider, a answer, asked int64) {
	d := &o.Delivery
	if d.Misses++; a.outcome != notTaken && a.outcome != noAnswer {
		d.Misses = 0
	}
	quietEnd := d.CallEnd + p.Quiet.Milliseconds()
	switch {
	case a.outcome == saidPending:
		o.keepWaiting(p)
	case a.outcome == saidFailed && asked < quietEnd: // the call may not have reached its books yet
		d.Next = quietEnd
	case a.outcome == saidFailed:
		d.Doubt = false
		o.tryAgain(p, a)
	case d.Forced:
		d.Stage = due
	case d.Misses > 0 && d.Misses < maxMisses:
		d.Next = o.book.at + p.Quiet.Milliseconds()
	case p.Idempotent:
		o.tryAgain(p, a)
	default:
		o.giveUp("its query_url gave " + a.String())
	}
}

// tryAgain is for when another call is safe.
func (o *sheet) tryAgain(p *provider, last answer) {
	switch d := &o.Delivery; {
	case d.Tries > len(p.Retry):
		o.giveUp(last.String())
	case d.Tries == 0:
		d.Stage = due
	default:
		d.Stage, d.Next = due, d.CallEnd+p.Retry[d.Tries-1].Milliseconds()
	}
}

func (o *sheet) keepWaiting(p *provider) {
	d, now := &o.Delivery, o.book.at
	if d.PendingSince == 0 {
		d.PendingSince = now
	}
	if now-d.PendingSince >= p.PendingFor.Milliseconds() {
		o.giveUp("it is still pending after " + p.PendingFor.String())
		return
	}
	d.Stage, d.Forced, d.Next = waiting, false, now+gapAfter(now-d.PendingSince, firstPendingGap, lastPendingGap).Milliseconds()
}

// giveUp hands the order to a person.
func (o *sheet) giveUp(why string) {
	kind, reason := ProblemFailed, o.provider+" did not deliver ("+why+")"
	if o.Delivery.Doubt {
		kind, reason = ProblemUnknown, "the outcome is unknown: "+o.provider+" may have delivered ("+why+")"
	}
	if o.Delivery.Stage, o.Reason = ended, reason; o.status == Paid {
		o.moveTo(Failed, reason)
	}
	o.raise(about(kind, nil), "%s", reason)
}

// delivered takes the news that the buyer has the goods, which is true however late it comes.
func (o *sheet) delivered(sealedGoods []byte) {
	if len(o.goods) == 0 && len(sealedGoods) > 0 {
		o.goods, o.book.sealed = sealedGoods, true
	}
	o.Delivery.Stage, o.Delivery.Doubt = ended, false
	switch {
	case o.owed():
		o.fulfilledAt = o.book.at
		o.moveTo(Fulfilled, "")
	case o.fulfilledAt == 0:
		o.raise(about(ProblemCheck, nil), "%s delivered, though the order is %s", o.provider, o.status)
	}
}
