package order

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/stock"
)

const (
	price     = 990
	secretKey = "a key for tests, of 32 characters"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rig is a shop on a stopped clock, whose jobs run only in advance. It sells
// "card", an item; "topup", by a provider; and "both", whose provider gets an item.
type rig struct {
	*Service
	t        *testing.T
	ctx      context.Context
	url      string
	clock    *atomic.Int64
	keys     *atomic.Int64
	alipay   *fakeChannel
	wechat   *fakeChannel
	upstream *upstream
	// robot, if set, is where the next node sends alerts.
	robot string
}

// onEach runs scenes one after another on each database. They share its tables, which are slow to make.
func onEach(t *testing.T, scenes ...func(*rig)) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		for _, scene := range scenes {
			scene(r)
		}
	})
}

func onSQLite(t *testing.T, tweaks ...func(*Config)) *rig {
	t.Parallel()
	return newRig(t, testdb.URL(t, testdb.SQLite), tweaks...)
}

func newRig(t *testing.T, url string, tweaks ...func(*Config)) *rig {
	r := &rig{
		t: t, ctx: t.Context(), url: url, clock: new(atomic.Int64), keys: new(atomic.Int64),
		alipay: newChannel(pay.Alipay), wechat: newChannel(pay.WeChatPay), upstream: newUpstream(t),
	}
	r.clock.Store(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	r = r.node(tweaks...)
	r.sell("card", "", 20)
	r.sell("both", "up", 20)
	must(r.PutProduct(r.ctx, Product{SKU: "topup", Name: "Top-up", Price: price, Provider: "up"}))
	t.Cleanup(func() {
		if report := must(r.Verify(context.Background())); report.FaultCount > 0 && t.Name() != "TestVerifyFindsFaults" {
			t.Errorf("money, orders and stock disagree: %+v", report.Faults)
		}
	})
	return r
}

// node returns another node on the same database, clock and outside world.
func (r *rig) node(tweaks ...func(*Config)) *rig {
	store := testdb.Open(r.t, r.url, db.WithClock(func() time.Time { return time.UnixMilli(r.clock.Load()) }))
	log := slog.New(slog.DiscardHandler)
	client := must(pawl.New(r.ctx, store, pawl.WithLogger(log)))
	config := Config{
		PublicURL: "https://shop.test", Notify: "changed", Channels: []pay.Channel{r.alipay, r.wechat},
		Providers: map[string]Provider{"up": {URL: r.upstream.URL + "/call", Secret: "a secret"}},
	}
	for _, tweak := range tweaks {
		tweak(&config)
	}
	other := *r
	other.Service = must(New(r.ctx, client, Parts{
		Stock: must(stock.New(r.ctx, client, secretKey)), Key: must(seal.Open(r.ctx, store, secretKey)), Alerts: r.alertsFor(client), Log: log,
	}, config))
	r.t.Cleanup(other.Close)
	return &other
}

func (r *rig) alertsFor(client *pawl.Client) *alert.Service {
	if r.robot == "" {
		return nil
	}
	alerts := must(alert.Open(r.ctx, alert.Options{Engine: client, Destinations: alert.Destinations{{Webhook: &alert.Endpoint{URL: r.robot, Secret: "a secret"}}}}))
	r.t.Cleanup(alerts.Close)
	return alerts
}

func withProvider(tweak func(*Provider)) func(*Config) {
	return func(c *Config) {
		p := c.Providers["up"]
		tweak(&p)
		c.Providers["up"] = p
	}
}

var (
	idempotent = withProvider(func(p *Provider) { p.Idempotent = true })
	queryable  = withProvider(func(p *Provider) { p.QueryURL = p.URL[:len(p.URL)-len("call")] + "query" })
)

// sell puts a public product on sale, with a pool of its own name.
func (r *rig) sell(sku, provider string, items int) {
	must(r.PutProduct(r.ctx, Product{SKU: sku, Name: "Gift card", Price: price, Pool: sku, Provider: provider, Public: true}))
	secrets := make([]string, items)
	for i := range secrets {
		secrets[i] = fmt.Sprintf("SECRET-%s-%d", sku, i)
	}
	must(r.stock.Import(r.ctx, sku, secrets))
}

// advance moves the clock on, and runs each job at its time.
func (r *rig) advance(d time.Duration) {
	for end := r.clock.Load() + d.Milliseconds(); ; {
		next := must(r.client.Drain(r.ctx))
		if r.clock.Load() >= end {
			return
		}
		if r.clock.Store(end); !next.IsZero() {
			r.clock.Store(min(end, next.UnixMilli()))
		}
	}
}

// skip moves the clock on at once, and then runs what is due.
func (r *rig) skip(d time.Duration) {
	r.clock.Add(d.Milliseconds())
	r.advance(0)
}

func (r *rig) newKey() string { return fmt.Sprint("key-", r.keys.Add(1)) }

func (r *rig) order(sku, payWith string) string {
	r.t.Helper()
	o, created, err := r.Place(r.ctx, Request{Key: r.newKey(), SKU: sku, PayWith: payWith})
	if err != nil || !created {
		r.t.Fatalf("place an order for %s: created %v, %v", sku, created, err)
	}
	return o.ID
}

func paidNotice(id string) pay.Notice {
	return pay.Notice{Event: "TRADE_SUCCESS", Trade: pay.Trade{OrderID: id, State: pay.Paid, TradeNo: "T" + id, Amount: price}}
}

func refundNotice(id, number string, state pay.RefundState, amount int64) pay.Notice {
	n := paidNotice(id)
	n.Event, n.State, n.Refund = "REFUND", pay.Refunded, &pay.RefundNotice{ID: number, State: state, Amount: amount}
	return n
}

func (r *rig) notify(channel string, n pay.Notice) error {
	return r.Callback(r.ctx, channel, http.Header{"Signed": {"yes"}}, must(json.Marshal(wire{n.Trade, n.Event, n.Refund})))
}

func (r *rig) accepted(channel string, n pay.Notice) {
	r.t.Helper()
	if err := r.notify(channel, n); err != nil {
		r.t.Fatalf("the callback was refused: %v", err)
	}
}

// paid places an order at Alipay and pays it. Its jobs have not run.
func (r *rig) paid(sku string) string {
	r.t.Helper()
	id := r.order(sku, pay.Alipay)
	r.accepted(pay.Alipay, paidNotice(id))
	return id
}

// expect checks an order's status, and that it has exactly these problems.
func (r *rig) expect(id string, status Status, problems ...ProblemKind) Order {
	r.t.Helper()
	o := must(r.Get(r.ctx, id))
	if got := pluck(o.Problems, func(p Problem) ProblemKind { return p.Kind }); o.Status != status || !slices.Equal(got, problems) {
		r.t.Fatalf("the order is %s with problems %v, want %s with %v\n%+v", o.Status, got, status, problems, must(r.Timeline(r.ctx, id)))
	}
	return o
}

func (r *rig) expectPool(name string, free, held, sold int64) {
	r.t.Helper()
	if p := must(r.stock.Pool(r.ctx, name)); p.Free != free || p.Held != held || p.Sold != sold {
		r.t.Fatalf("the pool is %+v, want %d free, %d held and %d sold", p, free, held, sold)
	}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) is(err, want error) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (r *rig) refusedAt(err error, want pay.Step) {
	r.t.Helper()
	if rejection, ok := errors.AsType[*pay.Rejection](err); !ok || rejection.Step != want {
		r.t.Fatalf("got %v, want a refusal at the %s step", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

// money describes each payment as "role status refunded".
func (r *rig) money(id string) []string {
	described := pluck(must(r.Payments(r.ctx, id)), func(p Payment) string { return fmt.Sprint(p.Role, " ", p.Status, " ", p.Refunded) })
	slices.Sort(described)
	return described
}

// jobs returns a queue's jobs in a state, oldest first.
func (r *rig) jobs(queue string, state pawl.State) []*pawl.JobInfo {
	jobs, _, err := r.client.Jobs(r.ctx, pawl.Filter{Queue: queue, State: state}, pawl.Page{Limit: pawl.MaxBatch})
	slices.Reverse(must(jobs, err))
	return jobs
}

func (r *rig) exec(statement string, args ...any) {
	must(query.Exec(r.ctx, r.store, statement, args...))
}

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
	return len(matching(c.calls[id], func(made string) bool { return made == call }))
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
	// during runs inside each request.
	during func()
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{}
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

func (u *upstream) heard() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.asked)
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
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
