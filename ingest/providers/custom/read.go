package custom

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/internal/tuning"
)

// reader compiles each mapping once.
type reader struct {
	compiled *lru.Cache[string, *mapping]
}

func newReader() reader {
	compiled, _ := lru.New[string, *mapping](tuning.CompiledMappings) // fails only for a size below 1
	return reader{compiled}
}

func (r reader) read(body, stored []byte, settings input.Settings) (input.Reading, error) {
	m, known := r.compiled.Get(string(stored))
	if !known {
		var err error
		if m, err = load(stored); err != nil {
			return input.Reading{}, err
		}
		r.compiled.Add(string(stored), m)
	}
	return m.read(body, settings)
}

func load(stored []byte) (*mapping, error) {
	if len(stored) == 0 {
		return nil, errors.New("the log lacks its mapping: replay --repair --current-settings reads it with today's")
	}
	var c config
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&c)
	var m *mapping
	if err == nil {
		m, err = compile(&c)
	}
	if err != nil { // it passed the check of the node that stored it
		return nil, fmt.Errorf("its mapping is not understood (%.200s), so it was %w", err.Error(), input.ErrNewerFormat)
	}
	return m, nil
}

// eventID is "" for a payload that has none that can be told from others.
func (m *mapping) eventID(body []byte) string {
	f, err := newFields(m, body, input.Settings{})
	if err != nil {
		return ""
	}
	return f.optionalID("event id", m.EventID)
}

func (m *mapping) read(body []byte, settings input.Settings) (input.Reading, error) {
	f, err := newFields(m, body, settings)
	if err != nil {
		return input.Reading{}, err
	}
	name, eventType := f.get("type", m.Type)
	reading := input.Reading{Type: word(eventType)}
	f.optionalID("event id", m.EventID)
	if len(m.Type) > 0 && reading.Type == "" {
		f.Refuse(name, eventType, "an event's name")
	}
	sections := slices.DeleteFunc(slices.Clone(m.sections), func(s placed) bool { return !f.applies(s.section, reading.Type) })
	switch {
	case f.Err() != nil:
		return reading, f.Err()
	case len(sections) == 0:
		return input.Reading{Type: reading.Type, Ignored: "No section of the mapping reads it."}, nil
	}
	if len(m.Environment) > 0 {
		environment := f.translate("environment", m.Environment, m.Environments, []string{"live", "test"})
		if ignored, wrong := payload.WrongEnvironment(environment == "test", settings); environment != "" && wrong {
			ignored.Type = reading.Type
			return ignored, nil
		}
	}
	f.at = f.time("time", m.Time)
	reading.At = f.at
	for _, s := range sections {
		f.section, f.status = s.kind.name, ""
		if len(s.Status) > 0 {
			f.status = f.translate("status", s.Status, s.Statuses, s.kind.statuses)
		}
		if f.status != ignore {
			add(&reading, s.kind.read(f, s.section))
		}
	}
	if slices.ContainsFunc(sections, func(s placed) bool { return s.kind == &refunds || s.kind == &disputes }) ||
		laterChange.MatchString(reading.Type) {
		reading.Succeeded = false
	}
	if reading.Kind == "" {
		reading.Ignored = "The mapping ignores its status."
	}
	return reading, f.Err()
}

// laterChange finds the names of events that carry a paid charge and do not announce its payment.
var laterChange = regexp.MustCompile(`refund|dispute|chargeback|revers|edit`)

// longAfter reports whether the event is over an hour younger than the payment, and so tells of a later change.
func (f *fields) longAfter(paidAt time.Time) bool {
	return !paidAt.IsZero() && f.at.Sub(paidAt) > time.Hour
}

func (f *fields) applies(s *section, eventType string) bool {
	named := func(pattern string) bool {
		matches, _ := path.Match(normal(pattern), eventType) // the pattern has been checked
		return matches
	}
	if len(s.Types) > 0 && !slices.ContainsFunc(s.Types, named) {
		return false
	}
	for text, wanted := range s.When {
		holds := func(node any) bool {
			v := valueOf(node)
			return slices.ContainsFunc(wanted, func(w string) bool { return v.Given() && (w == "*" || normal(w) == word(v)) })
		}
		if !slices.ContainsFunc(f.mapping.paths[text].Select(f.document), holds) {
			return false
		}
	}
	return true
}

