package view

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"
)

// writer is the one connection that writes. It hands values straight to the driver, since database/sql would copy and
// convert each of the hundreds in a bulk statement.
type writer struct {
	*statements
	// Whoever holds the pool's one connection may use these.
	prepared map[string]driver.Stmt
	values   []driver.NamedValue
	// rolledBack says that the last transaction has ended so, as SQLite does by itself on a full disk. Each further statement
	// of it would be committed alone.
	rolledBack bool
}

func newWriter(db *sql.DB) *writer {
	return &writer{statements: newStatements(db, 1), prepared: map[string]driver.Stmt{}}
}

func (w *writer) withConn(work func(driver.Conn) error) error {
	conn, err := w.db.Conn(context.Background())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(raw any) error { return work(raw.(driver.Conn)) })
}

var errRolledBack = errors.New("the transaction was rolled back")

// begin takes a BEGIN statement. The pool has one connection, so all that follows is in the transaction.
func (w *writer) begin(statement string) error {
	err := w.withConn(func(conn driver.Conn) error {
		w.rolledBack = false
		conn.(sqlite.HookRegisterer).RegisterRollbackHook(func() { w.rolledBack = true })
		return nil
	})
	if err != nil {
		return err
	}
	return w.exec(statement)
}

func (w *writer) exec(query string, args ...any) error {
	return w.withConn(func(conn driver.Conn) (err error) {
		if w.rolledBack {
			return errRolledBack
		}
		statement := w.prepared[query]
		if statement == nil {
			if statement, err = conn.Prepare(query); err != nil {
				return err
			}
		}
		w.prepared[query], w.values = statement, w.values[:0]
		for i, arg := range args {
			value, err := driverValue(arg)
			if err != nil {
				return err
			}
			w.values = append(w.values, driver.NamedValue{Ordinal: i + 1, Value: value})
		}
		_, err = statement.(driver.StmtExecContext).ExecContext(context.Background(), w.values)
		return err
	})
}

// driverValue takes the usual types without reflection.
func driverValue(arg any) (driver.Value, error) {
	switch value := arg.(type) {
	case nil, int64, string, bool, []byte:
		return arg, nil
	case *string:
		return pointedAt(value), nil
	case *int64:
		return pointedAt(value), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(arg)
}

func pointedAt[T string | int64](value *T) driver.Value {
	if value == nil {
		return nil
	}
	return *value
}

// insertNumbered inserts rows whose first value is their key, and whose keys go on from the table's last without a gap.
// All but the first are numbered by SQLite, which would copy every page that a statement with keys touches to a journal.
func (w *writer) insertNumbered(table numbered, values []any) error {
	if len(values) == 0 {
		return nil
	}
	columns := table.rest.columns + 1
	last, rest := values[len(values)-columns], values[:0]
	if err := w.exec(table.first, values[:columns]...); err != nil {
		return err
	}
	for row := range slices.Chunk(values[columns:], columns) {
		rest = append(rest, row[1:]...)
	}
	if err := table.rest.run(rest, w.exec); err != nil {
		return err
	}
	return w.each(context.Background(), func(*sql.Rows) error {
		return fmt.Errorf("%w: it has rows that the journal has not given it", ErrDamaged)
	}, "SELECT 1 WHERE last_insert_rowid() != ?", last)
}

// numbered is the statements of insertNumbered.
type numbered struct {
	first string
	rest  bulk
}

// newNumbered takes the columns that follow the key.
func newNumbered(table, columns string) numbered {
	count := strings.Count(columns, ",") + 1
	return numbered{
		first: "INSERT INTO " + table + " VALUES (?" + strings.Repeat(",?", count) + ")",
		rest:  newBulk("INSERT OR FAIL INTO "+table+" ("+columns+") VALUES ", count, ""),
	}
}

// closeStatements must come before the connection is closed, or SQLite would keep the file open for them.
func (w *writer) closeStatements() error {
	if len(w.prepared) == 0 {
		return nil
	}
	return w.withConn(func(driver.Conn) (err error) {
		for _, statement := range w.prepared {
			err = errors.Join(err, statement.Close())
		}
		clear(w.prepared)
		return err
	})
}
