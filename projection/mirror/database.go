package mirror

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/internal/journal"
)

// format is the version of the tables. Those of an earlier one gain what they lack, and are filled again.
const format = 2

// mark is the comment on each table. One without it is the merchant's own, and is never touched.
const mark = "Written by paystate. Do not change it."

//go:embed schema.sql
var schema string

var (
	tables    = append(objectTables(), "progress", "entries", "reviews", "links", "movements")
	relations = append(slices.Clone(tables), "balances")
)

// objectTables has one table for each kind that users see.
func objectTables() (names []string) {
	for _, kind := range domain.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

var errIncomplete = errors.New("a table or the position is missing, or the tables are of an earlier format")

// database keeps nothing in the session, so it can sit behind a pooler.
type database struct {
	conn         *pgx.Conn
	schema, node string
}

func connect(ctx context.Context, o Options) (*database, error) {
	config, err := pgx.ParseConfig(o.Postgres)
	if err != nil {
		return nil, errors.New("the connection string cannot be read") // the driver's error may quote a password
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	config.RuntimeParams["application_name"] = "paystate"
	config.RuntimeParams["client_encoding"] = "UTF8"
	ctx, cancel := patiently(ctx)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config)
	return &database{conn, o.Schema, o.Node}, err
}

func (d *database) close(ctx context.Context) {
	ctx, cancel := patiently(ctx)
	defer cancel()
	_ = d.conn.Close(ctx) // the socket is closed in any case
}

// transact runs work with the schema as its search path. The server ends a transaction whose node has gone silent,
// which would otherwise keep the other nodes out.
func (d *database) transact(ctx context.Context, work func(context.Context, pgx.Tx) error) error {
	ctx, cancel := patiently(ctx)
	defer cancel()
	return pgx.BeginFunc(ctx, d.conn, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SELECT set_config('search_path', $1, true),
			set_config('statement_timeout', $2, true), set_config('idle_in_transaction_session_timeout', $2, true)`,
			pgx.Identifier{d.schema}.Sanitize(), fmt.Sprint(limits.MirrorWait.Milliseconds()))
		if err != nil {
			return err
		}
		return work(ctx, tx)
	})
}

// progress is where the tables stand.
type progress struct {
	head   journal.Head
	writer string
	// unchecked is how long ago, by the server's clock, a node last found them to be its journal's.
	unchecked time.Duration
}

func (d *database) progress(ctx context.Context) (p progress, err error) {
	err = d.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if present, err := d.present(ctx, tx); err != nil {
			return err
		} else if present < len(relations) {
			return errIncomplete
		}
		var stored int
		const query = "SELECT format, head, writer, now() - checked_at FROM progress"
		switch err := tx.QueryRow(ctx, query).Scan(&stored, &p.head, &p.writer, &p.unchecked); {
		case errors.Is(err, pgx.ErrNoRows), err == nil && stored < format:
			return errIncomplete
		case err == nil && stored != format:
			return fmt.Errorf("the tables have format %d, and this release writes %d: upgrade this node, or drop them", stored, format)
		default:
			return err
		}
	})
	return p, err
}

// present counts the mirror's tables. It fails if one of their names is taken by something else.
func (d *database) present(ctx context.Context, tx pgx.Tx) (count int, err error) {
	var foreign *string
	err = tx.QueryRow(ctx, `SELECT count(*), min(relname::text) FILTER (WHERE obj_description(c.oid, 'pg_class') IS DISTINCT FROM $3)
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = ANY ($2::text[])`,
		d.schema, relations, mark).Scan(&count, &foreign)
	if foreign != nil {
		return 0, fmt.Errorf("%s.%s was not made by paystate, and is left alone: choose another mirror.schema", d.schema, *foreign)
	}
	return count, err
}

// reset makes what is missing and empties the rest, so that the merchant's grants, indexes and views stay.
func (d *database) reset(ctx context.Context) error {
	return d.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext('paystate ' || $1))", d.schema); err != nil {
			return err
		}
		if _, err := d.present(ctx, tx); err != nil {
			return err
		}
		// Even with IF NOT EXISTS, creating a schema takes a right that its owner may lack.
		var exists bool
		if err := tx.QueryRow(ctx, "SELECT count(*) > 0 FROM pg_namespace WHERE nspname = $1", d.schema).Scan(&exists); err != nil {
			return err
		}
		var script strings.Builder
		if !exists {
			fmt.Fprintf(&script, "CREATE SCHEMA %s;", pgx.Identifier{d.schema}.Sanitize())
		}
		script.WriteString(schema)
		for _, table := range tables {
			fmt.Fprintf(&script, "TRUNCATE %s; COMMENT ON TABLE %[1]s IS '%s';", table, mark)
		}
		fmt.Fprintf(&script, "COMMENT ON VIEW balances IS '%s'; INSERT INTO progress (format) VALUES (%d)", mark, format)
		_, err := tx.Exec(ctx, script.String())
		return err
	})
}

// vouch says that the tables are this journal's. It does not wait for a node that is writing, which says the same.
func (d *database) vouch(ctx context.Context, p progress) error {
	return d.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE progress SET checked_at = now()
			WHERE only_row IN (SELECT only_row FROM progress WHERE commit_id = $1 FOR UPDATE SKIP LOCKED)`, p.head.Journal.ID)
		return err
	})
}

