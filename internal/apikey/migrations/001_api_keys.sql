-- The hash is the SHA-256 of the secret, and scopes are separated by spaces.
CREATE TABLE IF NOT EXISTS pawl_api_keys (
  name       {name} NOT NULL,
  hash       {key} NOT NULL,
  scopes     {bytes} NOT NULL,
  created_at BIGINT NOT NULL,
  PRIMARY KEY (name)
) {keyed table};
