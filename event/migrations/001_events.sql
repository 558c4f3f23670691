-- Times are Unix milliseconds, by the database's clock unless they are an event's own.

CREATE TABLE IF NOT EXISTS pawl_events (
  id        {serial},
  at        BIGINT NOT NULL,
  stored_at BIGINT NOT NULL,
  topic     {name} NOT NULL,
  user_id   {key},
  event_id  {key},
  params    {bytes} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS pawl_events_topic ON pawl_events (topic, at, id);
CREATE INDEX IF NOT EXISTS pawl_events_user ON pawl_events (user_id, at, id) {where user_id IS NOT NULL};

-- A digest of the topic and the id of each event that had one.
CREATE TABLE IF NOT EXISTS pawl_event_ids (
  digest {key} NOT NULL PRIMARY KEY,
  at     BIGINT NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_event_ids_at ON pawl_event_ids (at);

-- A bit for each event that has left a chunk whose job is not done yet.
CREATE TABLE IF NOT EXISTS pawl_event_progress (
  job_id {id},
  gone   {bytes} NOT NULL
) {table};

-- What each transaction changed, until it is folded into pawl_event_rollups.
CREATE TABLE IF NOT EXISTS pawl_event_tallies (
  id           {serial},
  at           BIGINT NOT NULL,
  received     BIGINT NOT NULL,
  repeats      BIGINT NOT NULL,
  waiting      BIGINT NOT NULL,
  delivered    BIGINT NOT NULL,
  -- When the sink last took events, and when it last did so promptly.
  delivered_at BIGINT NOT NULL,
  prompt_at    BIGINT NOT NULL,
  topic        {name} NOT NULL
) {table};

-- Sums of tallies over the minute that begins at a time. Time 0 is all time.
CREATE TABLE IF NOT EXISTS pawl_event_rollups (
  at           BIGINT NOT NULL,
  topic        {name} NOT NULL,
  received     BIGINT NOT NULL,
  repeats      BIGINT NOT NULL,
  waiting      BIGINT NOT NULL,
  delivered    BIGINT NOT NULL,
  delivered_at BIGINT NOT NULL,
  prompt_at    BIGINT NOT NULL,
  PRIMARY KEY (at, topic)
) {keyed table};

-- The topics that were accepted without being listed.
CREATE TABLE IF NOT EXISTS pawl_event_topics (
  topic {name} NOT NULL PRIMARY KEY
) {keyed table};

-- Why each topic's events last had to stay in the buffer.
CREATE TABLE IF NOT EXISTS pawl_event_troubles (
  topic   {name} NOT NULL PRIMARY KEY,
  at      BIGINT NOT NULL,
  message {bytes} NOT NULL
) {keyed table};

-- One row, which is also the lock for adding a topic.
CREATE TABLE IF NOT EXISTS pawl_event_settings (
  id        {id},
  retention BIGINT NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS pawl_event_rejects (
  id     {serial},
  at     BIGINT NOT NULL,
  source {bytes} NOT NULL,
  reason {bytes} NOT NULL,
  body   {bytes} NOT NULL
) {table};

{postgres} ALTER TABLE pawl_event_tallies SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
{postgres} ALTER TABLE pawl_event_rollups SET (fillfactor = 70);
