// Package kriptogo is the adapter for KriptoGo. docs/providers.md lists what it assumes.
package kriptogo

import (
	"net/http"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
)

// Adapter is an ingest.Provider. KriptoGo has no API to ask.
type Adapter struct{}

type invoice struct {
	ID         payload.Value `json:"invoice_id"`
	Status     payload.Value `json:"status"`
	Amount     payload.Value `json:"amount"`
	PaidAmount payload.Value `json:"paid_amount"`
}

// Scheme implements ingest.Provider.
func (Adapter) Scheme() signature.Scheme {
	return signature.Scheme{
		Header: "X-Kriptogo-Signature", PrefixedHeader: "X-Kriptogo-Signature-256", RefusalStatus: http.StatusUnauthorized,
	}
}

// EventID is always "": a delivery has no id, and one invoice may be reported more than once.
func (Adapter) EventID([]byte) string { return "" }

// Read implements ingest.Provider.
func (Adapter) Read(body []byte, settings input.Settings) (input.Reading, error) {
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
