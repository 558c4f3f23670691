brokers:
  stream:
    kafka: {seeds: ["${KAFKA_SEED}"]}

orders:
  # Paid orders go out to the topic q.recharge, by order id, and dead ones to q.recharge.dlq too.
  through: {broker: stream, name: q.recharge, prefetch: 16}
  providers:
    topup: {url: "${TOPUP_URL}", secret: "${TOPUP_SECRET}", retry: [1s, 2s]}
