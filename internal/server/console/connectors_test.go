package console

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pawl/pawl/internal/connect"
	"github.com/pawl/pawl/internal/testbrowser"
)

func addConnectors(s *site) *connect.Hub {
	s.ShowConnectors(s.hub)
	return s.hub
}

func TestNoConnectorsSayHowToAddOne(t *testing.T) {
	s := onSQLite(t)
	addConnectors(s)
	s.admin().get(connectorsPath).is(http.StatusOK, "No connectors")
}

func TestConnectorsInChromium(t *testing.T) {
	s := onSQLite(t)
	hub := addConnectors(s)
	source := func(name string, place connect.Place, dead string, queues ...string) *connect.Status {
		return hub.Watch(connect.About{Name: name, Role: connect.Source, Place: place, Queues: queues, DeadQueue: dead}, nil)
	}
	delivery := func(queue string, place connect.Place) *connect.Status {
		return hub.Watch(connect.About{Name: queue, Role: connect.Delivery, Place: place, Queues: []string{queue}}, nil)
	}
	rabbit := connect.Place{Kind: "rabbitmq", Broker: "rabbit", Target: "q.recharge"}
	inbox, outbox := source("recharges", rabbit, "", "topups"), delivery("outbox", rabbit)
	table := source("finished-orders", connect.Place{Kind: "table", Target: "order_info"}, "", "oms", "factory")
	clicks := source("clicks", connect.Place{Kind: "kafka", Broker: "stream", Target: "web.clicks"}, "bad-clicks", "analytics")
	delivery("mail", connect.Place{Kind: "webhook", Target: "app.example.com"})
	delivery("sms", connect.Place{Kind: "webhook", Target: "sms.example.com"}).Down(errors.New("HTTP 503"))
	refused := errors.New("dial tcp 127.0.0.1:5672: connect: connection refused")
	inbox.Down(refused)
	outbox.Down(refused)
	table.Down(errors.New("no such column: <script>alert(1)</script>"))
	clicks.Up()
	clicks.SetLag(1200)
	clicks.Count(48213)
	s.kill("bad-clicks", "the message is not JSON in UTF-8", 2)
	s.enqueue(requests("outbox", 37)...)
	s.pass(2 * time.Minute)

	b := s.browse()
	b.See("main", "A connector to the broker rabbit is down")
	b.See("main", "The source finished-orders is down")
	b.Follow(`.warnings [href="/console/connectors"]`)
	b.See("#source-recharges", "Down")
	b.See("#source-finished-orders", "<script>alert(1)</script>")
	b.See("#source-clicks .lag", "1,200")
	b.See("#delivery-outbox .lag", "37")
	b.See("#delivery-outbox .lag", "oldest 2")
	b.See("#delivery-mail", "Not tried")
	b.See("#delivery-sms", "HTTP 503")
	b.Screenshot("connectors")

	readKey := s.newKey("reader", "read")
	reader := s.signedIn(readKey)
	if overview := reader.get(Root).lacks("sms is down", "no such column").body; strings.Count(overview, "the broker rabbit") != 1 {
		t.Errorf("one broker should make one warning:\n%s", overview)
	}
	reader.get(connectorsPath, "Accept-Language", "zh").is(http.StatusOK, "连接器", "中断", "最久 2", "仅管理员可见").lacks("no such column")

	for key, shown := range map[string]bool{readKey: false, adminSecret: true} {
		listed := s.stranger().get("/v1/connectors", "Authorization", "Bearer "+key).is(http.StatusOK, "connection refused")
		if strings.Contains(listed.body, "no such column") != shown {
			t.Errorf("a table's error is for admins alone: %s", listed.body)
		}
	}

	for _, status := range []*connect.Status{inbox, outbox, table} {
		status.Up()
	}
	b.Visit(s.url + connectorsPath)
	b.See("#source-recharges", "Working")
	b.See("#source-recharges", "connection refused")
	b.See("#delivery-outbox", "Behind")
	reader.get(Root).lacks("is down")
	b.Follow(`#source-clicks [href="/console/dead?queue=bad-clicks"]`)
	b.See("main", "the message is not JSON in UTF-8")

	b.Be(testbrowser.Reader{Phone: true})
	b.Visit(s.url + connectorsPath + "?lang=zh")
	b.See("#source-clicks", "正常")
	b.Await(`document.documentElement.scrollWidth <= innerWidth`)
	b.Screenshot("connectors-phone")
}
