package paypal

import (
	"slices"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

func TestMoneyThatIsToldTwiceIsBookedOnce(t *testing.T) {
	capture := captured.With("seller_receivable_breakdown", withFee.String())
	done := at.Webhook(hook(1, "PAYMENT.CAPTURE.COMPLETED", capture))
	whole := refunded.With("amount", usd("100"), "seller_payable_breakdown", `{"paypal_fee":`+usd("3.68")+`}`)
	reversed := hook(3, "PAYMENT.CAPTURE.REVERSED", whole)
	taken := []at.Object{moved("SELLER", "DEBIT", "DISPUTE_SETTLEMENT", "100"), moved("SELLER", "CREDIT", "REVERSED_TRANSACTION_FEE", "3.68")}
	givenBack := slices.Concat(taken, []at.Object{
		moved("SELLER", "CREDIT", "DISPUTE_SETTLEMENT", "100"), moved("SELLER", "DEBIT", "REVERSED_TRANSACTION_FEE", "3.68"),
	})
	ended := func(o at.Object, movements ...at.Object) ingest.Listed {
		return at.Webhook(hook(5, "CUSTOMER.DISPUTE.RESOLVED", o.With("fund_movements", at.Array(movements...))))
	}
	because := func(reason string) at.Object {
		return lost.With("dispute_outcome", `{"outcome_code":"RESOLVED_BUYER_FAVOUR","outcome_reason":"`+reason+`"}`)
	}
	won := resolved("RESOLVED_SELLER_FAVOUR")
	wonAtTheAPI := at.Lookup(6, at.Object{
		"capture": capture.String(), "returns": at.Array(reversed), "disputes": at.Array(won.With("fund_movements", at.Array(givenBack...))),
	})
	const paid, kept = "C1 paid order=o1", "fees USD=3.98, provider USD=96.02, sales USD=-100"
	const chargedBack = "chargebacks USD=100, fees USD=0.3, provider USD=-0.3, sales USD=-100"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "a returned fee", Events: []ingest.Listed{done, at.Webhook(reversed), ended(lost, taken...)}, Objects: paid, Balances: chargedBack},
		{Name: "told by the dispute alone", Events: []ingest.Listed{done, ended(lost, taken...)}, Objects: paid, Balances: chargedBack},
		{
			Name: "an accepted offer", Objects: "C1 refunded order=o1", Balances: "fees USD=0.3, provider USD=-0.3, refunds USD=100, sales USD=-100",
			Events: []ingest.Listed{
				done, at.Webhook(hook(2, "CUSTOMER.DISPUTE.CREATED", opened)), at.Webhook(hook(3, "PAYMENT.CAPTURE.REFUNDED", whole)),
				ended(because("PARTIAL_REFUND_OFFER_ACCEPTED"), taken...),
			},
		},
		{Name: "a won chargeback", Events: []ingest.Listed{done, at.Webhook(reversed), ended(won), wonAtTheAPI}, Objects: paid, Balances: kept},
		{
			Name: "a won chargeback, with no API", Objects: paid, Balances: kept,
			Events: []ingest.Listed{done, at.Webhook(hook(3, "PAYMENT.CAPTURE.REVERSED", refunded.With("amount", usd("100")))), ended(won)},
		},
		{Name: "PayPal covers the loss", Events: []ingest.Listed{done, ended(because("PROTECTED_BY_PAYPAL"))}, Objects: paid, Balances: kept},
	})
}

func TestAnOpenChargebackRevokesItsOrderAndAsksForItsMovements(t *testing.T) {
	l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true})
	_ = l.Hear(at.Webhook(hook(1, "PAYMENT.CAPTURE.COMPLETED", captured)))
	_ = l.Hear(at.Webhook(hook(2, "CUSTOMER.DISPUTE.CREATED", opened)))
	if l.Facts[domain.OrderRevoked] != 1 || !slices.Equal(l.Asks, []input.Ref{{Type: "charge", ID: "C1"}}) {
		t.Errorf("got %v, asking %v", l.Facts, l.Asks)
	}
}

