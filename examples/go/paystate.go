package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain"
)

const schema = "CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, version, status, released, paid TEXT, user, sku, shipped DEFAULT 0)"

// paystate is all that the shop has to do with paystate. It knows nothing of refunds, disputes, trials or grace periods.
type paystate struct {
	url, token string
	// orders is domain.LiveOrders, or domain.TestOrders against a sandbox.
	orders  string
	webhook *webhooks.Webhook
	db      *sql.DB
}

func call[T any](ctx context.Context, p paystate, method, path string, fields map[string]string) (answer T, err error) {
	var body []byte
	if fields != nil {
		body, _ = json.Marshal(fields) // strings always encode
	}
	return fetch[T](ctx, method, p.url+"/v1/"+path, p.token, "application/json", bytes.NewReader(body))
}

// save keeps the greatest version, since facts repeat and overtake each other.
func (p paystate) save(ctx context.Context, id string, order domain.Object) error {
	_, err := p.db.ExecContext(ctx, `INSERT INTO orders (id, version, status, released, paid, user, sku) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
		ON CONFLICT DO UPDATE SET version = ?2, status = ?3, released = ?4, paid = ?5, user = ?6, sku = ?7 WHERE version < ?2`,
		id, order.Version, order.Status, order.Released, order.AmountPaid.String(), order.CustomerRef, order.Metadata["sku"])
	return err
}

// receive takes a fact from paystate, and ships its order if that is released and still paid.
func (p paystate) receive(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	if err := p.webhook.Verify(body, r.Header); err != nil {
		return err
	}
	var fact domain.Fact
	if err := json.Unmarshal(body, &fact); err != nil || fact.Source != p.orders || fact.Data.Kind != domain.Order {
		return err // test money ships nothing
	}
	ctx, id := r.Context(), fact.Data.ID
	if err := p.save(ctx, id, fact.Data); err != nil || fact.Data.Released == nil || !*fact.Data.Released {
		return err
	}
	// After an outage this fact may be hours old, with the refund still on its way here.
	latest, err := call[domain.Object](ctx, p, http.MethodGet, "orders/"+url.PathEscape(id)+"?source="+p.orders, nil)
	if err != nil {
		return err
	}
	if err := p.save(ctx, id, latest); err != nil {
		return err
	}
	result, err := p.db.ExecContext(ctx, "UPDATE orders SET shipped = 1 WHERE id = ? AND released AND status = 'paid' AND NOT shipped", id)
	if err != nil {
		return err
	}
	shipped, err := result.RowsAffected()
	if shipped > 0 {
		fmt.Printf("ship %q\n", id)
	}
	return err
}

// setPrice says what an order costs, before the customer pays.
func (p paystate) setPrice(ctx context.Context, id, amount string) error {
	price := map[string]string{"amount": amount, "currency": "USD"}
	_, err := call[struct{}](ctx, p, http.MethodPut, "orders/"+id+"/expectation?source="+p.orders, price)
	return err
}

type outcome struct{ Order, Subscription *domain.Object }

// confirm says what became of a Checkout session.
func (p paystate) confirm(ctx context.Context, session string) (outcome, error) {
	return call[outcome](ctx, p, http.MethodPost, "sources/stripe/confirm", map[string]string{"id": session})
}

func (p paystate) plansOf(ctx context.Context, user string) ([]string, error) {
	customer, err := call[struct{ Plans []string }](ctx, p, http.MethodGet, "customers/"+url.PathEscape(user)+"?source="+p.orders, nil)
	return customer.Plans, err
}

// bought counts a user's orders of a product, and adds up what was paid for them, less refunds.
func (p paystate) bought(ctx context.Context, user, sku string) (orders int, total domain.Amount, err error) {
	rows, err := p.db.QueryContext(ctx, "SELECT paid FROM orders WHERE user = ? AND sku = ? AND released AND status = 'paid'", user, sku)
	if err != nil {
		return 0, total, err
	}
	defer rows.Close()
	for ; rows.Next(); orders++ {
		var text []byte
		var paid domain.Amount
		if err := rows.Scan(&text); err != nil {
			return 0, total, err
		}
		if err := paid.UnmarshalText(text); err != nil {
			return 0, total, err
		}
		total = total.Add(paid)
	}
	return orders, total, rows.Err()
}
