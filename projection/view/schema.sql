-- Rows hold nothing but what JOURNAL says, so two views of one journal are equal row for row.
-- Times are Unix microseconds. Amounts are decimal text, and SQL never computes with them.

CREATE TABLE head (
  only INTEGER PRIMARY KEY CHECK (only = 1),
  head TEXT NOT NULL,
  complete INTEGER NOT NULL, -- it has reached the journal's end at least once
  edited INTEGER NOT NULL    -- somebody deleted a row that the fold relies on
);
INSERT INTO head VALUES (1, '{}', 0, 0);

CREATE TABLE objects (
  number INTEGER PRIMARY KEY,
  source TEXT NOT NULL,
  kind TEXT NOT NULL,
  id TEXT NOT NULL,
  status TEXT NOT NULL, -- empty if the object is not shown
  order_ref TEXT,       -- null for an order, whose id it is
  order_key INTEGER,    -- see orderKey; an order has one only while it has no charge to be found by
  customer_id TEXT,
  subscription_id TEXT,
  customer_ref TEXT,    -- its own; for a provider's customer, the user that it is linked to
  names_customer INTEGER NOT NULL, -- customer_ref is from its metadata, so nothing that it inherits counts
  amount TEXT,          -- see sortable
  negative INTEGER NOT NULL,
  currency TEXT,
  test INTEGER NOT NULL,
  provider_at INTEGER,
  doubt INTEGER NOT NULL,
  doubt_since INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  state BLOB NOT NULL   -- JSON, packed
);

CREATE TABLE aliases (
  alias TEXT NOT NULL,
  object INTEGER NOT NULL,
  PRIMARY KEY (alias, object)
) WITHOUT ROWID;

CREATE TABLE declines (
  object INTEGER NOT NULL,
  seq INTEGER NOT NULL, -- of the fact
  PRIMARY KEY (object, seq)
) WITHOUT ROWID;

CREATE TABLE disputes (
  object INTEGER NOT NULL,
  dispute TEXT NOT NULL,
  open INTEGER NOT NULL,
  respond_by INTEGER,  -- null if no answer is awaited
  PRIMARY KEY (object, dispute)
) WITHOUT ROWID;

-- See marks.go.
CREATE TABLE marks (
  mark TEXT NOT NULL,
  scope TEXT NOT NULL,
  at INTEGER NOT NULL,
  object INTEGER NOT NULL,
  detail TEXT NOT NULL,
  PRIMARY KEY (mark, scope, at, object)
) WITHOUT ROWID;
CREATE INDEX marks_by_object ON marks (object);

CREATE TABLE mark_counts (
  mark TEXT NOT NULL,
  scope TEXT NOT NULL,
  detail TEXT NOT NULL,
  objects INTEGER NOT NULL,
  PRIMARY KEY (mark, scope, detail)
) WITHOUT ROWID;
CREATE TRIGGER mark_added AFTER INSERT ON marks WHEN new.scope != '' BEGIN
  INSERT INTO mark_counts VALUES (new.mark, new.scope, new.detail, 1) ON CONFLICT DO UPDATE SET objects = objects + 1;
END;
CREATE TRIGGER mark_removed AFTER DELETE ON marks WHEN old.scope != '' BEGIN
  UPDATE mark_counts SET objects = objects - 1 WHERE mark = old.mark AND scope = old.scope AND detail = old.detail;
  DELETE FROM mark_counts WHERE mark = old.mark AND scope = old.scope AND detail = old.detail AND objects = 0;
END;

-- The events that were ignored for a cause with a code.
CREATE TABLE ignored (
  source TEXT NOT NULL,
  code TEXT NOT NULL,
  type TEXT NOT NULL,
  events INTEGER NOT NULL,
  last_at INTEGER NOT NULL,
  reason TEXT NOT NULL,
  PRIMARY KEY (source, code, type)
) WITHOUT ROWID;

CREATE TABLE events (
  seq INTEGER PRIMARY KEY, -- negative once EVENTS has lost it
  source TEXT NOT NULL,
  id TEXT NOT NULL,
  origin TEXT NOT NULL,
  type TEXT NOT NULL,
  outcome TEXT NOT NULL,
  reason TEXT NOT NULL,
  changes BLOB,            -- what an applied event did, packed; it continues the reason
  code TEXT,
  object INTEGER NOT NULL, -- 0 if it was not known; then the next two hold what the event named
  kind TEXT,
  object_id TEXT,
  occurred_at INTEGER NOT NULL,
  booked_at INTEGER NOT NULL,
  resendable INTEGER NOT NULL -- a resend with its id is folded, and is no duplicate
);

