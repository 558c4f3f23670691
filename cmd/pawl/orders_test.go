//go:build unix

package main

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/order"
)

func TestFirstSaleWithNoConfiguration(t *testing.T) {
	t.Parallel()
	s := &shop{user: newUser(t)}
	s.node = s.serve()
	s.public = s.node.url
	s.write("codes.txt", "0001-AAAA\n0002-BBBB\n")
	s.pawl("pools", "import", "cards", "codes.txt")
	contains(t, s.fails("products", "set", "card", "--pool", "cards"), "give --name and --yuan")
	contains(t, s.fails("products", "set", "card", "--name", "Card", "--yuan", "9.999"), "two decimals")
	s.pawl("products", "set", "card", "--name", "Card", "--yuan", "9.90", "--pool", "cards", "--input", "mail=E-mail")
	contains(t, s.pawl("products", "set", "card", "--public"), "¥9.90", "cards", "E-mail", "/buy/card")
	lacks(t, s.pawl("products", "set", "card", "--input", ""), "mail")
	contains(t, s.pawl("products"), "card", "¥9.90")

	s.expect(s.fetch(s.public+"/buy/card", s.form("card")), 303)
	placed := s.orders()[0]
	s.expect(s.fetch(placed.CheckoutURL, ""), 200, "Waiting for the shop")
	s.pawl("orders", "paid", placed.ID, "--reference", "bank-1")
	s.awaitOrder(placed.ID, order.Fulfilled)
	s.expect(s.fetch(placed.CheckoutURL, ""), 200, "0001-AAAA")
	contains(t, s.pawl("orders", "--search", "bank-1"), placed.ID, "fulfilled")
	reader := strings.TrimSpace(s.pawl("keys", "create", "reader", "--scope", "read"))
	lacks(t, s.pawl("orders", "show", placed.ID, "--key", reader), "0001-AAAA", "/pay/")
	s.pawl("products", "delete", "card")
	contains(t, s.pawl("orders", "verify"), "stock agree")

	database, err := sql.Open("sqlite", "file:"+s.path("pawl-data/pawl.db")+"?_pragma=busy_timeout(10000)")
	must(t, err)
	defer database.Close()
	_, err = database.ExecContext(t.Context(), "DELETE FROM pawl_order_payments")
	must(t, err)
	contains(t, s.fails("orders", "verify"), placed.ID, "do not agree")
	contains(t, s.fails("orders", "verify", "--json"), `"fault_count"`)
}
