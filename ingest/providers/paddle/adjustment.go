package paddle

import (
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type adjustment struct {
	ID            payload.Value `json:"id"`
	Action        payload.Value `json:"action"`
	Status        payload.Value `json:"status"`
	TransactionID payload.Value `json:"transaction_id"`
	Currency      payload.Value `json:"currency_code"`
	CreatedAt     payload.Value `json:"created_at"`
	Totals        totals        `json:"totals"`
	PayoutTotals  totals        `json:"payout_totals"`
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
	at         time.Time
	// stands says that the money is still gone.
	stands bool
}

func readAdjustment(body []byte, settings input.Settings) (input.Reading, error) {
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

// addAdjustments adds their refunds, disputes and movements to the reading of their transaction.
func addAdjustments(r *payload.Reader, reading *input.Reading, adjustments []adjustment, settings input.Settings) {
	var changes []change
	for _, a := range adjustments {
		c, moved := a.change(r, settings)
		if !moved {
			continue
		}
		changes = append(changes, c)
		reading.Also = append(reading.Also, a.movement(r, c, reading.ObjectID))
		if c.cause == domain.ByRefund {
			refund := input.Refund{ID: c.id, Amount: c.total.Amount, CreatedAt: c.at, Failed: !c.stands}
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
	c.id, c.action, c.at = r.ID("adjustment id", a.ID), a.Action.Word(), r.Time("created_at", a.CreatedAt)
	c.total.Currency = r.Currency(a.Currency, settings, a.Totals.Total)
	c.total.Amount = r.Required("total", r.MinorUnits("total", a.Totals.Total, r.Exponent(c.total.Currency)))
	c.stands = !c.reverses && a.Status.Word() == "approved"
	return c, true
}

// dispute makes one dispute of a transaction's chargebacks, because a reversal does not name the one that it reverses.
// Paddle contests them itself and reports only a win, so a dispute is lost until it is reversed.
func dispute(transactionID string, changes []change) input.Snapshot {
	var taken, reversed, standing domain.Amount
	d := input.Dispute{ID: transactionID + ":" + changes[0].dispute, Closed: true, Reason: changes[0].dispute}
	for _, c := range changes {
		if c.reverses {
			reversed = reversed.Add(c.total.Amount)
		} else {
			taken = taken.Add(c.total.Amount)
		}
		if c.stands {
			standing = standing.Add(c.total.Amount)
		}
		if c.at.After(d.MovedAt) {
			d.MovedAt = c.at
		}
	}
	// A reversal may be listed before its original is marked as reversed.
	withheld := slices.MinFunc([]domain.Amount{standing, taken.Sub(reversed)}, domain.Amount.Cmp)
	d.Amount, d.Withheld = withheld, withheld.Sign() > 0
	if !d.Withheld {
		d.Amount = slices.MaxFunc([]domain.Amount{taken, reversed}, domain.Amount.Cmp)
	}
	return input.Snapshot{Currency: changes[0].total.Currency, Dispute: &d}
}

// movement takes the total from the balance, and gives back the tax and the part of the fee that Paddle does not retain.
// A reversal does the opposite.
func (a *adjustment) movement(r *payload.Reader, c change, transactionID string) input.Reading {
	f := inBalance(r, a.Totals, a.PayoutTotals, c.total.Currency)
	m := input.Movement{
		Cause: c.cause, Category: c.action, ChargeID: transactionID, At: c.at,
		Amount: r.Required("total", r.MinorUnits("total", f.Total, r.Exponent(f.currency))),
		Fee:    f.figure(r, "fee", f.Fee).Sub(f.figure(r, "retained_fee", f.RetainedFee)),
		Tax:    f.figure(r, "tax", f.Tax),
	}
	original := c.total
	if !c.reverses {
		m.Amount, m.Tax, original.Amount = m.Amount.Neg(), m.Tax.Neg(), original.Amount.Neg()
		m.Fee = f.figure(r, "chargeback_fee", f.ChargebackFee.Member("amount")).Sub(m.Fee)
	}
	if f.currency != original.Currency {
		m.Original = &original
	}
	return payload.Transaction(c.id, f.currency, m)
}
