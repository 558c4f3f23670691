-- Times are Unix milliseconds by the database's clock.
-- States: 1 waiting, 2 blocked, 3 ready, 4 running, 5 done, 6 dead, 7 cancelled.

-- Jobs that are waiting, blocked, ready or running.
CREATE TABLE IF NOT EXISTS pawl_jobs (
  id          {serial},
  state       BIGINT NOT NULL,
  -- A ready job's place in its queue, and otherwise 0.
  turn        BIGINT NOT NULL,
  -- When a waiting job is due, and otherwise 0.
  wake_at     BIGINT NOT NULL,
  priority    BIGINT NOT NULL,
  attempts    BIGINT NOT NULL DEFAULT 0,
  -- Counts claims, and unlike attempts never goes down.
  fence       BIGINT NOT NULL DEFAULT 0,
  -- The holder's secret while the job runs, and otherwise 0.
  token       BIGINT NOT NULL DEFAULT 0,
  lease       BIGINT NOT NULL DEFAULT 0,
  lease_until BIGINT NOT NULL DEFAULT 0,
  started_at  BIGINT NOT NULL DEFAULT 0,
  run_at      BIGINT NOT NULL,
  created_at  BIGINT NOT NULL,
  -- Random, so that the job's idempotency key is unique beyond this database.
  nonce       BIGINT NOT NULL,
  queue       {name} NOT NULL,
  job_key     {key},
  -- The name of the job's line, if it has a group or a merge key.
  line        {key},
  worker      {key},
  trace       {key},
  -- NULL if it is in pawl_payloads.
  payload     {bytes}
) {table};
CREATE INDEX IF NOT EXISTS pawl_jobs_turn ON pawl_jobs (state, queue, turn, id);
CREATE INDEX IF NOT EXISTS pawl_jobs_wake ON pawl_jobs (wake_at) {where wake_at > 0};

-- Jobs that are done, dead or cancelled.
CREATE TABLE IF NOT EXISTS pawl_finished (
  id          {id},
  state       BIGINT NOT NULL,
  priority    BIGINT NOT NULL,
  attempts    BIGINT NOT NULL,
  fence       BIGINT NOT NULL,
  token       BIGINT NOT NULL,
  started_at  BIGINT NOT NULL,
  finished_at BIGINT NOT NULL,
  run_at      BIGINT NOT NULL,
  created_at  BIGINT NOT NULL,
  nonce       BIGINT NOT NULL,
  queue       {name} NOT NULL,
  cause       {key},
  job_key     {key},
  line        {key},
  worker      {key},
  trace       {key},
  result      {bytes},
  payload     {bytes}
) {table};
CREATE INDEX IF NOT EXISTS pawl_finished_queue ON pawl_finished (state, queue, id);

-- Large payloads, which stay here while their jobs change and move.
CREATE TABLE IF NOT EXISTS pawl_payloads (
  job_id  {id},
  payload {bytes} NOT NULL
) {table};

-- The name is the queue, a NUL and the key.
CREATE TABLE IF NOT EXISTS pawl_keys (
  name   {key} NOT NULL PRIMARY KEY,
  job_id BIGINT NOT NULL,
  digest {key} NOT NULL
) {keyed table};

-- One row for each failed attempt. The token recognises a repeated report.
CREATE TABLE IF NOT EXISTS pawl_errors (
  job_id     BIGINT NOT NULL,
  fence      BIGINT NOT NULL,
  attempt    BIGINT NOT NULL,
  token      BIGINT NOT NULL,
  started_at BIGINT NOT NULL,
  failed_at  BIGINT NOT NULL,
  worker     {key} NOT NULL,
  message    {bytes} NOT NULL,
  PRIMARY KEY (job_id, fence)
) {keyed table};

-- A line is the jobs of one group, or of one merge key. Its row is its lock.
CREATE TABLE IF NOT EXISTS pawl_lines (
  name {key} NOT NULL PRIMARY KEY,
  head BIGINT NOT NULL
) {keyed table};

-- The blocked jobs of each line.
CREATE TABLE IF NOT EXISTS pawl_blocked (
  job_id {id},
  line   {key} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS pawl_blocked_line ON pawl_blocked (line, job_id);

-- Lines that a caller's transaction joined without locking them.
CREATE TABLE IF NOT EXISTS pawl_line_requests (
  id   {serial},
  line {key} NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS pawl_queues (
  name       {name} NOT NULL PRIMARY KEY,
  paused     BIGINT NOT NULL DEFAULT 0,
  -- When the current outage began, and otherwise 0.
  down_since BIGINT NOT NULL DEFAULT 0,
  down_until BIGINT NOT NULL DEFAULT 0,
  down_error {bytes},
  settings   {bytes},
  -- Recent claims, for the rate limit.
  grants     {bytes}
) {keyed table};

-- What each transaction changed, until it is folded into pawl_rollups.
CREATE TABLE IF NOT EXISTS pawl_tallies (
  id        {serial},
  at        BIGINT NOT NULL,
  waiting   BIGINT NOT NULL,
  blocked   BIGINT NOT NULL,
  ready     BIGINT NOT NULL,
  running   BIGINT NOT NULL,
  done      BIGINT NOT NULL,
  dead      BIGINT NOT NULL,
  cancelled BIGINT NOT NULL,
  enqueued  BIGINT NOT NULL,
  started   BIGINT NOT NULL,
  waited    BIGINT NOT NULL,
  succeeded BIGINT NOT NULL,
  failed    BIGINT NOT NULL,
  died      BIGINT NOT NULL DEFAULT 0,
  queue     {name} NOT NULL
) {table};

-- Sums of tallies over the span that begins at a time. Span 0 is all time.
CREATE TABLE IF NOT EXISTS pawl_rollups (
  span      BIGINT NOT NULL,
  at        BIGINT NOT NULL,
  queue     {name} NOT NULL,
  waiting   BIGINT NOT NULL,
  blocked   BIGINT NOT NULL,
  ready     BIGINT NOT NULL,
  running   BIGINT NOT NULL,
  done      BIGINT NOT NULL,
  dead      BIGINT NOT NULL,
  cancelled BIGINT NOT NULL,
  enqueued  BIGINT NOT NULL,
  started   BIGINT NOT NULL,
  waited    BIGINT NOT NULL,
  succeeded BIGINT NOT NULL,
  failed    BIGINT NOT NULL,
  died      BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (span, at, queue)
) {keyed table};

CREATE TABLE IF NOT EXISTS pawl_schedules (
  name    {name} NOT NULL PRIMARY KEY,
  -- 0 while the schedule is paused.
  next_at BIGINT NOT NULL,
  last_at BIGINT NOT NULL,
  rule    {bytes} NOT NULL,
  payload {bytes} NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_schedules_next ON pawl_schedules (next_at);

CREATE TABLE IF NOT EXISTS pawl_nodes (
  id      {name} NOT NULL PRIMARY KEY,
  seen_at BIGINT NOT NULL,
  about   {bytes} NOT NULL
) {keyed table};

-- These tables turn over far faster than the default thresholds expect.
{postgres} ALTER TABLE pawl_jobs SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
{postgres} ALTER TABLE pawl_blocked SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
{postgres} ALTER TABLE pawl_lines SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0);
-- Compressing a payload takes far longer than writing it.
{postgres} ALTER TABLE pawl_payloads ALTER COLUMN payload SET STORAGE EXTERNAL;
{postgres} ALTER TABLE pawl_rollups SET (fillfactor = 70);
