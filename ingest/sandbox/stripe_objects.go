package sandbox

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

type stripeHead struct {
	ID       string `json:"id"`
	Object   string `json:"object"`
	Created  int64  `json:"created"`
	Currency string `json:"currency"`
	Status   string `json:"status"`
}

func (u unit) head(id, object, status string, created time.Time) stripeHead {
	return stripeHead{id, object, created.Unix(), strings.ToLower(u.currency), status}
}

type stripeList struct {
	Object  string            `json:"object"`
	Data    []json.RawMessage `json:"data"`
	HasMore bool              `json:"has_more"`
}

func newStripeList() *stripeList { return &stripeList{Object: "list", Data: []json.RawMessage{}} }

// stripeMetadata leaves the order reference to a Checkout session or an invoice.
func (p *payment) stripeMetadata() map[string]string {
	if p.stripe.sessionID != "" || p.invoice != nil {
		return orEmpty(p.intentKeys)
	}
	return p.metadata()
}

// stripeBilled is what a subscription's payment has. Since basil it does not name its invoice.
type stripeBilled struct {
	Customer string `json:"customer,omitempty"`
	Invoice  string `json:"invoice,omitempty"`
}

func (p *payment) billed(version string) (b stripeBilled) {
	if p.invoice != nil {
		b.Customer = p.invoice.of.customer
		if version < basil {
			b.Invoice = p.invoice.id
		}
	}
	return b
}

type stripeIntent struct {
	stripeHead
	stripeBilled
	Livemode         bool              `json:"livemode"`
	Amount           int64             `json:"amount"`
	AmountCapturable int64             `json:"amount_capturable"`
	AmountReceived   int64             `json:"amount_received"`
	CaptureMethod    string            `json:"capture_method"`
	LastPaymentError *stripeCardError  `json:"last_payment_error"`
	LatestCharge     string            `json:"latest_charge,omitempty"`
	Charges          *stripeList       `json:"charges,omitempty"`
	Metadata         map[string]string `json:"metadata"`
}

type stripeCardError struct {
	Type          string       `json:"type"`
	Code          string       `json:"code"`
	Charge        string       `json:"charge"`
	PaymentMethod stripeMethod `json:"payment_method"`
}

type stripeMethod struct {
	Type string      `json:"type"`
	Card *stripeCard `json:"card,omitempty"`
}

type stripeCard struct {
	Multicapture struct {
		Status string `json:"status"`
	} `json:"multicapture"`
}

func (p *payment) method(a *attempt) stripeMethod {
	if a.debit {
		return stripeMethod{Type: "sepa_debit"}
	}
	var card stripeCard
	card.Multicapture.Status = "unavailable"
	if p.stripe.manual && p.stripe.flow != ChargeFlow {
		card.Multicapture.Status = "available"
	}
	return stripeMethod{"card", &card}
}

func (p *payment) renderIntent(version string) json.RawMessage {
	s, last := p.stripe, p.stripe.lastAttempt()
	intent := stripeIntent{
		stripeHead: p.head(s.intentID, "payment_intent", s.intentStatus, p.created), stripeBilled: p.billed(version),
		Livemode: !p.account.Test, Amount: p.amount, AmountCapturable: p.capturable(), AmountReceived: p.received,
		CaptureMethod: "automatic", Metadata: p.stripeMetadata(),
	}
	if s.manual {
		intent.CaptureMethod = "manual"
	}
	if last.status == "failed" && p.status != domain.Canceled {
		intent.LastPaymentError = &stripeCardError{"card_error", "card_declined", last.id, p.method(last)}
	}
	if version >= withoutNestedLists {
		intent.LatestCharge = last.id
	} else {
		intent.Charges = newStripeList()
		if last.id != "" {
			intent.Charges.Data = append(intent.Charges.Data, p.chargeRenderer(last)(version))
		}
	}
	return encode(intent)
}

type stripeCharge struct {
	stripeHead
	stripeBilled
	Method         stripeMethod      `json:"payment_method_details"`
	Livemode       bool              `json:"livemode"`
	PaymentIntent  *string           `json:"payment_intent"`
	Amount         int64             `json:"amount"`
	AmountCaptured *int64            `json:"amount_captured,omitempty"`
	AmountRefunded int64             `json:"amount_refunded"`
	Paid           bool              `json:"paid"`
	Captured       bool              `json:"captured"`
	Refunded       bool              `json:"refunded"`
	Disputed       bool              `json:"disputed"`
	Refunds        *stripeList       `json:"refunds,omitempty"`
	Metadata       map[string]string `json:"metadata"`
}

