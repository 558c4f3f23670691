nav.group.shop: 商店
nav.orders: 订单
nav.problems: 待人工处理
nav.totals: 每日汇总
nav.refusals: 被拒回调

warning.needs_person: 有 {{.Count}} 笔订单待人工处理
warning.needs_person.advice: 自动处理已停止，买家可能还在等发货或退款。

channel.alipay: 支付宝
channel.wechatpay: 微信支付
channel.external: 外部收款

orders.all: 全部
orders.search: 搜索
orders.search.hint: 完整的订单号、交易号或幂等键
orders.since: 下单时间起
orders.until: 下单时间止
orders.export: 导出 CSV
orders.export.hint: 导出符合当前筛选条件的全部订单
orders.empty: 还没有订单
orders.empty.advice: 先添加商品，之后就能通过下单页或 POST /v1/orders 下单。
orders.no_match: 没有符合条件的订单
orders.no_match.advice: 搜索时请输入完整的订单号、交易号、收款凭证号或幂等键。

order.title: 订单 {{.ID}}
order.id: 订单号
order.status: 状态
order.status.pending: 待支付
order.status.paid: 已支付
order.status.fulfilled: 已发货
order.status.failed: 发货失败
order.status.closed: 已关闭
order.status.refunding: 退款中
order.status.refunded: 已退款
order.product: 商品
order.amount: 金额
order.pay_with: 支付渠道
order.source: 来源
order.key: 幂等键
order.placed: 下单时间
order.paid: 支付时间
order.fulfilled: 发货时间
order.reason: 原因
order.input: 买家填写的信息
order.attempts: 已调用 {{.Count}} 次
order.in_flight: 供应商可能正在处理这笔订单，暂时不能退款。
order.payments: 支付记录
order.goods: 发货内容与收银台
order.closes: 届时仍未支付将自动关闭
order.event.placed: 下单
order.event.status: 状态变更
order.event.callback: 回调验证通过
order.event.payment: 收到付款
order.event.call: 调用供应商
order.event.answer: 收到答复
order.event.refund: 退款
order.event.problem: 转人工处理
order.event.action: 人工操作

goods: 买家收到的内容
goods.none: 尚未交付任何内容。
goods.checkout: 收银台地址
goods.checkout.hint: 拿到这个地址就能看到发货内容，请只发给买家本人。

payment.trade_no: 交易号
payment.refunded: 已退金额
payment.role.extra: 重复支付
payment.role.unmatched: 与订单不符
payment.status.received: 已到账
payment.status.refunding: 退款中
payment.status.refunded: 已退款

problems.lead: 在你做出决定之前，Pawl 不会再处理这些订单。每项操作都会先请你确认。
problems.empty: 没有待人工处理的订单
problems.empty.advice: 发货失败、退款失败或无法确定是否已发货的订单会列在这里。
problem.fulfilment_failed: 供应商未能发货
problem.fulfilment_failed.advice: 买家已付款。可以排除故障后重试，或自行发货后标记已发货，也可以退款。
problem.outcome_unknown: 无法确定供应商是否已发货
problem.outcome_unknown.advice: 请先向供应商核实：发了就标记已发货，没发就重试或退款。
problem.stalled: 订单处理已中断
problem.stalled.advice: 它的某个任务进了死信或被取消。请排除故障后重试。
problem.unmatched_payment: 有一笔付款与订单不符
problem.unmatched_payment.advice: 钱已到账，但没有计入这笔订单。可以退回，也可以忽略并保留这笔钱。
problem.refund_failed: 退款失败
problem.refund_failed.advice: 请检查商户账户后重试，或自行退款后标记已退款。
problem.refund_by_hand: 需要你自行退款
problem.refund_by_hand.advice: 这笔钱不是通过 Pawl 收的。请原路退回，再标记已退款。
problem.check: 有情况需要核查
problem.check.advice: Pawl 无法判断或撤销此事。处理完后点“忽略”即可。

deed.retry: 重试
deed.retry.ask: 重试这笔订单？
deed.fulfilled: 标记已发货
deed.fulfilled.ask: 将订单标记为已发货？
deed.paid: 标记已支付
deed.paid.ask: 确认已收款 {{.Amount}}？
deed.refunded: 标记已退款
deed.refunded.ask: 确认钱已退给买家？
deed.refund: 退款
deed.refund.ask: 退款 {{.Amount}}？
deed.refund_payment: 退回这笔付款
deed.refund_payment.ask: 退回这笔 {{.Amount}} 的付款？
deed.cancel: 取消订单
deed.cancel.ask: 取消这笔订单？
deed.dismiss: 忽略
deed.dismiss.ask: 忽略待核查的事项？
deed.goods: 发给买家的内容
deed.goods.hint: 选填，例如从供应商处拿到的卡密。会显示在收银台页面上。
deed.reference: 收款凭证号
deed.reference.hint: 实际收款处的流水号。一个凭证号只能用于一笔订单。
deed.impossible: 现在不能执行此操作
deed.impossible.advice: 订单状态已变化，或已有人处理过。详情见订单页面。
deed.refused.changed: 订单在你确认前发生了变化，本次未做任何操作。请重新阅读后再确认。
deed.refused.in_flight: 供应商可能正在处理这笔订单，本次未做任何操作。请等待结果。
deed.refused.reference: 这个凭证号已用于另一笔订单，本次未做任何操作。

