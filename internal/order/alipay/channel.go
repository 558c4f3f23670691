package alipay

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"net/url"
	"strings"

	"github.com/pawl/pawl/internal/order/pay"
)

const (
	methodQR          = "alipay.trade.precreate"
	methodPage        = "alipay.trade.page.pay"
	methodQuery       = "alipay.trade.query"
	methodClose       = "alipay.trade.close"
	methodRefund      = "alipay.trade.refund"
	methodRefundQuery = "alipay.trade.fastpay.refund.query"

	noSuchTrade = "ACQ.TRADE_NOT_EXIST"
)

// Channel is one Alipay app. It implements [pay.Keyed].
type Channel struct {
	config Config
	env    pay.Env
	app    *pay.Watched[signer]
	alipay *pay.Watched[verifier]
	// These are nil in public-key mode.
	roots      *pay.Watched[[]*x509.Certificate]
	downloaded *pay.Certificates
}

// New checks the configuration and reads the keys. It makes no call.
func New(config Config, env pay.Env) (*Channel, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	config.Gateway = cmp.Or(config.Gateway, defaultGateway)
	c := &Channel{config: config, env: env}
	if err := c.watchKeys(); err != nil {
		return nil, err
	}
	if c.roots != nil {
		c.downloaded = pay.NewCertificates(env, pay.Alipay+" "+config.AppID+" "+config.Gateway, c.fetch)
	}
	return c, nil
}

// Name implements [pay.Channel].
func (c *Channel) Name() string { return pay.Alipay }

// A subject comes back in notifications, where these could pass for the joins between signed fields.
var fullWidth = strings.NewReplacer("&", "＆", "=", "＝")

// Begin implements [pay.Channel].
func (c *Channel) Begin(ctx context.Context, p pay.Payment) (pay.Checkout, error) {
	if err := p.Check("alipay"); err != nil {
		return pay.Checkout{}, err
	}
	content := request{
		OutTradeNo: p.OrderID, TotalAmount: pay.FormatYuan(p.Amount), TimeExpire: formatTime(p.Expires),
		Subject: cmp.Or(pay.Clean(fullWidth.Replace(p.Subject), 256), p.OrderID),
	}
	if c.config.Checkout == byPage {
		content.ProductCode = "FAST_INSTANT_TRADE_PAY"
		form, err := c.form(c.keys(ctx), methodPage, content, url.Values{"notify_url": {p.NotifyURL}, "return_url": {p.ReturnURL}})
		if err != nil {
			return pay.Checkout{}, err
		}
		return pay.Checkout{URL: c.config.Gateway + "?" + form.Encode(), Expires: p.Expires}, nil
	}
	content.ProductCode = "QR_CODE_OFFLINE"
	if c.config.Checkout == byFaceToFace {
		content.ProductCode = ""
	}
	now := c.env.Time()
	a, err := c.call(ctx, methodQR, content, url.Values{"notify_url": {p.NotifyURL}})
	if err != nil {
		return pay.Checkout{}, err
	} else if a.QRCode == "" {
		return pay.Checkout{}, pay.Fail(methodQR, pay.ErrUnknown, "the answer has no qr_code")
	}
	return p.QR(a.QRCode, now), nil
}

// Query implements [pay.Channel].
func (c *Channel) Query(ctx context.Context, orderID string) (pay.Trade, error) {
	if err := pay.CheckOrderID(methodQuery, orderID); err != nil {
		return pay.Trade{}, err
	}
	a, err := c.call(ctx, methodQuery, request{OutTradeNo: orderID}, nil)
	if pay.Code(err) == noSuchTrade {
		return pay.Trade{OrderID: orderID, State: pay.Absent}, nil
	} else if err != nil {
		return pay.Trade{}, err
	}
	trade, err := readTrade(a.OutTradeNo, a.TradeNo, a.TradeStatus, a.TotalAmount.String(), a.SendPayDate)
	if err != nil {
		return pay.Trade{}, pay.Fail(methodQuery, pay.ErrUnknown, "%v", err)
	}
	if trade.State == pay.Closed && !trade.PaidAt.IsZero() {
		trade.State = pay.Refunded
	}
	return trade, nil
}

