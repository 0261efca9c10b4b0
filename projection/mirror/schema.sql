-- A column takes the JSON field of its name from the object, entry or review. docs/mirror.md describes them.

CREATE TABLE IF NOT EXISTS progress (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  format integer NOT NULL,
  commit_id text NOT NULL DEFAULT '',
  head jsonb NOT NULL DEFAULT '{}',
  writer text NOT NULL DEFAULT '',
  booked_through timestamptz,
  checked_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE IF NOT EXISTS charges (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  settlement text,
  currency text,
  amount numeric,
  amount_received numeric,
  amount_refunded numeric,
  amount_disputed numeric,
  order_ref text,
  customer_id text,
  invoice_id text,
  subscription_id text,
  paid_at timestamptz,
  aliases text[],
  disputes jsonb,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS charges_by_id ON charges (id, source);
CREATE INDEX IF NOT EXISTS charges_by_order ON charges (order_ref);

CREATE TABLE IF NOT EXISTS orders (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  currency text,
  amount numeric,
  amount_paid numeric,
  members jsonb,
  surplus jsonb,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS orders_by_id ON orders (id);

CREATE TABLE IF NOT EXISTS subscriptions (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  currency text,
  amount numeric,
  order_ref text,
  customer_id text,
  items jsonb,
  renewals integer NOT NULL,
  current_period_end timestamptz,
  trial_end timestamptz,
  cancel_at timestamptz,
  collection_paused boolean NOT NULL,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS subscriptions_by_id ON subscriptions (id, source);

CREATE TABLE IF NOT EXISTS payouts (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  currency text,
  amount numeric,
  arrives_at timestamptz,
  bank_reference text,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS payouts_by_id ON payouts (id, source);

CREATE TABLE IF NOT EXISTS transactions (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  cause text,
  category text,
  currency text,
  amount numeric,
  fee numeric,
  tax numeric,
  net numeric,
  original jsonb,
  charge_id text,
  payout_id text,
  occurred_at timestamptz,
  note text,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS transactions_by_charge ON transactions (charge_id);
CREATE INDEX IF NOT EXISTS transactions_by_payout ON transactions (payout_id);

CREATE TABLE IF NOT EXISTS entries (
  seq bigint PRIMARY KEY,
  id text NOT NULL UNIQUE,
  source text NOT NULL,
  test boolean NOT NULL,
  type text NOT NULL,
  object_id text NOT NULL,
  amount numeric NOT NULL CHECK (amount > 0),
  currency text NOT NULL,
  debit text NOT NULL,
  credit text NOT NULL,
  category text,
  occurred_at timestamptz NOT NULL,
  booked_at timestamptz NOT NULL,
  event_id text NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_object ON entries (object_id);
CREATE INDEX IF NOT EXISTS entries_by_time ON entries (booked_at);

CREATE TABLE IF NOT EXISTS reviews (
  id text PRIMARY KEY,
  source text NOT NULL,
  test boolean NOT NULL,
  kind text NOT NULL,
  object_id text NOT NULL,
  reason text NOT NULL,
  detail text NOT NULL,
  can_accept boolean NOT NULL,
  opened_at timestamptz NOT NULL,
  action text,
  resolved_by text,
  note text,
  resolved_at timestamptz
);

CREATE TABLE IF NOT EXISTS customers (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  access jsonb,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);
CREATE INDEX IF NOT EXISTS customers_by_id ON customers (id);

CREATE TABLE IF NOT EXISTS cash_balances (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  id text NOT NULL,
  test boolean NOT NULL,
  status text NOT NULL,
  currency text,
  amount numeric,
  customer_id text,
  version integer NOT NULL,
  updated_at timestamptz NOT NULL
);

CREATE TABLE IF NOT EXISTS links (
  number bigint PRIMARY KEY,
  source text NOT NULL,
  customer_id text NOT NULL,
  customer_ref text NOT NULL
);

CREATE TABLE IF NOT EXISTS movements (
  number bigint NOT NULL,
  source text NOT NULL,
  kind text NOT NULL,
  object_id text NOT NULL,
  test boolean NOT NULL,
  type text NOT NULL,
  currency text NOT NULL,
  amount numeric NOT NULL,
  moved_at timestamptz
);
CREATE INDEX IF NOT EXISTS movements_by_number ON movements (number);

-- Format 2 added these. Adding them, instead of making the tables again, keeps the merchant's grants and views.
ALTER TABLE orders
  ADD IF NOT EXISTS released boolean,
  ADD IF NOT EXISTS hold text,
  ADD IF NOT EXISTS customer_ref text,
  ADD IF NOT EXISTS metadata jsonb;
ALTER TABLE charges
  ADD IF NOT EXISTS hold text,
  ADD IF NOT EXISTS customer_ref text,
  ADD IF NOT EXISTS metadata jsonb,
  ADD IF NOT EXISTS tax numeric;
ALTER TABLE subscriptions
  ADD IF NOT EXISTS access boolean,
  ADD IF NOT EXISTS access_until timestamptz,
  ADD IF NOT EXISTS customer_ref text,
  ADD IF NOT EXISTS metadata jsonb,
  ADD IF NOT EXISTS "interval" text,
  ADD IF NOT EXISTS interval_count integer,
  ADD IF NOT EXISTS started_at timestamptz,
  ADD IF NOT EXISTS ended_at timestamptz;
ALTER TABLE payouts ADD IF NOT EXISTS received_on date;
-- An entry of stored format 1 does not say whether it is test money, so it follows its object.
ALTER TABLE entries ADD IF NOT EXISTS unmarked boolean;
CREATE INDEX IF NOT EXISTS reviews_by_object ON reviews (object_id);

CREATE OR REPLACE VIEW balances AS
SELECT source, test, account, currency, sum(change) AS balance
FROM entries, LATERAL (VALUES (debit, amount), (credit, -amount)) AS sides (account, change)
GROUP BY source, test, account, currency;
