package channels

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testpay"
	"github.com/pawl/pawl/pawltest"
)

func (r *rig) downloads() int { return r.sim.Calls(r.pick(sim.AlipayDownload, sim.WeChatPayDownload)) }

// lookups counts the calls that ask which certificates are in use.
func (r *rig) lookups() int { return r.sim.Calls(r.pick(sim.AlipayQuery, sim.WeChatPayDownload)) }

func TestANewCertificateIsFetchedWhenItAppears(t *testing.T) {
	withCertificates(t, func(t *testing.T, r *rig) {
		paid := r.pay("order1")
		r.sim.Rotate(year)
		r.expectNotice(paid, pay.Paid)
		r.sim.Rotate(year)
		r.expectTrade("order1", pay.Paid)
		before := r.downloads()
		if r.expectNotice(paid, pay.Paid); r.downloads() != before {
			t.Error("a known certificate was downloaded again")
		}
		r.clock.Advance(2 * year)
		if _, err := r.verify(paid); err == nil {
			t.Error("an expired certificate verified")
		}
	})
}

func TestAReplacedFileIsUsedAndTheOldKeyIsNot(t *testing.T) {
	r := newRig(t, sim.NewAlipay(sim.AlipayPublicKey))
	paid := r.pay("order1")
	header, old := paid.Message()
	r.sim.Rotate(year)
	testpay.Must(r.sim.Config(r.dir, r.url))
	r.clock.Advance(time.Second)
	r.expectNotice(paid, pay.Paid)
	if _, err := r.Verify(t.Context(), header, old); testpay.Step(err) != pay.StepSignature {
		t.Errorf("under the old key: %v", err)
	}
}

func TestANewMerchantKeyWithTheOldSerialStopsNoPayment(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayPublicKey))
	var troubles []pay.Trouble
	r.open(pay.Env{Alert: func(_ context.Context, trouble pay.Trouble) error { troubles = append(troubles, trouble); return nil }})
	testpay.Write(t, r.dir, "apiclient_key.pem", testpay.Private("new"))
	r.clock.Advance(time.Second)
	r.begin("order1")
	if r.begin("order2"); len(troubles) != 1 || troubles[0].Field != "orders.wechatpay.serial" {
		t.Errorf("got %v", troubles)
	}
}

func TestTheSerialFollowsTheMerchantsCertificate(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayPublicKey))
	r.config.WeChatPay.Serial, r.config.WeChatPay.Cert = "", filepath.Join(r.dir, "apiclient_cert.pem")
	testpay.Write(t, r.dir, "apiclient_key.pem", testpay.Private("new"))
	testpay.Write(t, r.dir, "apiclient_cert.pem", testpay.Certificate{}.Issue("revoked", "new").PEM())
	r.open(pay.Env{})
	if _, err := r.Query(t.Context(), "order1"); pay.Code(err) != "SIGN_ERROR" {
		t.Fatalf("got %v", err)
	}
	testpay.Must(r.sim.Config(r.dir, r.url))
	r.clock.Advance(time.Second)
	r.begin("order1")
}

func (r *rig) forgeUnknownKey(order string) (http.Header, []byte) {
	header, body := testpay.Must(r.sim.Forge(order, sim.StrangersKey)).Message()
	header.Set("Wechatpay-Serial", "F00")
	return header, body
}

func TestForgeriesCauseNoFloodOfCalls(t *testing.T) {
	withCertificates(t, func(t *testing.T, r *rig) {
		paid, before := r.pay("order1"), r.lookups()
		header, body := r.forgeUnknownKey("order1")
		var flood sync.WaitGroup
		for range 100 {
			flood.Go(func() {
				if _, err := r.Verify(t.Context(), header, body); err == nil {
					t.Error("a forgery verified")
				}
			})
		}
		if flood.Wait(); r.lookups()-before > 2 {
			t.Errorf("%d calls", r.lookups()-before)
		}
		r.sim.Rotate(year)
		r.clock.Advance(15 * time.Second)
		r.expectNotice(paid, pay.Paid)
	})
}

// stalling holds up requests while its channels are set.
type stalling struct{ entered, release chan struct{} }

func (s *stalling) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.entered != nil {
		close(s.entered)
		<-s.release
	}
	return http.DefaultTransport.RoundTrip(r)
}

func TestADownloadHoldsUpNoGenuineCallback(t *testing.T) {
	withCertificates(t, func(t *testing.T, r *rig) {
		network := &stalling{}
		r.open(pay.Env{Transport: network})
		r.sim.Rotate(year)
		paid := r.pay("order1")
		*network = stalling{make(chan struct{}), make(chan struct{})}
		var forger sync.WaitGroup
		header, body := r.forgeUnknownKey("order1")
		forger.Go(func() { _, _ = r.Verify(t.Context(), header, body) })
		<-network.entered
		start := time.Now()
		if r.expectNotice(paid, pay.Paid); time.Since(start) > 2*time.Second {
			t.Error("it waited for the download")
		}
		close(network.release)
		forger.Wait()
	})
}