var states = map[string]pay.State{"WAIT_BUYER_PAY": pay.Unpaid, "TRADE_SUCCESS": pay.Paid, "TRADE_FINISHED": pay.Paid, "TRADE_CLOSED": pay.Closed}

func readTrade(orderID, tradeNo, status, total, paidAt string) (pay.Trade, error) {
	amount, err := pay.ParseYuan(total)
	trade := pay.Trade{OrderID: orderID, State: states[status], TradeNo: tradeNo, Amount: amount, PaidAt: parseTime(paidAt)}
	switch {
	case trade.State == "":
		return trade, errors.New("trade_status is none that Pawl knows")
	case orderID == "":
		return trade, errors.New("out_trade_no is missing")
	case trade.State == pay.Paid && (tradeNo == "" || len(tradeNo) > 64):
		return trade, errors.New("trade_no is missing or too long")
	case err != nil && (trade.State == pay.Paid || total != ""):
		return trade, errors.New("total_amount is " + err.Error())
	}
	return trade, nil
}

// Close implements [pay.Channel].
func (c *Channel) Close(ctx context.Context, orderID string) error {
	if err := pay.CheckOrderID(methodClose, orderID); err != nil {
		return err
	}
	_, err := c.call(ctx, methodClose, request{OutTradeNo: orderID}, nil)
	switch {
	case pay.Code(err) == noSuchTrade, errors.Is(err, pay.ErrClosed):
		return nil
	case !errors.Is(err, pay.ErrRefused) || errors.Is(err, pay.ErrPaid):
		return err
	}
	// A refusal such as ACQ.TRADE_STATUS_ERROR does not say whether the trade is paid or closed.
	switch trade, failure := c.Query(ctx, orderID); {
	case failure != nil:
		return failure
	case trade.State == pay.Paid || trade.State == pay.Refunded:
		return &pay.Error{Call: methodClose, Outcome: pay.ErrPaid, Code: pay.Code(err)}
	case trade.State == pay.Closed:
		return nil
	}
	return err
}

func refundRequest(r pay.Refund) request {
	return request{OutTradeNo: r.OrderID, TradeNo: r.TradeNo, OutRequestNo: r.ID}
}

// Refund implements [pay.Channel].
func (c *Channel) Refund(ctx context.Context, r pay.Refund) (pay.RefundState, error) {
	if err := r.Check(methodRefund); err != nil {
		return "", err
	}
	content := refundRequest(r)
	content.RefundAmount, content.RefundReason = pay.FormatYuan(r.Amount), pay.Clean(r.Reason, 256)
	a, err := c.call(ctx, methodRefund, content, nil)
	switch {
	case errors.Is(err, pay.ErrClosed), pay.Code(err) == "ACQ.TRADE_STATUS_ERROR":
		// The trade may be closed by this very refund, whose answer was lost.
		state, failure := c.QueryRefund(ctx, r)
		if state == pay.RefundDone || failure != nil && !errors.Is(failure, pay.ErrRefused) {
			return state, failure
		}
		return "", err
	case err != nil:
		return "", err
	}
	// This answer has no refund's id, but the sum of all so far. If that leaves doubt, the query decides.
	if sum, _ := pay.ParseYuan(a.RefundFee.String()); a.FundChange == "Y" && a.names(r) && sum >= r.Amount {
		return pay.RefundDone, nil
	}
	return pay.RefundPending, nil
}

// QueryRefund implements [pay.Channel].
func (c *Channel) QueryRefund(ctx context.Context, r pay.Refund) (pay.RefundState, error) {
	if err := r.Check(methodRefundQuery); err != nil {
		return "", err
	}
	a, err := c.call(ctx, methodRefundQuery, refundRequest(r), nil)
	switch {
	case err != nil && pay.Code(err) != noSuchTrade:
		return "", err
	case err != nil || a.RefundStatus != "REFUND_SUCCESS":
		return pay.RefundAbsent, nil
	case !a.names(r):
		return "", pay.Fail(methodRefundQuery, pay.ErrUnknown, "the answer does not name the trade")
	}
	if amount, err := pay.ParseYuan(a.RefundAmount.String()); err == nil && amount != r.Amount {
		return "", pay.Fail(methodRefundQuery, pay.ErrRefused, "the refund's id was used for another amount")
	}
	return pay.RefundDone, nil
}
