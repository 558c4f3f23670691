nav.overview: 概览
overview.attention: 需要处理
overview.calm: 一切正常。
overview.calm.detail: 没有死信，也没有队列积压。
overview.more: 另有 {{.Count}} 项同类问题
overview.busiest: 最繁忙的队列
overview.all_queues: 全部队列
start: 提交第一个任务
start.enqueue: 提交任务时会自动创建队列。在服务器上运行：
start.work: 然后启动一个 worker。任何程序都可以，任务数据从标准输入传入：
start.api: 也可以用任意语言调用 HTTP API

warning.dead: '{{.Name}} 有 {{.Count}} 条死信'
warning.dead.advice: 请排除原因后重试，或直接丢弃。
warning.behind: '{{.Name}} 出现积压'
warning.behind.advice: '{{.Count}} 个任务待执行，最久的已等待 {{.Age}}。请增加 worker，或放宽队列的限制。'
warning.unworked: '{{.Name}} 有任务但没有 worker'
warning.unworked.advice: '{{.Count}} 个任务待执行，但最近一分钟无人领取。请启动 worker。'
warning.paused: '{{.Name}} 已暂停'
warning.paused.advice: '{{.Count}} 个任务要等恢复后才会执行。'
warning.unavailable: '{{.Name}} 依赖的服务不可用'
warning.unavailable.advice: 队列正在等待服务恢复，期间不消耗尝试次数。
warning.webhook: '{{.Name}} 的 Webhook 投递持续失败'
warning.webhook.advice: 已连续至少 {{.Count}} 次投递失败，请检查接收方。
warning.silent: 节点 {{.Name}} 已失联
warning.silent.advice: 最后一次心跳在 {{.Age}}前。它持有的任务会在租约到期后重新执行。
warning.unchecked: 有一项检查未能完成
warning.unchecked.advice: 此列表可能不完整，原因请查看服务器日志。

chart.heading: 运行情况
chart.period: 时间范围
chart.period.hour: 1 小时
chart.period.day: 24 小时
chart.period.week: 7 天
chart.per: 每 {{.Span}}
chart.throughput: 吞吐量
chart.throughput.note: 个任务完成
chart.failures: 失败
chart.failures.note: 次，失败率 {{.Share}}
chart.waiting: 等待时间
chart.waiting.note: '（平均）'
chart.succeeded: 完成
chart.enqueued: 入队
chart.failed: 失败次数
chart.wait: 从就绪到开始执行