-- The objects that an event spoke of beside its own.
CREATE TABLE mentions (
  object INTEGER NOT NULL,
  seq INTEGER NOT NULL,
  PRIMARY KEY (object, seq)
) WITHOUT ROWID;

-- A row holds all the facts of one event about one object. They repeat each other, so together they are small and cheap to write.
CREATE TABLE facts (
  seq INTEGER PRIMARY KEY, -- of the last of them
  object INTEGER NOT NULL,
  version INTEGER NOT NULL,
  type_set INTEGER NOT NULL, -- a checksum of their source and types
  booked_at INTEGER NOT NULL,
  occurred_from INTEGER,   -- the first and last time of the ledger entries among them, if there are any
  occurred_to INTEGER,
  body BLOB NOT NULL       -- their JSON, one to a line, packed
);

-- The few sets that hold each type of fact.
CREATE TABLE type_sets (
  type TEXT NOT NULL,
  source TEXT NOT NULL,
  type_set INTEGER NOT NULL,
  PRIMARY KEY (type, source, type_set)
) WITHOUT ROWID;

CREATE TABLE reviews (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  object INTEGER NOT NULL,
  source TEXT NOT NULL,
  reason TEXT NOT NULL,
  open INTEGER NOT NULL,
  closed_seq INTEGER,
  body BLOB NOT NULL
);

CREATE TABLE asks (
  source TEXT NOT NULL,
  type TEXT NOT NULL,
  id TEXT NOT NULL,
  asked_at INTEGER NOT NULL,
  PRIMARY KEY (source, type, id)
) WITHOUT ROWID;

-- The figures of the objects that are transactions. A manual entry has no cause, and its amount is its net.
CREATE TABLE transactions (
  number INTEGER PRIMARY KEY,
  source TEXT NOT NULL,
  id TEXT NOT NULL,
  cause TEXT NOT NULL,
  category TEXT NOT NULL,
  currency TEXT NOT NULL,
  amount TEXT NOT NULL,
  fee TEXT NOT NULL,
  tax TEXT NOT NULL,
  original TEXT NOT NULL,
  original_currency TEXT NOT NULL, -- empty if nothing was converted
  charge_id TEXT,
  payout_id TEXT,
  occurred_at INTEGER NOT NULL,
  test INTEGER NOT NULL
);

-- As totals, by the hour of provider time, and with no sums for all time.
CREATE TABLE provider_totals (
  hour INTEGER NOT NULL,
  source TEXT NOT NULL,
  currency TEXT NOT NULL,
  type TEXT NOT NULL,
  debit TEXT NOT NULL,
  credit TEXT NOT NULL,
  test INTEGER NOT NULL,
  amount TEXT NOT NULL,
  entries INTEGER NOT NULL,
  PRIMARY KEY (hour, source, currency, type, debit, credit, test)
) WITHOUT ROWID;

-- When the entries of each hour of provider time were booked, which saves an index on the facts.
CREATE TABLE provider_hours (
  hour INTEGER PRIMARY KEY,
  first_booked INTEGER NOT NULL,
  last_booked INTEGER NOT NULL
);

-- In these two, hour 0 holds the sums for all time.
CREATE TABLE totals (
  hour INTEGER NOT NULL,
  source TEXT NOT NULL,
  currency TEXT NOT NULL,
  type TEXT NOT NULL,
  debit TEXT NOT NULL,
  credit TEXT NOT NULL,
  test INTEGER NOT NULL,
  amount TEXT NOT NULL,
  entries INTEGER NOT NULL,
  PRIMARY KEY (hour, source, currency, type, debit, credit, test)
) WITHOUT ROWID;

CREATE TABLE activity (
  hour INTEGER NOT NULL,
  source TEXT NOT NULL,
  origin TEXT NOT NULL,
  outcome TEXT NOT NULL,
  events INTEGER NOT NULL,
  last_at INTEGER NOT NULL,
  PRIMARY KEY (hour, source, origin, outcome)
) WITHOUT ROWID;

-- Without its row, an object would be booked again as new.
CREATE TRIGGER object_deleted AFTER DELETE ON objects BEGIN UPDATE head SET edited = 1; END;
CREATE TRIGGER event_deleted AFTER DELETE ON events BEGIN UPDATE head SET edited = 1; END;
