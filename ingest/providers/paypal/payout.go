package paypal

import (
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// payout is the resource of CUSTOMER.PAYOUT events. Those of the Payouts API pay third parties, and are not read.
type payout struct {
	ID     payload.Value `json:"id"`
	Amount money         `json:"amount"`
	Status struct {
		Status payload.Value `json:"status"`
	} `json:"payout_status"`
}

// withdrawal is the transaction_info of a transfer to the merchant's bank, from Transaction Search.
type withdrawal struct {
	ID            payload.Value `json:"transaction_id"`
	Code          payload.Value `json:"transaction_event_code"`
	Status        payload.Value `json:"transaction_status"`
	Time          payload.Value `json:"transaction_initiation_date"`
	BankReference payload.Value `json:"bank_reference_id"`
	Amount        money         `json:"transaction_amount"`
	Fee           money         `json:"fee_amount"`
}

var payoutStatuses = map[string]domain.Status{"pending": domain.Requested, "completed": domain.Paid, "failed": domain.Failed}

// The statuses of a withdrawal stand for pending, successful, denied and reversed.
var withdrawalStatuses = map[string]domain.Status{"p": domain.Requested, "s": domain.Paid, "d": domain.Failed, "v": domain.Failed}

func (r reader) payoutOf(id, status payload.Value, statuses map[string]domain.Status, figure money) input.Reading {
	currency, amount := r.unsigned("amount", figure)
	s := input.Snapshot{Status: payload.OneOf(r.Reader, "status", status, statuses), Currency: currency, Amount: &amount}
	return input.Reading{Kind: domain.Payout, ObjectID: r.ID("id", id), Snapshots: []input.Snapshot{s}}
}

func (r reader) payout(v payload.Value) input.Reading {
	o := resource[payout](r, "resource", v)
	return r.payoutOf(o.ID, o.Status.Status, payoutStatuses, o.Amount)
}

// isWithdrawal reports whether a transaction is of the event group T04, and takes money out.
func isWithdrawal(info payload.Value) bool {
	return strings.HasPrefix(info.Member("transaction_event_code").Text(), "T04") &&
		strings.HasPrefix(info.Member("transaction_amount").Member("value").Text(), "-")
}

func (r reader) withdrawal(v payload.Value) input.Reading {
	o := resource[withdrawal](r, "withdrawal", v)
	reading := r.payoutOf(o.ID, o.Status, withdrawalStatuses, o.Amount)
	s := &reading.Snapshots[0]
	s.BankReference = payload.Optional().OptionalID("", o.BankReference)
	m := input.Movement{Cause: domain.ByPayout, Category: o.Code.Text(), At: optionalTime(o.Time)}
	if s.Status != domain.Failed {
		m.Amount, m.Fee = s.Amount.Neg(), r.unsignedIn(s.Currency, "fee_amount", o.Fee)
	}
	if s.Status == domain.Paid {
		s.PaidAt = m.At
	}
	reading.Also = []input.Reading{payload.Transaction(reading.ObjectID, s.Currency, m)}
	return reading
}
