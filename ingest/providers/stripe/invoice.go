package stripe

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
)

// invoice is news of the subscription if it is a renewal or a failure, a charge if no payment pays it, and otherwise
// only a set of links.
func (r *reader) invoice(o *object) input.Reading {
	switch {
	case r.event == "invoice.payment_failed":
		return r.failedInvoice(o)
	case o.renews(r.event):
		return r.renewal(o)
	case o.writtenOff() && o.BillingReason.Word() == firstInvoice && o.subscriptionID().Given():
		return r.ofSubscription(o, input.Snapshot{FirstInvoiceVoided: true})
	case !o.paid(r.event) && (r.event == "invoice.upcoming" || !o.subscriptionID().Given() || o.Status.Word() == "draft"):
		return input.Reading{Ignored: "An invoice books nothing, and this one is neither paid nor issued for a subscription."}
	}
	links := r.invoiceLinks(o)
	if charge, is := r.withoutPayment(o, links); is {
		return charge
	}
	if s, is := o.paidChange(); is && o.paid(r.event) {
		links.Also = []input.Reading{readingOf(domain.Subscription, links.Snapshots[0].SubscriptionID, s)}
	}
	return links
}

const firstInvoice = "subscription_create"

func (o *object) writtenOff() bool {
	return o.Status.Word() == "void" || o.Status.Word() == "uncollectible"
}

// paidChange is an invoice for a change that cost something. Ending a trial early is billed as one.
func (o *object) paidChange() (s input.Snapshot, is bool) {
	if o.BillingReason.Word() != "subscription_update" || !o.subscriptionID().Given() || unix(payload.First(o.Total, o.AmountDue)) <= 0 {
		return s, false
	}
	s.Change = &input.Change{ID: payload.Optional().OptionalID("", o.ID), At: payload.OptionalTime(o.Created)}
	return s, s.Change.ID != "" && !s.Change.At.IsZero()
}

// asRenewal dates the renewal, which would otherwise count as paid at the time of each lookup.
func (r *reader) asRenewal(o *object) input.Snapshot {
	paidAt := cmp.Or(payload.OptionalTime(o.StatusTransitions.Member("paid_at")), r.at, payload.OptionalTime(o.Created))
	return input.Snapshot{Renewal: r.ID("invoice id", o.ID), PaidAt: paidAt}
}

// renewal asks about the subscription if the invoice was paid late, since an open invoice outlives a cancellation.
func (r *reader) renewal(o *object) input.Reading {
	reading := r.ofSubscription(o, r.asRenewal(o))
	if r.settings.CanLookUp && unix(o.StatusTransitions.Member("paid_at"))-unix(o.Created) > day {
		reading.Ask = input.Ref{Type: string(domain.Subscription), ID: reading.ObjectID}
	}
	return reading
}

// failedInvoice names the attempt by its number, which is all that an event and a lookup have in common.
func (r *reader) failedInvoice(o *object) input.Reading {
	if !o.subscriptionID().Given() {
		return r.invoiceLinks(o)
	}
	attempt, err := strconv.Atoi(o.AttemptCount.Text())
	switch {
	case err != nil:
		attempt = int(r.at.Unix())
	case o.paid("") && attempt > 1: // a lookup that came after the next attempt
		attempt--
	}
	return r.ofSubscription(o, input.Snapshot{FailedPayment: r.ID("invoice id", o.ID) + "/" + strconv.Itoa(attempt)})
}

func (r *reader) ofSubscription(invoice *object, s input.Snapshot) input.Reading {
	s.CustomerID = link(invoice.Customer).Text()
	links := r.invoiceLinks(invoice)
	s.Recurring = s.FailedPayment != "" && links.Snapshots[0].Recurring
	reading := readingOf(domain.Subscription, r.ID("subscription", invoice.subscriptionID()), s)
	reading.Also = []input.Reading{links}
	return reading
}

func (r *reader) invoiceLinks(o *object) input.Reading {
	s := input.Snapshot{
		SubscriptionID: r.OptionalID("subscription", o.subscriptionID()), CustomerID: link(o.Customer).Text(),
	}
	reason := o.BillingReason.Word()
	s.Recurring = s.SubscriptionID != "" && reason != "" && reason != firstInvoice
	details := cmp.Or(o.Parent.Member("subscription_details"), o.SubscriptionDetails)
	payload.MetadataOf(o.Metadata).Describe(&s, r.settings)
	payload.MetadataOf(details.Member("metadata")).Describe(&s, r.settings)
	if s.Recurring {
		s.OrderRef, s.MetadataKeys = "", nil
	}
	r.addFigures(&s, o)
	if o.paid(r.event) && s.SubscriptionID != "" {
		s.PaidUntil = o.periodEnd()
	}
	s.Payments = aliases(r.OptionalID("payment_intent", o.paymentID()))
	for _, p := range embedded(o.Payments) {
		if p.Status.Word() == "paid" {
			s.Payments = append(s.Payments, aliases(r.OptionalID("payments.data.payment", p.payerID()))...)
		}
	}
	return readingOf(domain.Invoice, r.ID("invoice id", o.ID), s)
}

