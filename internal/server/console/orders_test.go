package console

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/operator"
	"github.com/pawl/pawl/internal/sim"
	"github.com/pawl/pawl/internal/testbrowser"
	"github.com/pawl/pawl/internal/testdb"
)

const seenField = `name="seen" value="([^"]+)"`

func TestTheShopsPagesInChromium(t *testing.T) {
	d := trade(onSQLite(t))
	b := d.browse()
	readers := map[string]testbrowser.Reader{"en-desk": {}, "zh-phone": {Chinese: true, Dark: true, Phone: true}}
	if os.Getenv("PAWL_SCREENSHOTS") != "" {
		readers["zh-desk"], readers["en-phone"] = testbrowser.Reader{Chinese: true}, testbrowser.Reader{Phone: true}
	}
	for name, reader := range readers {
		b.Be(reader)
		for _, page := range d.tour() {
			b.Visit(d.url + page[1])
			d.inspect(b, reader, page[0]+"-"+name)
		}
	}
}

func TestSettlingOrdersInChromium(t *testing.T) {
	d := trade(onSQLite(t))
	b := d.browse()
	b.See(".warnings", "orders need a person")
	b.Follow(`.warnings [href="` + problemsPath + `"]`)
	choose := func(id, deed string) { b.Follow(fmt.Sprintf("#order-%s [data-deed=%s]", id, deed)) }

	// Refunding the order is no remedy for its second payment.
	b.Await(`!document.querySelector("#order-` + d.sold + ` [data-deed=refund]")`)
	choose(d.sold, "refunded")
	b.See(".sheet", "bank-2031-0042")
	b.Follow("#confirm")
	if o := d.get(d.sold); o.NeedsPerson || o.Status != order.Fulfilled {
		t.Errorf("got %+v", o)
	}

	choose(d.unknown, "retry")
	b.See(".banner.warn", "the goods twice")
	b.Follow(".sheet .buttons a")
	choose(d.unknown, "fulfilled")
	b.Fill("#goods", "PIN 0042")
	b.Follow("#confirm")
	if got := must(d.orders.Goods(t.Context(), d.unknown)); got != "PIN 0042" || d.provider.Counts().Calls[d.unknown] != 1 {
		t.Errorf("the goods are %q after %+v", got, d.provider.Counts())
	}

	d.feel(sim.ProviderWorks)
	choose(d.failed, "retry")
	b.Follow("#confirm")
	d.await(d.failed, order.Fulfilled)
	b.Visit(d.url + orderLink(d.failed))
	b.Follow("[data-deed=refund]")
	b.See("h1", "Refund ¥99.50?")
	b.See(".banner.warn", "has had the goods")
	b.Follow("#confirm")
	d.await(d.failed, order.Refunded)
	b.Visit(d.url + orderLink(d.failed))
	b.Await(`/Callback verified.*Provider called.*Failed.*Retry order.*By admin.*Fulfilled.*Refund order.*By admin.*Refunded/s.test(document.querySelector(".timeline").innerText)`)
	b.Screenshot("order-refunded")
	b.Visit(d.url + logPath)
	b.Await(`/Refund order.*Retry order.*Mark order fulfilled/s.test(document.querySelector("tbody").innerText)`)
}

func TestAQuestionThatIsOutOfDateIsAskedAgain(t *testing.T) {
	s := addTradingShop(onSQLite(t))
	id, v := s.buy("topup", sim.ProviderFails, order.Failed), s.admin()
	retry := orderLink(id) + "/retry"
	seen := v.get(retry).is(http.StatusOK).lacks("twice").find(seenField)
	s.feel(sim.ProviderBreaksAfter)
	v.post(retry, "seen", seen).leadsTo(orderLink(id))
	eventually(t, "the unknown outcome", func() bool { s.pass(time.Second); return viewOrder(s.get(id)).has(order.ProblemUnknown) })

	v.post(retry, "seen", seen).is(http.StatusConflict, "nothing was done", "twice")
	s.pass(time.Second)
	if entries := must(s.Desk.Entries(t.Context(), operator.Search{}, 10)); len(entries) != 1 || s.provider.Counts().Effects[id] != 1 {
		t.Errorf("got %+v and %+v", entries, s.provider.Counts())
	}
	v.get(orderLink(id)+"/cancel").is(http.StatusOK, "cannot be done now").lacks(`id="confirm"`)
}

func TestPaymentsTakenElsewhere(t *testing.T) {
	t.Parallel()
	testdb.Each(t, testPaymentsTakenElsewhere)
}

