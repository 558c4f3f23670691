-- The id is the site, a slash and the slug. Status: 0 draft, 1 public, 2 withdrawn.
CREATE TABLE IF NOT EXISTS pawl_site_pages (
  id           {key} NOT NULL,
  site         {name} NOT NULL,
  channel      {key} NOT NULL,
  status       BIGINT NOT NULL,
  published_at BIGINT NOT NULL,
  updated_at   BIGINT NOT NULL,
  title        {bytes} NOT NULL,
  author       {bytes} NOT NULL,
  summary      {bytes} NOT NULL,
  cover        {bytes} NOT NULL,
  source_url   {bytes} NOT NULL,
  PRIMARY KEY (id)
) {keyed table};

CREATE INDEX IF NOT EXISTS pawl_site_pages_site ON pawl_site_pages (site, status, published_at, id);
CREATE INDEX IF NOT EXISTS pawl_site_pages_channel ON pawl_site_pages (site, channel, status, published_at, id);

-- Apart from the pages, so that a list reads no body.
CREATE TABLE IF NOT EXISTS pawl_site_bodies (
  id   {key} NOT NULL,
  html {bytes} NOT NULL,
  PRIMARY KEY (id)
) {table};

CREATE TABLE IF NOT EXISTS pawl_site_channels (
  site    {name} NOT NULL,
  channel {key} NOT NULL,
  PRIMARY KEY (site, channel)
) {keyed table};
