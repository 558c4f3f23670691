-- Times are Unix milliseconds by the database's clock, and 0 is never. Amounts are in fen.

CREATE TABLE IF NOT EXISTS pawl_order_products (
  sku        {name} NOT NULL PRIMARY KEY,
  name       {bytes} NOT NULL,
  price      BIGINT NOT NULL,
  pool       {name} NOT NULL,
  provider   {name} NOT NULL,
  inputs     {bytes} NOT NULL,
  is_public  BIGINT NOT NULL,
  updated_at BIGINT NOT NULL
) {keyed table};

-- Ids rise with time. The key begins with a letter for whose it is. The status
-- machine writes status and version. The goods are sealed, and progress is JSON.
CREATE TABLE IF NOT EXISTS pawl_orders (
  id           {name} NOT NULL PRIMARY KEY,
  status       {name} NOT NULL,
  version      BIGINT NOT NULL DEFAULT 0,
  order_key    {key} NOT NULL UNIQUE,
  secret       {name} NOT NULL,
  sku          {name} NOT NULL,
  name         {bytes} NOT NULL,
  amount       BIGINT NOT NULL,
  pool         {name} NOT NULL,
  provider     {name} NOT NULL,
  item         BIGINT NOT NULL,
  pay_with     {name} NOT NULL,
  input        {bytes} NOT NULL,
  return_url   {bytes} NOT NULL,
  created_at   BIGINT NOT NULL,
  expires_at   BIGINT NOT NULL,
  updated_at   BIGINT NOT NULL DEFAULT 0,
  paid_at      BIGINT NOT NULL DEFAULT 0,
  fulfilled_at BIGINT NOT NULL DEFAULT 0,
  goods        {bytes},
  progress     {bytes}
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_orders_status ON pawl_orders (status, id);
CREATE INDEX IF NOT EXISTS pawl_orders_sku ON pawl_orders (sku, id);

-- The id is the channel, a colon and the trade number.
CREATE TABLE IF NOT EXISTS pawl_order_payments (
  id       {key} NOT NULL PRIMARY KEY,
  order_id {name} NOT NULL,
  amount   BIGINT NOT NULL,
  refunded BIGINT NOT NULL,
  role     {name} NOT NULL,
  status   {name} NOT NULL,
  at       BIGINT NOT NULL,
  refunds  {bytes}
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_order_payments_order ON pawl_order_payments (order_id);

CREATE TABLE IF NOT EXISTS pawl_order_events (
  order_id {name} NOT NULL,
  line     BIGINT NOT NULL,
  at       BIGINT NOT NULL,
  kind     {name} NOT NULL,
  status   {name} NOT NULL,
  detail   {bytes} NOT NULL,
  PRIMARY KEY (order_id, line)
) {keyed table};

-- The orders that need a person. Other orders pay nothing for this list.
CREATE TABLE IF NOT EXISTS pawl_order_troubles (
  order_id {name} NOT NULL PRIMARY KEY,
  since    BIGINT NOT NULL
) {keyed table};

-- Unpaid orders from the public form.
CREATE TABLE IF NOT EXISTS pawl_order_visitors (
  order_id {name} NOT NULL PRIMARY KEY,
  address  {name} NOT NULL,
  pool     {name} NOT NULL
) {keyed table};
CREATE INDEX IF NOT EXISTS pawl_order_visitors_address ON pawl_order_visitors (address);

-- One row, whose lock makes batches of visitors' orders take turns.
CREATE TABLE IF NOT EXISTS pawl_order_turn (
  id       {id},
  taken_at BIGINT NOT NULL
) {table};

-- Totals for each quarter of an hour, which every zone's days are made of.
-- Writers that run side by side add to different lanes.
CREATE TABLE IF NOT EXISTS pawl_order_totals (
  quarter   BIGINT NOT NULL,
  lane      BIGINT NOT NULL,
  placed    BIGINT NOT NULL,
  paid      BIGINT NOT NULL,
  fulfilled BIGINT NOT NULL,
  failed    BIGINT NOT NULL,
  closed    BIGINT NOT NULL,
  refunded  BIGINT NOT NULL,
  received  BIGINT NOT NULL,
  returned  BIGINT NOT NULL,
  PRIMARY KEY (quarter, lane)
) {keyed table};

-- The latest refused callbacks.
CREATE TABLE IF NOT EXISTS pawl_order_refusals (
  id       {serial},
  at       BIGINT NOT NULL,
  genuine  BIGINT NOT NULL,
  channel  {name} NOT NULL,
  step     {name} NOT NULL,
  reason   {bytes} NOT NULL,
  order_id {bytes} NOT NULL
) {table};
