package view

import (
	"context"
	"database/sql"
	"strings"
	"sync"
)

// statements prepares each text once. Texts never hold a value, so there are few.
type statements struct {
	db       *sql.DB
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

func newStatements(db *sql.DB, connections int) *statements {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return &statements{db: db, prepared: map[string]*sql.Stmt{}}
}

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	s.mu.Lock()
	statement := s.prepared[query]
	s.mu.Unlock()
	if statement != nil {
		return statement, nil
	}
	statement, err := s.db.Prepare(query)
	if err == nil {
		s.mu.Lock()
		s.prepared[query] = statement
		s.mu.Unlock()
	}
	return statement, err
}

// each calls row for every row that the query gives.
func (s *statements) each(ctx context.Context, row func(*sql.Rows) error, query string, args ...any) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
	return eachRow(rows, err, row)
}

func eachRow(rows *sql.Rows, err error, row func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// bulk is a statement in three sizes, since one that takes many rows costs much less for each.
type bulk struct {
	columns int
	texts   [3]string
}

var bulkSizes = [3]int{64, 8, 1}

func newBulk(before string, columns int, after string) bulk {
	b := bulk{columns: columns}
	row := "(?" + strings.Repeat(",?", columns-1) + ")"
	for i, rows := range bulkSizes {
		b.texts[i] = before + row + strings.Repeat(","+row, rows-1) + after
	}
	return b
}

// run calls do with texts and their values until all rows are used.
func (b bulk) run(values []any, do func(query string, args ...any) error) error {
	for i, rows := range bulkSizes {
		for n := rows * b.columns; len(values) >= n; values = values[n:] {
			if err := do(b.texts[i], values[:n]...); err != nil {
				return err
			}
		}
	}
	return nil
}
