package adyen

import (
	"slices"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var closedOrder = deliver(payment.With("eventCode", `"ORDER_CLOSED"`, "pspReference", `"ORD1"`, "eventDate", at.ISO(9),
	"additionalData", `{"order-1-pspReference":"GIFT1","order-2-pspReference":"PAY1"}`))

func by(method string, fields ...string) ingest.Listed {
	return at.Webhook(deliver(payment.With("paymentMethod", at.Text(method)).With(fields...)))
}

func TestCaptureRules(t *testing.T) {
	const paid, waits, asks = "PAY1 paid order=o1", "PAY1 authorized order=o1", "PAY1 authorized order=o1 review=capture_unknown"
	for method, want := range map[string][2]string{
		"visa": {paid, waits}, "mc_applepay": {paid, waits}, "sepadirectdebit": {paid, waits},
		"wechatpayWeb": {paid, paid}, "doku_bca_va": {paid, paid}, "onlineBanking_CZ": {paid, paid},
		"klarna": {waits, waits}, "klarna_paynow": {waits, waits}, "ratepay": {waits, waits},
		"clearpay": {asks, waits}, "newpay": {paid, asks},
	} {
		for i, settings := range []input.Settings{automatically, manually} {
			l := at.NewLedger(t, Describe(), settings)
			if _ = l.Hear(by(method)); l.Objects() != want[i] {
				t.Errorf("%s with %s: got %s, want %s", method, settings.Options, l.Objects(), want[i])
			}
		}
	}
	at.RunHistories(t, Describe(), manually, []at.History{{
		Name: "a capture ends the doubt", Events: []ingest.Listed{by("newpay"), at.Webhook(captured(1, "C1", 10000))},
		Objects: paid, Balances: "provider EUR=100, sales EUR=-100",
	}})
	at.RunHistories(t, Describe(), automatically, []at.History{{
		Name: "Klarna is booked for what is captured", Objects: paid, Balances: "provider EUR=60, sales EUR=-60",
		Events: []ingest.Listed{
			by("klarna"), at.Webhook(captured(1, "C1", 6000)), at.Webhook(operation(2, "CANCELLATION", "X1", 4000, "paymentMethod", `"klarna"`)),
		},
	}})
}

func TestAnOrderThatIsPaidInParts(t *testing.T) {
	opened := by("", "eventCode", `"ORDER_OPENED"`, "pspReference", `"ORD1"`)
	gift := by("givex", "pspReference", `"GIFT1"`, "amount", amount(500, "EUR"), "additionalData", `{"merchantOrderReference":"o1"}`)
	abandoned := by("", "eventCode", `"ORDER_CLOSED"`, "pspReference", `"ORD1"`, "success", `"false"`, "eventDate", at.ISO(9))
	at.RunHistories(t, Describe(), automatically, []at.History{{
		Name: "a gift card alone ships nothing", Events: []ingest.Listed{opened, gift, abandoned}, Facts: at.Shipments(0),
		Objects: "GIFT1 paid order=o1, o1 partially_paid review=underpaid", Balances: "provider EUR=5, sales EUR=-5",
	}, {
		Name: "the parts are no surplus", Facts: at.Shipments(1),
		Events:  []ingest.Listed{opened, gift, by("visa", "amount", amount(9500, "EUR")), at.Webhook(closedOrder)},
		Objects: "GIFT1 paid order=o1, PAY1 paid order=o1", Balances: "provider EUR=100, sales EUR=-100",
	}})
}

func TestAGiftCardThatIsHeardBeforeItsOrder(t *testing.T) {
	now := at.ISO(at.Now)
	opened := by("", "eventCode", `"ORDER_OPENED"`, "pspReference", `"ORD1"`, "eventDate", now)
	gift := func(fields ...string) ingest.Listed {
		return by("givex", append(fields, "pspReference", `"GIFT1"`, "amount", amount(500, "EUR"))...)
	}
	const five = "provider EUR=5, sales EUR=-5"
	for _, options := range []string{"capture=automatic", "capture=manual&captured_at_once=givex"} {
		at.RunHistories(t, Describe(), input.Settings{Options: options, Started: at.At(0)}, []at.History{{
			Name: "waits for the total", Events: []ingest.Listed{gift("eventDate", now), opened}, Facts: at.Shipments(0),
			Objects: "GIFT1 paid order=o1, o1 partially_paid review=underpaid", Balances: five,
		}, {
			Name: "waits after an outage too", Events: []ingest.Listed{gift("eventDate", at.ISO(at.Now-3600)), opened}, Facts: at.Shipments(0),
			Objects: "GIFT1 paid order=o1, o1 partially_paid review=underpaid", Balances: five,
		}, {
			Name: "a card does not wait", Events: []ingest.Listed{by("ideal", "eventDate", now)}, Facts: at.Shipments(1),
			Objects: "PAY1 paid order=o1", Balances: "provider EUR=100, sales EUR=-100",
		}})
	}
}

func TestAFraudReviewHoldsTheOrderUntilItIsAccepted(t *testing.T) {
	inReview := []ingest.Listed{by("visa", "additionalData", `{"fraudManualReview":"true"}`)}
	history := func(name string, ships int, more ...ingest.Listed) at.History {
		return at.History{
			Name: name, Events: slices.Concat(inReview, more), Objects: "PAY1 paid order=o1", Balances: "provider EUR=100, sales EUR=-100",
			Facts: at.Shipments(ships),
		}
	}
	at.RunHistories(t, Describe(), automatically, []at.History{
		history("waiting", 0),
		history("accepted", 1, at.Webhook(operation(5, "MANUAL_REVIEW_ACCEPT", "M1", 10000))),
		history("rejected", 0, at.Webhook(operation(5, "MANUAL_REVIEW_REJECT", "M1", 10000))),
	})
}
