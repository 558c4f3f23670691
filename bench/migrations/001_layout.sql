-- The layout suite's tables. States: 3 ready, 4 running.

-- Inline: the payload is in the live row, and moves when the job ends.
CREATE TABLE IF NOT EXISTS inline_live (
  id      {id},
  state   BIGINT NOT NULL,
  token   BIGINT NOT NULL DEFAULT 0,
  queue   {name} NOT NULL,
  payload {bytes} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS inline_claim ON inline_live (state, queue, id);
CREATE TABLE IF NOT EXISTS inline_done (
  id      {id},
  token   BIGINT NOT NULL,
  queue   {name} NOT NULL,
  payload {bytes} NOT NULL
) {table};

-- Split: the payload is written once, and only narrow rows move.
CREATE TABLE IF NOT EXISTS split_jobs (
  id      {id},
  payload {bytes} NOT NULL
) {table};
CREATE TABLE IF NOT EXISTS split_live (
  id    {id},
  state BIGINT NOT NULL,
  token BIGINT NOT NULL DEFAULT 0,
  queue {name} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS split_claim ON split_live (state, queue, id);
CREATE TABLE IF NOT EXISTS split_done (
  id    {id},
  token BIGINT NOT NULL,
  queue {name} NOT NULL
) {table};
