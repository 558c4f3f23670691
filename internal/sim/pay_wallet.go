package sim

import (
	"html/template"
	"maps"
	"net/http"
	"slices"
)

// Wallet is a page that stands in for a buyer's phone: it lists the codes that could be scanned, and pays them.
type Wallet struct {
	Channels map[string]PayChannel
	// Shows, if set, chooses the bills that are listed.
	Shows func(Bill) bool
}

type walletPage struct {
	Outcome string
	Bills   []walletBill
	Watch   bool
}

type walletBill struct {
	Bill
	Channel, Action string
}

var walletTemplate = template.Must(template.New("").Funcs(template.FuncMap{"yuan": yuan}).Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">{{if .Watch}}<meta http-equiv="refresh" content="3; url=/">{{end}}
<link rel="icon" href="data:,"><title>Simulated wallet</title>
<style>
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 32rem; margin: 3rem auto; padding: 0 1rem }
form { display: flex; gap: 1rem; align-items: center; justify-content: space-between; padding: 1rem 0; border-top: 1px solid #8886 }
button { font: inherit; padding: .5rem 1rem; white-space: nowrap }
</style>
<h1>Simulated wallet</h1>
<p>This page stands in for your phone. No real money moves.</p>
{{with .Outcome}}<p role="status"><strong>{{.}}</strong></p>{{end}}
{{range .Bills}}<form method="post" action="{{.Action}}">
<span>{{.Subject}}<br><small>{{.Channel}}, order {{.Order}}</small></span>
<input type="hidden" name="order" value="{{.Order}}"><button>Pay ¥{{yuan .Amount}}</button>
</form>{{else}}{{if .Watch}}<p>An order appears here once its checkout page shows a QR code.</p>{{end}}{{end}}
</html>`))

func showWallet(w http.ResponseWriter, page walletPage) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_ = walletTemplate.Execute(w, page) // it fails only if the browser has gone
}

func paymentOutcome(err error) string {
	if err != nil {
		return "Not paid: " + err.Error() + "."
	}
	return "Paid. Your checkout page will show the goods."
}

func (wallet Wallet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page := walletPage{Watch: true}
	if channel := wallet.Channels[r.URL.Query().Get("channel")]; channel != nil && r.Method == http.MethodPost {
		_, err := channel.Pay(r.PostFormValue("order"))
		page.Outcome = paymentOutcome(err)
	}
	for _, name := range slices.Sorted(maps.Keys(wallet.Channels)) {
		for _, bill := range wallet.Channels[name].Bills() {
			if wallet.Shows == nil || wallet.Shows(bill) {
				page.Bills = append(page.Bills, walletBill{bill, name, "/?channel=" + name})
			}
		}
	}
	showWallet(w, page)
}
