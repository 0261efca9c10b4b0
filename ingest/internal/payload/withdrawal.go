package payload

import (
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Withdrawal is a payout's own transaction, for a provider that lists none. Without it the provider's balance would never
// go down. The payout's snapshot has an amount. One that failed has moved nothing.
func Withdrawal(payout input.Reading, at time.Time) input.Reading {
	s := payout.Snapshots[0]
	m := input.Movement{Cause: domain.ByPayout, Category: "payout", ChargeID: payout.ObjectID, At: at}
	switch {
	case s.Status == domain.Failed:
	case s.FromBank:
		m.Amount = *s.Amount
	default:
		m.Amount = s.Amount.Neg()
	}
	return Transaction(payout.ObjectID, s.Currency, m)
}
