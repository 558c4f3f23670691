-- Times are Unix microseconds by the database's clock.

-- Locks that are held, or were a short while ago. That keeps it small enough to need no index.
CREATE TABLE IF NOT EXISTS pawl_locks (
  name        {key} NOT NULL PRIMARY KEY,
  fence       BIGINT NOT NULL,
  acquired_at BIGINT NOT NULL,
  -- When the last hold ends, or ended.
  expires_at  BIGINT NOT NULL,
  owner       {key},
  -- A JSON array with each level's token, ttl and end.
  holds       {bytes}
) {keyed table};

-- One row, with the highest fence that was removed from pawl_locks.
CREATE TABLE IF NOT EXISTS pawl_lock_floor (
  id    {id},
  fence BIGINT NOT NULL
) {table};

-- The highest fence that a transaction has used. Callers' transactions lock
-- these rows, so they are apart from those that renewals write.
CREATE TABLE IF NOT EXISTS pawl_lock_fences (
  name  {key} NOT NULL PRIMARY KEY,
  fence BIGINT NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_lock_fences_age ON pawl_lock_fences (fence);
