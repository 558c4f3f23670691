-- A file's name is the hash of its bytes. Its row is written after all of its chunks.
CREATE TABLE IF NOT EXISTS pawl_media (
  name       {name} NOT NULL,
  media_type {name} NOT NULL,
  size       BIGINT NOT NULL,
  PRIMARY KEY (name)
) {keyed table};

CREATE TABLE IF NOT EXISTS pawl_media_chunks (
  id   {name} NOT NULL,
  data {bytes} NOT NULL,
  PRIMARY KEY (id)
) {table};

-- The source is the SHA-256 of an address that the file was fetched from.
CREATE TABLE IF NOT EXISTS pawl_media_sources (
  source {key} NOT NULL,
  name   {name} NOT NULL,
  PRIMARY KEY (source)
) {keyed table};

-- A file is public while it has a row here.
CREATE TABLE IF NOT EXISTS pawl_media_uses (
  shown_by {key} NOT NULL,
  name     {name} NOT NULL,
  PRIMARY KEY (shown_by, name)
) {keyed table};

CREATE INDEX IF NOT EXISTS pawl_media_uses_name ON pawl_media_uses (name);
