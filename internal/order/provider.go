package order

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/pawl/pawl/internal/order/pay"
	"github.com/pawl/pawl/internal/webhook"
)

// provider is a configured upstream.
type provider struct {
	Provider
	// queries is nil without a QueryURL.
	queries *webhook.Sender
}

func newProvider(config Provider) (_ *provider, err error) {
	p := &provider{Provider: config}
	if p.QueryURL != "" {
		p.queries, err = p.sender(p.QueryURL)
	}
	return p, err
}

func (p *provider) sender(url string) (*webhook.Sender, error) {
	return webhook.New(url, p.Secret, p.Timeout)
}

func (p *provider) close() {
	if p.queries != nil {
		p.queries.Close()
	}
}

// outcome is what is known after a call or a query.
type outcome string

const (
	// The provider's own words.
	saidDone    outcome = "done"
	saidFailed  outcome = "failed"
	saidPending outcome = "pending"
	saidUnknown outcome = "unknown"
	// notTaken never arrived, or was turned away unread. noAnswer covers all else, and may have delivered.
	notTaken outcome = "not taken"
	noAnswer outcome = "no usable answer"
)

type answer struct {
	outcome outcome
	// detail never has the item or the goods.
	detail string
	goods  string
}

func (a answer) String() string {
	if a.detail == "" {
		return string(a.outcome)
	}
	return string(a.outcome) + ": " + a.detail
}

func (a answer) count(stats *Stats) {
	switch a.outcome {
	case notTaken:
		a.outcome = saidFailed
	case noAnswer:
		a.outcome = saidUnknown
	}
	stats.Calls[string(a.outcome)]++
}

// message is what a provider gets.
type message struct {
	OrderID string `json:"order_id"`
	SKU     string `json:"sku"`
	Input   Input  `json:"input"`
	Item    string `json:"item,omitempty"`
}

func messageFor(o *row, item string) []byte {
	return encode(message{o.id, o.sku, Input(cmp.Or(o.input, "{}")), item})
}

// call asks the provider to deliver, once.
func (p *provider) call(ctx context.Context, o *row, item string) answer {
	if ctx.Err() != nil {
		return answer{outcome: notTaken, detail: "the run ended first"}
	}
	// When a connection that it has used before breaks, net/http sends a request
	// with an Idempotency-Key again. So each call gets a connection of its own.
	sender, err := p.sender(p.URL)
	if err != nil {
		return answer{outcome: notTaken, detail: err.Error()}
	}
	defer sender.Close()
	reply, err := sender.Send(ctx, o.id, messageFor(o, item), http.Header{"Idempotency-Key": {o.id}})
	return readAnswer(reply, err, item)
}

// ask asks what became of an order. Each question has its own id and no
// Idempotency-Key, so that nothing on the way takes it for a repeat.
func (p *provider) ask(ctx context.Context, o *row, item string) answer {
	reply, err := p.queries.Send(ctx, fmt.Sprintf("%s-query-%d", o.id, o.Delivery.Questions+1), messageFor(o, ""), nil)
	return readAnswer(reply, err, item)
}

func readAnswer(reply webhook.Reply, err error, item string) answer {
	switch failure, described := errors.AsType[*webhook.Error](err); {
	case described && failure.Unreachable:
		return answer{outcome: notTaken, detail: failure.Detail}
	case described && (failure.Status == http.StatusUnauthorized || failure.Status == http.StatusTooManyRequests):
		return answer{outcome: notTaken, detail: fmt.Sprintf("HTTP %d", failure.Status)}
	case described && failure.Status != 0: // an error page may quote the request, and so the item
		return answer{outcome: noAnswer, detail: fmt.Sprintf("HTTP %d", failure.Status)}
	case described:
		return answer{outcome: noAnswer, detail: failure.Detail}
	case err != nil:
		return answer{outcome: noAnswer, detail: "the call was cut short"}
	}
	var body struct {
		Status outcome         `json:"status"`
		Goods  json.RawMessage `json:"goods"`
		Reason json.RawMessage `json:"reason"`
	}
	if reply.Truncated || json.Unmarshal(reply.Body, &body) != nil {
		return answer{outcome: noAnswer, detail: fmt.Sprintf(`HTTP %d with %d bytes, which are not a whole JSON object such as {"status":"done"}`, reply.Status, len(reply.Body))}
	}
	switch body.Status {
	case saidDone:
		return answer{outcome: saidDone, goods: textOf(body.Goods)}
	case saidFailed, saidPending, saidUnknown:
		return answer{outcome: body.Status, detail: pay.Clean(hide(textOf(body.Reason), item), 300)}
	}
	return answer{outcome: noAnswer, detail: "the answer's status is not done, failed, pending or unknown"}
}

// textOf is a JSON string's text, or else the JSON itself.
func textOf(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// hide drops a text that quotes any stretch of a secret, which may be an account and its password.
func hide(text, secret string) string {
	const stretch, longest = 6, 1000
	text = text[:min(len(text), longest)]
	for n, i := min(stretch, len(secret)), 0; n > 0 && i+n <= len(secret); i++ {
		if strings.Contains(text, secret[i:i+n]) {
			return "(the reason quotes the item, and is left out)"
		}
	}
	return text
}
