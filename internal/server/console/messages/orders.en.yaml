nav.group.shop: Shop
nav.orders: Orders
nav.problems: Needs a person
nav.totals: Daily totals
nav.refusals: Refused callbacks

warning.needs_person:
  one: '{{.Count}} order needs a person'
  other: '{{.Count}} orders need a person'
warning.needs_person.advice: Pawl has stopped, and a buyer may be waiting for goods or money.

channel.alipay: Alipay
channel.wechatpay: WeChat Pay
channel.external: External

orders.all: All
orders.search: Search
orders.search.hint: Id, trade number or key, in full
orders.since: Placed from
orders.until: Placed until
orders.export: Export CSV
orders.export.hint: Every order that matches the filter
orders.empty: No orders yet
orders.empty.advice: Add a product. Orders then come from its order form, or from POST /v1/orders.
orders.no_match: No order matches
orders.no_match.advice: A search needs the whole of an id, a trade number, a reference or a key.

order.title: Order {{.ID}}
order.id: Order
order.status: Status
order.status.pending: Pending
order.status.paid: Paid
order.status.fulfilled: Fulfilled
order.status.failed: Failed
order.status.closed: Closed
order.status.refunding: Refunding
order.status.refunded: Refunded
order.product: Product
order.amount: Amount
order.pay_with: Channel
order.source: Came from
order.key: Key
order.placed: Placed
order.paid: Paid
order.fulfilled: Fulfilled
order.reason: Reason
order.input: What the buyer entered
order.attempts:
  one: '{{.Count}} call'
  other: '{{.Count}} calls'
order.in_flight: The provider may be working on this order, so it cannot be refunded yet.
order.payments: Payments
order.goods: Goods and checkout page
order.closes: Closes if it is still unpaid
order.event.placed: Placed
order.event.status: Status changed
order.event.callback: Callback verified
order.event.payment: Payment recorded
order.event.call: Provider called
order.event.answer: Answer
order.event.refund: Refund
order.event.problem: Needs a person
order.event.action: A person acted

goods: What the buyer got
goods.none: Nothing has been handed over.
goods.checkout: Checkout page
goods.checkout.hint: Whoever has this address can see the goods. Give it to the buyer alone.

payment.trade_no: Trade number
payment.refunded: Refunded
payment.role.extra: A second payment
payment.role.unmatched: Does not fit the order
payment.status.received: Received
payment.status.refunding: Refunding
payment.status.refunded: Refunded

problems.lead: Pawl does nothing more with these until you decide. Each action asks first.
problems.empty: No order needs a person
problems.empty.advice: One is listed here if its delivery or refund fails, or if Pawl cannot tell whether it was delivered.
problem.fulfilment_failed: The provider did not deliver
problem.fulfilment_failed.advice: The buyer has paid. Mend the cause and retry, deliver it yourself and mark it fulfilled, or refund it.
problem.outcome_unknown: The provider may have delivered
problem.outcome_unknown.advice: Ask the provider first. If it delivered, mark the order fulfilled. If not, retry or refund.
problem.stalled: The order's work has stopped
problem.stalled.advice: One of its jobs died or was cancelled. Mend the cause, and retry.
problem.unmatched_payment: A payment does not fit the order
problem.unmatched_payment.advice: The money came, but did not pay for the order. Refund it, or dismiss this to keep it.
problem.refund_failed: The refund failed
problem.refund_failed.advice: Check the merchant account and retry, or return the money yourself and mark it refunded.
problem.refund_by_hand: Return this money yourself
problem.refund_by_hand.advice: It was paid outside Pawl. Return it the way that it came, and then mark it refunded.
problem.check: Something needs a look
problem.check.advice: Pawl cannot judge or undo this. Deal with it, and then dismiss it.

deed.retry: Retry
deed.retry.ask: Retry this order?
deed.fulfilled: Mark fulfilled
deed.fulfilled.ask: Mark this order fulfilled?
deed.paid: Mark paid
deed.paid.ask: Record a payment of {{.Amount}}?
deed.refunded: Mark refunded
deed.refunded.ask: Has the money been returned?
deed.refund: Refund
deed.refund.ask: Refund {{.Amount}}?
deed.refund_payment: Refund this payment
deed.refund_payment.ask: Refund this payment of {{.Amount}}?
deed.cancel: Cancel order
deed.cancel.ask: Cancel this order?
deed.dismiss: Dismiss
deed.dismiss.ask: Dismiss what only needs a look?
deed.goods: Goods for the buyer
deed.goods.hint: Optional, such as a code that you got from the provider. The checkout page shows it.
deed.reference: Reference
deed.reference.hint: The number of the payment where you took it. It can pay for one order only.
deed.impossible: That cannot be done now
deed.impossible.advice: The order has moved on, or someone has done it already. Its page says what happened.
deed.refused.changed: The order changed after you were asked, so nothing was done. Read this again before you confirm.
deed.refused.in_flight: The provider may be working on this order, so nothing was done. Wait for its outcome.
deed.refused.reference: That reference has paid for another order, so nothing was done.

