package api

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/db"
	"github.com/pawl/pawl/internal/stockfile"
	"github.com/pawl/pawl/stock"
)

func TestPools(t *testing.T) {
	f := onSQLite(t)
	const add = "POST /v1/pools/cards/items"
	csv := []string{"Content-Type", "text/csv"}
	f.check(
		exchange{request: "GET /v1/pools/cards", status: 404},
		exchange{request: "GET /v1/pools/cards/items", status: 404},
		exchange{request: add, body: `{"items":["ZQ1","ZQ2"]}`, status: 201, has: `"added":2,"repeated":0,"repeats":[],"name":"cards","free":2`},
		exchange{request: add, body: `{"items":["ZQ1"]}`, status: 200, has: `"repeats":[{"line":1,"pool":"cards","status":"free"}]`, lacks: "ZQ"},
		exchange{request: add, body: "code\nZQ3\nZQ3\n", header: csv, status: 201, has: `[{"line":3,"same_as_line":2}],"ignored_lines":[1]`},
		exchange{request: add, body: "code\nZQ4\n1.2E+17\n", header: csv, status: 422, has: `"field":"line 3"`, lacks: "ZQ"},
		exchange{request: add, body: `{"items":["ZQ4",ZQ]}`, status: 400, lacks: "Z"},
		exchange{request: add + "?heading=1", body: "ZQ4\n", status: 422},
		exchange{request: add, body: strings.Repeat("x", stockfile.MaxBytes+1), status: 413, has: "16 MiB"},
		exchange{request: "POST /v1/pools/no%20good/items", body: "ZQ4\n", status: 422, has: `"field":"pool"`},
		exchange{request: "GET /v1/pools", status: 200, has: `"free":3,"held":0,"sold":0,"retired":0,"low":true,"low_below":10`},
		exchange{request: "PUT /v1/pools/cards", body: `{}`, status: 422},
		exchange{request: "PUT /v1/pools/cards", body: `{"low_below":3}`, status: 200, has: `"low":false`},
		exchange{request: "GET /v1/pools/cards/items?limit=2", status: 200, has: `"secret":"ZQ2"}],"next":"2"`},
		exchange{request: "GET /v1/pools/cards/items?limit=2&cursor=2", status: 200, has: `"secret":"ZQ3"}],"next":null`},
		exchange{request: "GET /v1/pools/cards/items?status=gone", status: 422},
	)
	f.withKey("reader", "read").check(exchange{request: "GET /v1/pools/cards/items", status: 200, has: `"status":"free"`, lacks: "secret"})
	f.withKey("supplier", "stock:other").check(
		exchange{request: add, body: "ZQ4\n", status: 403},
		exchange{request: "POST /v1/pools/other/items", body: "ZQ4\n", status: 201},
	)

	must(t, f.Engine.Store().Tx(t.Context(), func(tx *db.Tx) error { _, err := f.Stock.Hold(t.Context(), tx, "cards", "ann"); return err }))
	f.expect(add+"/remove", `{}`, 422, "either ids or all")
	f.expect(add+"/remove", `{"ids":["1","2"]}`, 200, `"removed":1`)
	f.expect(add+"/remove", `{"all":true}`, 200, `"removed":1`)
	if pool := parse[stock.Pool](t, f.expect("GET /v1/pools/cards", "", 200, "")); pool.Free != 0 || pool.Held != 1 {
		t.Error(pool)
	}
}
