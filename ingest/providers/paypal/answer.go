package paypal

import (
	"errors"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var a answer
	fields, err := payload.Decode(body, &a)
	if err != nil {
		return input.Reading{}, err
	}
	r := reader{Reader: fields, settings: settings, completions: a.Completions, chargeID: a.Capture.Member("id").Text()}
	var parts []input.Reading
	switch {
	case a.Capture != "" && a.Order != "":
		parts = append(parts, r.charge(resource[payment](r, "capture", a.Capture), resource[order](r, "order", a.Order)))
	case a.Capture != "":
		parts = append(parts, r.capture(a.Capture))
	case a.Order != "":
		parts = append(parts, r.order(a.Order))
	case a.Authorization != "":
		parts = append(parts, r.authorization(a.Authorization))
	case a.Withdrawal != "":
		parts = append(parts, r.withdrawal(a.Withdrawal))
	}
	if a.Subscription != "" {
		parts = append(parts, r.subscription(a.Subscription))
	}
	if a.Reversal != "" {
		parts = append(parts, r.reversal(a.Reversal))
	}
	for _, text := range a.Returns {
		e := resource[event](r, "returns", text)
		if read, _, known := eventNames.Find(e.Type.Text()); known && isReturn(e.Type.Text()) {
			parts = append(parts, read(r, e.Resource))
		}
	}
	for _, p := range a.payments() {
		if slices.Contains(a.OldRefunds, p.ID.Text()) {
			parts = append(parts, r.oldRefunds(&p, a.Order)...)
		}
	}
	for _, text := range a.Disputes {
		parts = append(parts, r.dispute(text))
	}
	if len(parts) == 0 {
		return input.Reading{}, errors.Join(r.Err(), errors.New("the answer holds no object"))
	}
	reading := together(parts)
	reading.Type, reading.Also = payload.LookupType, lastOfEachTransaction(reading.Also)
	return reading, r.Err()
}

// oldRefunds takes a payment's refunds from its order. If that lists none, a payment that is refunded in full says so.
func (r reader) oldRefunds(p *payment, itsOrder payload.Value) (refunds []input.Reading) {
	for _, text := range resource[order](r.optional(), "order", itsOrder).unitOf(p).Payments.Refunds.Value {
		if resource[refund](r.optional(), "refund", text).chargeID() == p.ID.Text() {
			refunds = append(refunds, r.refund(text))
		}
	}
	if refunds == nil && p.status().Word() == "refunded" {
		return []input.Reading{{Kind: domain.Charge, ObjectID: p.ID.Text(), Snapshots: []input.Snapshot{{AllReturned: true}}}}
	}
	return refunds
}

// lastOfEachTransaction lets a dispute's word on a returned fee replace its reversal's, which is older.
func lastOfEachTransaction(readings []input.Reading) (kept []input.Reading) {
	for i, r := range readings {
		same := func(later input.Reading) bool { return later.Kind == r.Kind && later.ObjectID == r.ObjectID }
		if r.Kind != domain.Transaction || !slices.ContainsFunc(readings[i+1:], same) {
			kept = append(kept, r)
		}
	}
	return kept
}
