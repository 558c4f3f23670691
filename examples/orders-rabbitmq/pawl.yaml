brokers:
  rabbit:
    rabbitmq: {url: "${RABBITMQ_URL}"}

orders:
  # Paid orders go out to q.recharge, and dead ones to q.recharge.dlq too.
  through: {broker: rabbit, name: q.recharge, prefetch: 16}
  providers:
    topup: {url: "${TOPUP_URL}", secret: "${TOPUP_SECRET}", retry: [1s, 2s]}