func TestAVersion1ReversalFindsItsSale(t *testing.T) {
	sale := sold.With("billing_agreement_id", "", "transaction_fee", "", "parent_payment", `"PAYID-1"`)
	reversal := at.Object{
		"id": `"R1"`, "state": `"completed"`, "amount": `{"total":"-9.99","currency":"EUR"}`, "links": link("self", "v1/payments/refund/R1"),
	}
	history := func(name string, o at.Object) at.History {
		return at.History{
			Name: name, Events: []ingest.Listed{at.Webhook(hook(1, "PAYMENT.SALE.COMPLETED", sale)), at.Webhook(hook(2, "PAYMENT.SALE.REVERSED", o))},
			Objects: "C1 paid order=o1", Balances: "chargebacks EUR=9.99, sales EUR=-9.99",
		}
	}
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		history("by the parent payment", reversal.With("parent_payment", `"PAYID-1"`)),
		history("under the sale's own id", reversal.With("id", `"C1"`)),
	})
	unnamed := hook(2, "PAYMENT.SALE.REVERSED", reversal)
	at.Read(t, read, []at.Case{{Name: "with no API", Body: unnamed, Want: "unreadable: links: none names"}})

	s := standIn{t: t, objects: map[string]at.Object{sales + "/C1": sale, reversals + "/R1": reversal.With("sale_id", `"C1"`)}}
	l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true})
	_ = l.Hear(at.Webhook(unnamed))
	body, err := lookup(t.Context(), s.connect(), l.Asks[0])
	if err != nil {
		t.Fatal(err)
	}
	_ = l.Hear(remote.Answer(body, at.At(5)))
	l.Expect("C1 paid order=o1", "chargebacks EUR=9.99, sales EUR=-9.99")
}

func TestAnOrdersPartsAndTax(t *testing.T) {
	part := func(id, value string) at.Object { return captured.With("id", at.Text(id), "amount", usd(value)) }
	orderWith := func(second int, captures ...at.Object) ingest.Listed {
		return at.Webhook(hook(second, "CHECKOUT.ORDER.COMPLETED", orderOf("COMPLETED", captures...)))
	}
	taxed := at.Object{"custom_id": `"o1"`, "amount": `{"currency_code":"USD","value":"100.00","breakdown":{"tax_total":` + usd("20") + `}}`}
	shipped := func(n int) map[domain.FactType]int { return map[domain.FactType]int{domain.OrderFulfill: n} }
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name: "a part waits", Events: []ingest.Listed{orderWith(1, part("C1", "60"))}, Facts: shipped(0),
		Objects: "C1 paid order=o1, o1 partially_paid review=underpaid", Balances: "provider USD=60, sales USD=-60",
	}, {
		Name: "two halves are no double payment", Facts: shipped(1),
		Events:  []ingest.Listed{orderWith(1, part("C1", "50")), orderWith(2, part("C1", "50"), part("C2", "50"))},
		Objects: "C1 paid order=o1, C2 paid order=o1", Balances: "provider USD=100, sales USD=-100",
	}, {
		Name: "the order gives the tax", Objects: "C1 paid order=o1", Balances: "provider USD=100, sales USD=-80, tax USD=-20",
		Events: []ingest.Listed{
			at.Webhook(hook(0, "CHECKOUT.ORDER.APPROVED", orderOf("APPROVED").With("purchase_units", at.Array(taxed)))),
			at.Webhook(hook(1, "PAYMENT.CAPTURE.COMPLETED", captured.With("links", link("up", "v2/checkout/orders/O1")))),
		},
	}, {
		Name: "a sale gives its own", Objects: "C1 paid order=o1", Balances: "provider USD=100, sales USD=-80, tax USD=-20",
		Events: []ingest.Listed{
			at.Webhook(hook(1, "PAYMENT.SALE.COMPLETED", captured.With("amount", `{"total":"100","currency":"USD","details":{"tax":"20"}}`))),
		},
	}})
}

func TestARefundWhoseEventIsNoLongerListedIsStillBooked(t *testing.T) {
	old := captured.With("status", `"REFUNDED"`, "update_time", ago(90))
	inPart := old.With("status", `"PARTIALLY_REFUNDED"`, "links", link("up", "v2/checkout/orders/O1"))
	payments := at.Object{"captures": at.Array(inPart), "refunds": at.Array(refunded)}
	order := orderOf("COMPLETED").With("purchase_units", at.Array(at.Object{"payments": payments.String()}))
	for want, capture := range map[string]at.Object{
		"refunds USD=100, sales USD=-100":                 old,
		"provider USD=75, refunds USD=25, sales USD=-100": inPart,
		"provider USD=100, sales USD=-100":                old.With("update_time", ago(0)), // its own event is on its way
	} {
		s := standIn{t: t, objects: map[string]at.Object{captures + "/C1": capture, orders + "/O1": order}}
		l := at.NewLedger(t, Describe(), input.Settings{})
		if _ = l.Hear(s.answerTo("C1", 5)); l.Balances() != want {
			t.Errorf("got %s, want %s", l.Balances(), want)
		}
	}
}