// addFigures gives what the invoice's payments must pay. Where credit covers a part, they hold only their share of the tax.
func (r *reader) addFigures(s *input.Snapshot, o *object) {
	currency := payload.Optional().Currency(o.Currency, r.settings)
	due, total := optionalMoney(payload.First(o.AmountDue, o.Total), currency), optionalMoney(o.Total, currency)
	if total == nil || due == nil {
		return
	}
	tax := orZero(optionalMoney(o.Tax, currency))
	for _, part := range elements[object](o.TotalTaxes) {
		tax = tax.Add(orZero(optionalMoney(part.Amount, currency)))
	}
	if due.Cmp(*total) < 0 {
		tax = tax.Share(*due, *total, digits(currency))
	}
	s.Currency, s.Amount, s.Subtotal, s.Tax = currency, due, cmp.Or(optionalMoney(o.Subtotal, currency), total), nonZero(&tax)
}

// invoiceLine is all that is read, or stored by a lookup, of a line.
type invoiceLine struct {
	Period struct {
		End payload.Value `json:"end"`
	} `json:"period"`
	// Proration is here before 2025-03-31.basil, and in Parent since.
	Proration payload.Value `json:"proration,omitempty"`
	Parent    struct {
		Item struct {
			Proration payload.Value `json:"proration,omitempty"`
		} `json:"subscription_item_details,omitzero"`
		Extra struct {
			Proration payload.Value `json:"proration,omitempty"`
		} `json:"invoice_item_details,omitzero"`
	} `json:"parent,omitzero"`
	Type payload.Value `json:"type,omitempty"`
}

func (o *object) lines() []invoiceLine { return elements[invoiceLine](o.Lines.Member("data")) }

// trimLines drops the lines' descriptions, which are long and may name the payer.
func (o *object) trimLines() {
	if o.Lines.Given() {
		o.Lines = `{"data":` + payload.Value(remote.Array(o.lines())) + `}`
	}
}

func (o *object) periodEnd() (end time.Time) {
	for _, line := range o.lines() {
		if at := payload.OptionalTime(line.Period.End); at.After(end) {
			end = at
		}
	}
	return end
}

// billsWholePeriod reports whether an invoice charges for a new period, with nothing prorated.
func (o *object) billsWholePeriod() bool {
	whole := func(l invoiceLine) bool { return l.Parent.Item.Proration == "false" || l.Type.Word() == "subscription" }
	prorated := func(l invoiceLine) bool {
		return l.Proration == "true" || l.Parent.Item.Proration == "true" || l.Parent.Extra.Proration == "true"
	}
	lines := o.lines()
	return unix(o.Total) > 0 && slices.ContainsFunc(lines, whole) && !slices.ContainsFunc(lines, prorated)
}

func (r *reader) invoicePayment(o *object) input.Reading {
	payment := r.OptionalID("payment", o.payerID())
	if payment == "" || o.Status.Word() == "canceled" {
		return input.Reading{Ignored: "The invoice's payment is canceled, or was made outside Stripe."}
	}
	return readingOf(domain.Invoice, r.ID("invoice", link(o.Invoice)), input.Snapshot{Payments: []string{payment}})
}

// payerID names the charge of ours behind an invoice payment.
func (o *object) payerID() payload.Value {
	payment := expanded(o.Payment)
	return payment.paymentID()
}

// paid reports whether an invoice is. The event's name counts only where the status is missing.
func (o *object) paid(event string) bool {
	return o.Status.Word() == "paid" || !o.Status.Given() && event == "invoice.paid"
}

// renews reports whether an invoice pays for a new period. One that resumes a subscription may be billed as an update.
func (o *object) renews(event string) bool {
	reason := o.BillingReason.Word()
	return o.paid(event) && (reason == "subscription_cycle" || reason == "subscription_update" && o.billsWholePeriod())
}

func (o *object) subscriptionID() payload.Value {
	if o.Subscription.Given() {
		return link(o.Subscription)
	}
	return link(o.Parent.Member("subscription_details").Member("subscription"))
}
