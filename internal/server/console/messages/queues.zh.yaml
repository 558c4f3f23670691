nav.queues: 队列
queue: 队列
queue.oldest: 最久等待
queue.pause: 暂停
queue.resume: 恢复
queue.try_now: 立即尝试
queue.jobs: 查看任务
queue.edit: 修改
queue.attempts: 最多尝试 {{.Count}} 次
queue.backoff: '，间隔从 {{.First}} 起按 {{.Factor}} 倍增长，最长 {{.Max}}'
queue.gaps: '，间隔依次为 {{.Gaps}}'
queue.unlimited: 不限
queue.work: 执行情况
queue.ready_since: 最早的待执行任务
queue.running_since: 最早的执行中任务
queue.next_try: 下次尝试
queue.nodes: 处理节点
queue.no_nodes: 最近一分钟没有 worker 来领取任务。
done.paused: 已暂停，执行中的任务不受影响。
done.resumed: 已恢复。

health: 状况
health.paused: 已暂停
health.unavailable: 服务不可用
health.unworked: 无 worker
health.behind: 积压
health.working: 运行中
health.idle: 空闲

settings: 队列设置
settings.title: '{{.Name}} 的设置'
settings.policy: 重试策略
settings.policy.backoff: 指数退避
settings.policy.gaps: 指定每次间隔
settings.retry: 重试间隔
settings.retry.hint: 每次重试对应一个间隔，如 1m, 5m, 30m。留空则不重试。
settings.retry.attempts: 尝试次数
settings.retry.attempts.hint: 含首次执行，默认 20 次。
settings.retry.factor: 增长倍数
settings.retry.factor.hint: 每次间隔是上一次的几倍，默认 2。
settings.retry.first: 首次间隔
settings.retry.first.hint: 默认 1s。
settings.retry.max: 最长间隔
settings.retry.max.hint: 默认 1h。
settings.limits: 执行限制
settings.concurrency: 并发上限
settings.concurrency.hint: 所有节点合计的同时执行数，留空则不限。
settings.rate: 速率上限
settings.rate.hint: 所有节点合计，如 100/s，留空则不限。
settings.lease: 租约时长
settings.lease.hint: worker 崩溃后，任务多久可被重新执行。默认 15s。
settings.timeout: 执行超时
settings.timeout.hint: 单次执行的最长时间，默认 1h。
settings.ending: 任务结束后
settings.retention: 保留期
settings.retention.hint: 已完成和已取消的任务到期即删除，其幂等键也随之失效。默认 7d。
settings.dead_to: 死信抄送队列
settings.dead_to.hint: 填写另一个队列的名称，留空则不抄送。
settings.hold_groups: 死信阻塞同组任务
settings.hold_groups.hint: 同组的后续任务要等它被重试或丢弃后才会执行。
