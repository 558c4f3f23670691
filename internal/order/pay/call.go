package pay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/pawl/pawl/internal/input"
)

const (
	callTime = 10 * time.Second
	qrLife   = 2 * time.Hour
)

// transport keeps enough connections for many checkouts at once.
var transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: MaxBody}

// Answer is a provider's response, not yet verified.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// Send makes one request, and follows no redirect. Its error is an [*Error].
func (e Env) Send(call string, request *http.Request) (Answer, error) {
	ctx, cancel := context.WithTimeout(request.Context(), callTime)
	defer cancel()
	via := e.Transport
	if via == nil {
		via = transport
	}
	request.Header.Set("User-Agent", "Pawl")
	response, err := via.RoundTrip(request.WithContext(ctx))
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return Answer{}, Fail(call, ErrLater, "%v", err)
	} else if err != nil {
		return Answer{}, Fail(call, ErrUnknown, "%v", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	switch {
	case err != nil:
		return Answer{}, Fail(call, ErrUnknown, "read the answer: %v", err)
	case len(body) > MaxBody:
		return Answer{}, Fail(call, ErrUnknown, "the answer is over %d KiB", MaxBody>>10)
	case response.StatusCode/100 == 3:
		return Answer{}, Fail(call, ErrUnknown, "HTTP %d: redirects are not followed", response.StatusCode)
	}
	return Answer{response.StatusCode, response.Header, body}, nil
}

// Fail returns an [*Error] with no code.
func Fail(call string, outcome error, format string, args ...any) error {
	return &Error{Call: call, Outcome: outcome, Detail: fmt.Sprintf(format, args...)}
}

// Code returns the provider's code in err, if there is one.
func Code(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return ""
}

// CheckAddress checks a provider's address in the configuration, which may be empty.
func CheckAddress(field, address string) error {
	if address != "" && !isPlainAddress(address) {
		return input.Invalid(field, "must be an https:// or http:// address with no user, query or fragment")
	}
	return nil
}

func isPlainAddress(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && !u.ForceQuery && u.Fragment == ""
}

var (
	orderID  = regexp.MustCompile(`^\w{6,32}$`)
	refundID = regexp.MustCompile(`^\w{1,64}$`)
)

// CheckOrderID refuses an id that does not suit both providers.
func CheckOrderID(call, id string) error {
	if !orderID.MatchString(id) {
		return Fail(call, ErrRefused, "an order id must be 6 to 32 letters, digits or underscores")
	}
	return nil
}

// Check refuses a payment that no provider would take.
func (p Payment) Check(call string) error {
	switch {
	case p.Amount < 1 || p.Amount > MaxAmount:
		return Fail(call, ErrRefused, "the amount must be from 0.01 to %s yuan", FormatYuan(MaxAmount))
	case p.Expires.IsZero():
		return Fail(call, ErrRefused, "a payment needs an expiry")
	case p.NotifyURL != "" && !isPlainAddress(p.NotifyURL):
		return Fail(call, ErrRefused, "the callback address must be a web address with no query: check public.url")
	}
	return CheckOrderID(call, p.OrderID)
}

// QR returns the checkout for a code that was made at now.
func (p Payment) QR(code string, now time.Time) Checkout {
	if end := now.Add(qrLife); end.Before(p.Expires) {
		return Checkout{QR: code, Expires: end}
	}
	return Checkout{QR: code, Expires: p.Expires}
}

// Check refuses a refund that no provider would make.
func (r Refund) Check(call string) error {
	switch {
	case !refundID.MatchString(r.ID):
		return Fail(call, ErrRefused, "a refund id must be 1 to 64 letters, digits or underscores")
	case r.Amount < 1 || r.Amount > r.Total:
		return Fail(call, ErrRefused, "a refund must be from 0.01 yuan to the total paid")
	case r.TradeNo != "":
		return nil
	}
	return CheckOrderID(call, r.OrderID)
}
