-- Times are Unix milliseconds by the database's clock.

CREATE TABLE IF NOT EXISTS pawl_stock_pools (
  name      {name} NOT NULL PRIMARY KEY,
  low_below BIGINT NOT NULL
) {keyed table};

-- Written once. The digest is keyed, and unique across all pools.
CREATE TABLE IF NOT EXISTS pawl_stock_secrets (
  id       {serial},
  digest   {key} NOT NULL UNIQUE,
  sealed   {bytes} NOT NULL,
  added_at BIGINT NOT NULL
) {table};

-- What changes about an item, whose id is its secret's. The place is the status
-- times 2^56 plus the id, so a pool's items of one status are one range of the
-- index, in an order that no other index can serve.
CREATE TABLE IF NOT EXISTS pawl_stock_items (
  id         {id},
  pool       {name} NOT NULL,
  place      BIGINT NOT NULL,
  owner      {key} NOT NULL,
  changed_at BIGINT NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS pawl_stock_items_place ON pawl_stock_items (pool, place);

-- What each transaction added to a pool's counts. Upkeep replaces these rows by their sums.
CREATE TABLE IF NOT EXISTS pawl_stock_tallies (
  id      {serial},
  pool    {name} NOT NULL,
  items   BIGINT NOT NULL,
  sold    BIGINT NOT NULL,
  retired BIGINT NOT NULL
) {table};

-- One row, whose lock makes imports and removals take turns.
CREATE TABLE IF NOT EXISTS pawl_stock_turn (
  id       {id},
  taken_at BIGINT NOT NULL
) {table};
