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

// A review's mark identifies the situation that a person decided on. Marks are stored, so their form must never change.
// The sentences beside them can be reworded freely.

// sums puts amounts into words by currency, such as "40 EUR and 60 USD". Marks hold this text.
type sums map[string]domain.Amount

func (s sums) String() string {
	var parts []string
	for _, currency := range slices.Sorted(maps.Keys(s)) {
		parts = append(parts, strings.TrimSpace(s[currency].String()+" "+currency))
	}
	return cmp.Or(strings.Join(parts, " and "), "nothing")
}

func sumOf(refunds []domain.Surplus) sums {
	total := sums{}
	for _, r := range refunds {
		total[r.Currency] = total[r.Currency].Add(r.Amount)
	}
	return total
}

func (o *order) paid() sums {
	worth := sums{}
	for _, m := range o.Members {
		if m.counts() {
			worth[m.Currency] = worth[m.Currency].Add(m.Payment.Worth)
		}
	}
	return worth
}

// payers names the payments that count. It goes into marks, so that a dismissal does not cover the next double payment.
func (o *order) payers() string {
	var names []domain.Member
	for _, m := range o.Members {
		if m.counts() {
			names = append(names, m.Member)
		}
	}
	slices.SortFunc(names, compareNames)
	return jsonText(names)
}

func (o *order) surplusCauses(found surplus) []cause {
	if !found.doubtful && !found.priceUnknown && len(found.refunds) == 0 {
		return nil
	}
	total, refundable := sumOf(found.refunds), found.refundable(o)
	review := cause{reason: domain.ReviewPaidTwice, mark: markOf(total.String() + o.payers())}
	switch {
	case found.doubtful:
		review.canAccept, review.detail = true, o.doubtInWords()
	case found.priceUnknown:
		review.reason = domain.ReviewPriceUnknown
		review.detail = fmt.Sprintf("Paid %s in all, as %s. The order has no price, so paystate cannot tell whether that is too much. "+
			"Register its price, or dismiss this review.", o.paid(), o.amountsInWords())
	case len(refundable) == 0:
		review.detail = fmt.Sprintf("Paid %s too much, but the payer has disputed that. Wait until the dispute is decided.", total)
	case len(refundable) < len(found.refunds):
		review.detail = fmt.Sprintf("Paid %s too much, and the payer has disputed a part of that. "+
			"Send back only the %s in the order's surplus until the dispute is decided.", total, sumOf(refundable))
	case len(refundable) == 1:
		review.detail = fmt.Sprintf("Paid %s too much. Refund that from the charge %s at %s.", total, refundable[0].ID, refundable[0].Source)
	default:
		review.detail = fmt.Sprintf("Paid %s too much. Refund that from the %d charges in the order's surplus.", total, len(refundable))
	}
	return []cause{review}
}

func (o *order) doubtInWords() string {
	further := o.furtherPayments()
	which := fmt.Sprintf("The charge %s at %s", further[0].ID, further[0].Source)
	if len(further) > 1 {
		which = fmt.Sprintf("Each of %d further charges", len(further))
	}
	double := "If it is a double payment, refund it."
	if slices.ContainsFunc(further, func(m member) bool { return m.Payment.Disputed }) {
		double = "If it is a double payment, wait until its dispute is decided."
	}
	return which + " is either a second purchase by the same user, or a double payment of this order. " +
		"If it is a second purchase, accept this review, and it ships as an order of its own. " + double
}

func (o *order) amountsInWords() string {
	var amounts []string
	for _, m := range o.paymentsByTime() {
		amounts = append(amounts, sums{m.Currency: m.Payment.Worth}.String())
	}
	const named = 5
	if len(amounts) > named {
		amounts = append(amounts[:named], fmt.Sprint(len(amounts)-named, " more"))
	}
	return strings.Join(amounts, " and ")
}

// totalArrivesWithin is how long a part may wait for the total of the provider's order before a person is asked.
const totalArrivesWithin = 10 * minute

func (o *order) underpaidCauses(status domain.Status, now *clock) []cause {
	if status != domain.PartiallyPaid {
		return nil
	}
	paid, price := o.paid().String(), o.price()
	review := cause{reason: domain.ReviewUnderpaid, mark: paid, canAccept: true}
	switch waits := slices.ContainsFunc(o.Members, func(m member) bool { return m.counts() && m.Waits }); {
	case o.Expected == nil && waits:
		review.detail = fmt.Sprintf("Paid %s. The order waits for its price.", paid)
	case price == nil && (slices.ContainsFunc(o.Members, member.waitsBriefly) || !now.reached(o.Members[0].Payment.PaidAt+totalArrivesWithin)):
		return nil
	case price == nil:
		review.detail = fmt.Sprintf("Paid %s, which may be only a part of the provider's order. No event has given that order's total "+
			"or said that it is paid in full, perhaps because a webhook was lost. If the provider shows it as paid, accept this review.", paid)
	default:
		review.mark, review.detail = paid+" of "+price.String(), fmt.Sprintf("Paid %s, but the price is %s.", paid, price)
	}
	return []cause{review}
}

// The codes in the mark of an order's mismatch review.
const (
	mismatchShort   = "short"
	mismatchUsed    = "used"
	mismatchTooMany = "too_many"
)

func (o *order) mismatchCauses(status domain.Status, holds reasons) []cause {
	var codes, details []string
	found := func(code, detail string) { codes, details = append(codes, code), append(details, detail) }
	at, paid := o.PaidAtPrice, status == domain.Paid
	if paid && at != nil && !o.meets(member.counts) && (!at.Accepted || !at.Against.Equal(o.Expected)) {
		if price := o.price(); price == nil {
			found(fmt.Sprint(mismatchShort, " ", o.paid()), fmt.Sprintf("A payment has moved to another order, which leaves %s.", o.paid()))
		} else {
			found(fmt.Sprint(mismatchShort, " ", o.paid(), " of ", price),
				fmt.Sprintf("The order was already paid, but has %s where the price is %s.", o.paid(), price))
		}
	}
	if paid && holds.has(domain.HoldAlreadyShipped) && len(holds.lasting()) == 0 && !o.covers(o.unused) {
		found(mismatchUsed, "A payment of this order has shipped before, for another order or under another id, so this order is held.")
	}
	// Attempts that were never paid drop out first, and no figure depends on them.
	if o.TooMany && len(o.Members) > 0 && o.Members[len(o.Members)-1].wasPaid() {
		found(mismatchTooMany, fmt.Sprintf("More than %[1]d payments have this reference, and the figures count only %[1]d. "+
			"If it is a user's id, name its field in the source's customer_key.", limits.Members))
	}
	if len(codes) == 0 {
		return nil
	}
	return []cause{{domain.ReviewMismatch, strings.Join(codes, "; "), strings.Join(details, " "), false}}
}
