-- One row, once anything is sealed: what tells the secret key from any other.
CREATE TABLE IF NOT EXISTS pawl_secret_key (
  id          {id},
  fingerprint {name} NOT NULL
) {table};
