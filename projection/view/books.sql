-- The tables behind the reports of finance. Like the others, they hold nothing but what JOURNAL says.

-- Each ledger entry, as the reports count it. A fact never changes, so what is learnt about its entry later is kept here.
-- An entry has several parts if its money turned out to have moved at several times.
CREATE TABLE entries (
  object INTEGER NOT NULL,
  seq INTEGER NOT NULL,          -- of the fact
  part INTEGER NOT NULL,
  facts_row INTEGER NOT NULL,    -- the row of facts that holds it
  type TEXT NOT NULL,
  debit TEXT NOT NULL,
  credit TEXT NOT NULL,
  currency TEXT NOT NULL,
  amount TEXT NOT NULL,
  booked_at INTEGER NOT NULL,
  occurred_at INTEGER NOT NULL,  -- as the fact has it
  moved_at INTEGER,              -- the best known time; null while the fact is right in every respect
  test INTEGER NOT NULL,
  unmarked INTEGER NOT NULL,     -- it is of stored format 1, whose entries do not say whether they are test money
  PRIMARY KEY (object, seq, part)
) WITHOUT ROWID;
CREATE INDEX entries_restated ON entries (seq) WHERE moved_at IS NOT NULL;
CREATE INDEX entries_by_better_time ON entries (moved_at) WHERE moved_at IS NOT NULL;

-- What payers are owed. The object is a charge, or the order whose surplus the charge is.
CREATE TABLE debts (
  object INTEGER NOT NULL,
  source TEXT NOT NULL,
  charge_id TEXT NOT NULL,
  reason TEXT NOT NULL,
  currency TEXT NOT NULL,
  amount TEXT NOT NULL,
  test INTEGER NOT NULL,
  PRIMARY KEY (object, source, charge_id, reason, currency)
) WITHOUT ROWID;

-- In the next three, days are text like 2026-11-03.
CREATE TABLE payouts (
  number INTEGER PRIMARY KEY,
  source TEXT NOT NULL,
  id TEXT NOT NULL,
  status TEXT NOT NULL,
  currency TEXT NOT NULL,
  amount TEXT NOT NULL,
  arrives_on TEXT NOT NULL,
  bank_reference TEXT NOT NULL,
  line_id TEXT NOT NULL,         -- empty until it is matched
  received_on TEXT NOT NULL,
  chosen INTEGER NOT NULL,       -- a person made the match
  rejected TEXT NOT NULL,        -- the lines that a person has ruled out, joined by spaces
  test INTEGER NOT NULL
);
CREATE INDEX payouts_by_reference ON payouts (bank_reference COLLATE NOCASE);

CREATE TABLE bank_lines (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  day TEXT NOT NULL,
  currency TEXT NOT NULL,
  amount TEXT NOT NULL,
  text TEXT NOT NULL,
  account TEXT NOT NULL,
  test INTEGER NOT NULL
);

CREATE TABLE bank_statements (
  number INTEGER PRIMARY KEY,
  currency TEXT NOT NULL,
  first_day TEXT NOT NULL,
  last_day TEXT NOT NULL,
  account TEXT NOT NULL,
  test INTEGER NOT NULL
);
