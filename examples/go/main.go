// Command go is a whole shop: it ships each order once, and holds one whose money has gone back.
//
//	PAYSTATE_SECRET=whsec_... go run ./examples/go
package main

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
)

const schema = `CREATE TABLE IF NOT EXISTS shipments (ref TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS holds (ref TEXT PRIMARY KEY, held INTEGER, version INTEGER)`

type shop struct {
	webhook *webhooks.Webhook
	db      *sql.DB
	orders  string
}

func (s shop) handle(fact domain.Fact) error {
	order := fact.Data
	if fact.Source != s.orders { // test money ships nothing
		return nil
	}
	switch fact.Type {
	case domain.OrderFulfill:
		result, err := s.db.Exec("INSERT INTO shipments VALUES (?) ON CONFLICT DO NOTHING", order.ID)
		if err != nil {
			return err
		}
		added, err := result.RowsAffected()
		if added > 0 {
			fmt.Printf("ship %q\n", order.ID)
		}
		return err
	case domain.OrderRevoked, domain.OrderPaid: // retries overtake each other, so the greater version wins
		_, err := s.db.Exec("INSERT INTO holds VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET held = ?2, version = ?3 WHERE version < ?3",
			order.ID, fact.Type == domain.OrderRevoked, order.Version)
		return err
	default:
		return nil
	}
}

func (s shop) receive(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	if err := s.webhook.Verify(body, r.Header); err != nil {
		return err
	}
	var fact domain.Fact
	if err := json.Unmarshal(body, &fact); err != nil {
		return err
	}
	return s.handle(fact)
}

func (s shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.receive(r); err != nil {
		log.Print(err)
		w.WriteHeader(http.StatusInternalServerError) // paystate tries again
	}
}

func run() error {
	webhook, err := webhooks.NewWebhook(os.Getenv("PAYSTATE_SECRET"))
	if err != nil {
		return err
	}
	db, err := sql.Open("sqlite", cmp.Or(os.Getenv("DATABASE"), "shop.db"))
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec(schema); err != nil {
		return err
	}
	s := shop{webhook, db, cmp.Or(os.Getenv("ORDERS"), domain.LiveOrders)}
	return http.ListenAndServe("127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "3000"), http.MaxBytesHandler(s, 1<<20))
}

func main() { log.Fatal(run()) }
