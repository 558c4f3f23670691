package operator

// What operators do to the shop. The target is an order's id or a product's SKU.
const (
	MarkOrderPaid      Action = "mark order paid"
	CancelOrder        Action = "cancel order"
	RefundOrder        Action = "refund order"
	RefundPayment      Action = "refund payment"
	RetryOrder         Action = "retry order"
	MarkOrderFulfilled Action = "mark order fulfilled"
	MarkOrderRefunded  Action = "mark order refunded"
	DismissProblem     Action = "dismiss problem"
	SetProduct         Action = "set product"
	DeleteProduct      Action = "delete product"
)
