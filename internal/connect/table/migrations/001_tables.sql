-- How far each table source has come. Only its poll changes the progress.
CREATE TABLE IF NOT EXISTS pawl_table_sources (
  name     {name} NOT NULL PRIMARY KEY,
  -- The table and the key column, which give the ledger's keys their meaning.
  rows_of  {key} NOT NULL,
  progress {bytes} NOT NULL
) {keyed table};

-- A feed is one source into one queue.
CREATE TABLE IF NOT EXISTS pawl_table_feeds (
  id       {serial},
  source   {name} NOT NULL,
  queue    {name} NOT NULL,
  -- Counts the pages that have been passed over, and fences the next.
  steps    BIGINT NOT NULL,
  -- NULL once the feed has started.
  passing  {bytes},
  UNIQUE (source, queue)
) {table};

-- Every row that a feed has made a job for, or passed over.
CREATE TABLE IF NOT EXISTS pawl_table_ledger (
  feed       BIGINT NOT NULL,
  row_key    {key} NOT NULL,
  -- The row's latest job, or 0 if it was passed over, and how many it has had.
  job_id     BIGINT NOT NULL,
  jobs       BIGINT NOT NULL,
  -- The claim of that job that last wrote here.
  fence      BIGINT NOT NULL,
  -- 1 if the row did not match at the job's turn.
  withdrawn  BIGINT NOT NULL,
  -- Since when polls look at the row by its key, or 0.
  watched_at BIGINT NOT NULL,
  -- The version that the job was last handed out with, or is waiting with.
  stamp      {key} NOT NULL,
  -- With the feed first, PostgreSQL would scan all of one that its statistics have not seen yet.
  PRIMARY KEY (row_key, feed)
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_table_ledger_watched ON pawl_table_ledger (feed, watched_at) {where watched_at > 0};

-- The last write-back that changed a row's version. Its stamps before and after both stand for another.
CREATE TABLE IF NOT EXISTS pawl_table_echoes (
  source       {name} NOT NULL,
  row_key      {key} NOT NULL,
  -- 1 until a write to another database is known to have committed.
  pending      BIGINT NOT NULL,
  stamp_before {key} NOT NULL,
  stamp_after  {key} NOT NULL,
  stands_for   {key} NOT NULL,
  PRIMARY KEY (row_key, source)
) {keyed table};
