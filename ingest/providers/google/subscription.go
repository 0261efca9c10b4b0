package google

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	State           payload.Value `json:"subscriptionState,omitempty"`
	StartTime       payload.Value `json:"startTime,omitempty"`
	Acknowledgement payload.Value `json:"acknowledgementState,omitempty"`
	// Replaces is the token of the subscription that a plan change or a top-up has put an end to.
	Replaces payload.Value `json:"linkedPurchaseToken,omitempty"`
	Account  payload.Value `json:"externalAccountIdentifiers,omitempty"`
	// Earlier names the user of a subscription that was taken up again in the Play Store, until it is acknowledged.
	Earlier payload.Value `json:"outOfAppPurchaseContext,omitempty"`
	Test    payload.Value `json:"testPurchase,omitempty"`
	Items   []item        `json:"lineItems,omitempty"`
	// ReplacedAccount is attached by the adapter: the Account of the subscription that it replaces.
	ReplacedAccount payload.Value `json:"_replacedAccount,omitempty"`
}

type item struct {
	ProductID    payload.Value `json:"productId,omitempty"`
	ExpiryTime   payload.Value `json:"expiryTime,omitempty"`
	OrderID      payload.Value `json:"latestSuccessfulOrderId,omitempty"`
	AutoRenewing payload.Value `json:"autoRenewingPlan,omitempty"`
	Prepaid      payload.Value `json:"prepaidPlan,omitempty"`
	OfferPhase   payload.Value `json:"offerPhase,omitempty"`
}

// stopped is Google's word for a subscription that will not renew. It lasts until its expiry.
const stopped = "subscription_state_canceled"

var subscriptionStates = map[string]domain.Status{
	"subscription_state_pending": domain.Incomplete, "subscription_state_pending_purchase_canceled": domain.Canceled,
	"subscription_state_active": domain.Active, stopped: domain.Active,
	"subscription_state_in_grace_period": domain.PastDue, "subscription_state_on_hold": domain.Unpaid,
	"subscription_state_paused": domain.Paused, "subscription_state_expired": domain.Expired,
}

func (sub *subscription) user() string {
	account := payload.First(sub.Account, sub.ReplacedAccount, sub.Earlier.Member("expiredExternalAccountIdentifiers"))
	return optionalID(account.Member("obfuscatedExternalAccountId"))
}

func (a *answer) readSubscription(r *payload.Reader) input.Reading {
	sub, token := a.Subscription, r.ID("purchaseToken", a.Token)
	replaced := r.OptionalID("linkedPurchaseToken", sub.Replaces)
	// A link that the shop made for the replaced token goes on to hold.
	buyer := input.Snapshot{CustomerRef: sub.user(), CustomerID: cmp.Or(replaced, token)}
	s := buyer
	s.Status, s.Lapses, s.StartedAt = payload.OneOf(r, "subscriptionState", sub.State, subscriptionStates), true, payload.OptionalTime(sub.StartTime)
	began := s.Status != domain.Incomplete && s.Status != domain.Canceled
	a.addTerms(r, &s)
	if began {
		s.Concern = acknowledgement(sub.Acknowledgement, cmp.Or(s.StartedAt, a.At))
	}
	reading := input.Reading{Kind: domain.Subscription, ObjectID: token, Test: sub.Test.Given()}
	for i := range a.Orders {
		o := &a.Orders[i]
		links := buyer
		links.SubscriptionID, links.Recurring = token, o.isRenewal()
		charge := o.settled(s.Status == domain.Expired).read(r, links)
		paid := &charge.Snapshots[0]
		if paid.Status != domain.Paid || paid.Amount == nil || paid.Amount.IsZero() {
			continue
		}
		if len(sub.Items) > 0 && o.ID.Text() == sub.Items[0].OrderID.Text() {
			s.Currency, s.Amount, s.Period = paid.Currency, paid.Amount, o.period()
			if o.isRenewal() {
				s.Renewal = charge.ObjectID
			}
		}
		reading.Also = append(reading.Also, input.Reading{Kind: charge.Kind, ObjectID: charge.ObjectID, Snapshots: charge.Snapshots})
		reading.Also = append(reading.Also, charge.Also...)
	}
	if replaced != "" && began {
		ended := input.Snapshot{Status: domain.Canceled, Lapses: true, EndedAt: s.StartedAt}
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Subscription, ObjectID: replaced, Snapshots: []input.Snapshot{ended}})
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// addTerms reads the items that the user has. One that waits to replace another has no expiry yet, and one that has been
// replaced stays in the list.
func (a *answer) addTerms(r *payload.Reader, s *input.Snapshot) {
	var ends time.Time
	var running, all []domain.Item
	renews, trial := false, false
	for _, it := range a.Subscription.Items {
		expiry, product := r.Time("expiryTime", it.ExpiryTime), domain.Item{Price: r.ID("productId", it.ProductID), Quantity: 1}
		all = append(all, product)
		renews = renews || it.AutoRenewing.Member("autoRenewEnabled") == "true" || !it.AutoRenewing.Given() && !it.Prepaid.Given()
		if expiry.After(a.At) {
			running = append(running, product)
		}
		if expiry.After(ends) {
			ends, trial = expiry, it.OfferPhase.Member("freeTrial").Given()
		}
	}
	if len(running) == 0 {
		running = all
	}
	s.Terms = &input.Terms{Items: running, PeriodEnd: ends}
	if s.Status == domain.Active && (!renews || a.Subscription.State.Word() == stopped) {
		if s.Terms.CancelAt = ends; !ends.After(a.At) {
			s.Status = domain.Expired
		}
	}
	switch s.Status {
	case domain.Active:
		if trial {
			s.Status, s.Terms.TrialEnd = domain.Trialing, ends
		}
	case domain.PastDue: // the expiry moves on through the grace period, unpaid
		s.Terms.GraceUntil, s.FailedPayment = ends, a.failedRenewal()
	case domain.Unpaid:
		s.FailedPayment = a.failedRenewal()
	case domain.Expired:
		s.EndedAt = ends
	default:
	}
}

// failedRenewal names the attempt to renew by the last order that was paid, since it has no id of its own.
func (a *answer) failedRenewal() string {
	return "after_" + cmp.Or(a.orderIDs()...)
}