effect.retry.twice: The provider may have delivered already. If it has, the buyer may get the goods twice, at your cost. Ask it first.
effect.retry.call: The provider is asked to deliver again, under the same order id. The order stays failed until that succeeds.
effect.retry.query: If the provider has a query_url, Pawl asks there first, and makes no call if the order is done or under way.
effect.retry.refund: The channel is asked again to return the money. The buyer cannot be refunded twice.
effect.retry.job: The work that stopped starts again. Nothing that is done already is repeated.
effect.refund.unknown: The provider may have delivered. If it has, the buyer keeps both the goods and the money. Ask it first.
effect.refund.delivered: The buyer has had the goods, and a refund does not take them back.
effect.refund.others: This returns the payment that paid for the order, and none of its other payments.
effect.refund.external: Pawl cannot move this money. Confirming only records it as refunded, so return the money yourself first.
effect.refund.channel: The money goes back to the buyer the way that it came. This cannot be undone.
effect.refund.order: The order can no longer be fulfilled.
effect.refund.item: Its item does not go back on sale, since it may have been used.
effect.refund.payment: The order itself stays as it is.
effect.fulfilled: Do this only if the buyer has the goods, or gets them below. The order becomes fulfilled, and the provider is not called again.
effect.paid: Do this only once you have the money. Pawl then delivers the order, which cannot be undone.
effect.paid.closed: The order is closed, so it needs a fresh item. If none is left, it is listed for you to return the money.
effect.refunded: This moves no money. It records that you have returned it, and Pawl stops trying to.
effect.cancel: The order closes, and its item goes back on sale. If the buyer still pays, they get the goods if stock allows, and otherwise a refund.
effect.dismiss: This moves no money and changes no status. A payment that does not fit the order stays with you.

done.order_retry: It is being tried again.
done.order_fulfilled: The order is marked fulfilled.
done.order_paid: The payment is recorded.
done.order_refunded: The refund is recorded.
done.order_refund: The refund is accepted.
done.order_refund_payment: The refund is accepted.
done.order_cancel: The order is cancelled.
done.order_dismiss: Dismissed.

action.mark_order_paid: Mark order paid
action.cancel_order: Cancel order
action.refund_order: Refund order
action.refund_payment: Refund payment
action.retry_order: Retry order
action.mark_order_fulfilled: Mark order fulfilled
action.mark_order_refunded: Mark order refunded
action.dismiss_problem: Dismiss problem

refusals.lead: Notifications of payment that failed a check. Anyone can send one, so a few are normal. If real payments are among them, mend the configuration.
refusals.step: Failed check
refusals.empty: No callback has been refused
refusals.empty.advice: One that fails a check is listed here, with the check that it failed.
step.format: Format
step.format.advice: It was not a notification of this channel.
step.probe: Probe
step.probe.advice: WeChat Pay tests whether signatures are checked. Nothing is wrong.
step.timestamp: Time
step.timestamp.advice: It was sent long ago, or this server's clock is wrong.
step.serial: Serial
step.serial.advice: It names a key or a certificate that Pawl does not have.
step.signature: Signature
step.signature.advice: It is forged, or the channel's public key in the configuration is wrong.
step.decrypt: Decryption
step.decrypt.advice: Check api_v3_key.
step.content: Content
step.content.advice: It is signed, but lacks what it should have.
step.merchant: Merchant
step.merchant.advice: It is for another merchant. Check seller_id or mch_id.
step.app: App
step.app.advice: It is for another app. Check app_id.
step.order: Order
step.order.advice: It is signed, but for no order of this shop's. Look it up in the merchant account.
step.amount: Amount
step.amount.advice: It is signed, but its amount is not the order's.

totals.lead: Days are those of {{.Zone}}. Money counts on the day that Pawl learnt of it, before the channel's fees, and an order on the day that it reached each status.
totals.days: '{{.Count}} days'
totals.day: Day
totals.placed: Placed
totals.paid_of_placed: Paid / placed
totals.received: Received
totals.returned: Returned
totals.net: Net
totals.empty: Nothing happened on these days
totals.empty.advice: Each day that has an order, a payment or a refund gets a row here.

export.id: Order
export.status: Status
export.sku: SKU
export.name: Product
export.amount: Amount (CNY)
export.received: Received (CNY)
export.returned: Returned (CNY)
export.pay_with: Channel
export.trade_no: Trade numbers
export.key: Key
export.input: Buyer's input
export.placed: Placed ({{.Zone}})
export.paid: Paid ({{.Zone}})
export.fulfilled: Fulfilled ({{.Zone}})
export.needs_person: Needs a person
export.reason: Reason
export.yes: 'Yes'
