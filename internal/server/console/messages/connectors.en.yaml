nav.connectors: Connectors
connectors.lead: The counts of what was moved, and the status of brokers and webhooks, are those of the node that serves this page. Lag and dead letters cover all nodes.
connectors.source: Sources
connectors.source.name: Source
connectors.source.place: From
connectors.source.moved: Taken in
connectors.delivery: Deliveries
connectors.delivery.name: Queue
connectors.delivery.place: To
connectors.delivery.moved: Delivered
connectors.kind.webhook: Webhook
connectors.kind.table: Table
connectors.kind.rabbitmq: RabbitMQ
connectors.kind.kafka: Kafka
connectors.last_error: Last error
connectors.withheld: Only an admin sees this error, which may quote SQL.
connectors.lag: Lag
connectors.lag.unknown: Not known at present
connectors.oldest: oldest {{.Age}}
connectors.for: for {{.Age}}
connectors.repeats:
  one: and a repeat
  other: and {{.Count}} repeats
connectors.empty: No connectors
connectors.empty.advice: In the configuration file, sources fills queues from a table, RabbitMQ or Kafka, and a queue's deliver sends its jobs to a webhook, RabbitMQ or Kafka.
health.up: Working
health.down: Down
health.starting: Connecting
health.uncalled: Not tried

warning.broker: A connector to the broker {{.Name}} is down
warning.broker.advice: It has been for {{.Age}}. Its work waits, and Pawl keeps trying.
warning.source: The source {{.Name}} is down
warning.source.advice: It has been for {{.Age}}. New rows wait in their table, and Pawl keeps trying.