func (p *payment) chargeRenderer(a *attempt) func(string) json.RawMessage {
	return func(version string) json.RawMessage {
		charge := stripeCharge{
			stripeBilled: p.billed(version), Method: p.method(a),
			stripeHead: p.head(a.id, "charge", a.status, a.created), Livemode: !p.account.Test, PaymentIntent: nullable(p.stripe.intentID),
			Amount: p.amount, AmountCaptured: new(int64), Paid: a.status == "succeeded", Refunds: newStripeList(), Metadata: p.stripeMetadata(),
		}
		if charge.Paid {
			*charge.AmountCaptured, charge.Captured, charge.Disputed = p.received, p.received > 0, len(p.stripe.disputes) > 0
			for _, r := range slices.Backward(p.stripe.refunds) {
				charge.Refunds.Data = append(charge.Refunds.Data, p.refundRenderer(r)(version))
				if !r.failed {
					charge.AmountRefunded += r.amount
				}
			}
			charge.Refunded = charge.AmountRefunded > 0 && p.refunded == p.received
		}
		// Repeated captures are younger than amount_captured, so a charge between two of them always has it.
		implied := p.received == 0 || charge.AmountRefunded > 0 || p.received == p.amount
		if version < withAmountCaptured && !slices.Contains(p.actions, CapturePart) && implied {
			charge.AmountCaptured = nil
		}
		if version >= withoutNestedLists {
			charge.Refunds = nil
		}
		return encode(charge)
	}
}

// stripeReturn is a refund or a dispute.
type stripeReturn struct {
	stripeHead
	Livemode      *bool   `json:"livemode,omitempty"`
	Amount        int64   `json:"amount"`
	Charge        string  `json:"charge"`
	PaymentIntent *string `json:"payment_intent"`
}

type stripeRefund struct {
	stripeReturn
	DestinationDetails struct {
		Type string `json:"type"`
		Card struct {
			Type string `json:"type"`
		} `json:"card"`
	} `json:"destination_details"`
}

func (p *payment) refundRenderer(r *refund) func(string) json.RawMessage {
	return func(string) json.RawMessage {
		head := p.head(r.id, "refund", "succeeded", r.created)
		if r.failed {
			head.Status = "failed"
		}
		object := stripeRefund{stripeReturn: stripeReturn{head, nil, r.amount, p.stripe.lastAttempt().id, nullable(p.stripe.intentID)}}
		to := &object.DestinationDetails
		to.Type, to.Card.Type = "card", "refund"
		if r.release {
			to.Card.Type = "reversal"
		}
		return encode(object)
	}
}

type stripeDispute struct {
	stripeReturn
	Reason          string `json:"reason"`
	EvidenceDetails struct {
		DueBy int64 `json:"due_by"`
	} `json:"evidence_details"`
	BalanceTransactions []json.RawMessage `json:"balance_transactions"`
}

type stripeWarning struct {
	ID            string  `json:"id"`
	Object        string  `json:"object"`
	Created       int64   `json:"created"`
	Livemode      bool    `json:"livemode"`
	Charge        string  `json:"charge"`
	PaymentIntent *string `json:"payment_intent"`
	FraudType     string  `json:"fraud_type"`
}

func (p *payment) disputeRenderer(d *dispute) func(string) json.RawMessage {
	return func(string) json.RawMessage {
		head := p.head(d.id, "dispute", d.status, d.created)
		object := stripeDispute{
			stripeReturn: stripeReturn{head, new(!p.account.Test), d.amount, p.stripe.lastAttempt().id, nullable(p.stripe.intentID)},
			Reason:       "fraudulent", BalanceTransactions: []json.RawMessage{},
		}
		object.EvidenceDetails.DueBy = d.created.AddDate(0, 0, 14).Unix()
		for _, moved := range d.transactions {
			object.BalanceTransactions = append(object.BalanceTransactions, moved.render(""))
		}
		return encode(object)
	}
}

type stripeSession struct {
	stripeHead
	Livemode          bool    `json:"livemode"`
	Mode              string  `json:"mode"`
	PaymentStatus     string  `json:"payment_status"`
	PaymentIntent     *string `json:"payment_intent"`
	AmountTotal       int64   `json:"amount_total"`
	ClientReferenceID *string `json:"client_reference_id"`
	Subscription      string  `json:"subscription,omitempty"`
	AmountSubtotal    int64   `json:"amount_subtotal"`
	TotalDetails      struct {
		AmountTax int64 `json:"amount_tax"`
	} `json:"total_details"`
	Metadata map[string]string `json:"metadata"`
	stripeBilled
}

func (p *payment) renderSession(string) json.RawMessage {
	s := p.stripe
	session := stripeSession{
		stripeHead: p.head(s.sessionID, "checkout.session", s.sessionStatus, p.created), Livemode: !p.account.Test, Mode: "payment",
		PaymentStatus: "unpaid", PaymentIntent: nullable(s.intentID), AmountTotal: p.amount, ClientReferenceID: nullable(p.orderRef),
		AmountSubtotal: p.amount - p.tax, Metadata: orEmpty(p.keys),
	}
	session.TotalDetails.AmountTax = p.tax
	switch {
	case s.intentStatus == "succeeded":
		session.PaymentStatus = "paid"
	case s.flow == FreeFlow:
		session.PaymentStatus = "no_payment_required"
	}
	return encode(session)
}
