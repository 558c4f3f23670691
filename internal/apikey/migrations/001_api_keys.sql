-- The hash is the SHA-256 of the secret, and scopes are separated by spaces.
CREATE TABLE IF NOT EXISTS pawl_api_keys (
  name       {name} NOT NULL,
  hash       {key} NOT NULL,
  scopes     {bytes} NOT NULL,
  created_at BIGINT NOT NULL,
  PRIMARY KEY (name)
) {keyed table};

-- Console sessions and sign-in links. The hash is the SHA-256 of the token, and
-- the proof ties the token to the secret of the key that it stands for.
CREATE TABLE IF NOT EXISTS pawl_sessions (
  hash       {key} NOT NULL,
  key_name   {name} NOT NULL,
  proof      {key} NOT NULL,
  expires_at BIGINT NOT NULL,
  PRIMARY KEY (hash)
) {keyed table};