func testPaymentsTakenElsewhere(t *testing.T, database string) {
	s := addTradingShop(newSite(t, database))
	first, second, v := s.place("card", order.External), s.place("card", order.External), s.admin()
	do := func(id, deed string, fields ...string) answer {
		path := orderLink(id) + "/" + deed
		return v.post(path, append(fields, "seen", v.get(path).find(seenField))...)
	}
	do(first, "paid").is(http.StatusUnprocessableEntity, "aria-invalid")
	do(first, "paid", "reference", "T1").leadsTo(orderLink(first))
	do(second, "paid", "reference", "T1").is(http.StatusConflict, "another order")
	do(second, "cancel").leadsTo(orderLink(second))
	s.await(first, order.Fulfilled)
	v.get(orderLink(first)+"/refund").is(http.StatusOK, "return the money yourself").lacks("goes back to the buyer")
	v.get(orderLink(first)).is(http.StatusOK, "Mark order paid", "By admin")
	v.get(ordersPath+"?q=T1").is(http.StatusOK, first).lacks(second)
	v.get(ordersPath+"?status=closed").is(http.StatusOK, second).lacks(first)
	v.get(ordersPath + "?status=lost").is(http.StatusBadRequest)
	v.get(totalsPath).is(http.StatusOK, "Asia/Shanghai", "¥19.90", "1 / 2")
	v.get(v.get(totalsPath).find(`<th scope="row"><a href="([^"]+)"`)).is(http.StatusOK, second)
}

func TestAReadKeySeesNoSecretOfTheShop(t *testing.T) {
	d := trade(onSQLite(t))
	reader, admin := d.signedIn(d.newKey("reader", "read")), d.admin()
	token := d.get(d.sold).Token
	admin.get(orderLink(d.sold)+"/goods").is(http.StatusOK, "CARD-SECRET-", token)
	admin.get(poolsPath+"/cards/secrets").is(http.StatusOK, "CARD-SECRET-")
	for _, page := range append(d.tour(), [2]string{"export", ordersPath + "/export.csv"}, [2]string{"sold", poolsPath + "/cards?status=sold"}) {
		got := reader.get(page[1]).lacks("CARD-SECRET-", token, d.get(d.pending).Token, "/pay/", "data-deed", "/remove", "/_new", "/delete")
		if forbidden := regexp.MustCompile(`goods|refund|fulfil|secrets`).MatchString(page[0]); forbidden {
			got.is(http.StatusForbidden)
		} else if strings.Count(got.is(http.StatusOK).body, `method="post"`) > 1 { // signing out
			t.Errorf("%s has a form", page[1])
		}
	}
}

func TestTheExportHasEveryOrderOfEveryPage(t *testing.T) {
	s := addTradingShop(onSQLite(t))
	const name = `=HYPERLINK("x"),会员`
	must(s.orders.PutProduct(t.Context(), order.Product{SKU: "0012", Name: name, Price: 5}))
	for range pageSize {
		s.place("0012", order.External)
	}
	paid := s.place("0012", order.External)
	must(s.orders.MarkPaid(t.Context(), paid, "2031010122001400000000000042"))
	s.place("card", order.External)

	v := s.admin()
	next := v.get(v.get(ordersPath + "?sku=0012").find(`rel="next" href="([^"]+)"`))
	if rows := strings.Count(next.body, `<tr id="order-`); rows != 1 {
		t.Errorf("the second page has %d rows", rows)
	}
	text, marked := strings.CutPrefix(v.get(next.find(`id="export" href="([^"]+)"`), "Accept-Language", "zh").is(http.StatusOK).body, "\uFEFF")
	rows := must(csv.NewReader(strings.NewReader(text)).ReadAll())
	if !marked || len(rows) != 1+pageSize+1 || rows[0][0] != "订单号" {
		t.Fatalf("got %d rows, headed %q", len(rows), rows[0])
	}
	want := `'0012|'` + name + `|0.05|0.05|0.00|外部收款|'2031010122001400000000000042`
	if !strings.Contains(strings.Join(rows[1], "|")+strings.Join(rows[2], "|"), want) {
		t.Errorf("got %q", rows[1:3])
	}
	if empty := v.get(ordersPath + "/export.csv?q=nothing").is(http.StatusOK); strings.Count(empty.body, "\r\n") != 1 {
		t.Errorf("got %q", empty.body)
	}
}

// breaking is an answer that calls fail at each write.
type breaking struct {
	http.ResponseWriter
	fail func()
}

