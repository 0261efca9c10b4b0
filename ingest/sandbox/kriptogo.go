package sandbox

import (
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

var kriptogo = provider{
	scheme:   signature.Scheme{Header: "X-Kriptogo-Signature"},
	attempts: 4, patience: 10 * time.Second,
	currencies: []string{"USDT"}, digits: tokenDigits,
	open: func(t *turn, _ Order) error {
		if !strings.EqualFold(t.currency, t.account.Currency) {
			return fmt.Errorf("KriptoGo's webhooks name no currency, so every charge is in the source's, %s", t.account.Currency)
		}
		t.id, t.orderRef = t.sandbox.newID("inv"), ""
		return nil
	},
	moves: map[Action]move{
		Confirm:  {from: from(domain.Pending, domain.Underpaid), weight: 10, apply: kriptoGoPaid((*turn).receiveAll)},
		Overpay:  {from: from(domain.Pending, domain.Underpaid), weight: 2, takesAmount: true, apply: kriptoGoPaid((*turn).receiveExtra)},
		Underpay: {from: from(domain.Pending), weight: 4, takesAmount: true, apply: kriptoGoPaid((*turn).receivePart)},
	},
}

type kriptoGoInvoice struct {
	InvoiceID  string        `json:"invoice_id"`
	Status     string        `json:"status"`
	Amount     domain.Amount `json:"amount"`
	PaidAmount domain.Amount `json:"paid_amount"`
}

// kriptoGoPaid sends the only webhook that KriptoGo has, which says PAID whatever was received.
func kriptoGoPaid(receive func(*turn) error) func(*turn) error {
	return func(t *turn) error {
		if err := receive(t); err != nil {
			return err
		}
		t.status = domain.Paid
		if t.received < t.amount {
			t.status = domain.Underpaid
		}
		t.send(encode(kriptoGoInvoice{t.id, "PAID", t.major(t.amount), t.major(t.received)}))
		return nil
	}
}

func (t *turn) receiveAll() error {
	t.received = t.amount
	return nil
}