effect.retry.twice: 供应商可能已经发过货。如果是这样，重试可能造成重复发货，损失由你承担。请先向供应商核实。
effect.retry.call: 将用同一个订单号再次请求供应商发货。成功之前，订单仍是“发货失败”。
effect.retry.query: 如果供应商配置了 query_url，会先查询；已发货或正在处理则不再重复请求。
effect.retry.refund: 将再次请求支付渠道退款，不会重复退给买家。
effect.retry.job: 将从中断处继续处理，已完成的步骤不会重复。
effect.refund.unknown: 供应商可能已经发过货。如果是这样，退款后会钱货两失。请先向供应商核实。
effect.refund.delivered: 买家已经收到货，退款不会把货收回。
effect.refund.others: 这里退的是订单本身的货款，不是这笔订单的其他付款。
effect.refund.external: Pawl 无法退回这笔钱，确认后只会记为已退款。请先自行退给买家。
effect.refund.channel: 款项将原路退回给买家。此操作无法撤销。
effect.refund.order: 退款后订单不能再发货。
effect.refund.item: 对应的卡密可能已被使用，不会重新上架。
effect.refund.payment: 订单本身不受影响。
effect.fulfilled: 请确认买家已收到货，或在下方填写发货内容。订单将变为“已发货”，不再调用供应商。
effect.paid: 请确认钱已到账。Pawl 随后就会发货，无法撤销。
effect.paid.closed: 订单已关闭，需要重新分配卡密。如果没有库存，会转人工处理，由你自行退款。
effect.refunded: 此操作不会转账，只记录你已自行退款，Pawl 也不再尝试退款。
effect.cancel: 订单将关闭，卡密重新上架。如果买家之后仍然付了款，有库存就发货，否则退款。
effect.dismiss: 不会转账，也不改变订单状态。与订单不符的付款会留在你的账户里。

done.order_retry: 正在重试。
done.order_fulfilled: 已标记为已发货。
done.order_paid: 已记录收款。
done.order_refunded: 已记录退款。
done.order_refund: 退款已受理。
done.order_refund_payment: 退款已受理。
done.order_cancel: 订单已取消。
done.order_dismiss: 已忽略。

action.mark_order_paid: 标记已支付
action.cancel_order: 取消订单
action.refund_order: 订单退款
action.refund_payment: 退回付款
action.retry_order: 重试订单
action.mark_order_fulfilled: 标记已发货
action.mark_order_refunded: 标记已退款
action.dismiss_problem: 忽略核查事项

refusals.lead: 未通过校验的支付通知。回调地址是公开的，偶尔出现属于正常现象；如果其中有真实付款，请检查配置。
refusals.step: 未通过的校验
refusals.empty: 没有被拒的回调
refusals.empty.advice: 未通过校验的回调会列在这里，并注明是哪一步。
step.format: 格式
step.format.advice: 不是该渠道的通知。
step.probe: 签名探测
step.probe.advice: 微信支付在检查商户是否验签，无需处理。
step.timestamp: 时间戳
step.timestamp.advice: 通知已过期，或服务器时钟不准。
step.serial: 序列号
step.serial.advice: Pawl 没有通知所指的公钥或证书。
step.signature: 签名
step.signature.advice: 通知是伪造的，或配置的渠道公钥有误。
step.decrypt: 解密
step.decrypt.advice: 请检查 api_v3_key。
step.content: 内容
step.content.advice: 签名正确，但缺少必要字段。
step.merchant: 商户
step.merchant.advice: 是发给其他商户的，请检查 seller_id 或 mch_id。
step.app: 应用
step.app.advice: 是发给其他应用的，请检查 app_id。
step.order: 订单
step.order.advice: 签名正确，但不是本店的订单。请到商户平台核对。
step.amount: 金额
step.amount.advice: 签名正确，但金额与订单不符。

totals.lead: 按 {{.Zone}} 时区划分日期。金额计入 Pawl 得知收退款的当天，未扣渠道手续费；订单计入进入各状态的当天。
totals.days: '{{.Count}} 天'
totals.day: 日期
totals.placed: 下单
totals.paid_of_placed: 已支付 / 下单
totals.received: 收款
totals.returned: 退款
totals.net: 净收入
totals.empty: 这段时间没有交易
totals.empty.advice: 有下单、收款或退款的日期会列在这里。

export.id: 订单号
export.status: 状态
export.sku: SKU
export.name: 商品
export.amount: 订单金额（元）
export.received: 实收（元）
export.returned: 已退（元）
export.pay_with: 支付渠道
export.trade_no: 交易号
export.key: 幂等键
export.input: 买家填写的信息
export.placed: 下单时间（{{.Zone}}）
export.paid: 支付时间（{{.Zone}}）
export.fulfilled: 发货时间（{{.Zone}}）
export.needs_person: 待人工处理
export.reason: 原因
export.yes: 是