func (b breaking) Write(data []byte) (int, error) {
	b.fail()
	return b.ResponseWriter.Write(data)
}

func TestAnExportThatStopsEarlyIsNoFile(t *testing.T) {
	s := addShop(onSQLite(t))
	must(s.orders.PutProduct(t.Context(), order.Product{SKU: "a", Name: "a", Price: 5}))
	var placing sync.WaitGroup
	for i := range pawl.MaxBatch + 1 {
		placing.Go(func() {
			if _, _, err := s.orders.Place(t.Context(), order.Request{Key: fmt.Sprint(i), SKU: "a"}); err != nil {
				t.Error(err)
			}
		})
	}
	placing.Wait()
	fail := sync.OnceFunc(func() { must(s.Engine.Store().ExecContext(t.Context(), "DROP TABLE pawl_order_payments")) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w = breaking{w, fail}
		}
		s.ServeHTTP(w, r)
	}))
	defer server.Close()
	s.url = server.URL
	response, err := s.admin().client.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+ordersPath+"/export.csv", nil)))
	s.check(err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); len(body) == 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %d bytes and %v", len(body), err)
	}
}

func TestCellsStayText(t *testing.T) {
	for _, text := range []string{
		"=1+1", "+a", "-a", "@SUM(A1)", " =a", "\t=a", "\ra", "＝a", "\u200b=a", `"=a`, "'a", "#N/A", "007", "12345678901234567890", "12E5", "1,000",
		"1-2", "3/4", "12:30 PM", "MAR1", "1-Sept", "3月5日", "5%", "(5)", "¥5", "TRUE", "１２",
	} {
		if got := textCell(text); !strings.HasPrefix(got, "'") || strings.ReplaceAll(got, "'", "") != strings.ReplaceAll(text, "'", "") {
			t.Errorf("%q is %q", text, got)
		}
	}
	for text, want := range map[string]string{
		"": "", "topup-100": "topup-100", "100元话费": "100元话费", "a=b": "a=b", "market": "market", "team": "team", `{"phone":"138"}`: `{"phone":"138"}`,
		"a;=b": "a;'=b", "a\n @b;;-c": "a\n '@b;;'-c",
	} {
		if got := textCell(text); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestMoney(t *testing.T) {
	for text, want := range map[string]int64{
		"0.01": 1, "19.9": 1990, "1.15": 115, "20": 2000, "¥ 9.90": 990, "￥９．９元": 990, "9。9": 990, "1,234.50": 123450, "100000000": pay.MaxAmount,
		"9,90": -1, "0,990": -1, "1.005": -1, "1e3": -1, "-1": -1, "": -1, "1 0": -1,
	} {
		if got, err := parsePrice(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q is %d, %v", text, got, err)
		}
	}
	if got := money(-123456705); got != "−¥1,234,567.05" {
		t.Errorf("got %s", got)
	}
}

// The constants are read from the source, so that a new one cannot be forgotten.
func TestEveryNameInTheShopHasItsMessage(t *testing.T) {
	messages := messagesIn(t, "en")
	for _, names := range []struct{ files, kind, ids string }{
		{"../operator/*.go", "Action", "action.*"},
		{"../../order/*.go", "Status", "order.status.*"},
		{"../../order/*.go", "Action", "deed.* deed.*.ask done.order_*"},
		{"../../order/*.go", "ProblemKind", "problem.* problem.*.advice"},
		{"../../order/*.go", "EventKind", "order.event.*"},
		{"../../order/*.go", "PaymentStatus", "payment.status.*"},
		{"../../order/pay/*.go", "Step", "step.* step.*.advice"},
	} {
		var source []byte
		for _, file := range must(filepath.Glob(names.files)) {
			source = append(source, must(os.ReadFile(file))...)
		}
		constants := regexp.MustCompile(`(?m)^(?:\t|const )[A-Z]\w+ +`+names.kind+` = "([\w ]+)"`).FindAllSubmatch(source, -1)
		if len(constants) == 0 {
			t.Errorf("%s has no %s", names.files, names.kind)
		}
		for _, constant := range constants {
			name := operator.Action(constant[1])
			for id := range strings.FieldsSeq(strings.ReplaceAll(names.ids, "*", strings.ReplaceAll(string(name), " ", "_"))) {
				if messages[id] == "" && name != operator.RetryJobs && name != operator.CancelJobs {
					t.Errorf("there is no message %s", id)
				}
			}
		}
	}
}
