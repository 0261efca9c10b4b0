package view

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/projection/internal/journal"
)

// Found is told of one difference. The key is zero for one that is about no single object.
type Found func(key domain.Key, detail string) error

// table describes how to compare one table's rows.
type table struct {
	name, key string
	// object is the column that holds an object's number, if there is one.
	object string
}

var tables = []table{
	{"objects", "number", "number"}, {"aliases", "alias, object", "object"}, {"events", "seq", "object"}, {"facts", "seq", "object"},
	{"mentions", "object, seq", "object"}, {"type_sets", "type, source, type_set", ""},
	{"reviews", "seq", "object"}, {"asks", "source, type, id", ""},
	{"totals", "hour, source, currency, type, debit, credit, test", ""}, {"activity", "hour, source, origin, outcome", ""},
	{"provider_totals", "hour, source, currency, type, debit, credit, test", ""}, {"provider_hours", "hour", ""},
	{"transactions", "number", "number"}, {"declines", "object, seq", "object"}, {"disputes", "object, dispute", "object"},
	{"marks", "mark, scope, at, object", "object"}, {"mark_counts", "mark, scope, detail", ""}, {"ignored", "source, code, type", ""},
}

func (v *Memory) connect() (*sql.DB, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	db, err := sql.Open("sqlite", dataSource(v.file.path, smallCache))
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return db, err
}

// beside opens a connection of its own to the view, with other attached under that name.
func (v *Memory) beside(ctx context.Context, other *Memory) (*sql.DB, error) {
	db, err := v.connect()
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, "ATTACH ? AS other", other.file.path); err != nil {
		return nil, errors.Join(classify(err), db.Close())
	}
	return db, nil
}

// CompareWithCopy compares the view, row for row, with a fresh copy of the journal.
// It holds the view still for itself alone, and has advance bring the copy to the same head.
func (v *Memory) CompareWithCopy(ctx context.Context, fresh *Memory, advance func(journal.Head) error,
	report func(done, total uint64), found Found,
) error {
	db, err := v.beside(ctx, fresh)
	if err != nil {
		return err
	}
	defer db.Close()
	// Each database's snapshot begins with its first read.
	if _, err := db.ExecContext(ctx, "BEGIN"); err != nil {
		return classify(err)
	}
	head, _, err := readHead(ctx, db, "main.head")
	if err != nil {
		return fmt.Errorf("%w: its head cannot be read: %w", ErrDamaged, err)
	}
	if err := advance(head); err != nil {
		return err
	}
	if head != fresh.Head() {
		return fmt.Errorf("%w: its head is not the journal's", ErrDamaged)
	}
	var verdicts []string
	var group errgroup.Group // neither cancels the other: an unsound file's differing rows are still named
	group.Go(func() (err error) {
		verdicts, err = v.unsoundness(ctx)
		return err
	})
	group.Go(func() error {
		all := slices.Concat(tables, booksTables)
		for i, t := range all {
			report(uint64(i), uint64(len(all)))
			if err := t.compare(ctx, db, found); err != nil {
				return classify(err)
			}
		}
		return nil
	})
	err = group.Wait()
	for _, verdict := range verdicts {
		if err == nil {
			err = found(domain.Key{}, "SQLite finds the file unsound: "+verdict)
		}
	}
	return err
}

// unsoundness has a connection of its own, since another's cache could hide what is on the disk.
func (v *Memory) unsoundness(ctx context.Context) (verdicts []string, err error) {
	db, err := v.connect()
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, "PRAGMA integrity_check(10)")
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		verdict, err := scanValue[string](rows)
		if verdict != "ok" {
			verdicts = append(verdicts, verdict)
		}
		return err
	})
	return verdicts, classify(err)
}

