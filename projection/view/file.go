package view

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"github.com/segmentio/encoding/json"
	_ "modernc.org/sqlite" // the driver

	"github.com/paystate/paystate/projection/internal/journal"
)

// format is the schema's version. A view of any other is rebuilt from JOURNAL, so it needs no migration.
const format = 11

const maxReaders, maxQuickReaders = 8, 4

// The sizes are in KiB, and the driver's allocator takes twice as much.
const smallCache, largeCache = "cache_size(-8192)", "cache_size(-32768)"

//go:embed schema.sql
var schema string

const objectsByID = "CREATE UNIQUE INDEX IF NOT EXISTS objects_by_id ON objects (id, source, kind);"

// foldIndexes are what the fold looks up. The unique ones are a second guard against counting twice.
const foldIndexes = objectsByID + `
CREATE UNIQUE INDEX IF NOT EXISTS events_by_id ON events (id, source, resendable * seq) WHERE outcome != 'duplicate';
CREATE INDEX IF NOT EXISTS events_by_object ON events (object);
CREATE INDEX IF NOT EXISTS events_without_object ON events (object_id) WHERE object = 0;`

// queryIndexes serve every list. One on (source, x) also serves a filter on either alone, as both have few values.
// Amounts and times ride along in objects_by_status, for the filters that match too much for an index of their own.
// Facts folded from a stale state would repeat a version.
const queryIndexes = `
CREATE UNIQUE INDEX IF NOT EXISTS facts_by_object ON facts (object, version);
CREATE INDEX IF NOT EXISTS facts_by_types ON facts (type_set);
CREATE INDEX IF NOT EXISTS events_by_outcome ON events (source, outcome);
CREATE INDEX IF NOT EXISTS objects_by_status ON objects (source, kind, status, number, amount, currency, provider_at);
CREATE INDEX IF NOT EXISTS objects_by_order ON objects (order_key, order_ref) WHERE order_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_subscription ON objects (subscription_id) WHERE subscription_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_customer ON objects (customer_id) WHERE customer_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_customer_ref ON objects (customer_ref, kind) WHERE customer_ref IS NOT NULL;
CREATE INDEX IF NOT EXISTS objects_by_amount ON objects (kind, amount) WHERE amount IS NOT NULL;
CREATE INDEX IF NOT EXISTS disputes_by_id ON disputes (dispute);
CREATE INDEX IF NOT EXISTS disputes_open ON disputes (respond_by) WHERE open;
CREATE INDEX IF NOT EXISTS objects_in_doubt ON objects (source, doubt, doubt_since, id) WHERE doubt > 0;
CREATE INDEX IF NOT EXISTS transactions_by_time ON transactions (source, occurred_at);
CREATE INDEX IF NOT EXISTS transactions_by_charge ON transactions (charge_id) WHERE charge_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS transactions_by_payout ON transactions (payout_id) WHERE payout_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS asks_by_time ON asks (source, asked_at);
CREATE INDEX IF NOT EXISTS reviews_by_object ON reviews (object);
CREATE INDEX IF NOT EXISTS reviews_by_closing ON reviews (closed_seq) WHERE closed_seq IS NOT NULL;
CREATE INDEX IF NOT EXISTS reviews_by_state ON reviews (open, source, seq, reason);`

// file is one SQLite database: a connection that writes, and a few that read.
type file struct {
	path    string
	writer  *writer
	readers *statements
	// quick serves only reads of one row, so that a shop's request never waits behind reports and searches.
	quick *statements
	ids   *idFilter
}

func dataSource(path string, pragmas ...string) string {
	query := url.Values{"_pragma": append([]string{"busy_timeout(5000)"}, pragmas...)}
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: query.Encode()}).String()
}

// openFile creates the tables in a new file. A durable one may lose its last commits to a power cut, but is not torn.
// Any other is thrown away after a failure, and so needs no log.
func openFile(path string, durable bool) (*file, error) {
	log, synchronous, cache := "journal_mode(OFF)", "synchronous(OFF)", smallCache
	if durable {
		log, synchronous, cache = "journal_mode(WAL)", "synchronous(NORMAL)", largeCache
	}
	db, err := sql.Open("sqlite", dataSource(path, log, synchronous, cache, "temp_store(MEMORY)", "wal_autocheckpoint(0)",
		"journal_size_limit(134217728)"))
	if err != nil {
		return nil, err
	}
	readers, err := sql.Open("sqlite", dataSource(path, "query_only(1)", smallCache))
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	quick, err := sql.Open("sqlite", dataSource(path, "query_only(1)", smallCache))
	if err != nil {
		return nil, errors.Join(err, readers.Close(), db.Close())
	}
	f := &file{path, newWriter(db), newStatements(readers, maxReaders), newStatements(quick, maxQuickReaders), newIDFilter()}
	var version int
	switch err = db.QueryRow("PRAGMA user_version").Scan(&version); {
	case err != nil, version == format:
	case version == 0:
		_, err = db.Exec(fmt.Sprintf("BEGIN; %s PRAGMA user_version = %d; COMMIT;", schema+booksSchema, format))
	default:
		err = fmt.Errorf("it has format %d, and this release uses %d", version, format)
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

func (f *file) close() error {
	return errors.Join(f.quick.db.Close(), f.readers.db.Close(), f.writer.closeStatements(), f.writer.db.Close())
}

func removeFile(path string) error {
	// The log goes last: a database without it would look sound.
	return errors.Join(os.RemoveAll(path), os.RemoveAll(path+"-shm"), os.RemoveAll(path+"-wal"))
}

// rowReader is a pool, a connection or a transaction.
type rowReader interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func readHead(ctx context.Context, db rowReader, table string) (head journal.Head, complete bool, err error) {
	var text []byte
	if err := db.QueryRowContext(ctx, "SELECT head, complete FROM "+table).Scan(&text, &complete); err != nil {
		return head, false, err
	}
	err = json.Unmarshal(text, &head)
	return head, complete, err
}
