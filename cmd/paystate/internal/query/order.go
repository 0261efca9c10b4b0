package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// Order is an order's whole story. Its members and surplus are never left out, as an object's are when they are empty.
type Order struct {
	domain.Object
	Ref       string           `json:"ref"`
	Members   []domain.Member  `json:"members" doc:"The charges that take part in the order."`
	Surplus   []domain.Surplus `json:"surplus" doc:"What was paid above the price. The shares say whether to refund it."`
	Paid      bool             `json:"paid" doc:"The status is paid."`
	PaidTwice bool             `json:"paid_twice" doc:"There is a surplus."`
	Formed    bool             `json:"formed" doc:"False if what has the reference forms no order, as under orders: off."`

	Verdict  Verdict        `json:"verdict"`
	Holds    []Hold         `json:"holds" doc:"Every reason why it is paid and has not shipped."`
	Received []domain.Money `json:"received" doc:"All that its members received, by currency."`
	Refunded []domain.Money `json:"refunded" doc:"All that went back by refund."`
	Disputed []domain.Money `json:"disputed" doc:"All that disputes now withhold."`
	Disputes []Dispute      `json:"disputes" doc:"Every dispute of every member."`
	Shares   []Share        `json:"shares" doc:"What to keep and what to refund. It is empty if nothing is owed, and with as_of."`
	Reviews  []Review       `json:"reviews" doc:"The order's and its members', open and decided."`

	OpenAttempts []domain.Member `json:"open_attempts" doc:"The members that may still be paid."`
	Attempts     int             `json:"attempts" doc:"How many charges have the reference, members or not. If a source was asked for, only its money counts."`
	Charges      []domain.Object `json:"charges" doc:"The first 1,000 of those, oldest first."`

	// Nearest is the attempt whose verdict stands for the order's, while the order is pending.
	Nearest *domain.Object `json:"-"`
	// Twin is the other environment's order with the same reference.
	Twin *domain.Object `json:"-"`
}

// Dispute is a dispute and the charge that it is about.
type Dispute struct {
	domain.DisputeReport
	Source   string `json:"source"`
	ChargeID string `json:"charge_id"`
	Currency string `json:"currency"`
}

// Order tells an order's story, as of a booking time unless that is zero. With no source it is the live order, or else the
// test one. A reference that only charges outside any order have is paid if one of them holds a payment.
func (q *Reads) Order(ctx context.Context, viewer Viewer, source, ref string, asOf time.Time) (Order, error) {
	t, err := q.teller(ctx, viewer)
	if err != nil {
		return Order{}, err
	}
	live, liveErr := t.objectAt(domain.OrderKey(ref, false), asOf)
	test, testErr := t.objectAt(domain.OrderKey(ref, true), asOf)
	if err := errors.Join(ignoreNotFound(liveErr), ignoreNotFound(testErr)); err != nil {
		return Order{}, err
	}
	own, twin := live, test
	if source == domain.TestOrders || source == "" && liveErr != nil {
		own, twin = test, live
	}
	order, err := t.tellOrder(own, asOf)
	if err != nil {
		return Order{}, err
	}
	order.Ref = ref
	if twin.ID != "" {
		order.Twin = &twin.Object
	}
	if err := t.addAttempts(&order, source, asOf); err != nil || order.Formed {
		return order, err
	}
	err = order.fromCharges(asOf)
	return order, err
}

// objectAt gives an object as it stands, or as of a time unless that is zero. It then has no state.
func (t teller) objectAt(key domain.Key, at time.Time) (view.Listed, error) {
	if at.IsZero() {
		return t.view.Object(t.ctx, key)
	}
	o, err := t.view.ObjectAt(t.ctx, key, at)
	return view.Listed{Object: o}, err
}