func (t table) compare(ctx context.Context, db *sql.DB, found Found) error {
	var columns []string
	rows, err := db.QueryContext(ctx, "SELECT name FROM pragma_table_info(?, 'other')", t.name)
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		column, err := scanValue[string](rows)
		columns = append(columns, column)
		return err
	})
	if err != nil {
		return err
	}
	each := func(columns []string, format, separator string) string {
		terms := make([]string, len(columns))
		for i, column := range columns {
			terms[i] = strings.ReplaceAll(format, "#", column)
		}
		return strings.Join(terms, separator)
	}
	keys := strings.Split(t.key, ", ")
	sameKey, object := each(keys, "a.# = b.#", " AND "), "NULL"
	if t.object != "" {
		object = "a." + t.object
	}
	// a is the row that exists: the journal's, or else the one that the view should not have.
	query := func(aSchema, bSchema, what, when string) string {
		return fmt.Sprintf(`SELECT coalesce(o.source, ''), coalesce(o.kind, ''), coalesce(o.id, ''), concat_ws(' ', %s), %s
			FROM %s.%s AS a LEFT JOIN %s.%s AS b ON %s LEFT JOIN %s.objects AS o ON o.number = +%s WHERE %s`,
			each(keys, "a.#", ", "), what, aSchema, t.name, bSchema, t.name, sameKey, aSchema, object, when)
	}
	missing := "b." + keys[0] + " IS NULL"
	changed := "'differs in ' || concat_ws(', ', " + each(columns, "iif(a.# IS b.#, NULL, '#')", ", ") + ")"
	differences := 0
	report := func(text string) error {
		rows, err := db.QueryContext(ctx, text)
		return eachRow(rows, err, func(rows *sql.Rows) error {
			var key domain.Key
			var row, what string
			if err := rows.Scan(&key.Source, &key.Kind, &key.ID, &row, &what); err != nil {
				return err
			}
			differences++
			return found(key, fmt.Sprintf("row %s of the table %s %s", row, t.name, what))
		})
	}
	if err := report(query("other", "main", "iif("+missing+", 'is missing', "+changed+")", each(columns, "a.# IS NOT b.#", " OR "))); err != nil {
		return err
	}
	// A table that has all of the journal's rows, and as many, has no other.
	var asMany bool
	counts := fmt.Sprintf("SELECT (SELECT count(*) FROM main.%[1]s NOT INDEXED) = (SELECT count(*) FROM other.%[1]s NOT INDEXED)", t.name)
	if err := db.QueryRowContext(ctx, counts).Scan(&asMany); err != nil || asMany && differences == 0 {
		return err
	}
	return report(query("main", "other", "'is not in the journal'", missing))
}

// CompareStates compares each object's state, and the balances, with those of a view folded from EVENTS.
func (v *Memory) CompareStates(ctx context.Context, want *Memory, found Found) error {
	if err := v.write(ctx, objectsByID); err != nil {
		return err
	}
	db, err := v.beside(ctx, want)
	if err != nil {
		return err
	}
	defer db.Close()
	// Most states are the same byte for byte, under the same number. Only the rest are looked up and decoded.
	const unmatched = `NOT EXISTS (SELECT 1 FROM %s.objects AS same WHERE same.number = a.number AND same.state = a.state)`
	const sameKey = "b.id = a.id AND b.source = a.source AND b.kind = a.kind"
	rows, err := db.QueryContext(ctx, `
		SELECT source, kind, id, state, (SELECT state FROM other.objects AS b WHERE `+sameKey+`)
		FROM main.objects AS a WHERE `+fmt.Sprintf(unmatched, "other")+`
		UNION ALL SELECT source, kind, id, NULL, state FROM other.objects AS a WHERE `+fmt.Sprintf(unmatched, "main")+`
		AND NOT EXISTS (SELECT 1 FROM main.objects AS b WHERE `+sameKey+")")
	err = eachRow(rows, err, func(rows *sql.Rows) (err error) {
		var key domain.Key
		var packed [2][]byte
		var states [2]fold.State
		if err := rows.Scan(&key.Source, &key.Kind, &key.ID, &packed[0], &packed[1]); err != nil {
			return err
		}
		for i := range states {
			if packed[i] != nil && err == nil {
				var s Stored
				s, err = decodeState(0, checksum(packed[i]), packed[i])
				states[i] = s.State
			}
		}
		if differences := states[0].Differences(states[1]); err == nil && len(differences) > 0 {
			return found(key, strings.Join(differences, "; "))
		}
		return err
	})
	if err != nil {
		return err
	}
	return v.compareAccounts(ctx, want.View, found)
}
