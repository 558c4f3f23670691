package shop

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pawl/pawl"
	"github.com/pawl/pawl/internal/order"
	"github.com/pawl/pawl/internal/order/pay"
)

const (
	// maxForm has room for the largest input with every byte percent-encoded.
	maxForm = 4 * order.MaxInput
	// shortestTicket is the length of [rand.Text].
	shortestTicket = 26
)

// form is a product's order form, with what the visitor has put in it.
type form struct {
	frame
	Product order.Product
	// Ticket is random, and tells this showing of the form from all others.
	Ticket    string
	Questions []question
	Ways      []way
	SoldOut   bool
	Refusal   string
}

type question struct {
	order.Field
	Answer, Fault string
}

type way struct {
	Name, Label string
	Chosen      bool
}

func (p *Pages) formOf(r *http.Request, sent url.Values) (*form, error) {
	product, err := p.Orders.Product(r.Context(), r.PathValue("sku"))
	if err != nil || !product.Public {
		return nil, cmp.Or(err, pawl.ErrNotFound)
	}
	f := &form{frame: frame{Words: wordsFor(r), Title: product.Name}, Product: product, Ticket: rand.Text()}
	for _, field := range product.Inputs {
		f.Questions = append(f.Questions, question{Field: field, Answer: strings.TrimSpace(sent.Get("input." + field.Name))})
	}
	ways := p.Orders.WaysToPay()
	chosen := max(0, slices.Index(ways, sent.Get("pay_with")))
	for i, name := range ways {
		if label := map[string]string{pay.Alipay: f.Words.Alipay, pay.WeChatPay: f.Words.WeChatPay}[name]; label != "" {
			f.Ways = append(f.Ways, way{name, label, i == chosen})
		}
	}
	return f, nil
}

func (p *Pages) showForm(w http.ResponseWriter, r *http.Request) error {
	f, err := p.formOf(r, nil)
	if err != nil {
		return err
	}
	inStock, err := p.Orders.InStock(r.Context(), f.Product)
	if err != nil {
		return err
	}
	f.SoldOut = !inStock
	return render(w, http.StatusOK, "form", f)
}

func (p *Pages) takeForm(w http.ResponseWriter, r *http.Request) error {
	if r.Body = http.MaxBytesReader(w, r.Body, maxForm); r.ParseForm() != nil {
		return errUnreadable
	}
	f, err := p.formOf(r, r.PostForm)
	if err != nil {
		return err
	}
	// Another site must not spend its readers' addresses on holding stock, so its form only fills in this one.
	ticket := r.PostForm.Get("ticket")
	if len(ticket) < shortestTicket || r.Header.Get("Sec-Fetch-Site") == "cross-site" {
		return f.refuse(w, http.StatusBadRequest, f.Words.Confirm)
	}
	if slices.ContainsFunc(f.Questions, func(q question) bool { return !utf8.ValidString(q.Answer) }) {
		return errUnreadable
	}
	f.Ticket = ticket
	request, visitor := f.request(), p.visitors.Of(r)
	if !p.pacer.allow(visitor, request.Key, p.Now()) {
		return f.refuse(w, http.StatusTooManyRequests, f.Words.TooFast)
	}
	placed, _, err := p.Orders.PlacePublic(r.Context(), request, visitor)
	if err != nil {
		return f.explain(w, err)
	}
	// A relative address keeps the host and any prefix by which the buyer came.
	w.Header().Set("Location", "../pay/"+placed.Token)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

// request has a key that is the same for each click on one form, and new if the buyer goes back and changes an answer.
func (f *form) request() order.Request {
	request, answers := order.Request{SKU: f.Product.SKU}, map[string]string{}
	for _, q := range f.Questions {
		if q.Answer != "" {
			answers[q.Name] = q.Answer
		}
	}
	for _, way := range f.Ways {
		if way.Chosen {
			request.PayWith = way.Name
		}
	}
	request.Input = order.InputOf(answers)
	request.Key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%q%q%s", f.Ticket, request.SKU, request.PayWith, request.Input)))
	return request
}

// explain shows the form again if err is the buyer's to mend or wait out.
func (f *form) explain(w http.ResponseWriter, err error) error {
	switch {
	case errors.Is(err, order.ErrSoldOut):
		return f.refuse(w, http.StatusConflict, f.Words.SoldOut)
	case errors.Is(err, order.ErrReserved):
		return f.refuse(w, http.StatusTooManyRequests, f.Words.Reserved)
	case errors.Is(err, order.ErrTooManyUnpaid):
		return f.refuse(w, http.StatusTooManyRequests, f.Words.TooMany)
	}
	invalid, ok := errors.AsType[*pawl.InvalidError](err)
	if !ok || !strings.HasPrefix(invalid.Field, "input") {
		return err
	}
	for i, q := range f.Questions {
		if invalid.Field == "input."+q.Name {
			if f.Questions[i].Fault = f.Words.Invalid; q.Answer == "" {
				f.Questions[i].Fault = f.Words.Required
			}
			return f.refuse(w, http.StatusUnprocessableEntity, "")
		}
	}
	return f.refuse(w, http.StatusUnprocessableEntity, f.Words.Invalid)
}

func (f *form) refuse(w http.ResponseWriter, status int, why string) error {
	if f.Refusal = why; status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", fmt.Sprint(postGap.Seconds()))
	}
	return render(w, status, "form", f)
}
