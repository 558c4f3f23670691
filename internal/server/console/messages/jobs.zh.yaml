nav.jobs: 任务
state: 状态
state.waiting: 等待中
state.blocked: 组内排队
state.ready: 待执行
state.running: 执行中
state.done: 已完成
state.dead: 死信
state.cancelled: 已取消

jobs.any_queue: 全部队列
jobs.any_state: 全部
jobs.exact: 完整的幂等键
jobs.since: 入队时间（起）
jobs.until: 入队时间（止）
jobs.summary: 错误或任务数据
jobs.moment.any: 时间
jobs.moment.waiting: 下次执行
jobs.moment.blocked: 入队时间
jobs.moment.ready: 就绪时间
jobs.moment.running: 开始时间
jobs.moment.done: 完成时间
jobs.moment.dead: 失败时间
jobs.moment.cancelled: 取消时间
jobs.select: 选择任务 {{.ID}}
jobs.select_all: 全选本页
jobs.selected: 已选：
jobs.selection: 所选任务
jobs.empty: 没有符合条件的任务
jobs.empty.advice: 请换一个状态，或清除筛选条件。幂等键须完全一致。

job.title: 任务 {{.ID}}
job.id: 编号
job.key: 幂等键
job.merge_key: 合并键
job.group: 分组
job.cause: 错误
job.alike: 同类死信
job.alike.list: 查看列表
job.attempts: 尝试次数
job.priority: 优先级
job.worker: Worker
job.created: 创建时间
job.next_run: 下次执行
job.lease: 租约到期
job.finished: 结束时间
job.details: 详情
job.payload: 任务数据
job.result: 执行结果
job.timeline: 时间线
job.omitted: 更早的 {{.Count}} 次失败未显示，可通过 API 查看。
job.enqueued: 入队
job.failed: 第 {{.Attempt}} 次执行失败
job.took: 由 {{.Worker}} 执行，用时 {{.Span}}
job.by: 操作人：{{.Name}}
job.paused: 队列已暂停，恢复后才会执行。
job.dead.note: 除非手动重试，否则不会再执行。
job.now.waiting: 第 {{.Attempt}} 次执行：{{.When}}
job.now.blocked: 等同组靠前的任务结束后执行
job.now.ready: 等待 worker 领取，进行第 {{.Attempt}} 次执行
job.now.running: 第 {{.Attempt}} 次执行中
job.now.done: 第 {{.Attempt}} 次执行成功
job.now.dead: 成为死信
job.now.cancelled: 已取消
done.retried: 任务已重新排队，等待 worker 领取。
done.cancelled: 任务已取消，保留期内仍可重试。
error.wrong_state: 任务状态已变化
error.wrong_state.advice: 任务当前的状态不允许此操作，因此没有执行。请返回并刷新页面。

nav.dead: 死信
dead.lead: '{{.Count}} 个任务已停止重试，等待人工处理。点击错误可查看并挑选其中的任务。'
dead.count: 任务数
dead.last: 最近一次
dead.retry_all: 全部重试
dead.discard_all: 全部丢弃
dead.sampled: 带 + 的数字只统计了该队列最新的一部分死信；重试或丢弃时会作用于该错误的全部任务。
dead.empty: 没有死信
dead.empty.advice: 目前无需处理。用完尝试次数的任务会按错误归类留在这里，直到有人重试或丢弃。

remedy.retry: 重试
remedy.retry.selected: 重试所选
remedy.retry.all: 重试全部筛选结果
remedy.retry.ask: 重试 {{.Jobs}}？
remedy.retry.effect: 尝试次数将重新计算，幂等键和组内顺序保持不变。
remedy.run: 立即执行
remedy.run.selected: 立即执行所选
remedy.run.all: 立即执行全部筛选结果
remedy.run.ask: 立即执行 {{.Jobs}}？
remedy.run.effect: 无论原定何时执行，都会马上变为待执行。此操作无法撤销。
remedy.discard: 丢弃
remedy.discard.selected: 丢弃所选
remedy.discard.all: 丢弃全部筛选结果
remedy.discard.ask: 丢弃 {{.Jobs}}？
remedy.discard.effect: 任务将变为已取消。保留期内仍可重试，到期后永久删除。
remedy.cancel: 取消任务
remedy.cancel.selected: 取消所选
remedy.cancel.all: 取消全部筛选结果
remedy.cancel.ask: 取消 {{.Jobs}}？
remedy.cancel.effect: 任务将不再执行，正在执行的会收到停止通知。保留期内仍可重试。

bulk.exactly: '{{.Count}} 个任务'
bulk.between: '{{.Least}} 至 {{.Count}} 个任务'
bulk.uncounted: 符合条件的任务太多，无法立即精确统计。操作只会作用于符合上述条件的全部任务。
error.none_selected: 没有选择任务
error.none_selected.advice: 请返回并勾选要处理的任务。
progress.running: 进行中
progress.running.advice: 关闭页面不会中断操作。
progress.finished: 已完成
progress.stopped: 已中断
progress.stopped.advice: 数据库出错或节点已停止。请查看仍符合条件的任务，然后重新发起。
progress.changed: 已处理 {{.Count}} 个任务。
progress.of: 已处理 {{.Jobs}} 个，共 {{.Count}} 个。
progress.fewer: 其余任务已不再符合条件。
progress.back: 返回死信列表
progress.rest: 仍符合条件的任务
