package demo

import (
	"context"
	"io"
	"log/slog"
	"testing"

	"github.com/pawl/pawl/internal/testbrowser"
)

// shopWindow is the orders part, which gives its links to the test once its products are on sale.
type shopWindow struct {
	*orders
	open chan []link
}

func (p shopWindow) play(s *stage) {
	if err := p.restock(s, 1); err != nil {
		s.fail(err)
	}
	p.open <- p.links(s)
}

func TestAVisitorBuysAndPaysInTheWallet(t *testing.T) {
	t.Parallel()
	browser := testbrowser.New(t)
	window := shopWindow{newOrders(), make(chan []link, 1)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() {
		ended <- run(ctx, Options{Listen: "127.0.0.1:0", Out: io.Discard, Log: slog.New(slog.DiscardHandler)}, []part{window}, settleLimit)
	}()
	var links []link
	select {
	case links = <-window.open:
	case err := <-ended:
		t.Fatal(err)
	}
	buy := func(form link, way, phone, goods string) {
		if browser.Visit(form.url); phone != "" {
			browser.Fill("[name='input.phone']", phone)
		}
		browser.Click("[value=" + way + "]")
		browser.Follow("button")
		browser.Await(`document.querySelector("img.code") != null`)
		checkout := testbrowser.Eval[string](browser, "location.href")
		browser.Visit(links[2].url)
		browser.Screenshot("demo-wallet")
		browser.Follow("button")
		browser.See("[role=status]", "Paid")
		browser.Visit(checkout)
		browser.See("#goods", goods)
	}
	buy(links[0], "alipay", "", "GIFT-")
	buy(links[1], "wechatpay", "10000000000", "RECEIPT-")
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
