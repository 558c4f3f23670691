package site_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pawl/pawl/internal/testbrowser"
)

func TestBuiltinHoldsAnyLayoutInABrowser(t *testing.T) {
	b, r := testbrowser.New(t), onSQLite(t, newsSite)
	a, long := r.article("a"), strings.Repeat("unbroken", 40)
	a.Title, a.Summary, a.Author = long, long, long
	a.HTML += `<section style="width:2000px">` + long + `</section><pre><code>` + long + `</code></pre>` +
		`<table><tr>` + strings.Repeat("<td>column</td>", 40) + `</tr></table>` +
		`<section style="margin-top:-2000px;height:3000px;background:red">over all</section>`
	a.publish()
	mux := http.NewServeMux()
	mux.Handle("/site/", r.sites.Handler())
	mux.Handle("/media/", r.sites.Media().Handler())
	server := httptest.NewServer(mux)
	defer server.Close()

	const fits = `document.documentElement.scrollWidth === document.documentElement.clientWidth`
	for _, reader := range []testbrowser.Reader{{}, {Phone: true, Dark: true}} {
		b.Be(reader)
		b.Visit(server.URL + "/site/")
		b.Await(fits)
		b.Follow(".entry h2 a")
		b.Await(fits)
		b.Await(`document.querySelector(".paper img").naturalWidth === 4`)
		b.Await(`getComputedStyle(document.querySelector(".paper p")).color === "rgb(255, 0, 0)"`)
		b.Await(`getComputedStyle(document.querySelector(".paper td")).color === "rgb(34, 34, 34)"`)
		b.Await(`document.elementFromPoint(innerWidth / 2, 10).closest(".masthead")`)
	}
}
