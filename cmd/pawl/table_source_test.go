package main

import (
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/client"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/server/api"
	"github.com/pawl/pawl/internal/testdb"
)

const finishedOrders = `
queues:
  factory: {lease: 1m}
sources:
  finished-orders:
    table: {database: "sqlite:shop.db", name: order_info, key: id, where: "status = 'DONE'", start: all}
    to:
      - oms
      - {queue: factory, where: "id = 1", on_fail: "UPDATE order_info SET last_error = :error WHERE id = :key"}
`

func TestATableFromCheckToWorker(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	shop := testdb.Open(t, "sqlite:"+u.path("shop.db"))
	_, err := query.Exec(t.Context(), shop, `CREATE TABLE order_info (id INTEGER PRIMARY KEY, status TEXT, last_error TEXT);
		INSERT INTO order_info VALUES (1, 'DONE', NULL), (2, 'DONE', NULL), (3, 'NEW', NULL)`)
	must(t, err)
	for _, slip := range [][3]string{
		{", start: all", "", "line 6: sources.finished-orders.table.start must be given"},
		{"start: all", "start: all, sweep: 1m", "line 6: sources.finished-orders.table.sweep needs a cursor"},
		{"key: id", "key: status", "line 6: sources.finished-orders.table.key is not unique"},
		{"last_error =", "mishap =", "line 9: sources.finished-orders.to[1].on_fail was refused by the database"},
	} {
		u.write("pawl.yaml", strings.Replace(finishedOrders, slip[0], slip[1], 1))
		contains(t, u.fails("check"), slip[2])
	}
	contains(t, u.fails("serve"), "line 9: sources.finished-orders.to[1].on_fail")

	u.write("pawl.yaml", finishedOrders)
	contains(t, u.pawl("check"), "2 rows of order_info match already: 2 will be sent to oms, 1 will be sent to factory")
	n := u.serve()
	u.pawl("queues", "set", "oms", "--concurrency", "1")
	for queue, lease := range map[string]string{"oms": "5m0s", "factory": "1m0s"} {
		job := post[api.Claimed](n, client.Path("queues", queue, "claim"), `{"wait":"20s"}`).Jobs[0]
		contains(t, string(job.Payload), `{"id":1,"status":"DONE","last_error":null}`)
		contains(t, job.LeaseUntil.Sub(job.StartedAt).String(), lease)
	}
	n.terminate()
	n.succeeds()

	u.write("pawl.yaml", "")
	n = u.serve()
	u.pawl("queues", "set", "oms", "--concurrency", "2")
	err = n.client.Call(t.Context(), "POST", "/v1/queues/oms/claim", nil, nil)
	if client.Status(err) != 503 {
		t.Fatalf("got %v from a node without the source", err)
	}
	contains(t, err.Error(), "lacks the job's source: the table source finished-orders")
}
