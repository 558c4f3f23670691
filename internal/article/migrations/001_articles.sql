-- Times are Unix milliseconds by the database's clock.

-- The log: one row an article. What no query chooses by is JSON in details.
CREATE TABLE IF NOT EXISTS pawl_articles (
  id         {serial},
  account    {name} NOT NULL,
  status     BIGINT NOT NULL,
  cause      {name} NOT NULL,
  -- The one job that may move the row on. Any other job for it is stale.
  job        BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  updated_at BIGINT NOT NULL,
  -- When its page may be read again, or 0 for never.
  check_at   BIGINT NOT NULL,
  details    {bytes}
) {table};
CREATE INDEX IF NOT EXISTS pawl_articles_status ON pawl_articles (account, status, id);
CREATE INDEX IF NOT EXISTS pawl_articles_created ON pawl_articles (created_at);
CREATE INDEX IF NOT EXISTS pawl_articles_check ON pawl_articles (account, check_at);

-- Every infoId that an article has had: one for its identity, and one for each short link.
CREATE TABLE IF NOT EXISTS pawl_article_names (
  info_id    {name} NOT NULL PRIMARY KEY,
  article_id BIGINT NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_article_names_article ON pawl_article_names (article_id);

-- The clean text, whose media still have their original addresses.
CREATE TABLE IF NOT EXISTS pawl_article_texts (
  id      {id},
  heading {bytes},
  html    {bytes}
) {table};

CREATE TABLE IF NOT EXISTS pawl_article_accounts (
  name     {name} NOT NULL PRIMARY KEY,
  disabled BIGINT NOT NULL,
  biz      {name} NOT NULL,
  -- 1 while biz rests on a callback that was not authenticated.
  guessed  BIGINT NOT NULL,
  -- How many scans of the published list have been asked for.
  asked    BIGINT NOT NULL,
  progress {bytes}
) {keyed table};

CREATE TABLE IF NOT EXISTS pawl_article_setups (
  id       {serial},
  account  {name} NOT NULL,
  source   {name} NOT NULL,
  settings {bytes},
  UNIQUE (account, source)
) {table};

-- Uses of a daily allowance. Days are counted in China.
CREATE TABLE IF NOT EXISTS pawl_article_quotas (
  name {key} NOT NULL PRIMARY KEY,
  day  BIGINT NOT NULL,
  used BIGINT NOT NULL
) {keyed table};

-- What an operator should know now. A row goes when its trouble ends.
CREATE TABLE IF NOT EXISTS pawl_article_warnings (
  name     {key} NOT NULL PRIMARY KEY,
  account  {name} NOT NULL,
  kind     {name} NOT NULL,
  detail   {bytes},
  times    BIGINT NOT NULL,
  first_at BIGINT NOT NULL,
  last_at  BIGINT NOT NULL
) {keyed table};
