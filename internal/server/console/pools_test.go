package console

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"golang.org/x/text/encoding/simplifiedchinese"

	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/testbrowser"
	"github.com/pawl/pawl/stock"
)

func (s *shopSite) secrets(pool string) (all []string) {
	for _, item := range must(s.stock.List(s.t.Context(), pool, stock.Filter{Secrets: true})) {
		all = append(all, item.Secret)
	}
	return all
}

func TestOpeningAShopInChromium(t *testing.T) {
	s := addShop(onSQLite(t))
	b := s.browse()
	b.Tolerate("status of 422")
	b.Visit(s.url + poolsPath)
	b.Fill("#pool", "cards")
	b.Follow("#open")

	b.Fill("#items", "00A1-77X\n00B2-88Y\n00A1-77X")
	b.Click("#send")
	b.See("#reading", "2 items were added")
	b.See("#reading", "Line 3 is the same as line 1")
	b.Await(`!document.getElementById("items").value`)

	// A file from Chinese Excel, about which there are two questions.
	file := filepath.Join(t.TempDir(), "卡密.csv")
	s.check(os.WriteFile(file, must(simplifiedchinese.GBK.NewEncoder().Bytes([]byte("卡密,渠道\r\n00C3-99Z,华东\r\n00B2-88Y,华南\r\n"))), 0o600))
	b.Do(chromedp.SetUploadFiles(chromedp.CSS("#file"), []string{file}))
	b.Click("#send")
	b.See("#reading", "Look at line 1")
	b.Fill(".asked #charset", "gbk")
	b.Click("#send")
	b.Await(`document.querySelector(".asked #columns")`)
	s.inspect(b, testbrowser.Reader{}, "import-question")
	b.Fill("#columns", "A")
	b.Click("#send")
	b.See("#reading", "Line 3 is in cards already (Free)")
	b.Await(`!document.getElementById("charset").value && !document.getElementById("file").value`)
	b.See(".stats .good", "3")
	s.inspect(b, testbrowser.Reader{}, "import-report")

	b.Follow(".items .row-actions a")
	b.Follow("#confirm")
	if got := s.secrets("cards"); !slices.Equal(got, []string{"00B2-88Y", "00C3-99Z"}) {
		t.Errorf("the pool has %q", got)
	}
	b.See("#live .banner", "cards has 2 items left")
	b.Fill("#low_below", "2")
	b.Follow("#save")
	b.Await(`!document.querySelector("#live .banner")`)

	b.Follow("#sell")
	b.Fill("#name", "Monthly pass")
	b.Fill("#sku", "pass")
	b.Fill("#price", "1.155")
	b.Click("#public")
	b.Await(`!document.getElementsByName("inputs.1.name")[0].checkVisibility()`)
	b.Fill(`[name="inputs.0.name"]`, "phone")
	b.Fill(`[name="inputs.1.name"]`, "note")
	b.Click(`[name="inputs.1.optional"]`)
	b.Follow("#save")
	b.See("#price-note", "at most two decimals")
	b.Fill("#price", "1.15")
	b.Follow("#save")
	b.Await(`document.querySelector("#product-pass .row-actions a").href === "` + s.url + `/buy/pass"`)
	b.Follow("#product-pass th a")
	b.Fill("#name", "Pass")
	b.Follow("#save")
	got := must(s.orders.Product(t.Context(), "pass"))
	want := order.Product{
		SKU: "pass", Name: "Pass", Price: 115, Pool: "cards", Public: true, UpdatedAt: got.UpdatedAt,
		Inputs: []order.Field{{Name: "phone"}, {Name: "note", Optional: true}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}

	// An upload that gets no answer says so.
	b.Visit(s.url + poolsPath + "/cards")
	b.Tolerate("net::ERR_")
	b.Tolerate("Failed to fetch")
	s.down.Store(true)
	b.Click("#send")
	b.Await(`!document.getElementById("import-lost").hidden`)
}

func (v visitor) upload(pool, name, content string) answer {
	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	must(must(parts.CreateFormFile("file", name)).Write([]byte(content)))
	v.check(parts.Close())
	return v.send(http.MethodPost, poolsPath+"/"+pool+"/import", body.String(), "Content-Type", parts.FormDataContentType())
}

func TestBadInputChangesNothingInTheShop(t *testing.T) {
	s := addShop(onSQLite(t))
	v := s.admin()
	v.upload("cards", "a.csv", "code\nSECRET-A1\n1.23457E+17\n").is(http.StatusUnprocessableEntity, "Look at line 3").lacks("SECRET-A1")
	v.upload("cards", "a.json", `["SECRET-A1",`).is(http.StatusUnprocessableEntity, "Nothing was imported").lacks("SECRET-A1")
	v.upload("cards", "a.txt", strings.Repeat("a", maxUpload)).is(http.StatusUnprocessableEntity, "over 16 MiB")
	v.post(poolsPath, "pool", "a/b").is(http.StatusUnprocessableEntity, "aria-invalid")
	v.post(poolsPath+"/cards", "low_below", "-1").is(http.StatusUnprocessableEntity, "aria-invalid")
	if pools := must(s.stock.Pools(t.Context())); len(pools) > 0 {
		t.Errorf("got %+v", pools)
	}
	v.upload("cards", "a.txt", strings.Repeat(strings.Repeat("a1", 4000)+"\n", maxForm/8000+1)).is(http.StatusOK, "1 item was added")
	v.get(Root).is(http.StatusOK, "cards has 1 item left")
	v.post(poolsPath + "/cards/remove?item=").is(http.StatusBadRequest)

	create := func(fields ...string) answer {
		return v.post(productsPath+"/_new", append([]string{"sku", "a", "name", "<i>first", "price", "1"}, fields...)...)
	}
	create("price", "0").is(http.StatusUnprocessableEntity, "Enter 0.01 to")
	create("inputs.3.name", "phone", "inputs.3.pattern", "(").is(http.StatusUnprocessableEntity, "not a regular expression", `value="phone"`)
	create().leadsTo(productsPath)
	create("name", "second").is(http.StatusUnprocessableEntity, "has that SKU already")
	v.get(productsPath).is(http.StatusOK, "&lt;i&gt;first").lacks("/buy/")
	v.post(productsPath + "/a/delete").leadsTo(productsPath)
	v.get(productsPath + "/a").is(http.StatusNotFound)
}
