package order

import (
	"context"
	"fmt"
	"slices"

	"github.com/pawl/pawl/internal/alert"
	"github.com/pawl/pawl/internal/query"
	"github.com/pawl/pawl/internal/slice"
	"github.com/pawl/pawl/stock"
)

type problem struct {
	Problem
	// Task is the one that has stalled.
	Task task `json:"task,omitempty"`
}

// advice is what an alert says of each kind of problem, in English and in
// Chinese. A problem's own detail may quote a provider, so it stays in the console.
var advice = map[ProblemKind][2]string{
	ProblemFailed:       {"The provider did not deliver. Retry, mark it fulfilled, or refund it.", "供应商未能发货。请重试、标记为已发货，或退款。"},
	ProblemUnknown:      {"The provider may have delivered. Ask it before you retry or refund.", "供应商可能已发货。重试或退款前，请先向其核实。"},
	ProblemStalled:      {"One of its jobs is dead or was cancelled. Retry the order.", "订单的一个任务已失败或被取消。请重试该订单。"},
	ProblemUnmatched:    {"A payment came that does not fit the order. Refund it or keep it.", "收到一笔与订单不符的付款。请退款，或确认保留。"},
	ProblemRefundFailed: {"The channel did not return the money. Retry, or refund it by hand.", "支付渠道未能退款。请重试，或手动退款。"},
	ProblemRefundByHand: {"A payment taken elsewhere must be returned, which Pawl cannot do.", "一笔外部付款需要退回，Pawl 无法代为退款。"},
	ProblemCheck:        {"Something happened that Pawl cannot undo. See its timeline.", "发生了 Pawl 无法撤销的情况。请查看订单时间线。"},
}

// raise lists the order for a person, unless it has that problem already.
func (o *sheet) raise(p problem, format string, args ...any) {
	p.Detail, p.At = fmt.Sprintf(format, args...), timeOf(o.book.at)
	if slices.ContainsFunc(o.Problems, func(old problem) bool { return old.Kind == p.Kind && old.Payment == p.Payment && old.Task == p.Task }) {
		return
	}
	o.Problems = append(o.Problems, p)
	o.note(EventProblem, "%s", p.Detail)
	o.relayDead(p)
	o.book.raised = append(o.book.raised, alert.Alert{
		Kind: alert.OrderNeedsPerson, Subject: o.id, Text: advice[p.Kind][0], Chinese: advice[p.Kind][1], Path: "/console/orders/" + o.id,
	})
}

func about(kind ProblemKind, p *payment) problem {
	if p == nil {
		return problem{Problem: Problem{Kind: kind}}
	}
	return problem{Problem: Problem{Kind: kind, Payment: string(p.id)}}
}

// solve removes the problems that match, and returns them.
func (o *sheet) solve(match func(problem) bool) []problem {
	solved := slice.Filter(o.Problems, match)
	o.Problems = slice.Filter(o.Problems, func(p problem) bool { return !match(p) })
	return solved
}

func (o *row) has(match func(problem) bool) bool { return slices.ContainsFunc(o.Problems, match) }

func ofKind(kinds ...ProblemKind) func(problem) bool {
	return func(p problem) bool { return slices.Contains(kinds, p.Kind) }
}

// dropSolved removes the problems that events have overtaken.
func (o *sheet) dropSolved() {
	o.solve(func(p problem) bool {
		money := o.payment(p.Payment)
		switch p.Kind {
		case ProblemFailed, ProblemUnknown:
			return !o.owed() || o.Delivery.active()
		case ProblemStalled:
			return !o.needs(p.Task, p.Payment)
		case ProblemUnmatched:
			return money == nil || money.role != RoleUnmatched || money.status != PaymentReceived
		case ProblemRefundFailed, ProblemRefundByHand:
			return money == nil || money.status != PaymentRefunding
		}
		return false
	})
}

// lowStock names the pools that products draw on and that are low. Each is told of
// once when it is low and once when it is empty, and again after an import or a week.
func (s *Service) lowStock(ctx context.Context) (alerts []alert.Alert, err error) {
	onSale, err := query.Column[string](ctx, s.store, "SELECT DISTINCT pool FROM pawl_order_products WHERE pool <> ''")
	if err != nil || len(onSale) == 0 {
		return nil, err
	}
	pools, err := s.stock.Pools(ctx)
	for _, pool := range slice.Filter(pools, func(p stock.Pool) bool { return p.Low && slices.Contains(onSale, p.Name) }) {
		a := alert.Alert{
			Kind: alert.LowStock, Subject: pool.Name, Path: "/console/pools/" + pool.Name,
			Key: fmt.Sprint(pool.Name, " ", pool.Free+pool.Held+pool.Sold+pool.Retired, pool.Free == 0), Quiet: 7 * day,
			Text:    fmt.Sprintf("Free items: %d. Import more.", pool.Free),
			Chinese: fmt.Sprintf("可售库存剩余 %d 件，请补货。", pool.Free),
		}
		if pool.Free == 0 {
			a.Text, a.Chinese = "Sold out. Import more.", "已售罄，请补货。"
		}
		alerts = append(alerts, a)
	}
	return alerts, err
}
