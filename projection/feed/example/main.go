// Command example keeps a table of orders from paystate's facts. A warehouse packs what the view to_ship lists, and sets shipped.
//
//	NATS_TOKEN=... go run ./projection/feed/example -nats nats://127.0.0.1:4222 -db orders.db
package main

import (
	"context"
	"database/sql"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/nats-io/nats.go"
	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/feed"
)

const schema = `CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, version, status, released, shipped DEFAULT 0);
CREATE VIEW IF NOT EXISTS to_ship AS SELECT id FROM orders WHERE released AND status = 'paid' AND NOT shipped`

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
	return feed.Run(ctx, conn, feed.Options{Name: "orders", Types: []domain.FactType{"order.*"}},
		func(ctx context.Context, fact domain.Fact) error { return save(ctx, db, fact) })
}

func open(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", path)
	if err == nil {
		_, err = db.Exec(schema)
	}
	return db, err
}

// save keeps the greatest version, since facts repeat and overtake each other.
func save(ctx context.Context, db *sql.DB, fact domain.Fact) error {
	order := fact.Data
	_, err := db.ExecContext(ctx, `INSERT INTO orders (id, version, status, released) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT DO UPDATE SET version = ?2, status = ?3, released = ?4 WHERE version < ?2`,
		order.ID, order.Version, order.Status, order.Released)
	return err
}
