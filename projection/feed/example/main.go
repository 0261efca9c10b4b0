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

const schema = "CREATE TABLE IF NOT EXISTS shipments (ref TEXT PRIMARY KEY)"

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
	return feed.Run(ctx, conn, feed.Options{Name: "shipments", Types: []domain.FactType{domain.OrderFulfill}},
		func(ctx context.Context, fact domain.Fact) error { return addOrder(ctx, db, fact) })
}

func open(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(schema)
	}
	return db, err
}

// addOrder lets the primary key drop a repeat.
func addOrder(ctx context.Context, db *sql.DB, fact domain.Fact) error {
	if fact.Source != domain.LiveOrders { // test money ships nothing
		return nil
	}
	result, err := db.ExecContext(ctx, "INSERT INTO shipments VALUES (?) ON CONFLICT DO NOTHING", fact.ObjectID)
	if err != nil {
		return err
	}
	added, err := result.RowsAffected()
	if added > 0 {
		fmt.Printf("ship %q\n", fact.ObjectID)
	}
	return err
}
