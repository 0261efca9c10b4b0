package btcpay

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// A refund is a pull payment that the payer claims. Each claim is a payout, whose events name only the pull payment.
// Its name, "Refund <invoice id>", is all that leads back to the invoice.

const (
	// pullPayment is the Ref type for one.
	pullPayment  = "pull_payment"
	pullPayments = "/api/v1/pull-payments"
	// noRefund is the answer about a pull payment that pays somebody for something else.
	noRefund = `{"_no_refund":true}`
)

// refunds is all that is stored of a pull payment.
type refunds struct {
	Currency payload.Value `json:"currency"`
	Payouts  []payout      `json:"payouts"`
}

type payout struct {
	ID     payload.Value `json:"id"`
	State  payload.Value `json:"state"`
	Date   payload.Value `json:"date"`
	Amount payload.Value `json:"originalAmount"`
	// OldAmount is the same before version 2.0.
	OldAmount payload.Value `json:"amount"`
}

// lookUpRefund gives the invoice that a pull payment refunds, with the payouts attached.
func (k *keys) lookUpRefund(ctx context.Context, client provider.Client, id string) ([]byte, error) {
	offer, err := remote.Get(ctx, client, pullPayments, id)
	if err != nil {
		return nil, err
	}
	invoiceID, named := strings.CutPrefix(payload.Of(offer).Member("name").Text(), "Refund ")
	if !named || !idForm.MatchString(invoiceID) {
		return []byte(noRefund), nil
	}
	payouts, err := array[payout](ctx, client, remote.Join(pullPayments, id)+"/payouts", nil)
	if err != nil {
		return nil, err
	}
	body, err := k.lookup(ctx, client, input.Ref{Type: string(domain.Charge), ID: invoiceID})
	if err != nil {
		return nil, err
	}
	attached, err := json.Marshal(refunds{payload.Of(offer).Member("currency"), payouts})
	return remote.Attach(body, "_refunds", attached), err
}

// refundSnapshots gives the payouts that were completed. One in coins is booked at the invoice's rate, as the sale was.
func (v *invoice) refundSnapshots(r *payload.Reader, currency string, paid *domain.Amount) (snapshots []input.Snapshot) {
	for _, p := range v.Refunds.Payouts {
		if p.State.Word() != "completed" {
			continue
		}
		amount := r.Required("originalAmount", r.Decimal("originalAmount", payload.First(p.Amount, p.OldAmount)))
		if coin := v.Refunds.Currency.Word(); coin != strings.ToLower(currency) {
			amount = v.atItsRate(r, amount, coin, currency)
		}
		if paid != nil && amount.Cmp(*paid) > 0 { // the coin has fallen since, so more of it went back
			amount = *paid
		}
		refund := &input.Refund{ID: r.ID("payout id", p.ID), Amount: amount, CreatedAt: payload.OptionalTime(p.Date)}
		snapshots = append(snapshots, input.Snapshot{Currency: currency, Refund: refund})
	}
	return snapshots
}

func (v *invoice) atItsRate(r *payload.Reader, amount domain.Amount, coin, currency string) domain.Amount {
	unitsInCoin := payload.Value("1")
	if coin == "sats" {
		coin, unitsInCoin = "btc", "100000000"
	}
	const coinDecimals = 8
	iso := new(payload.Reader)
	decimals := iso.Exponent(currency)
	if iso.Err() != nil {
		decimals = coinDecimals
	}
	for _, m := range v.Methods {
		if m.Currency.Word() == coin {
			return amount.Share(r.Required("rate", r.Decimal("rate", m.Rate)), *r.Decimal("", unitsInCoin), decimals)
		}
	}
	r.Fail("the refund's currency", "the invoice has no rate for "+payload.Quote(coin))
	return domain.Amount{}
}