// add makes the first section's object the event's own.
func add(reading *input.Reading, part input.Reading) {
	if reading.Kind == "" {
		reading.Kind, reading.ObjectID, reading.Succeeded = part.Kind, part.ObjectID, part.Succeeded
	}
	others := part.Also
	if part.Kind == reading.Kind && part.ObjectID == reading.ObjectID {
		reading.Snapshots = append(reading.Snapshots, part.Snapshots...)
	} else {
		others = append(others, input.Reading{Kind: part.Kind, ObjectID: part.ObjectID, Snapshots: part.Snapshots})
	}
	reading.Also = append(reading.Also, others...)
}

func about(kind domain.Kind, id string, s input.Snapshot) input.Reading {
	return input.Reading{Kind: kind, ObjectID: id, Snapshots: []input.Snapshot{s}}
}

func (f *fields) charge(s *section) input.Reading {
	id, status, m := f.id("id", s.ID), domain.Status(f.status), f.money(s)
	snapshot := input.Snapshot{
		Status: status, Currency: m.currency, Amount: m.amount("amount", s.Amount), Received: m.amount("received", s.Received),
		SubscriptionID: f.label("subscription_id", s.SubscriptionID), Recurring: s.Recurring,
		Tentative: s.PaymentMayFollow && slices.Contains([]domain.Status{domain.Failed, domain.Expired, domain.Canceled}, status),
	}
	f.describe(&snapshot, s)
	if total := m.amount("refunded", s.Refunded); !orZero(total).IsZero() {
		snapshot.RefundedTotal = total
	}
	if !slices.Contains([]domain.Status{domain.Paid, domain.PartiallyRefunded, domain.Refunded}, status) {
		return about(domain.Charge, id, snapshot)
	}
	m.required()
	if name, _ := f.get("received", s.Received); name != "" && snapshot.Received == nil { // it would count as paid in full
		f.Fail(name, "missing")
	}
	snapshot.PaidAt = f.time("paid_at", s.PaidAt)
	fee, tax := m.amount("fee", s.Fee), m.amount("tax", s.Tax)
	snapshot.Subtotal, snapshot.Tax = m.optional("subtotal", s.Subtotal), cmp.Or(m.optional("sales_tax", s.SalesTax), m.optional("tax", s.Tax))
	reading := about(domain.Charge, id, snapshot)
	reading.Succeeded = status == domain.Paid && snapshot.RefundedTotal == nil && !f.longAfter(snapshot.PaidAt)
	if !orZero(fee).IsZero() || !orZero(tax).IsZero() {
		reading.Also = append(reading.Also, payload.Transaction(id+":fee", m.currency, input.Movement{
			Cause: domain.ByPayment, Category: "charge", ChargeID: id, At: snapshot.PaidAt,
			Amount: orZero(cmp.Or(snapshot.Received, snapshot.Amount)), Fee: orZero(fee), Tax: orZero(tax),
		}))
	}
	if !orZero(tax).IsZero() {
		reading.Also = append(reading.Also, m.taxReturned(id, snapshot, *tax)...)
	}
	return reading
}

// taxReturned is the share of the tax that a merchant of record had kept, and gives back with a charge's refunds.
func (m money) taxReturned(id string, s input.Snapshot, tax domain.Amount) []input.Reading {
	paid, refunded := orZero(cmp.Or(s.Received, s.Amount)), orZero(s.RefundedTotal)
	if s.Status == domain.Refunded {
		refunded = paid
	}
	if refunded.IsZero() {
		return nil
	}
	decimals := payload.Optional().Exponent(m.currency)
	return []input.Reading{payload.Transaction(id+":refunded_tax", m.currency, input.Movement{
		Cause: domain.ByRefund, Category: "refund", ChargeID: id, At: m.at, Amount: refunded.Neg(), Tax: tax.Share(refunded, paid, decimals).Neg(),
	})}
}