// write commits rows together with their position, if the tables still stand at from. That check is all that keeps
// two nodes apart.
func (d *database) write(ctx context.Context, from, to journal.Head, rows *batch) error {
	return d.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		head, err := encode(to)
		if err != nil {
			return err
		}
		moved, err := tx.Exec(ctx, `UPDATE progress SET commit_id = $2, head = $3, writer = $4, booked_through = $5, checked_at = now()
			WHERE commit_id = $1`, from.Journal.ID, to.Journal.ID, head, d.node, to.BookedAt.UTC())
		if err != nil {
			return err
		} else if moved.RowsAffected() == 0 {
			return errFenced
		}
		if !rows.redatedTo.IsZero() {
			_, err := tx.Exec(ctx, `UPDATE entries SET booked_at = $1,
				occurred_at = CASE WHEN occurred_at = booked_at THEN $1 ELSE occurred_at END WHERE booked_at > $1`, rows.redatedTo)
			if err != nil {
				return err
			}
		}
		problems := []error{
			insert(ctx, tx, "entries", rows.entries),
			replace(ctx, tx, "reviews", "id = ANY ($1::text[])", rows.reviews),
			replace(ctx, tx, "links", byNumber, rows.links),
			replace(ctx, tx, "movements", byNumber, rows.movements),
			markAsTest(ctx, tx, rows.testObjects),
		}
		for table, objects := range rows.objects {
			problems = append(problems, replace(ctx, tx, table, byNumber, objects))
		}
		// After one statement has failed, the others say only that.
		if i := slices.IndexFunc(problems, func(err error) bool { return err != nil }); i >= 0 {
			return problems[i]
		}
		return nil
	})
}

const byNumber = "number = ANY ($1::bigint[])"

// markAsTest catches up the rows that were written before their objects were known to be test ones.
func markAsTest(ctx context.Context, tx pgx.Tx, objects []domain.Member) error {
	if len(objects) == 0 {
		return nil
	}
	list, err := encode(objects)
	if err != nil {
		return err
	}
	const isAboutOne = "NOT test AND (source, object_id) IN (SELECT source, id FROM json_to_recordset($1) AS o (source text, id text))"
	_, err = tx.Exec(ctx, "WITH marked AS (UPDATE entries SET test = true WHERE unmarked AND "+isAboutOne+
		") UPDATE reviews SET test = true WHERE "+isAboutOne, list)
	return err
}

func insert[R any](ctx context.Context, tx pgx.Tx, table string, rows []R) error {
	if len(rows) == 0 {
		return nil
	}
	text, err := encode(rows)
	if err == nil {
		_, err = tx.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT * FROM json_populate_recordset(NULL::%[1]s, $1)", table), text)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	return nil
}

// replace puts rows in the place of those that their keys match. A key with no rows only removes.
func replace[K comparable, R any](ctx context.Context, tx pgx.Tx, table, match string, rows map[K][]R) error {
	if len(rows) == 0 {
		return nil
	}
	if _, err := tx.Exec(ctx, "DELETE FROM "+table+" WHERE "+match, slices.Collect(maps.Keys(rows))); err != nil {
		return fmt.Errorf("write %s: %w", table, err)
	}
	return insert(ctx, tx, table, slices.Concat(slices.Collect(maps.Values(rows))...))
}
