-- One row, once the database has had a buffer outside it.
CREATE TABLE IF NOT EXISTS pawl_event_buffer (
  id          {id},
  name        {name} NOT NULL,
  in_use      BIGINT NOT NULL,
  forgettings BIGINT NOT NULL
) {table};

-- The entries that have lately come in from that buffer.
CREATE TABLE IF NOT EXISTS pawl_event_fed (
  id    {name} NOT NULL PRIMARY KEY,
  topic {name} NOT NULL,
  at    BIGINT NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_event_fed_at ON pawl_event_fed (at);
