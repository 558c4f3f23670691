package api

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/apikey"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/seal"
	"github.com/pawl/pawl/internal/server/operator"
)

const cardCode = "CARD-0001-SECRET"

// withShop has the product card, with one item, and the product tip, which needs none.
func withShop(t *testing.T) fixture {
	f := onSQLite(t, func(o *Options) {
		key, err := seal.Open(t.Context(), o.Engine.Store(), "the-secret-key")
		must(t, err)
		o.Orders, err = order.New(t.Context(), o.Engine, order.Parts{Stock: o.Stock, Key: key, Log: o.Log},
			order.Config{PublicURL: "https://shop.example", Notify: "changed"})
		must(t, err)
		t.Cleanup(o.Orders.Close)
		o.Metrics.WatchOrders(o.Orders)
	})
	f.expect("POST /v1/pools/cards/items", `{"items":["`+cardCode+`"]}`, 201, "")
	f.expect("PUT /v1/products/card", `{"name":"Card","price":990,"pool":"cards"}`, 200, `"sku":"card"`)
	f.expect("PUT /v1/products/tip", `{"name":"Tip","price":100,"inputs":["note"]}`, 200, `"inputs":[{"name":"note"}]`)
	return f
}

func placing(key, body string, status int, has string) exchange {
	return exchange{request: "POST /v1/orders", header: []string{keyHeader, key}, body: body, status: status, has: has}
}

func (f fixture) awaitOrder(id string, status order.Status) {
	f.t.Helper()
	eventually(f.t, func() bool { return parse[order.Order](f.t, f.send("GET /v1/orders/"+id, nil)).Status == status })
}

func TestOrderRoutesCheckTheirScopes(t *testing.T) {
	f := withShop(t)
	id := parse[order.Order](t, f.check(placing("k", `{"sku":"card"}`, 201, ""))).ID
	allowed := map[string][]apikey.Scope{
		"GET /v1/products": {"read", "order:*"}, "GET /v1/orders": {"read", "order:*"},
		"GET /v1/products/{sku}": {"read", "order:*", "order:card"}, "GET /v1/orders/{id}": {"read", "order:*", "order:card"},
		"GET /v1/orders/{id}/payments": {"read", "order:*", "order:card"}, "GET /v1/orders/{id}/timeline": {"read", "order:*", "order:card"},
		"GET /v1/orders/totals": {"read"}, "GET /v1/orders/verify": {"read"}, "GET /v1/callbacks/refused": {"read"},
		"POST /v1/orders": {"order:*", "order:card"}, "POST /v1/orders/{id}/cancel": {"order:*", "order:card"},
		"PUT /v1/products/{sku}": nil, "DELETE /v1/products/{sku}": nil,
		"POST /v1/orders/{id}/paid": nil, "POST /v1/orders/{id}/refund": nil, "POST /v1/orders/{id}/retry": nil,
		"POST /v1/orders/{id}/fulfilled": nil, "POST /v1/orders/{id}/refunded": nil, "POST /v1/orders/{id}/dismiss": nil,
	}
	callers, public, described := map[apikey.Scope]fixture{}, f.at(f.Public), 0
	for _, scope := range []apikey.Scope{"read", "order:*", "order:card", "order:tip", "enqueue:*"} {
		callers[scope] = f.withKey(strings.ReplaceAll("key-"+string(scope), "*", "all"), scope)
	}
	for path, operations := range parse[struct {
		Paths map[string]map[string]struct{ Tags []string }
	}](t, f.expect("GET /openapi.json", "", 200, `"/cb/wechatpay"`)).Paths {
		for method, operation := range operations {
			if !slices.Contains([]string{"orders", "products", "callbacks"}, operation.Tags[0]) {
				continue
			}
			described++
			pattern := strings.ToUpper(method) + " " + path
			request, body := strings.NewReplacer("{id}", id, "{sku}", "card").Replace(pattern), ""
			if pattern == "POST /v1/orders" {
				body = `{"sku":"card"}`
			}
			f.as("").expect(request, body, 401, "")
			public.expect(request, body, 404, "no route")
			for scope, caller := range callers {
				got := caller.send(request, strings.NewReader(body), keyHeader, "k")
				if may := slices.Contains(allowed[pattern], scope); may && got.status != 200 || !may && got.status != 403 {
					t.Errorf("%s with %s: %d %s", pattern, scope, got.status, got.body)
				}
			}
		}
	}
	if described != len(allowed) {
		t.Errorf("%d routes are described, and %d listed", described, len(allowed))
	}
	callers["order:card"].expect("GET /v1/orders?sku=card", "", 200, id)
	callers["order:tip"].check(exchange{request: "GET /v1/orders?sku=tip&search=" + id, status: 200, lacks: id})
}

