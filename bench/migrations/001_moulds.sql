-- Rows from which the console suite copies its jobs.
CREATE TABLE IF NOT EXISTS moulds (
  n        {id},
  state    BIGINT NOT NULL,
  queue    {name} NOT NULL,
  cause    {key},
  job_key  {key},
  key_name {key},
  payload  {bytes}
) {table};
