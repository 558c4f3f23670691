package storm

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testnode"
)

// shop is a cluster among its simulators. Its methods may be called from any goroutine:
// they fail the test with Errorf, and end ctx, so that the others stop too.
type shop struct {
	t       *testing.T
	ctx     context.Context
	stop    context.CancelFunc
	cluster *testnode.Cluster
	client  *http.Client
	// unanswered counts the calls that had to be repeated.
	unanswered atomic.Int64

	alipay    *sim.Alipay
	wechatPay *sim.WeChatPay
	courier   *sim.Courier
	providers map[string]*sim.Provider
}

const (
	price = 1990
	// "card" has no provider. Each other product has the one of its name.
	card, idempotent, queried, mute = "card", "idempotent", "queried", "mute"
)

var products = []string{card, idempotent, queried, mute}

func openShop(t *testing.T, database string, size size) *shop {
	s := &shop{
		t: t, cluster: testnode.NewCluster(t, database), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}},
		alipay: sim.NewAlipay(sim.AlipayCertificates), wechatPay: sim.NewWeChatPay(sim.WeChatPayBoth), providers: map[string]*sim.Provider{},
		courier: sim.NewCourier(sim.CourierSettings{Seed: *seed, Lost: 0.1, Triple: 0.4, Forged: 0.25, Retries: []time.Duration{
			0, 200 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second, 16 * time.Second,
		}}),
	}
	s.ctx, s.stop = context.WithCancel(t.Context())
	t.Cleanup(s.client.CloseIdleConnections)
	t.Cleanup(s.courier.Close)
	s.alipay.Set(func(c *sim.AlipaySettings) {
		c.GBK, c.NotifyScans, c.OddFields, c.ZeroRefundFee, c.IgnoreExpiry = true, true, true, true, true
	})

	var file strings.Builder
	fmt.Fprintf(&file, "public: {url: %q}\norders:\n  close_after: %v\n", s.cluster.URL, size.closeAfter)
	for name, channel := range s.channels() {
		channel.OnNotice(s.courier.Deliver)
		settings, err := channel.Config(s.cluster.Folder, s.simulate(channel))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&file, "  %s: %s\n", name, settings)
	}
	file.WriteString("  providers:\n")
	for _, name := range products[1:] {
		provider := sim.NewProvider(sim.ProviderSettings{
			Idempotent: name == idempotent, Delay: size.providerDelay, Seed: *seed,
			Fails: 0.08, SilentBefore: 0.06, SilentAfter: 0.06, BreaksAfter: 0.03, Defers: 0.03, Forgets: 0.01,
		})
		url, query := s.simulate(provider), ""
		if name == queried {
			query = fmt.Sprintf(", query_url: %q", url+sim.ProviderQueryPath)
		}
		s.providers[name] = provider
		fmt.Fprintf(&file, "    %s: {url: %q, secret: %q, idempotent: %v, timeout: %v, retry: [100ms, 300ms], quiet: %v%s}\n",
			name, url, provider.Secret(), name == idempotent, size.providerTimeout, size.providerTimeout, query)
	}
	s.cluster.Start(file.String())
	return s
}

func (s *shop) channels() map[string]sim.PayChannel {
	return map[string]sim.PayChannel{"alipay": s.alipay, "wechatpay": s.wechatPay}
}

func (s *shop) simulate(simulator http.Handler) string {
	url, stop, err := sim.Serve(simulator)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(stop)
	return url
}

// fill puts items in the one pool from which every product sells, and returns them.
func (s *shop) fill(items int) map[string]bool {
	stock, list := map[string]bool{}, make([]string, items)
	for i := range list {
		list[i] = fmt.Sprintf("%08d-secret", i)
		stock[list[i]] = true
	}
	s.call(request{method: http.MethodPost, path: "/v1/pools/cards/items", in: map[string][]string{"items": list}})
	for _, sku := range products {
		product := struct {
			Name     string `json:"name"`
			Price    int64  `json:"price"`
			Pool     string `json:"pool"`
			Provider string `json:"provider,omitempty"`
		}{"充值卡 " + sku, price, "cards", sku}
		if sku == card {
			product.Provider = ""
		}
		s.call(request{method: http.MethodPut, path: "/v1/products/" + sku, in: product})
	}
	return stock
}

func (s *shop) fail(format string, args ...any) {
	if s.ctx.Err() == nil {
		s.t.Errorf(format, args...)
	}
	s.stop()
}

type request struct {
	method, path, key string
	in, out           any
	// mayConflict allows the answer 409.
	mayConflict bool
}

// call repeats a request until a node has answered it, and returns the status, or 0 once the storm has failed.
func (s *shop) call(r request) (status int) {
	var answer []byte
	var err error
	answered := s.await(time.Minute, func() bool {
		status, answer, err = s.send(r)
		again := err != nil || status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
		if again {
			s.unanswered.Add(1)
		}
		return !again
	})
	if status == http.StatusConflict && r.mayConflict {
		return status
	}
	if answered && status/100 == 2 && r.out != nil {
		err = json.Unmarshal(answer, r.out)
	}
	if err != nil || status/100 != 2 {
		s.fail("%s %s: %d %s %v", r.method, r.path, status, answer, err)
		return 0
	}
	return status
}

func (s *shop) send(r request) (status int, answer []byte, err error) {
	var body []byte
	if r.in != nil {
		if body, err = json.Marshal(r.in); err != nil {
			return 0, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.method, s.cluster.URL+r.path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.cluster.Key}, "Content-Type": {"application/json"}}
	if r.key != "" {
		request.Header.Set("Idempotency-Key", r.key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

// await reports whether condition came true in time. It looks ever less often.
func (s *shop) await(patience time.Duration, condition func() bool) bool {
	for gap, limit := 10*time.Millisecond, time.After(patience); !condition(); gap = min(2*gap, 250*time.Millisecond) {
		select {
		case <-time.After(gap):
		case <-limit:
			return false
		case <-s.ctx.Done():
			return false
		}
	}
	return true
}

func (s *shop) order(id string) (o order) {
	s.call(request{method: http.MethodGet, path: "/v1/orders/" + id, out: &o})
	return o
}

// list returns the orders that a query chooses, without their payments and goods.
func (s *shop) list(query string) (all []order) {
	for cursor := new(""); cursor != nil; {
		var page struct {
			Items []order
			Next  *string
		}
		s.call(request{method: http.MethodGet, path: "/v1/orders?limit=200&" + query + "&cursor=" + *cursor, out: &page})
		all, cursor = append(all, page.Items...), page.Next
	}
	return all
}
