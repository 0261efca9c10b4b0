package fold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

func (o *order) standing(key domain.Key, a *announced) standing {
	shown := domain.Object{Source: key.Source, Kind: domain.Order, ID: key.ID, Status: o.status(), OrderRef: &key.ID, Test: key.Source == domain.TestOrders}
	if shown.Status == domain.Pending && len(o.Members) == 0 && o.Expected == nil && a.Object.Version == 0 {
		shown.Status = "" // its only charge has turned out to be another order's
		return standing{object: shown}
	}
	var currency string
	if o.Expected != nil {
		currency, shown.Amount = o.Expected.Currency, &o.Expected.Amount
	}
	shown.Members = make([]domain.Member, len(o.Members))
	for i, m := range o.Members {
		currency, shown.Members[i] = cmp.Or(currency, m.Currency), m.Member
	}
	slices.SortFunc(shown.Members, compareNames)
	shown.Currency, shown.AmountPaid, shown.Surplus = orNull(currency), new(o.net(currency)), o.surplus()
	st := standing{object: shown, barred: o.meets(member.repaired)}
	yetToShip := !st.barred && !a.Barred && !a.hasGiven(domain.OrderFulfill)
	st.causes = slices.Concat(o.surplusCauses(&shown), o.underpaidCauses(&shown), o.mismatchCauses(&shown, yetToShip))
	if o.ready() {
		st.fulfill = domain.OrderFulfill
	}
	return st
}

func (o *order) net(currency string) (sum domain.Amount) {
	for _, m := range o.Members {
		if m.counts() && m.Currency == currency {
			sum = sum.Add(m.Payment.Net)
		}
	}
	return sum
}

// surplus says what to refund once the order is covered, taken from the worst ranked members first.
func (o *order) surplus() (refunds []domain.Surplus) {
	price := o.Expected
	if !o.meets(member.counts) {
		if price != nil || o.Honoured == nil || !o.Honoured.Accepted || !o.covers(member.counts) {
			return nil
		}
		price = o.Honoured.Price
	}
	var above domain.Amount
	if price != nil {
		above = excess(o.net(price.Currency), price.Amount)
	}
	for i, m := range slices.Backward(o.Members) {
		if !m.counts() || price == nil && i == 0 {
			continue
		}
		amount := m.Payment.Net
		if price != nil && m.Currency == price.Currency {
			amount = lesser(amount, above)
			above = above.Sub(amount)
		}
		if !amount.IsZero() {
			refunds = append(refunds, domain.Surplus{m.Source, m.ID, amount, m.Currency})
		}
	}
	slices.Reverse(refunds)
	return refunds
}

// sums puts amounts into words by currency, such as "40 EUR and 60 USD".
type sums map[string]domain.Amount

func (s sums) String() string {
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, strings.TrimSpace(s[currency].String()+" "+currency))
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}

func (o *order) counted() sums {
	worth := sums{}
	for _, m := range o.Members {
		if m.counts() {
			worth[m.Currency] = worth[m.Currency].Add(m.Payment.Worth)
		}
	}
	return worth
}

// surplusCauses names the payments too, so that a dismissal does not cover the next double payment of the same size.
func (o *order) surplusCauses(shown *domain.Object) []cause {
	refunds := shown.Surplus
	if len(refunds) == 0 {
		return nil
	}
	total := sums{}
	for _, r := range refunds {
		total[r.Currency] = total[r.Currency].Add(r.Amount)
	}
	detail := fmt.Sprintf("Paid %s too much. Refund that from the %d charges in the order's surplus.", total, len(refunds))
	if r := refunds[0]; len(refunds) == 1 {
		detail = fmt.Sprintf("Paid %s too much. Refund that from the charge %s at %s.", total, r.ID, r.Source)
	}
	var payments []domain.Member
	for _, m := range o.Members {
		if m.counts() {
			payments = append(payments, m.Member)
		}
	}
	slices.SortFunc(payments, compareNames)
	return []cause{{domain.ReviewPaidTwice, markOf(total.String() + jsonText(payments)), detail, false}}
}

func (o *order) underpaidCauses(shown *domain.Object) []cause {
	if shown.Status != domain.PartiallyPaid {
		return nil
	}
	worth := o.counted().String()
	if o.Expected == nil {
		return []cause{{domain.ReviewUnderpaid, worth, fmt.Sprintf("Paid %s. The order waits for its expectation.", worth), true}}
	}
	return []cause{
		{domain.ReviewUnderpaid, worth + " of " + o.Expected.String(), fmt.Sprintf("Paid %s, but %s was expected.", worth, o.Expected), true},
	}
}

func (o *order) mismatchCauses(shown *domain.Object, yetToShip bool) []cause {
	var details []string
	if h := o.Honoured; shown.Status == domain.Paid && h != nil && !o.meets(member.counts) && (!h.Accepted || !h.Against.Equal(o.Expected)) {
		if o.Expected == nil {
			details = append(details, fmt.Sprintf("A charge that paid the order no longer belongs to it, which leaves %s.", o.counted()))
		} else {
			details = append(details, fmt.Sprintf("The order was already paid, but has %s where %s is expected.", o.counted(), o.Expected))
		}
	}
	if shown.Status == domain.Paid && len(o.Spent) > 0 && yetToShip && !o.covers(o.unspent) {
		why := "A charge that pays it has already shipped another order, so it does not ship."
		if slices.ContainsFunc(o.Members, func(m member) bool { return m.repaired() && !o.unspent(m) }) {
			why = "A charge that pays it was repaired and may have shipped already, so it does not ship."
		}
		details = append(details, why)
	}
	if o.TooMany {
		details = append(details, fmt.Sprintf("More than %[1]d charges have this reference, and the figures count only %[1]d. "+
			"If it is a customer's id, give the source `orders: off`.", limits.Members))
	}
	if len(details) == 0 {
		return nil
	}
	detail := strings.Join(details, " ")
	return []cause{{domain.ReviewMismatch, markOf(detail), detail, false}}
}
