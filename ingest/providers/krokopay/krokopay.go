// Package krokopay is the adapter for KrokoPay. docs/providers.md lists what it assumes.
package krokopay

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

type event struct {
	ID        payload.Value `json:"id"`
	Type      payload.Value `json:"type"`
	CreatedAt payload.Value `json:"created_at"`
	Data      struct {
		Object object `json:"object"`
	} `json:"data"`
}

type object struct {
	ID             payload.Value `json:"id"`
	Object         payload.Value `json:"object"`
	Status         payload.Value `json:"status"`
	Currency       payload.Value `json:"currency"`
	Amount         payload.Value `json:"amount"`
	AmountRefunded payload.Value `json:"amount_refunded"`
	Customer       payload.Value `json:"customer"`
	Interval       payload.Value `json:"interval"`
	IntervalCount  payload.Value `json:"interval_count"`
	Metadata       payload.Value `json:"metadata"`
}

// eventTypes are the documented ones, each with the status that stands in for a missing one. A charge must give its own.
var eventTypes = payload.Table[domain.Status]{Read: map[string]domain.Status{
	"charge.created": "", "charge.paid": "", "charge.failed": "", "charge.expired": "", "charge.refunded": "",
	"subscription.created": domain.Active, "subscription.renewed": domain.Active, "subscription.resumed": domain.Active,
	"subscription.past_due": domain.PastDue, "subscription.paused": domain.Paused, "subscription.canceled": domain.Canceled,
	"payout.requested": domain.Requested, "payout.paid": domain.Paid,
}}

var statuses = map[domain.Kind][]domain.Status{
	domain.Charge:       {domain.Pending, domain.Paid, domain.Failed, domain.Expired, domain.PartiallyRefunded, domain.Refunded},
	domain.Subscription: {domain.Incomplete, domain.Trialing, domain.Active, domain.PastDue, domain.Unpaid, domain.Paused, domain.Canceled},
	domain.Payout:       domain.Payout.Statuses(),
}

// Scheme is how deliveries are signed.
func Scheme() signature.Scheme {
	return signature.Scheme{Header: "KrokoPay-Signature", Timestamped: true, RefusalStatus: http.StatusBadRequest}
}

func readWebhook(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	o, name := &e.Data.Object, e.Type.Word()
	if err := payload.CheckEventID(e.ID); err != nil {
		return input.Reading{Type: name}, err
	}
	subject, _, _ := strings.Cut(name, ".")
	kind, status := domain.Kind(cmp.Or(o.Object.Word(), subject)), domain.Status(o.Status.Word())
	implied, unknown, documented := eventTypes.Find(name)
	if !o.Status.Given() && kind == domain.Kind(subject) {
		status = implied
	}
	switch {
	case slices.Contains(statuses[kind], status):
	case name == "":
		r.Refuse("type", e.Type, "an event's name")
		return input.Reading{}, r.Err()
	case !documented:
		return unknown, nil
	case statuses[kind] == nil:
		r.Refuse("data.object.object", o.Object, "a charge, a subscription or a payout")
		return input.Reading{Type: name}, r.Err()
	}
	reading := o.read(r, kind, status, settings)
	reading.Type, reading.At = name, r.Time("created_at", e.CreatedAt)
	reading.Succeeded = name == "charge.paid" && kind == domain.Charge
	if name == "subscription.renewed" && kind == domain.Subscription {
		if reading.At.IsZero() {
			r.Fail("created_at", "missing, and a renewal is known by its time")
		}
		reading.Snapshots[0].Renewal, reading.Snapshots[0].PaidAt = reading.At.Format(time.RFC3339Nano), reading.At
	}
	switch name {
	case "subscription.created":
		reading.Snapshots[0].StartedAt = reading.At
	case "subscription.canceled":
		reading.Snapshots[0].EndedAt = reading.At
	}
	return reading, r.Err()
}

func (o *object) read(r *payload.Reader, kind domain.Kind, status domain.Status, settings input.Settings) input.Reading {
	id := r.ID(string(kind)+" id", o.ID)
	if !slices.Contains(statuses[kind], status) {
		r.Refuse("status", o.Status, "a known status of a "+string(kind))
	}
	refunded := o.AmountRefunded
	if kind != domain.Charge || refunded.Text() == "0" {
		refunded = ""
	}
	s := input.Snapshot{Status: status, Currency: r.Currency(o.Currency, settings, o.Amount, refunded)}
	payload.MetadataOf(o.Metadata).Describe(&s, settings)
	s.CustomerID = payload.Optional().OptionalID("", payload.First(o.Customer.Member("id"), o.Customer))
	interval, count := domain.Interval(o.Interval.Word()), max(payload.Optional().Count("", o.IntervalCount), 1)
	if slices.Contains([]domain.Interval{domain.Day, domain.Week, domain.Month, domain.Year}, interval) && count <= limits.Items {
		s.Period = &input.Period{Interval: interval, Count: int(count)}
	}
	digits, known := currency.GetDigits(s.Currency)
	if !known && (o.Amount.Given() || refunded.Given()) {
		r.Fail("currency", payload.Quote(s.Currency)+" is not in ISO 4217, so its minor unit is unknown")
	}
	s.Amount, s.RefundedTotal = r.MinorUnits("amount", o.Amount, digits), r.MinorUnits("amount_refunded", refunded, digits)
	return input.Reading{Kind: kind, ObjectID: id, Snapshots: []input.Snapshot{s}}
}

// lookUp fetches one object. Only charges can be asked about.
func lookUp(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	if ref.Type != string(domain.Charge) {
		return nil, remote.Unsupported(ref)
	}
	return remote.Get(ctx, client, "/v1/charges", ref.ID)
}

// readLookup reads a bare charge.
func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var o object
	r, err := payload.Decode(body, &o)
	if err != nil {
		return input.Reading{}, err
	}
	if o.Object.Given() && o.Object.Word() != string(domain.Charge) {
		r.Refuse("object", o.Object, "a charge")
	}
	reading := o.read(r, domain.Charge, domain.Status(o.Status.Word()), settings)
	reading.Type = payload.LookupType
	return reading, r.Err()
}
