package wechatpay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/pawl/pawl/internal/order/pay"
)

const (
	currency    = "CNY"
	tradesPath  = "/v3/pay/transactions/out-trade-no/"
	refundsPath = "/v3/refund/domestic/refunds"
)

// Channel is one WeChat Pay merchant. It implements [pay.Keyed].
type Channel struct {
	config     Config
	env        pay.Env
	merchant   *pay.Watched[signer]
	configured []configuredKey
	// preferred is the public key with which answers are asked to be signed, if there is one.
	preferred  string
	downloaded *pay.Certificates
	reminders  *rate.Limiter
}

// New checks the configuration and reads the keys. It makes no call.
func New(config Config, env pay.Env) (*Channel, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.URL = strings.TrimRight(cmp.Or(config.URL, defaultURL), "/")
	c := &Channel{config: config, env: env, reminders: rate.NewLimiter(rate.Every(time.Hour), 1)}
	c.downloaded = pay.NewCertificates(env, pay.WeChatPay+" "+config.MchID+" "+config.URL, c.fetch)
	if err := c.watchKeys(); err != nil {
		return nil, err
	}
	return c, nil
}

// Name implements [pay.Channel].
func (c *Channel) Name() string { return pay.WeChatPay }

type amount struct {
	Refund   int64  `json:"refund,omitempty"`
	Total    int64  `json:"total"`
	Currency string `json:"currency"`
}

// Begin implements [pay.Channel].
func (c *Channel) Begin(ctx context.Context, p pay.Payment) (pay.Checkout, error) {
	const call = "wechatpay order"
	if err := p.Check(call); err != nil {
		return pay.Checkout{}, err
	} else if p.NotifyURL == "" {
		return pay.Checkout{}, pay.Fail(call, pay.ErrRefused, "WeChat Pay needs an address for callbacks: set public.url")
	}
	content := struct {
		AppID       string `json:"appid"`
		MchID       string `json:"mchid"`
		Description string `json:"description"`
		OrderID     string `json:"out_trade_no"`
		Expires     string `json:"time_expire"`
		NotifyURL   string `json:"notify_url"`
		Amount      amount `json:"amount"`
	}{
		c.config.AppID, c.config.MchID, cmp.Or(pay.Clean(p.Subject, 127), p.OrderID), p.OrderID,
		p.Expires.In(pay.China).Format(time.RFC3339), p.NotifyURL, amount{Total: p.Amount, Currency: currency},
	}
	var result struct {
		Code string `json:"code_url"`
	}
	now := c.env.Time()
	if err := c.call(ctx, call, http.MethodPost, "/v3/pay/transactions/native", content, &result); err != nil {
		return pay.Checkout{}, err
	} else if result.Code == "" {
		return pay.Checkout{}, pay.Fail(call, pay.ErrUnknown, "the answer has no code_url")
	}
	return p.QR(result.Code, now), nil
}

// Query implements [pay.Channel].
func (c *Channel) Query(ctx context.Context, orderID string) (pay.Trade, error) {
	const call = "wechatpay query"
	if err := pay.CheckOrderID(call, orderID); err != nil {
		return pay.Trade{}, err
	}
	var r record
	err := c.call(ctx, call, http.MethodGet, tradesPath+orderID+"?mchid="+url.QueryEscape(c.config.MchID), nil, &r)
	if lacks(err, "ORDER_NOT_EXIST") {
		return pay.Trade{OrderID: orderID, State: pay.Absent}, nil
	} else if err != nil {
		return pay.Trade{}, err
	} else if r.OrderID != orderID {
		return pay.Trade{}, pay.Fail(call, pay.ErrUnknown, "the answer is about another order")
	}
	trade, err := c.readTrade(r)
	if err != nil {
		return pay.Trade{}, unverified(call, err)
	}
	return trade, nil
}

// lacks reports whether WeChat Pay said for certain that it has no such thing.
func lacks(err error, code string) bool { return errors.Is(err, pay.ErrRefused) && hasCode(err, code) }

// Close implements [pay.Channel].
func (c *Channel) Close(ctx context.Context, orderID string) error {
	const call = "wechatpay close"
	if err := pay.CheckOrderID(call, orderID); err != nil {
		return err
	}
	content := struct {
		MchID string `json:"mchid"`
	}{c.config.MchID}
	err := c.call(ctx, call, http.MethodPost, tradesPath+orderID+"/close", content, nil)
	if errors.Is(err, pay.ErrClosed) || lacks(err, "ORDER_NOT_EXIST") {
		return nil
	}
	return err
}

// Refund implements [pay.Channel].
func (c *Channel) Refund(ctx context.Context, r pay.Refund) (pay.RefundState, error) {
	content := struct {
		TradeNo   string `json:"transaction_id,omitempty"`
		OrderID   string `json:"out_trade_no,omitempty"`
		ID        string `json:"out_refund_no"`
		Reason    string `json:"reason,omitempty"`
		NotifyURL string `json:"notify_url,omitempty"`
		Amount    amount `json:"amount"`
	}{r.TradeNo, r.OrderID, r.ID, pay.Clean(r.Reason, 80), r.NotifyURL, amount{r.Amount, r.Total, currency}}
	if r.TradeNo != "" {
		content.OrderID = ""
	}
	return c.askRefund(ctx, "wechatpay refund", http.MethodPost, refundsPath, content, r)
}

// QueryRefund implements [pay.Channel].
func (c *Channel) QueryRefund(ctx context.Context, r pay.Refund) (pay.RefundState, error) {
	state, err := c.askRefund(ctx, "wechatpay refund query", http.MethodGet, refundsPath+"/"+r.ID, nil, r)
	if lacks(err, "RESOURCE_NOT_EXISTS") {
		return pay.RefundAbsent, nil
	}
	return state, err
}

var refundStates = map[string]pay.RefundState{"SUCCESS": pay.RefundDone, "PROCESSING": pay.RefundPending, "CLOSED": pay.RefundFailed, "ABNORMAL": pay.RefundFailed}

func (c *Channel) askRefund(ctx context.Context, call, method, path string, content any, asked pay.Refund) (pay.RefundState, error) {
	if err := asked.Check(call); err != nil {
		return "", err
	}
	var r record
	switch err := c.call(ctx, call, method, path, content, &r); {
	case err != nil:
		return "", err
	case r.RefundID != asked.ID:
		return "", pay.Fail(call, pay.ErrUnknown, "the answer is about another refund")
	case r.Amount.Refund != 0 && r.Amount.Refund != asked.Amount, asked.TradeNo != "" && r.TradeNo != "" && r.TradeNo != asked.TradeNo:
		return "", pay.Fail(call, pay.ErrRefused, "the refund's id was used for another payment or amount")
	case refundStates[r.Status] == "":
		return "", pay.Fail(call, pay.ErrUnknown, "the status %q is none that Pawl knows", r.Status)
	}
	return refundStates[r.Status], nil
}