func (f *fields) refund(s *section) input.Reading {
	chargeID, m := f.id("charge_id", s.ChargeID), f.money(s)
	refund := &input.Refund{
		Amount: orZero(m.required()), Failed: f.status == "failed", CreatedAt: cmp.Or(f.optionalTime("created_at", s.CreatedAt), f.at),
	}
	snapshot := input.Snapshot{Currency: m.currency, Refund: refund}
	if !s.IDOptional || f.optionalID("id", s.ID) != "" {
		refund.ID = f.id("id", s.ID)
		return about(domain.Charge, chargeID, snapshot)
	}
	// The fold shows no such review once the whole payment has gone back, since no refund can then be missing.
	refund.ID = ingest.Payload{Body: f.body}.StoredID()
	snapshot.Concern = &input.Concern{Reason: domain.ReviewAmountMissing, About: fmt.Sprintf(
		"A refund of %s %s has no id, so another just like it cannot be told from a repeat. Check the refunded total at the provider.",
		refund.Amount, m.currency)}
	return about(domain.Charge, chargeID, snapshot)
}

func (f *fields) dispute(s *section) input.Reading {
	chargeID, status, m := f.id("charge_id", s.ChargeID), domain.DisputeStatus(f.status), f.money(s)
	return about(domain.Charge, chargeID, input.Snapshot{Currency: m.currency, Dispute: &input.Dispute{
		ID: f.id("id", s.ID), Amount: orZero(m.required()), Status: status,
		Withheld: status == domain.DisputeLost || status == domain.DisputeOpen && !s.WithheldOnlyIfLost,
		Closed:   status != domain.DisputeOpen && status != domain.DisputeInquiry,
		Reason:   f.detail("reason", s.Reason), RespondBy: f.optionalTime("respond_by", s.RespondBy),
	}})
}

func (f *fields) subscription(s *section) input.Reading {
	id, m := f.id("id", s.ID), f.money(s)
	snapshot := input.Snapshot{
		Status: domain.Status(f.status), Currency: m.currency, Amount: m.amount("amount", s.Amount),
		Renewal: f.id("renewal", s.Renewal), FailedPayment: f.id("failed_payment", s.FailedPayment),
		StartedAt: f.optionalTime("started_at", s.StartedAt), PaidUntil: f.optionalTime("paid_until", s.PaidUntil),
	}
	f.describe(&snapshot, s)
	snapshot.KeepsPaidTime = snapshot.Status == domain.Canceled && len(s.PaidUntil) > 0
	if snapshot.Status == "" || len(slices.Concat(s.Price, s.PeriodEnd, s.TrialEnd, s.CancelAt)) == 0 {
		return about(domain.Subscription, id, snapshot)
	}
	snapshot.Terms = &input.Terms{
		PeriodEnd: f.optionalTime("period_end", s.PeriodEnd), TrialEnd: f.optionalTime("trial_end", s.TrialEnd), CancelAt: f.time("cancel_at", s.CancelAt),
	}
	if price := f.optionalID("price", s.Price); price != "" {
		quantity := max(payload.Optional().Count(f.get("quantity", s.Quantity)), 1)
		snapshot.Terms.Items = []domain.Item{{Price: price, Quantity: quantity}}
	}
	return about(domain.Subscription, id, snapshot)
}

func (f *fields) payout(s *section) input.Reading {
	id, m := f.id("id", s.ID), f.money(s)
	m.signed = true
	snapshot := input.Snapshot{
		Status: domain.Status(f.status), Currency: m.currency, Amount: m.required(), OrderRef: f.label("order_ref", s.OrderRef),
		ArrivesAt: f.optionalTime("arrives_at", s.ArrivesAt), BankReference: f.detail("bank_reference", s.BankReference),
	}
	if amount := orZero(snapshot.Amount); amount.Sign() < 0 {
		snapshot.Amount, snapshot.FromBank = new(amount.Abs()), true
	}
	return about(domain.Payout, id, snapshot)
}
