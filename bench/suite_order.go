package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/dburl"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/stock"
)

// Pawl's engine runs throughout, and fetches QR codes as fast as the channel gives
// them, which is slower than orders come. The channel is a stand-in that signs nothing.
func init() {
	byHand := contender{name: "hand-written", databases: []string{mysql, mariadb}, run: ordersByHand}
	register(suite{name: "order", setUp: time.Minute, scenarios: []scenario{
		{"external", []contender{{name: "pawl", run: orderRate(order.External)}, byHand}},
		{"channel", []contender{{name: "pawl", run: orderRate(pay.Alipay)}, byHand}},
		{"slow-provider", []contender{{name: "pawl", run: orderLatency}}},
	}})
}

const (
	orderClients = 200
	orderPrice   = 990
	// channelDelay and providerDelay are how long the outside world takes to answer.
	channelDelay  = 100 * time.Millisecond
	providerDelay = 1800 * time.Millisecond
)

// orderKey is scattered, as the UUIDs that clients send are.
func orderKey(n int) string {
	return fmt.Sprintf("%016x-%016x", uint64(n)*0x9E3779B97F4A7C15, n)
}

func itemSecrets(first, n int) []string {
	secrets := make([]string, n)
	for i := range secrets {
		secrets[i] = "CARD-" + orderKey(first+i)
	}
	return secrets
}

// withShop runs measure on a shop that has items of the product "card", and then
// checks that it has the orders that measure counted, and that its books agree.
func withShop(ctx context.Context, t trial, items int, config order.Config, measure func(*order.Service) (outcome, int, error)) (outcome, error) {
	const secretKey = "a key for benchmarks, and no more"
	store, err := dburl.Open(ctx, t.url)
	if err != nil {
		return outcome{}, err
	}
	defer store.Close()
	client, err := pawl.New(ctx, store, pawl.WithLogger(engineLog), pawl.WithGracePeriod(2*providerDelay))
	if err != nil {
		return outcome{}, err
	}
	parts := order.Parts{Log: engineLog}
	if parts.Stock, err = stock.New(ctx, client, secretKey); err != nil {
		return outcome{}, err
	}
	if parts.Key, err = seal.Open(ctx, store, secretKey); err != nil {
		return outcome{}, err
	}
	config.Channels = []pay.Channel{plainChannel{}}
	shop, err := order.New(ctx, client, parts, config)
	if err != nil {
		return outcome{}, err
	}
	defer shop.Close()
	product := order.Product{SKU: "card", Name: "Gift card", Price: orderPrice, Pool: "cards"}
	if providers := shop.Providers(); len(providers) > 0 {
		product.Provider = providers[0]
	}
	_, err = shop.PutProduct(ctx, product)
	err = errors.Join(err, inBatches(items, 10_000, func(first, n int) error {
		_, err := parts.Stock.Import(ctx, "cards", itemSecrets(first, n))
		return err
	}))
	if err = errors.Join(err, t.analyze(ctx)); err != nil {
		return outcome{}, err
	}

	running, stop := context.WithCancel(ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- client.Run(running) }()
	result, placed, err := measure(shop)
	stop()
	if err = errors.Join(err, <-stopped); err != nil {
		return outcome{}, err
	}
	report, err := shop.Verify(ctx)
	return result, errors.Join(err, t.expectRows(ctx, "pawl_orders", placed),
		expect("items with an order", int(report.Items), placed), expect("faults", int(report.FaultCount), 0))
}

func placeOrder(ctx context.Context, shop *order.Service, n int, payWith string) (string, error) {
	o, created, err := shop.Place(ctx, order.Request{Key: orderKey(n), SKU: "card", PayWith: payWith})
	if err == nil && !created {
		err = errors.New("a new key was taken for a repeat")
	}
	return o.ID, err
}

// stockFor is enough items for a run at a rate that the machine is not expected to pass.
func (t trial) stockFor(perSecond float64) int { return 2000 + int(perSecond*1.1*t.span.Seconds()) }

