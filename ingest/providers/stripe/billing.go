package stripe

import (
	"cmp"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

var subscriptionStatuses = map[string]domain.Status{
	"incomplete": domain.Incomplete, "trialing": domain.Trialing, "active": domain.Active, "past_due": domain.PastDue,
	"unpaid": domain.Unpaid, "paused": domain.Paused, "canceled": domain.Canceled, "incomplete_expired": domain.Canceled,
}

type subscriptionItem struct {
	Price            payload.Value `json:"price"`
	Plan             payload.Value `json:"plan"` // all that there was before prices
	Quantity         payload.Value `json:"quantity"`
	CurrentPeriodEnd payload.Value `json:"current_period_end"`
}

func (r *reader) subscription(o *object) input.Reading {
	id, s := r.ID("subscription id", o.ID), r.describe(o, "", "")
	s.Status, s.Terms, s.Before = oneOf(r, "subscription status", o.Status, subscriptionStatuses), new(r.terms(o)), r.before(*o)
	return readingOf(domain.Subscription, id, s)
}

func (r *reader) terms(o *object) input.Terms {
	terms := input.Terms{
		PeriodEnd: r.Time("current_period_end", o.CurrentPeriodEnd), TrialEnd: r.Time("trial_end", o.TrialEnd),
		CancelAt: r.Time("cancel_at", o.CancelAt), CollectionPaused: o.PauseCollection.Given(),
	}
	for _, item := range elements[subscriptionItem](o.Items.Member("data")) {
		price := cmp.Or(link(item.Price).Text(), link(item.Plan).Text())
		quantity, err := strconv.ParseUint(item.Quantity.Text(), 10, 63)
		if err != nil && item.Quantity.Given() { // a metered price has none
			r.Refuse("items.data.quantity", item.Quantity, "a whole number")
		}
		terms.Items = append(terms.Items, domain.Item{Price: price, Quantity: int64(quantity)})
		// Items can have periods of different lengths. Stripe takes the earliest end for the subscription's.
		end := r.Time("items.data.current_period_end", item.CurrentPeriodEnd)
		if !end.IsZero() && (terms.PeriodEnd.IsZero() || end.Before(terms.PeriodEnd)) {
			terms.PeriodEnd = end
		}
	}
	slices.SortFunc(terms.Items, func(a, b domain.Item) int { return cmp.Compare(a.Price, b.Price) })
	if r.Flag("cancel_at_period_end", o.CancelAtPeriodEnd) && terms.CancelAt.IsZero() {
		terms.CancelAt = terms.PeriodEnd
	}
	return terms
}

// before lays previous_attributes over the subscription. The result only breaks ties, so what cannot be read gives nil.
func (r *reader) before(o object) *input.Stage {
	items := o.Items
	if !r.previous.Given() || json.Unmarshal([]byte(r.previous), &o) != nil {
		return nil
	}
	if !o.Items.Member("data").Given() {
		o.Items = items
	}
	earlier := reader{Reader: &payload.Reader{}}
	stage := input.Stage{Status: oneOf(&earlier, "status", o.Status, subscriptionStatuses), Terms: earlier.terms(&o)}
	if earlier.Err() != nil {
		return nil
	}
	return &stage
}

// invoice is news of the subscription if it is a renewal or a failure, and otherwise only a set of links.
func (r *reader) invoice(o *object) input.Reading {
	switch {
	case r.event == "invoice.payment_failed":
		return r.failedInvoice(o)
	case o.renews(r.event):
		return r.renewal(o)
	case !o.paid(r.event) && (r.event == "invoice.upcoming" || !o.subscriptionID().Given() || o.Status.Word() == "draft"):
		return input.Reading{Ignored: "An invoice books nothing, and this one is neither paid nor issued for a subscription."}
	}
	return r.invoiceLinks(o)
}

// renewal asks about the subscription if the invoice was paid late, since an open invoice outlives a cancellation.
func (r *reader) renewal(o *object) input.Reading {
	reading := r.ofSubscription(o, input.Snapshot{Renewal: r.ID("invoice id", o.ID)})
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
	s.Recurring = s.SubscriptionID != "" && reason != "" && reason != "subscription_create"
	if !s.Recurring {
		details := cmp.Or(o.Parent.Member("subscription_details"), o.SubscriptionDetails)
		s.OrderRef = cmp.Or(payload.OrderRef(o.Metadata, r.settings), payload.OrderRef(details.Member("metadata"), r.settings))
	}
	s.Payments = aliases(r.OptionalID("payment_intent", o.paymentID()))
	for _, p := range embedded(o.Payments) {
		if p.Status.Word() == "paid" {
			s.Payments = append(s.Payments, aliases(r.OptionalID("payments.data.payment", p.payerID()))...)
		}
	}
	return readingOf(domain.Invoice, r.ID("invoice id", o.ID), s)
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

// renews reports whether an invoice pays for a new period.
func (o *object) renews(event string) bool {
	return o.paid(event) && o.BillingReason.Word() == "subscription_cycle"
}

func (o *object) subscriptionID() payload.Value {
	if o.Subscription.Given() {
		return link(o.Subscription)
	}
	return link(o.Parent.Member("subscription_details").Member("subscription"))
}
