package sim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Why a buyer could not pay.
var (
	ErrNoCode     = errors.New("the merchant has made no such code, or has replaced it")
	ErrNotPayable = errors.New("the order is paid, closed or expired")
)

// PayChannel is what Alipay and WeChat Pay have in common. Orders go by the merchant's number.
type PayChannel interface {
	http.Handler
	// Config writes the merchant's key files to folder, and returns the channel's settings as YAML on one line.
	Config(folder, url string) (string, error)
	// Bills returns the orders that a buyer could pay now, newest first.
	Bills() []Bill
	// Pay has a buyer pay, and returns the notification of that.
	Pay(order string) (Notice, error)
	// Forge returns a false notification of payment, with the numbers that a true one has or will have.
	Forge(order string, how Forgery) (Notice, error)
	Ledger() []Payment
	OnNotice(deliver func(Notice))
	SetFaults(PayFaults)
}

// Bill is an order as the buyer sees it. Amounts are in fen.
type Bill struct {
	Order, Subject string
	Amount         int64
	// Code is the text of its QR code.
	Code string
	At   time.Time
}

// Payment is money that a buyer paid, and how much of it went back.
type Payment struct {
	Channel, Order, Trade string
	Amount, Refunded      int64
}

// PayFaults are the shares of a merchant's calls that go wrong, from 0 to 1.
type PayFaults struct {
	Seed        uint64
	Busy        float64 // a system error, and no effect
	Muddled     float64 // a system error, after the effect
	DropBefore  float64 // the connection is cut, with no effect
	DropAfter   float64 // the connection is cut, after the effect
	BadlySigned float64 // the answer's signature is missing (Alipay) or a probe (WeChat Pay)
	Delay       time.Duration
}

// A mishap is what befalls one call, in the order of PayFaults.
type mishap int

const (
	noMishap mishap = iota
	busyMishap
	muddledMishap
	dropBefore
	dropAfter
	badlySigned
)

// till is the part of a payment channel that is not its protocol.
type till struct {
	mu       sync.Mutex // also for the channel's own state
	faults   PayFaults
	dice     dice
	refusals map[string][]string
	calls    map[string]int
	rejected []string
	payments []*Payment
	notices  map[string][]Notice
	unsent   []Notice
	deliver  func(Notice)
}

func newTill() till {
	return till{refusals: map[string][]string{}, calls: map[string]int{}, notices: map[string][]Notice{}}
}

// SetFaults replaces the faults, and starts their dice afresh.
func (t *till) SetFaults(faults PayFaults) {
	t.locked(func() { t.faults, t.dice = faults, dice{seed: faults.Seed} })
}

// Refuse has the next calls of one kind answered with these error codes, one each, and with no effect.
func (t *till) Refuse(call string, codes ...string) {
	t.locked(func() { t.refusals[call] = append(t.refusals[call], codes...) })
}

// Calls counts the calls of one kind, refused ones too.
func (t *till) Calls(call string) (n int) {
	t.locked(func() { n = t.calls[call] })
	return n
}

// Rejected says what was wrong with each call that broke the protocol. A correct merchant leaves it empty.
func (t *till) Rejected() (reasons []string) {
	t.locked(func() { reasons = slices.Clone(t.rejected) })
	return reasons
}

// Ledger returns the payments, oldest first.
func (t *till) Ledger() (ledger []Payment) {
	t.locked(func() {
		for _, p := range t.payments {
			ledger = append(ledger, *p)
		}
	})
	return ledger
}

// OnNotice has each new notification passed to deliver, which must not block. Without it none is sent.
func (t *till) OnNotice(deliver func(Notice)) { t.locked(func() { t.deliver = deliver }) }

// Notices returns the notifications of an order, oldest first.
func (t *till) Notices(order string) (notices []Notice) {
	t.locked(func() { notices = slices.Clone(t.notices[order]) })
	return notices
}

// locked passes on, once it has let go of the lock, the notifications that do made.
func (t *till) locked(do func()) {
	var unsent []Notice
	var deliver func(Notice)
	func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		do()
		unsent, deliver, t.unsent = t.unsent, t.deliver, nil
	}()
	for _, n := range unsent {
		if deliver != nil && n.URL != "" {
			deliver(n)
		}
	}
}

func (t *till) notify(n Notice) Notice {
	t.notices[n.Order], t.unsent = append(t.notices[n.Order], n), append(t.unsent, n)
	return n
}

// admit counts a call about subject, and decides its fate. It does not return if the call is dropped.
func (t *till) admit(r *http.Request, call, subject string) (fate mishap, refusal string) {
	var delay time.Duration
	t.locked(func() {
		t.calls[call]++
		f := t.faults
		fate, delay = mishap(t.dice.roll(call+subject, f.Busy, f.Muddled, f.DropBefore, f.DropAfter, f.BadlySigned)), f.Delay
		if codes := t.refusals[call]; len(codes) > 0 {
			fate, refusal, t.refusals[call] = noMishap, codes[0], codes[1:]
		}
	})
	if !wechatStall(r, delay) || fate == dropBefore {
		panic(http.ErrAbortHandler)
	}
	return fate, refusal
}

// dice give the nth roll about a subject the same result in every run, however calls interleave.
type dice struct {
	seed  uint64
	rolls map[string]int
}

// share returns a number from 0 up to 1.
func (d *dice) share(subject string) float64 {
	if d.rolls == nil {
		d.rolls = map[string]int{}
	}
	d.rolls[subject]++
	return rand.New(rand.NewChaCha8([32]byte(wechatDigest(d.seed, subject, d.rolls[subject])))).Float64()
}

// roll returns n with the chance of the nth share, counting from 1, and otherwise 0.
func (d *dice) roll(subject string, shares ...float64) int {
	rest := d.share(subject)
	for i, share := range shares {
		if rest -= share; rest < 0 {
			return i + 1
		}
	}
	return 0
}

func newestFirst(bills []Bill) []Bill {
	slices.SortFunc(bills, func(a, b Bill) int { return b.At.Compare(a.At) })
	return bills
}

func yuan(fen int64) string { return fmt.Sprintf("%d.%02d", fen/100, fen%100) }
