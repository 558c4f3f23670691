nav.connectors: 连接器
connectors.lead: 收发数量以及消息中间件和 Webhook 的状况只反映当前节点；积压和死信涵盖所有节点。
connectors.source: 数据源
connectors.source.name: 名称
connectors.source.place: 来自
connectors.source.moved: 已接收
connectors.delivery: 投递
connectors.delivery.name: 队列
connectors.delivery.place: 发往
connectors.delivery.moved: 已投递
connectors.kind.webhook: Webhook
connectors.kind.table: 数据表
connectors.kind.rabbitmq: RabbitMQ
connectors.kind.kafka: Kafka
connectors.last_error: 上次错误
connectors.withheld: 错误信息可能包含 SQL，仅管理员可见。
connectors.lag: 积压
connectors.lag.unknown: 暂时无法获知
connectors.oldest: 最久 {{.Age}}
connectors.for: 已持续 {{.Age}}
connectors.repeats: 另有 {{.Count}} 条重复
connectors.empty: 尚未配置连接器
connectors.empty.advice: 在配置文件中，用 sources 把数据表、RabbitMQ 或 Kafka 的数据接入队列，用队列的 deliver 把任务投递到 Webhook、RabbitMQ 或 Kafka。
health.up: 正常
health.down: 中断
health.starting: 连接中
health.uncalled: 尚未调用

warning.broker: 消息中间件 {{.Name}} 的连接器已中断
warning.broker.advice: 已持续 {{.Age}}。任务仍在等待，Pawl 会持续重试。
warning.source: 数据源 {{.Name}} 已中断
warning.source.advice: 已持续 {{.Age}}。新数据仍留在原表中，Pawl 会持续重试。
