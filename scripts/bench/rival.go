package main

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/paystate/paystate/scripts/internal/rig"
)

var klappay = rig.Schemes["klappay"]

const baselineSchema = `
CREATE TABLE inbox (id text PRIMARY KEY, type text NOT NULL, charge text NOT NULL, body jsonb NOT NULL,
	at timestamptz NOT NULL DEFAULT now());
CREATE INDEX ON inbox (charge);
CREATE TABLE charges (id text PRIMARY KEY, status text NOT NULL, settlement text, order_ref text, amount numeric);
CREATE INDEX ON charges (order_ref);
CREATE TABLE ledger (n bigserial PRIMARY KEY, charge text NOT NULL, kind text NOT NULL, amount numeric(38,18) NOT NULL,
	UNIQUE (charge, kind));
CREATE TABLE outbox (n bigserial PRIMARY KEY, charge text NOT NULL, kind text NOT NULL, UNIQUE (charge, kind));`

// baselineStatement is the hand-written design at its fastest: all four tables in one round trip and one commit.
const baselineStatement = `
WITH first_copy AS (
	INSERT INTO inbox (id, type, charge, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING 1
), moved AS (
	INSERT INTO charges SELECT $3, $5, $6, $7, $8::numeric FROM first_copy
	ON CONFLICT (id) DO UPDATE SET status = excluded.status, settlement = excluded.settlement
	WHERE charges.status = 'pending' OR excluded.settlement = 'completed'
), booked AS (
	INSERT INTO ledger (charge, kind, amount) SELECT $3, kind, $8::numeric FROM first_copy, unnest($9::text[]) kind
	ON CONFLICT DO NOTHING RETURNING kind
)
INSERT INTO outbox (charge, kind) SELECT $3, kind FROM booked ON CONFLICT DO NOTHING`

type webhook struct {
	ID, Event string
	Data      struct{ ID, Status, SettlementStatus, ExternalRef, AmountExact string }
}

// serveRival is the baseline, or with no database the ceiling, which verifies and parses but stores nothing.
func serveRival(address, dsn string) error {
	keep := func(context.Context, webhook, []byte) error { return nil }
	if dsn != "" {
		pool, err := pgxpool.New(context.Background(), dsn+" pool_max_conns=16")
		if err != nil {
			return err
		}
		defer pool.Close()
		if _, err := pool.Exec(context.Background(), baselineSchema); err != nil {
			return err
		}
		keep = func(ctx context.Context, w webhook, body []byte) error {
			d, entries := w.Data, []string{}
			if d.Status == "confirmed" {
				entries = append(entries, "order_paid")
			}
			if d.SettlementStatus == "completed" {
				entries = append(entries, "settlement")
			}
			_, err := pool.Exec(ctx, baselineStatement, w.ID, w.Event, d.ID, body, d.Status, d.SettlementStatus,
				d.ExternalRef, d.AmountExact, entries)
			return err
		}
	}
	return http.ListenAndServe(address, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		var w webhook
		body, err := io.ReadAll(r.Body)
		if err != nil || klappay.Verify(r.Header, body, []string{rig.Secret}, time.Now(), time.Minute) != nil ||
			json.Unmarshal(body, &w) != nil {
			out.WriteHeader(http.StatusBadRequest)
		} else if keep(r.Context(), w, body) != nil {
			out.WriteHeader(http.StatusInternalServerError)
		}
	}))
}
