package stripe

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

const (
	answerFormat = 1
	// maxAnswer is the size of the largest webhook, which the log is sure to take.
	maxAnswer = 1_000_000
)

// answer is the stored body of a lookup: one object, and what belongs to it in lists that are newest first.
type answer struct {
	Format   int      `json:"format"`
	Subject  object   `json:"subject"`
	Charges  []object `json:"charges,omitempty"`
	Refunds  []object `json:"refunds,omitempty"`
	Disputes []object `json:"disputes,omitempty"`
	Sessions []object `json:"sessions,omitempty"`
	Invoices []object `json:"invoices,omitempty"`
}

// add keeps an object that belongs to the subject, without the bulky fields that are not read there.
func (a *answer) add(k kind, o object) {
	switch k {
	case kindCharge:
		if o.Refunds = ""; o.Status.Word() == "failed" {
			o.Metadata = ""
		}
		a.Charges = append(a.Charges, o)
	case kindSession:
		a.Sessions = append(a.Sessions, o)
	case kindRefund:
		o.Metadata = ""
		a.Refunds = append(a.Refunds, o)
	case kindDispute:
		o.Metadata = ""
		a.Disputes = append(a.Disputes, o)
	default:
		if o.renews("") {
			a.Invoices = append(a.Invoices, object{ID: o.ID})
		}
	}
}

func (a *answer) encode() ([]byte, error) {
	a.Format = answerFormat
	// The lists say all that these do, and the error holds the payer's card and address.
	a.Subject.Charges, a.Subject.Refunds, a.Subject.LastPaymentError = "", "", ""
	body, err := json.Marshal(a)
	if err == nil && len(body) >= maxAnswer {
		return nil, fmt.Errorf("what Stripe holds on %.40q takes %d bytes, and the limit is %d", a.Subject.ID.Text(), len(body), maxAnswer)
	}
	return body, err
}

// ReadLookup implements ingest.API.
func (Adapter) ReadLookup(body []byte, settings domain.Settings) (domain.Reading, error) {
	var a answer
	fields, err := payload.Decode(body, &a)
	if err != nil {
		return domain.Reading{}, err
	}
	if a.Format != answerFormat {
		return domain.Reading{Type: payload.LookupType}, fmt.Errorf("format: this build reads lookups of format %d, not %d", answerFormat, a.Format)
	}
	r := reader{Reader: fields, settings: settings}
	if reason := r.otherEnvironment(a.Subject.Livemode); reason != "" {
		return domain.Reading{Type: payload.LookupType, Ignored: reason}, nil
	}
	reading := r.read(&a.Subject)
	reading.Type = payload.LookupType
	if reading.Ignored == "" {
		reading.Snapshots = append(reading.Snapshots, r.parts(&a)...)
	}
	for i, s := range reading.Snapshots {
		// Only a charge is compared with the refunds, since an intent has no total of them.
		if ofCharge := i > 0 || a.Subject.kind() == kindCharge; ofCharge && s.Status == domain.Paid && s.PartialCapture && s.Release == nil {
			reading.Snapshots[i].Release = r.releaseAmong(s, a.Refunds)
		}
	}
	return r.finish(reading)
}

// parts reads what belongs to the subject. Earlier attempts and sessions add ids and references, but no status.
func (r *reader) parts(a *answer) (snapshots []domain.Snapshot) {
	for _, o := range a.Charges {
		s := r.charge(&o).Snapshots[0]
		if s.Status != domain.Paid {
			s = domain.Snapshot{Aliases: s.Aliases, Declined: s.Declined}
		}
		snapshots = append(snapshots, s)
	}
	for _, o := range a.Sessions {
		for _, s := range r.session(&o).Snapshots {
			snapshots = append(snapshots, domain.Snapshot{Aliases: s.Aliases, OrderRef: s.OrderRef})
		}
	}
	for _, o := range a.Refunds {
		snapshots = append(snapshots, r.refund(&o))
	}
	for _, o := range a.Disputes {
		snapshots = append(snapshots, r.dispute(&o))
	}
	for _, o := range slices.Backward(a.Invoices) {
		snapshots = append(snapshots, domain.Snapshot{Renewal: r.ID("invoice id", o.ID)})
	}
	return snapshots
}
