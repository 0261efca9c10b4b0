package paddle

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type adjustment struct {
	ID            payload.Value         `json:"id"`
	Action        payload.Value         `json:"action"`
	Status        payload.Value         `json:"status"`
	TransactionID payload.Value         `json:"transaction_id"`
	Currency      payload.Value         `json:"currency_code"`
	CreatedAt     payload.Value         `json:"created_at"`
	Totals        totals                `json:"totals"`
	PayoutTotals  payload.Maybe[totals] `json:"payout_totals"`
	ToBalance     payload.Value         `json:"credit_applied_to_balance"`
	Items         payload.Maybe[[]item] `json:"items"`
}

// lowersInvoice reports whether the adjustment is a credit that was taken off an unpaid invoice.
func (a adjustment) lowersInvoice() bool {
	return a.Action.Word() == "credit" && a.Status.Word() == "approved" && a.ToBalance != "true"
}

// credit gives a part of a paid transaction that went to the customer's balance, or nil. The proration after a change of
// plan is routine, and is left out.
func (a *adjustment) credit(r *payload.Reader, settings input.Settings) *input.Snapshot {
	if a.Action.Word() != "credit" || a.ToBalance != "true" || prorated(a.Items.Value) || !carriedOut[a.Status.Word()] {
		return nil
	}
	currency := r.Currency(a.Currency, settings, a.Totals.Total)
	return &input.Snapshot{Currency: currency, Credit: &input.Credit{
		ID: r.ID("adjustment id", a.ID), Voided: a.Status.Word() == "reversed",
		Amount: r.Required("total", r.MinorUnits("total", a.Totals.Total, r.Exponent(currency))),
	}}
}

// effect is what an action does to the money.
type effect struct {
	// cause is empty for a credit, which lowers an invoice or goes to the customer's balance.
	cause domain.Cause
	// dispute is the action that took the money.
	dispute  string
	reverses bool
}

var effects = map[string]effect{
	"credit":                     {},
	"credit_reverse":             {},
	"refund":                     {cause: domain.ByRefund},
	"chargeback":                 {domain.ByDispute, "chargeback", false},
	"chargeback_reverse":         {domain.ByDispute, "chargeback", true},
	"chargeback_warning":         {domain.ByDispute, "chargeback_warning", false},
	"chargeback_warning_reverse": {domain.ByDispute, "chargeback_warning", true},
}

// carriedOut includes what is reversed, since another adjustment brings that money back.
var carriedOut = map[string]bool{"pending_approval": false, "rejected": false, "approved": true, "reversed": true}

// change is an adjustment that moved money.
type change struct {
	effect
	id, action string
	total      domain.Money
	// tax is the tax in the total, or nil if it is not given.
	tax *domain.Amount
	at  time.Time
	// stands says that the money is still gone.
	stands bool
}

func readAdjustment(body []byte, _ time.Time, settings input.Settings) (input.Reading, error) {
	var a adjustment
	r, err := payload.Decode(body, &a)
	if err != nil {
		return input.Reading{}, err
	}
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("transaction_id", a.TransactionID)}
	addAdjustments(r, &reading, []adjustment{a}, settings)
	switch {
	case r.Err() != nil:
	case len(reading.Snapshots) == 0:
		reading.Ignored = "It moves no money: it is a credit, or Paddle has not approved it."
	case settings.CanLookUp && reading.Snapshots[0].Dispute != nil:
		// The transaction may have other chargebacks, which only a lookup adds up.
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: reading.ObjectID}
	}
	return reading, r.Err()
}

// addAdjustments adds their refunds, credits, disputes and movements to the reading of their transaction.
func addAdjustments(r *payload.Reader, reading *input.Reading, adjustments []adjustment, settings input.Settings) {
	var changes []change
	for _, a := range adjustments {
		if credit := a.credit(r, settings); credit != nil {
			reading.Snapshots = append(reading.Snapshots, *credit)
		}
		c, moved := a.change(r, settings)
		if !moved {
			continue
		}
		changes = append(changes, c)
		reading.Also = append(reading.Also, a.transactions(c, reading.ObjectID)...)
		if c.cause == domain.ByRefund {
			refund := input.Refund{ID: c.id, Amount: c.total.Amount, CreatedAt: c.at, Failed: !c.stands, Reversed: !c.stands, Tax: c.tax}
			reading.Snapshots = append(reading.Snapshots, input.Snapshot{Currency: c.total.Currency, Refund: &refund})
		}
	}
	for _, action := range []string{"chargeback_warning", "chargeback"} {
		related := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.dispute != action })
		if len(related) > 0 {
			reading.Snapshots = append(reading.Snapshots, dispute(reading.ObjectID, related))
		}
	}
}

func (a *adjustment) change(r *payload.Reader, settings input.Settings) (c change, moved bool) {
	c.effect = payload.OneOf(r, "action", a.Action, effects)
	if c.cause == "" || !payload.OneOf(r, "status", a.Status, carriedOut) {
		return c, false
	}
	c.id, c.action, c.at = r.ID("adjustment id", a.ID), a.Action.Word(), payload.OptionalTime(a.CreatedAt)
	c.total.Currency = r.Currency(a.Currency, settings, a.Totals.Total)
	c.total.Amount = r.Required("total", r.MinorUnits("total", a.Totals.Total, r.Exponent(c.total.Currency)))
	c.tax = payload.Optional().MinorUnits("tax", a.Totals.Tax, r.Exponent(c.total.Currency))
	c.stands = !c.reverses && a.Status.Word() == "approved"
	return c, true
}

// dispute makes one dispute of a transaction's chargebacks, because a reversal does not name the one that it reverses.
// Paddle contests them itself and reports only a win, so a dispute is lost until it is reversed.
func dispute(transactionID string, changes []change) input.Snapshot {
	var taken, reversed, standing, standingTax domain.Amount
	d := input.Dispute{ID: transactionID + ":" + changes[0].dispute, Closed: true, Reason: changes[0].dispute}
	for _, c := range changes {
		if c.reverses {
			reversed = reversed.Add(c.total.Amount)
		} else {
			taken = taken.Add(c.total.Amount)
		}
		if c.stands {
			standing, standingTax = standing.Add(c.total.Amount), standingTax.Add(*cmp.Or(c.tax, &domain.Amount{}))
		}
		if c.at.After(d.MovedAt) {
			d.MovedAt = c.at
		}
	}
	// A reversal may be listed before its original is marked as reversed.
	withheld := slices.MinFunc([]domain.Amount{standing, taken.Sub(reversed)}, domain.Amount.Cmp)
	d.Amount, d.Withheld = withheld, withheld.Sign() > 0
	if d.Withheld {
		d.Tax = new(standingTax.Share(withheld, standing, payload.Optional().Exponent(changes[0].total.Currency)))
	} else {
		d.Amount = slices.MaxFunc([]domain.Amount{taken, reversed}, domain.Amount.Cmp)
	}
	return input.Snapshot{Currency: changes[0].total.Currency, Dispute: &d}
}