func TestCertificatesReachOtherNodesThroughTheDatabase(t *testing.T) {
	testdb.Each(t, func(t *testing.T, url string) {
		store := testdb.Open(t, url)
		if err := tables.Ensure(t.Context(), store); err != nil {
			t.Fatal(err)
		}
		withCertificates(t, func(t *testing.T, r *rig) {
			paid := r.pay("order1")
			online := testpay.Must(r.config.open(pay.Env{Now: r.clock.Now, Shelf: shelf{store}}))[0]
			r.open(pay.Env{Shelf: shelf{store}, Transport: testpay.Down})
			for range 2 {
				r.sim.Rotate(year)
				if err := online.Refresh(t.Context()); err != nil {
					t.Fatal(err)
				}
				r.expectNotice(paid, pay.Paid)
			}
			r.open(pay.Env{Shelf: shelf{store}, Transport: testpay.Down})
			r.expectNotice(paid, pay.Paid)

			if r.config.Alipay != nil {
				r.config.Alipay.Gateway += "/live"
			} else {
				r.config.WeChatPay.URL += "/live"
			}
			r.open(pay.Env{Shelf: shelf{store}, Transport: testpay.Down})
			if _, err := r.verify(paid); err == nil {
				t.Error("a sandbox's certificate verified for another address")
			}
		})
	})
}

func TestCertificatesAreRefreshedAtStartAndOnASchedule(t *testing.T) {
	withCertificates(t, func(t *testing.T, r *rig) {
		env := pawltest.NewAt(t, time.Now())
		r.follow(env.Now)
		testpay.Must(Open(t.Context(), env.Client, r.config, nil, nil))
		if env.Drain(); r.lookups() != 1 {
			t.Errorf("%d at the start", r.lookups())
		}
		before := r.downloads()
		r.sim.Rotate(year)
		if env.Advance(6*time.Hour + time.Minute); r.downloads() != before+1 {
			t.Errorf("%d downloads", r.downloads()-before)
		}
		testpay.Must(Open(t.Context(), env.Client, Config{}, nil, nil))
		if env.Advance(day); r.lookups() != 2 {
			t.Errorf("%d lookups, with the channel removed", r.lookups())
		}
	})
}

// listen opens the rig's channel with alerts, and returns what a webhook has had since it was last asked.
func (r *rig) listen() (*pawltest.Env, func() string) {
	var mu sync.Mutex
	var heard []string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var message struct{ Alerts []json.RawMessage }
		_ = json.NewDecoder(request.Body).Decode(&message)
		mu.Lock()
		defer mu.Unlock()
		for _, a := range message.Alerts {
			heard = append(heard, string(a))
		}
	}))
	r.t.Cleanup(hook.Close)
	env := pawltest.NewAt(r.t, time.Now())
	r.follow(env.Now)
	alerts := testpay.Must(alert.Open(r.t.Context(), alert.Options{Engine: env.Client, Destinations: alert.Destinations{{Webhook: &alert.Endpoint{URL: hook.URL, Secret: strings.Repeat("s", 32)}}}}))
	r.t.Cleanup(alerts.Close)
	testpay.Must(Open(r.t.Context(), env.Client, r.config, alerts, nil))
	return env, func() string {
		env.Advance(time.Minute)
		mu.Lock()
		defer mu.Unlock()
		news := fmt.Sprint(len(heard), heard)
		heard = nil
		return news
	}
}

func expectAlerts(t *testing.T, news string, count int, words ...string) {
	t.Helper()
	for _, word := range append(words, "") {
		if !strings.HasPrefix(news, fmt.Sprint(count, " ")) || !strings.Contains(news, word) {
			t.Fatalf("want %d with %q, got %s", count, word, news)
		}
	}
}

func TestAnAlertGoesOut30DaysBeforeExpiry(t *testing.T) {
	withCertificates(t, func(t *testing.T, r *rig) {
		env, news := r.listen()
		expectAlerts(t, news(), 0)
		env.Downtime(5*year - 31*day)
		expectAlerts(t, news(), 0)
		env.Downtime(day)
		if r.config.Alipay != nil {
			expectAlerts(t, news(), 2, "certificate_expiry", "app_cert expires", "alipay_key expires")
		} else {
			expectAlerts(t, news(), 1, "certificate_expiry", "platform certificate")
		}
		env.Downtime(day)
		expectAlerts(t, news(), 0)
	})
}

func TestABrokenFileAlertsWithNoTraffic(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayPublicKey))
	_, news := r.listen()
	if err := os.Truncate(filepath.Join(r.dir, "pub_key.pem"), 0); err != nil {
		t.Fatal(err)
	}
	expectAlerts(t, news(), 1, "broken_key", "pub_key.pem")
	expectAlerts(t, news(), 0)
}

func TestAFailingRefreshAlertsAndLeavesNoDeadLetter(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayCertificates))
	r.sim.SetFaults(sim.PayFaults{Busy: 1})
	env, news := r.listen()
	for _, gap := range refreshGaps {
		env.Drain()
		env.Downtime(gap)
	}
	expectAlerts(t, news(), 1, "SYSTEM_ERROR")
	if jobs := env.Jobs(refreshQueue); len(jobs) != 1 || jobs[0].State != pawl.Cancelled {
		t.Errorf("got %+v", jobs)
	}
}

func TestAMerchantWithNoCertificateIsToldToAddItsKey(t *testing.T) {
	r := newRig(t, sim.NewWeChatPay(sim.WeChatPayPublicKey))
	r.config.WeChatPay.PublicKeys = nil
	_, news := r.listen()
	expectAlerts(t, news(), 1, "public_keys")
}