func orderRate(payWith string) func(context.Context, trial) (outcome, error) {
	return func(ctx context.Context, t trial) (outcome, error) {
		return withShop(ctx, t, t.stockFor(40_000), order.Config{}, func(shop *order.Service) (outcome, int, error) {
			counted, total, took, err := sustain(ctx, orderClients, t.span, func(ctx context.Context, n int) error {
				_, err := placeOrder(ctx, shop, n, payWith)
				return err
			})
			if err == nil && payWith != order.External {
				err = t.expectCodeJobs(ctx, total)
			}
			return rate(counted, "orders", took), total, err
		})
	}
}

// expectCodeJobs checks that a job, done or not, is to fetch each order's QR code.
func (t trial) expectCodeJobs(ctx context.Context, orders int) error {
	const queue = "pawl.order.code.alipay"
	payloads, err := query.Column[[]byte](ctx, t.observer,
		"SELECT payload FROM pawl_jobs WHERE queue = ? UNION ALL SELECT payload FROM pawl_finished WHERE queue = ?", queue, queue)
	var named int
	for _, payload := range payloads {
		var job struct {
			Orders []string `json:"order_ids"`
		}
		err = errors.Join(err, json.Unmarshal(payload, &job))
		named += len(job.Orders)
	}
	return errors.Join(err, expect("orders in jobs for codes", named, orders))
}

// orderLatency has each client order and pay without a pause, far faster than the provider delivers.
func orderLatency(ctx context.Context, t trial) (outcome, error) {
	provider := sim.NewProvider(sim.ProviderSettings{Delay: providerDelay})
	server := httptest.NewServer(provider)
	defer server.Close()
	config := order.Config{Providers: map[string]order.Provider{"slow": {URL: server.URL, Secret: provider.Secret()}}}
	return withShop(ctx, t, t.stockFor(15_000), config, func(shop *order.Service) (outcome, int, error) {
		var mu sync.Mutex
		var orders, callbacks []float64
		counted, total, took, err := sustain(ctx, orderClients, t.span, func(ctx context.Context, n int) error {
			began := time.Now()
			id, err := placeOrder(ctx, shop, n, pay.Alipay)
			if err != nil {
				return err
			}
			placed := time.Now()
			err = shop.Callback(ctx, pay.Alipay, nil, []byte(id))
			paid := time.Now()
			mu.Lock()
			defer mu.Unlock()
			orders, callbacks = append(orders, placed.Sub(began).Seconds()*1000), append(callbacks, paid.Sub(placed).Seconds()*1000)
			return err
		})
		if err != nil {
			return outcome{}, 0, err
		}
		if len(provider.Counts().Calls) == 0 {
			return outcome{}, 0, errors.New("the provider was not called during the run")
		}
		result := rate(counted, "paid orders", took)
		result.figures = append(result.figures,
			figure{unit: "ms p99, orders", value: quantile(orders[total-counted:], 0.99), lowerIsBetter: true},
			figure{unit: "ms p99, callbacks", value: quantile(callbacks[total-counted:], 0.99), lowerIsBetter: true})
		return result, total, errors.Join(t.expectRows(ctx, "pawl_order_payments", total), t.expectRows(ctx, "pawl_orders WHERE status = 'pending'", 0))
	})
}

// plainChannel takes an order's id for the notice of its payment. Nothing is refunded or closed in a run.
type plainChannel struct{ pay.Channel }

func (plainChannel) Name() string { return pay.Alipay }

func (plainChannel) Begin(_ context.Context, p pay.Payment) (pay.Checkout, error) {
	time.Sleep(channelDelay)
	return pay.Checkout{QR: "https://pay.invalid/" + p.OrderID}, nil
}

func (plainChannel) Query(_ context.Context, id string) (pay.Trade, error) {
	time.Sleep(channelDelay)
	return pay.Trade{OrderID: id, State: pay.Unpaid}, nil
}

func (plainChannel) Verify(_ context.Context, _ http.Header, id []byte) (pay.Notice, error) {
	return pay.Notice{Event: "TRADE_SUCCESS", Trade: pay.Trade{OrderID: string(id), State: pay.Paid, TradeNo: "T" + string(id), Amount: orderPrice}}, nil
}
