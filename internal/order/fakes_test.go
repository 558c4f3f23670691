package order

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/slice"
)

// wire is a fake channel's notification.
type wire struct {
	Trade  pay.Trade
	Event  string
	Refund *pay.RefundNotice
}

// fakeChannel is a channel with no signatures, which logs its calls for each order.
type fakeChannel struct {
	name string

	mu      sync.Mutex
	trades  map[string]pay.Trade
	calls   map[string][]string
	refunds map[string]pay.Refund
	// down fails every call, and refundErr those for a refund.
	down, refundErr error
	refundState     pay.RefundState
	// beforeClose lets a buyer pay at the last moment.
	beforeClose func(id string)
}

func newChannel(name string) *fakeChannel {
	return &fakeChannel{name: name, trades: map[string]pay.Trade{}, calls: map[string][]string{}, refunds: map[string]pay.Refund{}, refundState: pay.RefundDone}
}

func (c *fakeChannel) enter(id, call string) (unlock func()) {
	c.mu.Lock()
	c.calls[id] = append(c.calls[id], call)
	return c.mu.Unlock
}

func (c *fakeChannel) count(id, call string) int {
	return len(slice.Filter(c.calls[id], func(made string) bool { return made == call }))
}

// refunded lists the amounts of an order's refunds.
func (c *fakeChannel) refunded(id string) (amounts []int64) {
	for _, refund := range c.refunds {
		if refund.OrderID == id {
			amounts = append(amounts, refund.Amount)
		}
	}
	slices.Sort(amounts)
	return amounts
}

func (c *fakeChannel) Name() string                     { return c.name }
func (c *fakeChannel) Reply(http.ResponseWriter, error) {}

func (c *fakeChannel) Begin(_ context.Context, p pay.Payment) (pay.Checkout, error) {
	defer c.enter(p.OrderID, "begin")()
	if _, known := c.trades[p.OrderID]; c.down == nil && !known && c.name == pay.WeChatPay {
		c.trades[p.OrderID] = pay.Trade{OrderID: p.OrderID, State: pay.Unpaid}
	}
	return pay.Checkout{QR: "qr:" + p.OrderID}, c.down
}

func (c *fakeChannel) Query(_ context.Context, id string) (pay.Trade, error) {
	defer c.enter(id, "query")()
	if found, known := c.trades[id]; known {
		return found, c.down
	}
	return pay.Trade{OrderID: id, State: pay.Absent}, c.down
}

func (c *fakeChannel) Close(_ context.Context, id string) error {
	defer c.enter(id, "close")()
	if c.beforeClose != nil {
		c.beforeClose(id)
	}
	switch state := c.trades[id].State; {
	case c.down != nil:
		return c.down
	case state == pay.Paid:
		return pay.ErrPaid
	case state == pay.Unpaid:
		c.trades[id] = pay.Trade{OrderID: id, State: pay.Closed}
	}
	return nil
}

func (c *fakeChannel) Refund(_ context.Context, refund pay.Refund) (pay.RefundState, error) {
	defer c.enter(refund.OrderID, "refund")()
	if !errors.Is(c.refundErr, pay.ErrRefused) && !errors.Is(c.refundErr, pay.ErrLater) {
		c.refunds[refund.ID] = refund
	}
	return c.refundState, c.refundErr
}

func (c *fakeChannel) QueryRefund(_ context.Context, refund pay.Refund) (pay.RefundState, error) {
	defer c.enter(refund.OrderID, "query refund")()
	if _, known := c.refunds[refund.ID]; !known {
		return pay.RefundAbsent, nil
	}
	return c.refundState, nil
}

func (c *fakeChannel) Verify(_ context.Context, header http.Header, body []byte) (pay.Notice, error) {
	var w wire
	if header.Get("Signed") != "yes" || json.Unmarshal(body, &w) != nil {
		return pay.Notice{}, pay.Reject(pay.StepSignature, "it is not signed")
	}
	return pay.Notice{Trade: w.Trade, Event: w.Event, Refund: w.Refund}, nil
}

// upstream is a provider that answers from a script, and then says "done".
type upstream struct {
	*httptest.Server

	mu     sync.Mutex
	script []string
	// asked has "call" or "query" for each request.
	asked  []string
	bodies []string
	header http.Header
	// apart has the orders that follow scripts of their own.
	apart map[string]*upstream
	// during runs inside each request.
	during func()
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{apart: map[string]*upstream{}}
	u.Server = httptest.NewServer(u)
	t.Cleanup(u.Close)
	return u
}

// will forgets what was asked, and sets the next answers: a status, an HTTP one such as "500", "hang up" or a whole body.
func (u *upstream) will(answers ...string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.script, u.asked, u.bodies = answers, nil, nil
}

// willFor sets one order's answers, and returns what hears its requests.
func (u *upstream) willFor(id string, answers ...string) *upstream {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.apart[id] = &upstream{script: answers}
	return u.apart[id]
}

func (u *upstream) heard() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.asked)
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var sent message
	_ = json.Unmarshal(body, &sent)
	u.mu.Lock()
	own := cmp.Or(u.apart[sent.OrderID], u)
	u.mu.Unlock()
	own.answer(w, r, body)
}

func (u *upstream) answer(w http.ResponseWriter, r *http.Request, body []byte) {
	u.mu.Lock()
	next, during := `{"status":"done","goods":"PIN-1234"}`, u.during
	if len(u.script) > 0 {
		next, u.script = u.script[0], u.script[1:]
	}
	u.asked, u.bodies, u.header = append(u.asked, r.URL.Path[1:]), append(u.bodies, string(body)), r.Header
	u.mu.Unlock()
	if during != nil {
		during()
	}
	switch next {
	case "401", "404", "429", "500", "503":
		http.Error(w, string(body), must(strconv.Atoi(next)))
	case "hang up":
		panic(http.ErrAbortHandler)
	case "done", "failed", "pending", "unknown":
		fmt.Fprintf(w, `{"status":%q}`, next)
	default:
		fmt.Fprint(w, next)
	}
}