// members gives an order's charges, of which it keeps at most limits.Members.
func (t teller) members(order domain.Object, at time.Time) (members []view.Listed, err error) {
	for _, m := range order.Members {
		member, err := t.objectAt(domain.Key{Source: m.Source, Kind: domain.Charge, ID: m.ID}, at)
		if errors.Is(err, view.ErrNotFound) {
			continue // it was merged into another charge since the order was read
		} else if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

func objectsOf(listed []view.Listed) []domain.Object {
	objects := make([]domain.Object, len(listed))
	for i := range listed {
		objects[i] = listed[i].Object
	}
	return objects
}

// orderOf gives the order of which a charge is a member, or the zero value. An order that is full also stands for the
// charges that it has no room for.
func (t teller) orderOf(c domain.Object) (view.Listed, error) {
	if c.Kind != domain.Charge || c.OrderRef == nil {
		return view.Listed{}, nil
	}
	order, err := t.view.Object(t.ctx, domain.OrderKey(*c.OrderRef, c.Test))
	if len(order.Members) < limits.Members && !slices.Contains(order.Members, domain.Member{Source: c.Source, ID: c.ID}) {
		return view.Listed{}, ignoreNotFound(err)
	}
	return order, nil
}

// tellOrder gives all but the attempts. It takes the zero value for a reference that forms no order.
func (t teller) tellOrder(o view.Listed, at time.Time) (Order, error) {
	members, err := t.members(o.Object, at)
	charges := objectsOf(members)
	order := Order{
		Object: o.Object, Ref: o.ID, Formed: o.ID != "", Paid: o.Status == domain.Paid, PaidTwice: len(o.Surplus) > 0, Holds: holdsOf(o),
		Members: append([]domain.Member{}, o.Members...), Surplus: append([]domain.Surplus{}, o.Surplus...),
		Received: sum(charges, func(c domain.Object) *domain.Amount { return c.AmountReceived }),
		Refunded: sum(charges, func(c domain.Object) *domain.Amount { return c.AmountRefunded }),
		Disputed: sum(charges, func(c domain.Object) *domain.Amount { return c.AmountDisputed }),
		Disputes: []Dispute{}, Shares: []Share{}, Reviews: []Review{}, OpenAttempts: []domain.Member{}, Charges: []domain.Object{},
	}
	if err != nil || !order.Formed {
		return order, err
	}
	if at.IsZero() {
		order.Released = cmp.Or(order.Released, new(o.State.Shipped()))
	}
	for _, c := range charges {
		for _, d := range c.Disputes {
			order.Disputes = append(order.Disputes, Dispute{d, c.Source, c.ID, *cmp.Or(c.Currency, new(""))})
		}
		if slices.Contains([]domain.Status{domain.Pending, domain.Authorized, domain.PartiallyPaid, domain.Underpaid}, c.Status) {
			order.OpenAttempts = append(order.OpenAttempts, domain.Member{Source: c.Source, ID: c.ID})
		}
	}
	if err := t.addReviews(&order, charges, at); err != nil {
		return order, err
	}
	if at.IsZero() {
		if err := t.addShares(&order, charges); err != nil {
			return order, err
		}
	}
	err = t.judgeOrder(&order, o, members)
	if !at.IsZero() {
		order.Verdict.Advice = "" // it may have been followed since
	}
	return order, err
}

func (t teller) addReviews(order *Order, charges []domain.Object, at time.Time) error {
	for _, subject := range append([]domain.Object{order.Object}, charges...) {
		reviews, err := t.reviewsOf(subject.Key(), at)
		if err != nil {
			return err
		}
		for _, r := range reviews {
			if subject.Kind == domain.Order {
				order.Reviews = append(order.Reviews, describeReview(r, subject, domain.Object{}, charges))
			} else {
				order.Reviews = append(order.Reviews, describeReview(r, subject, order.Object, nil))
			}
		}
	}
	return nil
}

// addShares lists the members' money, what is kept first, if any of it is a payer's.
func (t teller) addShares(order *Order, charges []domain.Object) error {
	surplus, err := t.view.DebtsOf(t.ctx, order.Key())
	if err != nil {
		return err
	}
	// After a restore, a second payment may be the rest of a price that was lost.
	inDoubt := slices.ContainsFunc(order.Reviews, leavesDoubt) ||
		slices.ContainsFunc(order.Holds, func(h Hold) bool { return h.Reason == domain.HoldRestored })
	var kept, owed []Share
	for _, c := range slices.DeleteFunc(slices.Clone(charges), func(c domain.Object) bool { return !tookMoney(c) }) {
		debts, err := t.view.DebtsOf(t.ctx, c.Key())
		if err != nil {
			return err
		}
		mayBeAccepted := c.Status == domain.Underpaid && !order.Paid
		if share := shareOf(c, append(debts, surplus...), inDoubt || mayBeAccepted); share.Next != Keep {
			owed = append(owed, share)
		} else if counts(c) && !c.InDispute() {
			kept = append(kept, share)
		}
	}
	if len(owed) > 0 {
		order.Shares = slices.Concat(kept, owed)
	}
	return nil
}

func (t teller) addAttempts(order *Order, source string, at time.Time) error {
	filter := view.ObjectFilter{Kind: domain.Charge, OrderRef: order.Ref, OrderSource: source}
	if order.Ref == "" {
		return nil
	}
	page, err := t.view.Objects(t.ctx, filter, view.Window{Limit: view.MaxLimit})
	if err != nil {
		return err
	}
	for _, charge := range page.Items {
		if !at.IsZero() {
			if charge, err = t.view.ObjectAt(t.ctx, charge.Key(), at); errors.Is(err, view.ErrNotFound) {
				continue
			} else if err != nil {
				return err
			}
		}
		order.Charges = append(order.Charges, charge)
	}
	order.Attempts = len(order.Charges)
	if page.Next == 0 {
		return nil
	}
	order.Attempts, err = t.view.Attempts(t.ctx, source, order.Ref, at)
	return err
}

// fromCharges fills in a reference that forms no order. Live charges count before test ones.
func (order *Order) fromCharges(at time.Time) error {
	order.Kind, order.ID, order.OrderRef, order.AmountPaid = domain.Order, order.Ref, &order.Ref, &domain.Amount{}
	for _, charge := range order.Charges {
		if order.Source == domain.LiveOrders && charge.Test {
			continue
		}
		if own := domain.OrderKey(order.Ref, charge.Test).Source; order.Source != own {
			order.Source, order.Test, order.Status = own, charge.Test, domain.Pending
		}
		if charge.HoldsPayment() {
			order.Status = domain.Paid
		}
	}
	order.Paid = order.Status == domain.Paid
	order.Verdict = Verdict{Neutral, "This reference forms no order",
		"What has it is part of a subscription, or comes from a source with orders switched off.", "Each charge has its own verdict."}
	switch {
	case order.Source != "":
		return nil
	case !at.IsZero():
		return refusal.New(refusal.NotFound, "the order %.80q was not known by then", order.Ref)
	}
	return refusal.New(refusal.NotFound, "no charge or price has the order reference %.80q", order.Ref)
}
