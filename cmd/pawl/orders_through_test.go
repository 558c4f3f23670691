//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/sim"
)

// The examples' queues or topics.
const recharges, deadRecharges = "q.recharge", "q.recharge.dlq"

// orderBroker is a broker as another program sees it.
type orderBroker interface {
	publish(body string)
	// dead returns all that deadRecharges has had.
	dead() string
	setDown(down bool)
}

// brokerShop runs an example's own pawl.yaml.
type brokerShop struct {
	*shop
	broker  orderBroker
	example string
	failing atomic.Bool
	sales   int
}

func newBrokerShop(t *testing.T, example string, broker orderBroker, variable string) *brokerShop {
	s := &brokerShop{shop: &shop{}, broker: broker}
	s.provider = sim.NewProvider(sim.ProviderSettings{Mood: func(sim.ProviderOrder, int) sim.ProviderMood {
		if s.failing.Load() {
			return sim.ProviderFails
		}
		return sim.ProviderWorks
	}})
	upstream := httptest.NewServer(s.provider)
	t.Cleanup(upstream.Close)
	s.user = newUser(t, variable, "TOPUP_URL="+upstream.URL, "TOPUP_SECRET="+s.provider.Secret())
	text, err := os.ReadFile(filepath.Join("..", "..", "examples", example, "pawl.yaml"))
	must(t, err)
	s.example = string(text)
	s.write("pawl.yaml", s.example)
	return s
}

func (s *brokerShop) open() {
	for range 2 { // the first has created nothing
		contains(s.t, s.pawl("check"), "orders through "+deadRecharges, "is missing")
	}
	s.node = s.serve()
	s.pawl("products", "set", "topup-50", "--name", "Top-up", "--yuan", "50", "--provider", "topup", "--public")
}

func (s *brokerShop) restart(file string) {
	s.node.terminate()
	s.node.succeeds()
	s.write("pawl.yaml", file)
	s.node = s.serve()
}

func (s *brokerShop) place() string {
	s.sales++
	var o order.Order
	request := client.Keyed{Key: fmt.Sprint("basket-", s.sales), Body: json.RawMessage(`{"sku":"topup-50"}`)}
	must(s.t, s.node.client.Call(s.t.Context(), http.MethodPost, "/v1/orders", request, &o))
	return o.ID
}

func (s *brokerShop) sell() string {
	id := s.place()
	post[order.Order](s.node, "/v1/orders/"+id+"/paid", `{"reference":"`+id+`"}`)
	return id
}

// awaitText waits until read gives all of parts.
func (s *brokerShop) awaitText(read func() string, parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !eventually(func() bool { return strings.Contains(read(), part) }) {
			s.t.Fatalf("%q is not in:\n%s\n%s", part, read(), &s.node.stderr)
		}
	}
}

var orderMetrics = regexp.MustCompile(`(?m)^pawl_(connector|order).*\n`)

func (s *brokerShop) metrics() string {
	return strings.Join(orderMetrics.FindAllString(s.fetch(s.node.url+"/metrics", "", "Authorization", "Bearer "+s.node.key).body, -1), "")
}

// run returns the orders that went through the broker before anything failed.
func (s *brokerShop) run(kind string) (sold []string) {
	source, delivery := `{connector="pawl.orders",kind="`+kind+`",`, `{connector="pawl.order.to-broker",kind="`+kind+`",`
	for range 20 {
		sold = append(sold, s.sell())
	}
	for _, id := range sold {
		s.awaitOrder(id, order.Fulfilled)
	}
	s.awaitText(s.metrics, "pawl_orders_bypassed_total 0\n", "pawl_connector_up"+source+`role="source"} 1`,
		"pawl_connector_messages_total"+source+`outcome="moved",role="source"} 20`, "pawl_connector_lag"+source+`role="source"} 0`)

	contains(s.t, s.pawl("connectors"), "pawl.orders", order.RelayOut, deadRecharges)

	s.failing.Store(true)
	failed, unpaid := s.sell(), s.place()
	for _, body := range []string{`{"order_id":"` + sold[0] + `"}`, `{"order_id":"` + unpaid + `","status":"paid"}`, "plain text", `{"order_id":"nobody"}`} {
		s.broker.publish(body)
	}
	s.awaitText(s.broker.dead, `{"problem":"fulfilment_failed","order_id":"`+failed+`"}`, `"body":"plain text"`, `"payload":{"order_id":"nobody"}`)
	s.awaitOrder(unpaid, order.Pending)
	s.failing.Store(false)
	s.pawl("orders", "retry", failed)
	s.awaitOrder(failed, order.Fulfilled)

	s.survivesOutages(delivery)
	effects := s.provider.Counts().Effects
	for id, n := range effects {
		if n != 1 || id == unpaid {
			s.t.Errorf("order %s was delivered %d times", id, n)
		}
	}
	if len(effects) != s.sales-1 {
		s.t.Errorf("%d of %d paid orders were delivered", len(effects), s.sales-1)
	}
	contains(s.t, s.pawl("orders", "verify"), "agree")
	return sold
}

func (s *brokerShop) survivesOutages(delivery string) {
	down := func() {
		s.broker.setDown(true)
		s.awaitText(s.metrics, "pawl_connector_up"+delivery+`role="delivery"} 0`)
	}
	down()
	held := s.sell()
	s.awaitText(s.metrics, "pawl_connector_lag"+delivery+`role="delivery"} 1`)
	s.awaitOrder(held, order.Paid)
	s.broker.setDown(false)
	s.awaitOrder(held, order.Fulfilled)
	contains(s.t, s.metrics(), "pawl_orders_bypassed_total 0\n")

	down()
	unsent := s.sell()
	s.restart(regexp.MustCompile(`through:.*`).ReplaceAllString(s.example, ""))
	s.awaitOrder(unsent, order.Fulfilled)

	s.restart(strings.Replace(s.example, "prefetch:", "bypass_after: 1s, prefetch:", 1))
	s.awaitOrder(s.sell(), order.Fulfilled)
	contains(s.t, s.metrics(), "pawl_orders_bypassed_total 1\n")
	s.broker.setDown(false)
	s.awaitText(s.metrics, "pawl_connector_lag"+delivery+`role="delivery"} 0`)
	lacks(s.t, s.pawl("jobs", "--state", string(pawl.Dead)), order.RelayOut)
}
