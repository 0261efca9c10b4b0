package sandbox

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

var krokopay = provider{
	scheme:   signature.Scheme{Header: "KrokoPay-Signature", Timestamped: true},
	attempts: 8, patience: 10 * time.Second,
	currencies: []string{"BRL", "USD", "CLP"}, digits: currency.GetDigits,
	open: func(t *turn, _ Order) error {
		t.id = t.sandbox.newID("chg")
		t.sendKrokoPay("charge.created")
		return nil
	},
	moves: map[Action]move{
		Confirm: {from: from(domain.Pending), weight: 12, apply: krokoPayOutcome(domain.Paid)},
		Decline: {from: from(domain.Pending), weight: 2, apply: krokoPayOutcome(domain.Failed)},
		Expire:  {from: from(domain.Pending), weight: 2, apply: krokoPayOutcome(domain.Expired)},
		Refund:  {from: from(domain.Paid), weight: 2, takesAmount: true, apply: krokoPayRefund},
	},
	read: func(a *account, r *http.Request) (int, json.RawMessage) {
		if p := a.payments[r.PathValue("id")]; p != nil && r.PathValue("resource") == "charges" {
			return http.StatusOK, encode(p.asKrokoPay())
		}
		return notFound()
	},
}

type krokoPayCharge struct {
	ID             string            `json:"id"`
	Object         string            `json:"object"`
	Status         domain.Status     `json:"status"`
	Amount         int64             `json:"amount"`
	AmountRefunded int64             `json:"amount_refunded"`
	Currency       string            `json:"currency"`
	Method         string            `json:"method"`
	Metadata       map[string]string `json:"metadata"`
}

type krokoPayEvent struct {
	ID         string `json:"id"`
	Object     string `json:"object"`
	Type       string `json:"type"`
	APIVersion string `json:"api_version"`
	CreatedAt  string `json:"created_at"`
	Data       struct {
		Object krokoPayCharge `json:"object"`
	} `json:"data"`
}

func (p *payment) asKrokoPay() krokoPayCharge {
	return krokoPayCharge{p.id, "charge", p.charge().Status, p.amount, p.refunded, p.currency, "pix", p.metadata()}
}

func (t *turn) sendKrokoPay(eventType string) {
	event := krokoPayEvent{ID: t.sandbox.newID("evt"), Object: "event", Type: eventType, APIVersion: "2026-11-01", CreatedAt: isoTime(t.at)}
	event.Data.Object = t.asKrokoPay()
	t.send(encode(event))
}

func krokoPayOutcome(status domain.Status) func(*turn) error {
	return func(t *turn) error {
		t.status = status
		if status == domain.Paid {
			t.received = t.amount
		}
		t.sendKrokoPay("charge." + string(status))
		return nil
	}
}

func krokoPayRefund(t *turn) error {
	units, err := t.portion(t.received-t.refunded, t.received-t.refunded)
	if err != nil {
		return err
	}
	t.refunded += units
	t.sendKrokoPay("charge.refunded")
	return nil
}
