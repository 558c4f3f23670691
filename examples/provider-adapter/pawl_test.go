package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/testdb"
	"github.com/pawl/pawl/internal/testnode"
)

func TestPawlLearnsOfATopUpWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	url, recharges := start(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/recharge" {
			panic(http.ErrAbortHandler)
		}
		says("", "OK")(w, r)
	})
	_, remove := testnode.Build()
	t.Cleanup(remove)
	cluster := testnode.NewCluster(t, testdb.URL(t, testdb.SQLite))
	cluster.Start(fmt.Sprintf("orders: {providers: {topup: {url: %q, query_url: %q, secret: %q, quiet: 10ms}}}", url+"/deliver", url+"/query", secret))
	pawl, err := client.New(client.Options{URL: cluster.URL, Key: cluster.Key})
	if err != nil {
		t.Fatal(err)
	}
	defer pawl.Close()
	var o struct{ ID, Status, Goods string }
	call := func(method, path string, in any) {
		t.Helper()
		if err := pawl.Call(t.Context(), method, path, in, &o); err != nil {
			t.Fatal(err)
		}
	}
	call(http.MethodPut, "/v1/products/topup-50", json.RawMessage(`{"name":"Top-up","price":5000,"provider":"topup"}`))
	call(http.MethodPost, "/v1/orders", client.Keyed{Key: "basket", Body: json.RawMessage(`{"sku":"topup-50","input":{"phone":"13800000000"}}`)})
	call(http.MethodPost, "/v1/orders/"+o.ID+"/paid", json.RawMessage(`{"reference":"counter-1"}`))
	for tick, deadline := time.Tick(20*time.Millisecond), time.Now().Add(time.Minute); o.Status == "paid" && time.Now().Before(deadline); <-tick {
		call(http.MethodGet, "/v1/orders/"+o.ID, nil)
	}
	if o.Status != "fulfilled" || o.Goods != "V1" || recharges.Load() != 1 {
		t.Errorf("the order is %+v, after %d top-up calls", o, recharges.Load())
	}
}
