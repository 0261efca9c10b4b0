package google

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// order is one payment: a one-off purchase, or one period of a subscription.
type order struct {
	ID         payload.Value `json:"orderId,omitempty"`
	Token      payload.Value `json:"purchaseToken,omitempty"`
	State      payload.Value `json:"state,omitempty"`
	CreateTime payload.Value `json:"createTime,omitempty"`
	LastEvent  payload.Value `json:"lastEventTime,omitempty"`
	Total      payload.Value `json:"total,omitempty"`
	Tax        payload.Value `json:"tax,omitempty"`
	// Revenue is what is left after tax, Google's fee and partial refunds.
	Revenue payload.Value `json:"developerRevenueInBuyerCurrency,omitempty"`
	Lines   []struct {
		Subscription payload.Value `json:"subscriptionDetails,omitempty"`
		OneTime      payload.Value `json:"oneTimePurchaseDetails,omitempty"`
	} `json:"lineItems,omitempty"`
	History struct {
		Processed payload.Value   `json:"processedEvent,omitempty"`
		Refund    payload.Value   `json:"refundEvent,omitempty"`
		Partial   []payload.Value `json:"partialRefundEvents,omitempty"`
	} `json:"orderHistory"`
}

// A refund counts once Google has made it, so an order that waits for one is still paid.
var orderStates = map[string]domain.Status{
	"pending": domain.Pending, "canceled": domain.Canceled,
	"processed": domain.Paid, "pending_refund": domain.Paid, "partially_refunded": domain.Paid, "refunded": domain.Paid,
}

// isRenewal goes by the id: GPA.1234 is renewed by GPA.1234..0, then GPA.1234..1.
func (o *order) isRenewal() bool { return strings.Contains(o.ID.Text(), "..") }

func (o *order) isOneTime() bool { return len(o.Lines) > 0 && o.Lines[0].OneTime.Given() }

func (o *order) servicePeriod(field string) payload.Value {
	if len(o.Lines) == 0 {
		return ""
	}
	return o.Lines[0].Subscription.Member(field)
}

func (o *order) period() *input.Period {
	return payload.PeriodBetween(payload.OptionalTime(o.servicePeriod("servicePeriodStartTime")), payload.OptionalTime(o.servicePeriod("servicePeriodEndTime")))
}

// links are what the order alone says of its purchase.
func (o *order) links(token payload.Value) input.Snapshot {
	if o.isOneTime() {
		return input.Snapshot{OrderRef: optionalID(o.ID)}
	}
	return input.Snapshot{SubscriptionID: optionalID(token), Recurring: o.isRenewal()}
}

// money reads Google's units and billionths. A part that is 0 is left out.
func money(r *payload.Reader, field string, m payload.Value) (amount domain.Amount) {
	const nanoDecimals = 9
	for _, part := range []*domain.Amount{r.MinorUnits(field, m.Member("units"), 0), r.MinorUnits(field, m.Member("nanos"), nanoDecimals)} {
		amount = amount.Add(*cmp.Or(part, &domain.Amount{}))
	}
	return amount
}

// read gives the order's charge. Its first snapshot is s, with the order's figures added.
func (o *order) read(r *payload.Reader, s input.Snapshot) input.Reading {
	id := r.ID("orderId", o.ID)
	s.Status = payload.OneOf(r, "state", o.State, orderStates)
	if o.Total.Given() {
		s.Currency, s.Amount = r.Currency(o.Total.Member("currencyCode"), input.Settings{}, o.Total), new(money(r, "total", o.Total))
	}
	reading := input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{s}}
	if s.Status != domain.Paid || s.Amount == nil {
		return reading
	}
	paid := &reading.Snapshots[0]
	paid.PaidAt = payload.OptionalTime(payload.First(o.History.Processed.Member("eventTime"), o.CreateTime))
	paid.PaidUntil = payload.OptionalTime(o.servicePeriod("servicePeriodEndTime"))
	left := remainder{total: *s.Amount, tax: money(r, "tax", o.Tax)}
	if !left.tax.IsZero() {
		paid.Tax = new(left.tax)
	}
	m := input.Movement{Cause: domain.ByPayment, Category: "order", ChargeID: id, Amount: left.total, At: paid.PaidAt}
	reading.Snapshots = append(reading.Snapshots, o.returns(r, s.Currency, &left)...)
	if revenue := payload.Optional(); o.Revenue.Given() || left.total.IsZero() && !s.Amount.IsZero() {
		// Where the developer owes the tax, Google pays it out with the revenue.
		if m.Fee = left.total.Sub(money(revenue, "developerRevenueInBuyerCurrency", o.Revenue)); m.Fee.Cmp(left.tax) >= 0 {
			m.Fee, m.Tax = m.Fee.Sub(left.tax), left.tax
		}
		if left.total.IsZero() {
			m.Fee, m.Tax = domain.Amount{}, domain.Amount{}
		}
		if revenue.Err() != nil {
			reading.Also = payload.UnreadFee(id, s.Currency, m, revenue.Err())
		} else if m.Fee.Sign() >= 0 {
			reading.Also = []input.Reading{payload.Transaction(id, s.Currency, m)}
		}
	}
	return reading
}

// remainder is what has not gone back of an order.
type remainder struct{ total, tax domain.Amount }

// returns gives the order's refunds or its chargeback, and takes them from what is left.
func (o *order) returns(r *payload.Reader, currency string, left *remainder) (snapshots []input.Snapshot) {
	for _, event := range o.History.Partial {
		details, createdAt := event.Member("refundDetails"), event.Member("createTime")
		refund := &input.Refund{
			ID: "partial_" + r.ID("a partial refund's createTime", createdAt), CreatedAt: payload.OptionalTime(createdAt), // it has no id
			Amount: money(r, "refundDetails.total", details.Member("total")),
		}
		if tax := details.Member("tax"); tax.Given() {
			refund.Tax = new(money(r, "refundDetails.tax", tax))
			left.tax = left.tax.Sub(*refund.Tax)
		}
		left.total = left.total.Sub(refund.Amount)
		snapshots = append(snapshots, input.Snapshot{Currency: currency, Refund: refund})
	}
	if o.State.Word() != "refunded" && !o.History.Refund.Given() || left.total.Sign() <= 0 {
		return snapshots
	}
	s := input.Snapshot{Currency: currency}
	at := payload.OptionalTime(payload.First(o.History.Refund.Member("eventTime"), o.LastEvent))
	if o.History.Refund.Member("refundReason").Word() == "chargeback" {
		s.Dispute = &input.Dispute{ID: "chargeback", Amount: left.total, Withheld: true, Closed: true, MovedAt: at}
		if left.tax.Sign() > 0 {
			s.Dispute.Tax = new(left.tax)
		}
	} else {
		s.Refund = &input.Refund{ID: "full", Amount: left.total, CreatedAt: at}
	}
	*left = remainder{}
	return append(snapshots, s)
}

// settled takes a pending refund as made once Google has voided the purchase, since no notification tells when it is.
func (o *order) settled(voided bool) *order {
	if !voided || o.State.Word() != "pending_refund" {
		return o
	}
	refunded := *o
	refunded.State = `"REFUNDED"`
	return &refunded
}

// previousOrder gives the id of the period before a renewal's, or "". GPA.1 is followed by GPA.1..0 and then GPA.1..1.
func previousOrder(id string) string {
	first, renewal, renews := strings.Cut(id, "..")
	switch n, err := strconv.Atoi(renewal); {
	case !renews || err != nil:
		return ""
	case n > 0:
		return first + ".." + strconv.Itoa(n-1)
	}
	return first
}
