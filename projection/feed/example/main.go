// Command example keeps a table of orders to ship, exactly once, from facts that arrive at least once.
//
//	NATS_TOKEN=... go run ./projection/feed/example -nats nats://127.0.0.1:4222 -db orders.db
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/feed"
)

const schema = `
CREATE TABLE IF NOT EXISTS handled (fact_id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS orders (source TEXT NOT NULL, charge_id TEXT NOT NULL, order_ref TEXT, paid_at TEXT NOT NULL)`

func main() {
	url, path := flag.String("nats", nats.DefaultURL, "paystate's nats.listen"), flag.String("db", "orders.db", "the SQLite file")
	flag.Parse()
	if err := run(*url, *path); err != nil {
		log.Fatal(err)
	}
}

func run(url, path string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := open(path)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := nats.Connect(url, nats.Token(os.Getenv("NATS_TOKEN")), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	return feed.Run(ctx, conn, feed.Options{Name: "orders", Types: []domain.FactType{domain.ChargeFulfill}},
		func(ctx context.Context, fact domain.Fact) error { return addOrder(ctx, db, fact) })
}

func open(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(schema)
	}
	return db, err
}

// addOrder stores the fact's id and the order in one transaction, so a crash leaves both or neither.
func addOrder(ctx context.Context, db *sql.DB, fact domain.Fact) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	result, err := tx.ExecContext(ctx, "INSERT INTO handled VALUES (?) ON CONFLICT DO NOTHING", fact.ID)
	if err != nil {
		return err
	}
	if added, err := result.RowsAffected(); err != nil || added == 0 {
		return err
	}
	if _, err := tx.ExecContext(ctx, "INSERT INTO orders VALUES (?, ?, ?, ?)", fact.Source, fact.ObjectID, fact.Data.OrderRef, fact.Timestamp); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	fmt.Printf("to ship: %s %q\n", fact.Source, fact.ObjectID)
	return nil
}
