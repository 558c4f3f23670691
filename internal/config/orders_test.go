package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/order"
)

func TestOrders(t *testing.T) {
	c := mustLoad(t, `public: {proxies: [127.0.0.1, 10.0.0.0/8, "::1", "::ffff:192.0.2.1"]}
orders:
  alipay: {app_id: 2021000123456789012, seller_id: "2088", private_key: app.pem, alipay_key: alipay.pem}
  providers:
    topup: {url: "http://up/a", query_url: "http://up/q", secret: s3cret!, timeout: 3s, idempotent: true, concurrency: 4, retry: [1s], quiet: 2s, pending_for: 1m}
    once: {url: "http://up/b", secret: s3cret!, retry: []}
    plain: {url: "http://up/c", secret: s3cret!}
  notify: order-changed
  close_after: 5m
  unpaid_per_client: 7
`, Overrides{})
	want := order.Config{Notify: "order-changed", CloseAfter: 5 * time.Minute, UnpaidPerClient: 7, Providers: map[string]order.Provider{
		"topup": {
			URL: "http://up/a", QueryURL: "http://up/q", Secret: "s3cret!", Timeout: 3 * time.Second, Idempotent: true, Concurrency: 4,
			Retry: []time.Duration{time.Second}, Quiet: 2 * time.Second, PendingFor: time.Minute,
		},
		"once":  {URL: "http://up/b", Secret: "s3cret!", Retry: []time.Duration{}},
		"plain": {URL: "http://up/c", Secret: "s3cret!"},
	}}
	if got := c.Orders.Service(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := c.Orders.Alipay; got.AppID != "2021000123456789012" || got.PrivateKey != filepath.Join(filepath.Dir(c.File), "app.pem") {
		t.Errorf("alipay is %+v", got)
	}
	if got := fmt.Sprint(c.Public.Networks()); got != "[127.0.0.1/32 10.0.0.0/8 ::1/128 192.0.2.1/32]" {
		t.Errorf("the proxies are %s", got)
	}
}

func TestOrdersErrorsNameTheirLine(t *testing.T) {
	const provider = "orders:\n  providers:\n    up:\n      secret: s3cret!\n"
	const through = "brokers: {rabbit: {rabbitmq: {url: \"amqp://127.0.0.1/\"}}}\norders:\n  through:\n    broker: rabbit\n"
	const stream = "brokers: {s: {kafka: {seeds: [\"127.0.0.1:9092\"]}}}\norders:\n  through: {broker: s, name: q"
	const rival = "\nsources: {in: {rabbitmq: {broker: rabbit, queue: q}, to: [a]}}"
	for text, want := range map[string]string{
		stream + ", prefetch: 1001}": "line 3: orders.through.prefetch must be from 1 to 1000",
		stream + "}\nsources: {in: {kafka: {broker: s, topic: q, group: pawl.q}, to: [a]}}": "line 3: orders.through.name is also read",
		"orders:\n  through: {broker: rabbit, name: q}":                                     "line 2: orders.through.broker must name one of brokers",
		through: "line 3: orders.through.name must be",
		through + "    name: q\n    prefetch: -1":        "line 6: orders.through.prefetch must be from 1",
		through + "    name: q\n    group: g":            "line 6: orders.through.group is only for Kafka",
		through + "    name: q\n    bypass_after: 2d":    "line 6: orders.through.bypass_after must be from",
		through + "    name: q" + rival:                  "line 5: orders.through.name is also read by the source in",
		"orders:\n  close_after: 8d":                     "line 2: orders.close_after must be from",
		"orders:\n  notify: a b":                         "line 2: orders.notify",
		"orders:\n\n  paypal: {}":                        "line 3: orders.paypal is unknown: expected one of alipay, wechatpay, providers",
		"orders:\n  alipay:\n    app_id: 1":              "line 2: orders.alipay.seller_id is required",
		"orders:\n  wechatpay:\n    mch_id: a b":         "line 3: orders.wechatpay.mch_id is required",
		provider + "      url: upstream":                 "line 5: orders.providers.up.url must be an http",
		provider + "      url: http://u\n      quiet: 2": "line 6: orders.providers.up.quiet must be a duration",
		"states:\n  pawl.orders: {statuses: [A, B]}":     `line 2: states.pawl.orders must not begin with "pawl."`,
		"public:\n  proxies:\n    - nginx":               "line 3: public.proxies[0] must be an IP address",
	} {
		if _, err := load(t, text, Overrides{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}
