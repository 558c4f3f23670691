-- Times are Unix milliseconds by the database's clock.
-- A name is a machine's name, a NUL and an id.

-- The fingerprint is that of the latest definition. The epoch is random, changes
-- with it, and begins the machine's keys in a shared cache.
CREATE TABLE IF NOT EXISTS pawl_state_machines (
  machine     {name} NOT NULL PRIMARY KEY,
  fingerprint {name} NOT NULL,
  epoch       {name} NOT NULL
) {keyed table};

-- Records. With byte 1 in place of the NUL, a row is the shadow of one in a
-- user's table, and has only its version.
CREATE TABLE IF NOT EXISTS pawl_state_records (
  name       {key} NOT NULL PRIMARY KEY,
  status     {name} NOT NULL,
  version    BIGINT NOT NULL,
  updated_at BIGINT NOT NULL
) {keyed table};

-- The nonce is the report's, by which it finds its change after an unknown commit.
CREATE TABLE IF NOT EXISTS pawl_state_history (
  id          {serial},
  name        {key} NOT NULL,
  version     BIGINT NOT NULL,
  nonce       BIGINT NOT NULL,
  at          BIGINT NOT NULL,
  from_status {name} NOT NULL,
  status      {name} NOT NULL,
  data        {bytes}
) {table};
CREATE INDEX IF NOT EXISTS pawl_state_history_name ON pawl_state_history (name, id);

-- Changes to a table in another database, until it is known whether they committed there.
CREATE TABLE IF NOT EXISTS pawl_state_intents (
  name        {key} NOT NULL,
  version     BIGINT NOT NULL,
  nonce       BIGINT NOT NULL,
  at          BIGINT NOT NULL,
  from_status {name} NOT NULL,
  status      {name} NOT NULL,
  data        {bytes},
  PRIMARY KEY (name, version)
) {keyed table};

-- What each transaction added to the number of records with a status. Upkeep
-- replaces these rows by their sums.
CREATE TABLE IF NOT EXISTS pawl_state_tallies (
  id      {serial},
  machine {name} NOT NULL,
  status  {name} NOT NULL,
  records BIGINT NOT NULL
) {table};

CREATE TABLE IF NOT EXISTS pawl_state_audit (
  id      {serial},
  at      BIGINT NOT NULL,
  machine {name} NOT NULL,
  name    {key} NOT NULL,
  status  {name} NOT NULL,
  outcome {name} NOT NULL,
  message {bytes} NOT NULL
) {table};
CREATE INDEX IF NOT EXISTS pawl_state_audit_machine ON pawl_state_audit (machine, id);
CREATE INDEX IF NOT EXISTS pawl_state_audit_name ON pawl_state_audit (name, id);

-- Each counts transactions from which a node filled the caches. This table
-- sorts last, so a dump that is loaded under running nodes resets it last.
CREATE TABLE IF NOT EXISTS pawl_state_witnesses (
  id      {id},
  commits BIGINT NOT NULL,
  used_at BIGINT NOT NULL,
  machine {name} NOT NULL
) {table};

{postgres} ALTER TABLE pawl_state_records SET (fillfactor = 80);
