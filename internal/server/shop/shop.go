// Package shop serves the pages that buyers see: a public product's order form,
// and an order's checkout page.
//
// A checkout's address is its only guard, so nothing here logs a path, and the
// pages load nothing from elsewhere and send no referrer.
package shop

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"golang.org/x/time/rate"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/server/visitor"
)

// Options are what the pages stand on.
type Options struct {
	Orders *order.Service
	Log    *slog.Logger
	// Now is the database's clock.
	Now func() time.Time
	// Proxies are the only callers whose X-Forwarded-For is believed.
	Proxies []netip.Prefix
}

// Pages are the buyers' pages.
type Pages struct {
	Options
	pacer      pacer
	visitors   *visitor.Finder
	failureLog rate.Sometimes
}

// New returns the pages.
func New(options Options) *Pages {
	return &Pages{
		Options: options, pacer: newPacer(),
		visitors: visitor.NewFinder(options.Proxies, options.Log), failureLog: rate.Sometimes{Interval: 5 * time.Second},
	}
}

// Routes returns the handlers by their patterns for [http.ServeMux].
func (p *Pages) Routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /buy/{sku}":          p.serve(p.showForm),
		"POST /buy/{sku}":         p.serve(p.takeForm),
		"GET /pay/{token}":        p.serve(p.showCheckout),
		"GET /pay/{token}/status": p.serve(p.showStage),
	}
}

// The style and the script are in each page, so that a proxy need pass on no other path.
var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed pages.html
	markup string

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		"yuan":   pay.FormatYuan,
	}).Parse(markup))

	headers = map[string]string{
		"Content-Security-Policy": "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
			"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
		"Cache-Control":          "no-store",
		"Referrer-Policy":        "no-referrer",
		"X-Robots-Tag":           "noindex, nofollow",
		"X-Content-Type-Options": "nosniff",
		"X-Frame-Options":        "DENY",
		"Vary":                   "Accept-Language",
	}
)

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

const timeout = 30 * time.Second

var errUnreadable = errors.New("the form is unreadable")

func (p *Pages) serve(handler func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		status := http.StatusServiceUnavailable
		switch err := handler(w, r.WithContext(ctx)); {
		case err == nil:
			return
		case errors.Is(err, pawl.ErrNotFound):
			status = http.StatusNotFound
		case errors.Is(err, errUnreadable):
			status = http.StatusBadRequest
		case r.Context().Err() == nil:
			w.Header().Set("Retry-After", "1")
			p.failureLog.Do(func() { p.Log.Error("a buyer's page failed", "route", r.Pattern, "error", err) })
		}
		says := wordsFor(r)
		_ = render(w, status, "failure", frame{Words: says, Title: says.Failures[status].Title, Notice: says.Failures[status]})
	}
}

// frame is what every page has.
type frame struct {
	Words  *words
	Title  string
	Notice notice
	// Every is how many seconds pass between looks at the order, or 0 for none.
	Every int
}

func render[Page any](w http.ResponseWriter, status int, name string, page Page) error {
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, name, page); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(body.Bytes()) // a buyer who has gone cannot be told
	return nil
}
