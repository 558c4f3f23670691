package channels

import (
	"net/http/httptest"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testpay"
)

type provider interface {
	sim.PayChannel
	Refuse(call string, codes ...string)
	Calls(call string) int
	Rejected() []string
	Notices(order string) []sim.Notice
	Rotate(life time.Duration)
}

const year = 365 * day

// rig is a channel and its simulator, on one clock.
type rig struct {
	pay.Keyed
	t        *testing.T
	sim      provider
	config   Config
	dir, url string
	clock    *testpay.Clock
}

func newRig(t *testing.T, p provider) *rig {
	server := httptest.NewServer(p)
	r := &rig{t: t, sim: p, dir: t.TempDir(), url: server.URL, clock: testpay.NewClock(time.Now())}
	t.Cleanup(server.Close)
	section := "wechatpay: "
	if _, ok := p.(*sim.Alipay); ok {
		section = "alipay: "
	}
	if err := yaml.Unmarshal([]byte(section+testpay.Must(p.Config(r.dir, r.url))), &r.config); err != nil {
		t.Fatal(err)
	}
	r.follow(r.clock.Now)
	r.open(pay.Env{})
	return r
}

func (r *rig) follow(now func() time.Time) {
	switch p := r.sim.(type) {
	case *sim.Alipay:
		p.Set(func(s *sim.AlipaySettings) { s.Now = now })
	case *sim.WeChatPay:
		p.Set(func(s *sim.WeChatPaySettings) { s.Now = now })
	}
}

func (r *rig) open(env pay.Env) {
	env.Now = r.clock.Now
	r.Keyed = testpay.Must(r.config.open(env))[0]
}

// pick returns the first for Alipay, and the second for WeChat Pay.
func (r *rig) pick(alipay, wechatpay string) string {
	if r.config.Alipay != nil {
		return alipay
	}
	return wechatpay
}

func (r *rig) payment(order string) pay.Payment {
	return pay.Payment{OrderID: order, Amount: 2000, Subject: "话费充值", Expires: r.clock.Now().Add(15 * time.Minute), NotifyURL: r.url + "/cb"}
}

func (r *rig) begin(order string) {
	r.t.Helper()
	if checkout, err := r.Begin(r.t.Context(), r.payment(order)); err != nil || checkout.QR == "" {
		r.t.Fatalf("begin: %+v, %v", checkout, err)
	}
}

func (r *rig) pay(order string) sim.Notice {
	r.t.Helper()
	r.begin(order)
	return testpay.Must(r.sim.Pay(order))
}

func (r *rig) verify(n sim.Notice) (pay.Notice, error) {
	header, body := n.Message()
	return r.Verify(r.t.Context(), header, body)
}

func (r *rig) expectNotice(n sim.Notice, want pay.State) pay.Notice {
	r.t.Helper()
	got, err := r.verify(n)
	if err != nil || got.State != want || got.OrderID != n.Order || got.Event != n.Event || got.Amount != 2000 {
		r.t.Fatalf("want %s, got %+v, %v", want, got, err)
	}
	return got
}

func (r *rig) expectTrade(order string, want pay.State) pay.Trade {
	r.t.Helper()
	got, err := r.Query(r.t.Context(), order)
	if err != nil || got.State != want {
		r.t.Fatalf("want %s, got %+v, %v", want, got, err)
	}
	return got
}

var providers = map[string]func() provider{
	"alipay key":             func() provider { return sim.NewAlipay(sim.AlipayPublicKey) },
	"alipay certificates":    func() provider { return sim.NewAlipay(sim.AlipayCertificates) },
	"wechatpay key":          func() provider { return sim.NewWeChatPay(sim.WeChatPayPublicKey) },
	"wechatpay certificates": func() provider { return sim.NewWeChatPay(sim.WeChatPayCertificates) },
	"wechatpay both":         func() provider { return sim.NewWeChatPay(sim.WeChatPayBoth) },
}

func inEveryMode(t *testing.T, test func(*testing.T, *rig)) {
	for name, open := range providers {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, open())
			test(t, r)
			if flaws := r.sim.Rejected(); flaws != nil {
				t.Errorf("the provider found calls with %q", flaws)
			}
		})
	}
}

func withCertificates(t *testing.T, test func(*testing.T, *rig)) {
	for _, name := range []string{"alipay certificates", "wechatpay certificates"} {
		t.Run(name, func(t *testing.T) { test(t, newRig(t, providers[name]())) })
	}
}