func TestPlacingAnOrder(t *testing.T) {
	f := withShop(t)
	f.expect("POST /v1/orders", `{"sku":"card"}`, 400, "Idempotency-Key")
	first := f.check(
		placing("k", `{}`, 422, "sku is required"),
		placing("k", `{"sku":"none"}`, 404, "none"),
		placing("k", `{"sku":"card","price":1}`, 422, "price is unknown"),
		placing("k", `{"sku":"card","pay_with":"alipay"}`, 422, "pay_with"),
		placing("k", `{"sku":"card","return_url":"javascript:alert(1)"}`, 422, "return_url"),
		placing("k", `{"sku":"tip"}`, 422, "input.note is required"),
		placing("k", `{"sku":"tip","input":"text"}`, 422, "input"),
		placing("k", `{"sku":"card"}`, 201, `"checkout_url":"https://shop.example/pay/`))
	placed := parse[order.Order](t, first)
	f.check(
		placing(`"k"`, `{"sku":"card"}`, 200, placed.CheckoutURL),
		placing("k", `{"sku":"tip","input":{"note":"a"}}`, 422, "key_conflict"),
		placing("other", `{"sku":"card"}`, 409, "sold_out"))
	f.expect("POST /v1/orders/"+placed.ID+"/refund", "", 409, "wrong_status")
	f.expect("POST /v1/orders/"+placed.ID+"/cancel", "", 200, `"status":"closed"`)
	second := parse[order.Order](t, f.check(placing("other", `{"sku":"card"}`, 201, `"amount":990`)))

	f.expect("POST /v1/orders/"+second.ID+"/paid", "", 422, "reference")
	f.expect("POST /v1/orders/"+second.ID+"/paid", `{"reference":"bank-1"}`, 200, `"paid_at"`)
	f.expect("POST /v1/orders/"+placed.ID+"/paid", `{"reference":"bank-1"}`, 409, "reference_used")
	f.check(exchange{request: "GET /v1/orders?status=closed", status: 200, has: placed.ID, lacks: second.ID})
	f.expect("GET /v1/orders?status=lost", "", 422, "status")
	f.expect("GET /v1/orders?needs_person=true", "", 200, `"items":[]`)
	f.expect("GET /v1/orders/"+placed.ID+"/timeline?limit=1", "", 200, `"next":"1"`)
	f.check(exchange{request: "GET /v1/orders/" + placed.ID + "/timeline?cursor=1", status: 200, has: `"closed"`, lacks: `"placed"`})
	f.expect("GET /v1/orders/totals?days=1", "", 200, `"received":990`)
	f.expect("POST /v1/orders/"+second.ID+"/refund", `{"payment":""}`, 404, "payment")
	f.expect("POST /v1/orders/"+second.ID+"/refund", `{"payment":"external:bank-1"}`, 200, `"status":"refunded"`)
	f.expect("GET /metrics", "", 200, `pawl_order_requests_total{outcome="sold_out"} 1`)
	f.at(f.Public).as("").expect("POST /cb/alipay", "", 404, "orders.alipay is not in the configuration")
}

func TestAProductCanBePutBack(t *testing.T) {
	f := withShop(t)
	read := f.expect("GET /v1/products/tip", "", 200, "").body
	f.expect("PUT /v1/products/tip", read, 200, `"price":100`)
	f.expect("PUT /v1/products/card", read, 422, "sku must be the one in the path")
	f.expect("PUT /v1/products/tip", `{"name":"Tip","price":9.9}`, 422, "price must be a whole number")
	f.expect("DELETE /v1/products/tip", "", 204, "")
	f.check(exchange{request: "GET /v1/products", status: 200, has: `"card"`, lacks: `"tip"`})
}

func TestAReadKeySeesNothingThatLeadsToGoods(t *testing.T) {
	f := withShop(t)
	shop, reader := f.withKey("shop", "order:card"), f.withKey("reader", "read", "order:tip")
	placed := parse[order.Order](t, shop.check(placing("k", `{"sku":"card"}`, 201, "")))
	_, token, _ := strings.Cut(placed.CheckoutURL, "/pay/")
	f.expect("POST /v1/orders/"+placed.ID+"/paid", `{"reference":"bank-1"}`, 200, token)
	f.awaitOrder(placed.ID, order.Fulfilled)
	shop.expect("GET /v1/orders/"+placed.ID, "", 200, `"goods":"`+cardCode+`"`)
	if page := f.as("").send("GET /pay/"+token, nil); !strings.Contains(page.body, cardCode) {
		t.Errorf("the checkout page is %s", page.body)
	}

	reader.check(placing("k", `{"sku":"card"}`, 403, ""), placing("k", `{"sku":"tip","input":{"note":"a"}}`, 422, "key_conflict"))
	reader.expect("GET /v1/jobs?queue=changed", "", 200, placed.ID)
	fill := strings.NewReplacer("{id}", placed.ID, "{sku}", "card", "{pool}", "cards")
	for path, operations := range parse[struct {
		Paths map[string]map[string]json.RawMessage
	}](t, f.send("GET /openapi.json", nil)).Paths {
		if got := reader.send("GET "+fill.Replace(path), nil); operations["get"] != nil && (strings.Contains(got.body, cardCode) || strings.Contains(got.body, token)) {
			t.Errorf("GET %s shows a secret: %s", path, got.body)
		}
	}
}

func TestAShopsRoutineCallsStayOutOfTheActionLog(t *testing.T) {
	f := withShop(t)
	till := f.withKey("till", "admin")
	id := parse[order.Order](t, till.check(placing("k", `{"sku":"card"}`, 201, ""))).ID
	for range 2 {
		till.expect("POST /v1/orders/"+id+"/cancel", "", 200, "")
	}
	till.expect("POST /v1/orders/"+id+"/paid", `{"reference":"bank-1"}`, 200, "")
	till.expect("POST /v1/orders/"+id+"/refund", "", 200, "")
	timeline := f.expect("GET /v1/orders/"+id+"/timeline", "", 200, "marked paid by till").body
	logged, err := f.Desk.Entries(t.Context(), operator.Search{By: "till"}, 10)
	if must(t, err); len(logged) != 1 || logged[0].Action != operator.RefundOrder || strings.Count(timeline, "cancelled by till") != 1 {
		t.Errorf("the log has %+v, and the timeline %s", logged, timeline)
	}
}
