package order

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/slice"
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
	// tweaks are the first node's, which the others share.
	tweaks []func(*Config)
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
		alipay: newChannel(pay.Alipay), wechat: newChannel(pay.WeChatPay), upstream: newUpstream(t), tweaks: tweaks,
	}
	r.clock.Store(time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	r = r.node()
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
	for _, tweak := range slices.Concat(r.tweaks, tweaks) {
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

// Each channel has two queues, in which advance looks at every step. Long tests do without those that they do not need.
func noChannels(c *Config) { c.Channels = nil }
func onlyAlipay(c *Config) { c.Channels = c.Channels[:1] }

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
	if got := slice.Map(o.Problems, func(p Problem) ProblemKind { return p.Kind }); o.Status != status || !slices.Equal(got, problems) {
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
	described := slice.Map(must(r.Payments(r.ctx, id)), func(p Payment) string { return fmt.Sprint(p.Role, " ", p.Status, " ", p.Refunded) })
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
