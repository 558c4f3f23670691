-- Alerts that were raised and that the watch has not yet seen. Raisers only append.
CREATE TABLE IF NOT EXISTS pawl_alert_inbox (
  id          {serial},
  at          BIGINT NOT NULL,
  number      BIGINT NOT NULL,
  quiet_until BIGINT NOT NULL,
  kind        {name} NOT NULL,
  alert_key   {key} NOT NULL,
  subject     {key} NOT NULL,
  path        {key} NOT NULL,
  english     {bytes} NOT NULL,
  chinese     {bytes} NOT NULL
) {table};

-- The log. Only the watch writes it, so its ids commit in order.
CREATE TABLE IF NOT EXISTS pawl_alerts (
  id      {serial},
  at      BIGINT NOT NULL,
  number  BIGINT NOT NULL,
  kind    {name} NOT NULL,
  subject {key} NOT NULL,
  path    {key} NOT NULL,
  english {bytes} NOT NULL,
  chinese {bytes} NOT NULL
) {table};

-- The name is a digest of an alert's kind and key.
CREATE TABLE IF NOT EXISTS pawl_alert_keys (
  name        {key} NOT NULL PRIMARY KEY,
  quiet_until BIGINT NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_alert_keys_until ON pawl_alert_keys (quiet_until);

-- What the watch last saw of a queue.
CREATE TABLE IF NOT EXISTS pawl_alert_queues (
  queue       {name} NOT NULL PRIMARY KEY,
  deaths      BIGINT NOT NULL,
  told_dead   BIGINT NOT NULL,
  told_behind BIGINT NOT NULL,
  paused      BIGINT NOT NULL,
  resumed_at  BIGINT NOT NULL
) {keyed table};

-- How far along the log each destination is.
CREATE TABLE IF NOT EXISTS pawl_alert_destinations (
  name            {name} NOT NULL PRIMARY KEY,
  sent_through    BIGINT NOT NULL,
  offered_through BIGINT NOT NULL,
  bare            BIGINT NOT NULL,
  messages        BIGINT NOT NULL,
  failures        BIGINT NOT NULL,
  succeeded_at    BIGINT NOT NULL,
  failed_at       BIGINT NOT NULL,
  message_id      {name} NOT NULL,
  last_error      {bytes} NOT NULL
) {keyed table};
