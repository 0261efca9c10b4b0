package sandbox

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

var (
	awaitingTransfers = from(domain.Pending, domain.PartiallyPaid)
	holdingTransfers  = from(domain.Paid, domain.Underpaid)
)

var klappay = provider{
	scheme:   signature.Scheme{Header: "X-Klappay-Signature", Timestamped: true},
	attempts: 5, patience: 8 * time.Second,
	currencies: []string{"USD"}, digits: tokenDigits,
	open: func(t *turn, _ Order) error {
		t.id = t.sandbox.newID("ch")
		t.register("charges", t.id, nil)
		t.sendKlappay("charge.created")
		return nil
	},
	moves: map[Action]move{
		Confirm:        {from: awaitingTransfers, weight: 12, apply: klappayConfirm((*turn).receiveAll)},
		Overpay:        {from: awaitingTransfers, weight: 2, takesAmount: true, apply: klappayConfirm((*turn).receiveExtra)},
		PayPart:        {from: awaitingTransfers, weight: 4, takesAmount: true, apply: klappayPayPart},
		Underpay:       {from: awaitingTransfers, weight: 1, takesAmount: true, apply: klappayUnderpay},
		Expire:         {from: awaitingTransfers, weight: 3, apply: klappayExpire},
		Settle:         {from: holdingTransfers, weight: 10, apply: klappaySettlement(domain.SettlementCompleted, "charge.settled")},
		FailSettlement: {from: holdingTransfers, weight: 2, apply: klappaySettlement(domain.SettlementFailed, "charge.settlement_failed")},
		BelowMinimum: {
			from: holdingTransfers, weight: 1, apply: klappaySettlement(domain.SettlementBelowMinimum, "charge.settlement_below_minimum"),
		},
		Refund: {from: holdingTransfers, weight: 2, apply: klappayRefund},
	},
	read: readKlappay,
}

type klappayCharge struct {
	ID                  string             `json:"id"`
	Status              string             `json:"status"`
	SettlementStatus    *domain.Settlement `json:"settlementStatus"`
	Amount              json.Number        `json:"amount"`
	AmountExact         domain.Amount      `json:"amountExact"`
	AmountReceived      *json.Number       `json:"amountReceived"`
	AmountReceivedExact *domain.Amount     `json:"amountReceivedExact"`
	Currency            string             `json:"currency"`
	Environment         string             `json:"environment"`
	ExternalRef         *string            `json:"externalRef"`
	Escrow              *klappayEscrow     `json:"escrow"`
	CreatedAt           string             `json:"createdAt"`
}

type klappayEscrow struct {
	RefundedAt string `json:"refundedAt"`
}

type klappayEvent struct {
	ID        string        `json:"id"`
	Event     string        `json:"event"`
	CreatedAt string        `json:"createdAt"`
	Data      klappayCharge `json:"data"`
}

func (p *payment) asKlappay() klappayCharge {
	amount := p.major(p.amount)
	c := klappayCharge{
		ID: p.id, Status: p.klappayStatus(), SettlementStatus: nullable(p.settlement),
		Amount: json.Number(amount.String()), AmountExact: amount,
		Currency: p.currency, Environment: "live", ExternalRef: nullable(p.orderRef), CreatedAt: isoTime(p.created),
	}
	if p.received > 0 {
		received := p.major(p.received)
		c.AmountReceived, c.AmountReceivedExact = new(json.Number(received.String())), &received
	}
	if p.account.Test {
		c.Environment = "test"
	}
	if p.refunded > 0 {
		c.Escrow = &klappayEscrow{isoTime(p.refundedAt)}
	}
	return c
}

func (p *payment) klappayStatus() string {
	if p.status == domain.Paid {
		return "confirmed"
	}
	return string(p.status)
}

// klappayDone reports that nothing more can happen to the charge.
func (p *payment) klappayDone() bool {
	return p.status == domain.Expired || p.settlement == domain.SettlementCompleted || p.refunded > 0
}

func (t *turn) sendKlappay(event string) {
	t.send(encode(klappayEvent{t.sandbox.newID("ev"), event, isoTime(t.at), t.asKlappay()}))
}

func klappayConfirm(receive func(*turn) error) func(*turn) error {
	return func(t *turn) error {
		if err := receive(t); err != nil {
			return err
		}
		t.status = domain.Paid // settlementStatus stays null until there is an outcome
		t.sendKlappay("charge.confirmed")
		if t.received > t.amount {
			t.sendKlappay("charge.overpaid")
		}
		return nil
	}
}

func klappayPayPart(t *turn) error {
	if err := t.receivePart(); err != nil {
		return err
	}
	t.status = domain.PartiallyPaid
	t.sendKlappay("charge.partially_paid")
	return nil
}

func klappayUnderpay(t *turn) error {
	if err := klappayPayPart(t); err != nil {
		return err
	}
	return klappayExpire(t)
}

func klappayExpire(t *turn) error {
	t.status = domain.Expired
	if t.received > 0 {
		t.status = domain.Underpaid
	}
	t.sendKlappay("charge." + string(t.status))
	return nil
}

var errMoneyGone = errors.New("the money has already been settled or refunded")

func klappaySettlement(to domain.Settlement, event string) func(*turn) error {
	return func(t *turn) error {
		if t.klappayDone() {
			return errMoneyGone
		}
		if to != domain.SettlementCompleted && t.settlement != "" {
			return errors.New("settlement is no longer pending, and can only complete")
		}
		t.settlement = to
		t.sendKlappay(event)
		return nil
	}
}

func klappayRefund(t *turn) error {
	if t.klappayDone() {
		return errMoneyGone
	}
	t.refunded, t.refundedAt = t.received, t.at
	t.sendKlappay("charge.escrow_refunded")
	return nil
}
