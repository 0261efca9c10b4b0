package fold

import (
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// sameFigures compares the status, the money and the order reference.
func sameFigures(o, p *domain.Object) bool {
	return o.Status == p.Status && sameValue(o.Settlement, p.Settlement) && sameValue(o.Currency, p.Currency) &&
		sameValue(o.OrderRef, p.OrderRef) && sameAmount(o.Amount, p.Amount) && sameAmount(o.AmountReceived, p.AmountReceived) &&
		sameAmount(o.AmountRefunded, p.AmountRefunded) && sameAmount(o.AmountDisputed, p.AmountDisputed)
}

// sameDetails compares the rest that is worth a fact. That leaves out the version and its time, a better time of
// payment, and what has a fact of its own: renewals and the fraud warning.
func sameDetails(o, p *domain.Object) bool {
	if !slices.Equal(o.Aliases, p.Aliases) || o.CustomerID != p.CustomerID || o.Test != p.Test || o.MergedInto != p.MergedInto {
		return false
	}
	switch o.Kind {
	case domain.Order:
		return sameAmount(o.AmountPaid, p.AmountPaid) && slices.Equal(o.Members, p.Members) && sameList(o.Surplus, p.Surplus)
	case domain.Charge:
		return o.InvoiceID == p.InvoiceID && o.SubscriptionID == p.SubscriptionID && sameList(o.Disputes, p.Disputes)
	case domain.Subscription:
		return slices.Equal(o.Items, p.Items) && sameTime(o.CurrentPeriodEnd, p.CurrentPeriodEnd) && sameTime(o.TrialEnd, p.TrialEnd) &&
			sameTime(o.CancelAt, p.CancelAt) && sameValue(o.CollectionPaused, p.CollectionPaused)
	case domain.Payout:
		return sameTime(o.ArrivesAt, p.ArrivesAt) && o.BankReference == p.BankReference
	default:
		return o.Cause == p.Cause && o.Category == p.Category && sameAmount(o.Fee, p.Fee) && sameAmount(o.Tax, p.Tax) &&
			jsonText(o.Original) == jsonText(p.Original) && o.ChargeID == p.ChargeID && o.PayoutID == p.PayoutID &&
			sameTime(o.OccurredAt, p.OccurredAt)
	}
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
