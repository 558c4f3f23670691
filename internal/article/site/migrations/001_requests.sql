-- Requests to create something on a site that would make it twice if asked twice.
-- The id is a hash of the site and the thing. sent_at is 0 once the outcome is known.
CREATE TABLE IF NOT EXISTS pawl_site_requests (
  id      {key} NOT NULL,
  sent_at BIGINT NOT NULL,
  PRIMARY KEY (id)
) {keyed table};
