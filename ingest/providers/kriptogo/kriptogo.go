// Package kriptogo is the adapter for KriptoGo. docs/providers.md lists what it assumes.
package kriptogo

import (
	"net/http"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
)

type invoice struct {
	ID         payload.Value `json:"invoice_id"`
	Status     payload.Value `json:"status"`
	Amount     payload.Value `json:"amount"`
	PaidAmount payload.Value `json:"paid_amount"`
}

// Scheme is how deliveries are signed.
func Scheme() signature.Scheme {
	return signature.Scheme{
		Header: "X-Kriptogo-Signature", PrefixedHeader: "X-Kriptogo-Signature-256", RefusalStatus: http.StatusUnauthorized,
	}
}

func readWebhook(body []byte, settings input.Settings) (input.Reading, error) {
	var in invoice
	r, err := payload.Decode(body, &in)
	if err != nil {
		return input.Reading{}, err
	}
	reading := input.Reading{Type: in.Status.Text(), Kind: domain.Charge, ObjectID: r.ID("invoice_id", in.ID), Succeeded: true}
	if in.Status.Word() != "paid" {
		r.Refuse("status", in.Status, "PAID, the only known status")
	}
	if in.Amount.Given() && !in.PaidAmount.Given() {
		r.Fail("paid_amount", "missing, and PAID alone does not promise the full amount")
	}
	reading.Snapshots = []input.Snapshot{{
		Status: domain.Paid, Currency: r.Currency("", settings, in.PaidAmount),
		Amount: r.Decimal("amount", in.Amount), Received: r.Decimal("paid_amount", in.PaidAmount),
	}}
	return reading, r.Err()
}
