nav.group.events: 埋点事件
nav.topics: 主题
nav.tail: 实时事件
nav.events: 事件查询
nav.rejects: 拒收记录

topics.all: 全部主题
topic: 主题
topic.received: 已接收
topic.delivered: 已投递
topic.backlog: 积压
topic.dead: 死信
topic.dead_events: 最近的死信事件
topic.by_error: 按错误查看全部
topic.error_and_event: 错误与事件内容
topic.retry: 重试 {{.Count}} 条死信
topic.id: 数字编号
topic.repeats: 已去重
topic.retrying: 单独重试中
topic.limit: 积压上限
topic.queue: 缓冲队列
topic.elsewhere: 事件不写入 Pawl 内置事件表，因此在实时事件和事件查询中看不到。

sink: 投递目标
sink.own: Pawl 内置事件表
sink.table: 业务表
sink.queue: 队列
sink.handler: 应用内的处理函数
sink.custom: 你的程序中的写入逻辑
sink.unknown: 本节点未配置
health.flowing: 正常
health.sink_down: 目标不可用
health.unhandled: 无人处理

events.chart.by_topic: 各主题事件量
events.chart.note: 条已接收
events.chart.others: 其他主题
events.start: 上报第一条事件
events.start.send: 如果配置文件没有列出主题，上报事件时会自动创建。

tail.lead: 最新写入 Pawl 内置事件表的 50 条事件。展开任意一条，列表就会暂停刷新。
tail.no_match: 最近没有符合条件的事件
tail.no_match.advice: 这里只查找最近的 100,000 条事件，更早的请使用事件查询。
events.lead: 查询 Pawl 内置事件表，按发生时间从新到旧排列。
events.any_topic: 全部主题
events.call: 事件名称
events.user: 用户
events.user.hint: 完整的用户 ID
events.since: 发生时间（起）
events.until: 发生时间（止）
events.time: 发生时间
events.params: 参数
events.id: 事件 ID
events.stored: 入库时间
events.cut: 仅显示开头部分，查看更多
events.elsewhere.one: '{{.Name}} 的新事件保存在别处，不会显示在这里。'
events.elsewhere.sink: 投递目标：
events.elsewhere.many: 以下主题的事件保存在别处，不在此显示：
events.empty: 内置事件表中还没有事件
events.empty.advice: 事件入库后即可查看，超过保留期会被清理。
events.no_match: 没有符合条件的事件
events.no_match.advice: 用户 ID 须完全一致。尚在积压中或已过保留期的事件查不到。

rejects.lead: Segment 客户端不会查看响应，所以被拒收的事件会记录在这里。最多保留最近 1,000 条，短时间内大量拒收时只记录一部分。
rejects.source: 来源
rejects.reason: 原因与上报内容
rejects.empty: 没有拒收记录
rejects.empty.advice: 通过 POST /v1/events 上报时，拒收原因会直接写在响应里。

warning.unhandled: 主题 {{.Name}} 的事件无人处理
warning.unhandled.advice: '{{.Count}} 条事件正在等待，不会丢失。请启动处理该主题的节点，或为它配置投递目标。'
warning.sink_down: 主题 {{.Name}} 的投递目标不可用
warning.sink_down.advice: '{{.Count}} 条事件正在等待，恢复后会自动投递。'
warning.topic_full: 主题 {{.Name}} 的积压已接近或达到上限
warning.topic_full.advice: 当前积压 {{.Count}} 条。达到上限后，新事件会被拒绝。
warning.dead_events: 主题 {{.Name}} 有 {{.Count}} 条死信事件
warning.dead_events.advice: 其他事件不受影响。请排除原因后重试，或直接丢弃。
