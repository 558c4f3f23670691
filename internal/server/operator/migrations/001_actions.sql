-- What people did. Times are Unix milliseconds by the database's clock.
CREATE TABLE IF NOT EXISTS pawl_actions (
  id         {serial},
  at         BIGINT NOT NULL,
  updated_at BIGINT NOT NULL,
  jobs       BIGINT NOT NULL,
  expected   BIGINT NOT NULL,
  status     {name} NOT NULL,
  action     {name} NOT NULL,
  actor      {key} NOT NULL,
  target     {key},
  -- A bulk action's filter, as JSON.
  chosen     {bytes}
) {table};
CREATE INDEX IF NOT EXISTS pawl_actions_target ON pawl_actions (target, id);
CREATE INDEX IF NOT EXISTS pawl_actions_actor ON pawl_actions (actor, id);
