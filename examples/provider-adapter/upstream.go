package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// upstream is a top-up service of a common sort: it takes forms, and answers with codes.
type upstream struct {
	url, key string
	timeout  time.Duration
}

type reply struct {
	Code    string `json:"code"`
	Voucher string `json:"voucher"`
}

func (u upstream) deliver(ctx context.Context, o order) outcome {
	switch r := u.call(ctx, "/recharge", url.Values{"merchant_order": {o.ID}, "product": {o.SKU}, "mobile": {o.Input.Phone}}); r.Code {
	case "OK":
		return done(r.Voucher)
	case "PROCESSING":
		return pending
	case "BAD_MOBILE", "NO_BALANCE": // only the codes of which the service promises that nothing happened
		return failed
	case "DUPLICATE_ORDER": // looks like a refusal, but an earlier call got through
		if earlier := u.query(ctx, o); earlier != failed {
			return earlier
		}
	}
	return unknown
}

func (u upstream) query(ctx context.Context, o order) outcome {
	switch r := u.call(ctx, "/status", url.Values{"merchant_order": {o.ID}}); r.Code {
	case "OK":
		return done(r.Voucher)
	case "PROCESSING":
		return pending
	case "NO_SUCH_ORDER": // Pawl believes this only after the provider's quiet time, when no call can still be on its way
		return failed
	}
	return unknown
}

// call returns no code if there was no clear answer. After a time-out, a broken
// connection or a proxy's error page, the service may well have done the work.
func (u upstream) call(ctx context.Context, path string, form url.Values) reply {
	r, err := u.post(ctx, path, form)
	if err != nil {
		log.Printf("order %s: %s: %v", form.Get("merchant_order"), path, err)
		return reply{}
	}
	return r
}

func (u upstream) post(ctx context.Context, path string, form url.Values) (r reply, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.url+path, strings.NewReader(form.Encode()))
	if err != nil {
		return r, err
	}
	// With an Idempotency-Key header, Go would repeat the request by itself on a broken connection.
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+u.key)
	client := http.Client{Timeout: u.timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return r, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return r, errors.New(response.Status)
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&r)
	return r, err
}
