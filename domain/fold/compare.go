package fold

import (
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// sameFigures compares the status, the money and the order reference. Format 2 gave a subscription no amount.
func sameFigures(o, p *domain.Object, fromFormat2 bool) bool {
	if o.Kind == domain.Subscription && fromFormat2 && o.Amount == nil {
		return o.Status == p.Status && sameValue(o.OrderRef, p.OrderRef)
	}
	return o.Status == p.Status && sameValue(o.Settlement, p.Settlement) && sameValue(o.Currency, p.Currency) &&
		sameValue(o.OrderRef, p.OrderRef) && sameAmount(o.Amount, p.Amount) && sameAmount(o.AmountReceived, p.AmountReceived) &&
		sameAmount(o.AmountRefunded, p.AmountRefunded) && sameAmount(o.AmountDisputed, p.AmountDisputed)
}

// sameDetails compares the rest that is worth a fact. That leaves out the version and its time, a better time of
// payment, and what has a fact of its own: renewals, a charge's tax and the fraud warning.
func sameDetails(o, p *domain.Object) bool {
	return slices.Equal(o.Aliases, p.Aliases) && o.CustomerID == p.CustomerID && o.Test == p.Test && o.MergedInto == p.MergedInto &&
		// orders and charges
		sameAmount(o.AmountPaid, p.AmountPaid) && slices.Equal(o.Members, p.Members) && sameList(o.Surplus, p.Surplus) &&
		o.InvoiceID == p.InvoiceID && o.SubscriptionID == p.SubscriptionID && sameList(o.Disputes, p.Disputes) &&
		// subscriptions and customers
		sameAccess(o.Access, p.Access) && sameTime(o.AccessUntil, p.AccessUntil) && slices.Equal(o.Items, p.Items) &&
		sameTime(o.CurrentPeriodEnd, p.CurrentPeriodEnd) && sameTime(o.TrialEnd, p.TrialEnd) && sameTime(o.CancelAt, p.CancelAt) &&
		sameValue(o.CollectionPaused, p.CollectionPaused) &&
		// payouts and balance transactions
		sameTime(o.ArrivesAt, p.ArrivesAt) && o.BankReference == p.BankReference && o.ReceivedOn == p.ReceivedOn &&
		o.Cause == p.Cause && o.Category == p.Category && sameAmount(o.Fee, p.Fee) && (o.Kind == domain.Charge || sameAmount(o.Tax, p.Tax)) &&
		sameMoney(o.Original, p.Original) && o.ChargeID == p.ChargeID && o.PayoutID == p.PayoutID && sameTime(o.OccurredAt, p.OccurredAt)
}

// samePurchase compares who bought what. A charge's next fact carries a change in that, since its order gives one at once.
func samePurchase(o, p *domain.Object) bool {
	return o.Kind == domain.Charge || o.CustomerRef == p.CustomerRef && maps.Equal(o.Metadata, p.Metadata) &&
		o.Interval == p.Interval && o.IntervalCount == p.IntervalCount && sameTime(o.StartedAt, p.StartedAt) && sameTime(o.EndedAt, p.EndedAt)
}

func sameAccess(a, b *domain.Access) bool {
	return a == b || a != nil && b != nil && a.Granted == b.Granted && sameList(a.Entitlements, b.Entitlements)
}

func sameMoney(a, b *domain.Money) bool {
	return a == b || a != nil && b != nil && a.Currency == b.Currency && a.Amount.Equal(b.Amount)
}

func sameValue[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func sameAmount(a, b *domain.Amount) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

func sameTime(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

// sameList is for lists that are nearly always empty.
func sameList[T any](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || jsonText(a) == jsonText(b))
}

func orNull[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}
