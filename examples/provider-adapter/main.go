// Command provider-adapter stands between Pawl and a top-up service that has a protocol of its own.
// Copy it, and rewrite upstream.go for yours.
//
//	PROVIDER_SECRET=whsec_... UPSTREAM_URL=https://... UPSTREAM_KEY=... go run ./examples/provider-adapter
//
// In pawl.yaml, with the same secret:
//
//	orders:
//	  providers:
//	    topup: {url: "http://127.0.0.1:7300/deliver", query_url: "http://127.0.0.1:7300/query", secret: "${PROVIDER_SECRET}"}
//
// One rule keeps a buyer from being topped up twice: answer "failed" only if nothing
// was delivered and nothing will be. When in doubt, answer "unknown". The adapter
// therefore keeps no state and never repeats a call; Pawl does both.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// order is what Pawl sends. A product with a pool adds "item", to deliveries alone.
type order struct {
	ID    string `json:"order_id"`
	SKU   string `json:"sku"`
	Input struct {
		Phone string `json:"phone"`
	} `json:"input"`
}

// outcome is what Pawl is told.
type outcome struct {
	Status string `json:"status"`
	Goods  string `json:"goods,omitempty"`
}

var (
	failed  = outcome{Status: "failed"}  // Pawl may call again
	pending = outcome{Status: "pending"} // Pawl asks again later
	unknown = outcome{Status: "unknown"} // Pawl asks again, or asks a person
)

func done(goods string) outcome { return outcome{"done", goods} }

func main() {
	listen := flag.String("listen", "127.0.0.1:7300", "the address to listen on")
	flag.Parse()
	pawl, err := standardwebhooks.NewWebhook(setting("PROVIDER_SECRET"))
	if err != nil {
		log.Fatalf("PROVIDER_SECRET: %v", err)
	}
	// Under the 10 s that Pawl waits by default, so that it hears the answer.
	service := upstream{url: setting("UPSTREAM_URL"), key: setting("UPSTREAM_KEY"), timeout: 8 * time.Second}
	server := http.Server{Addr: *listen, Handler: adapter(pawl, service), ReadTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func setting(name string) string {
	value := os.Getenv(name)
	if value == "" {
		log.Fatalf("set %s", name)
	}
	return value
}

func adapter(pawl *standardwebhooks.Webhook, service upstream) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("POST /deliver", signedBy(pawl, service.deliver))
	routes.Handle("POST /query", signedBy(pawl, service.query))
	return routes
}

// signedBy passes on only the orders that Pawl has signed.
func signedBy(pawl *standardwebhooks.Webhook, do func(context.Context, order) outcome) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil || pawl.Verify(body, r.Header) != nil {
			http.Error(w, "the signature is wrong", http.StatusUnauthorized)
			return
		}
		var o order
		if json.Unmarshal(body, &o) != nil || o.ID == "" {
			http.Error(w, "the body is not an order", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(do(r.Context(), o)) // if Pawl has gone, it will ask
	}
}
