package adyen

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestALossThatNamesNoPayment(t *testing.T) {
	const paid, taken = "PAY1 paid order=o1", "chargebacks EUR=40, provider EUR=60, sales EUR=-100"
	defended := func(id, loss string, more ...ingest.Listed) []ingest.Listed {
		return append(more, at.Webhook(authorised), at.Webhook(operation(1, "CHARGEBACK", "D1", 4000)),
			at.Webhook(operation(2, "CHARGEBACK_REVERSED", id, 4000, "originalReference", "")),
			at.Webhook(operation(3, loss, id, 4000, "originalReference", "")))
	}
	lost := map[domain.FactType]int{domain.ChargeDisputeLost: 1}
	at.RunHistories(t, Describe(), automatically, []at.History{
		{Name: "a second chargeback", Events: defended("D1", "SECOND_CHARGEBACK"), Objects: paid, Balances: taken, Facts: lost},
		{Name: "pre-arbitration", Events: defended("D1", "PREARBITRATION_LOST"), Objects: paid, Balances: taken, Facts: lost},
		{
			Name: "beside another dispute", Events: defended("D1", "SECOND_CHARGEBACK",
				at.Webhook(operation(4, "CHARGEBACK", "D2", 1000))),
			Objects: paid, Balances: "chargebacks EUR=50, provider EUR=50, sales EUR=-100", Facts: lost,
		},
		{Name: "booked once under the payment's id", Events: defended("PAY1", "SECOND_CHARGEBACK"), Objects: paid, Balances: taken},
	})
}

func TestAWinUnderThePaymentsIDReleasesTheMoney(t *testing.T) {
	sold, taken := at.Webhook(authorised), at.Webhook(operation(1, "CHARGEBACK", "D1", 4000))
	unnamed := func(second int, code string) ingest.Listed {
		return at.Webhook(operation(second, code, "PAY1", 4000, "originalReference", ""))
	}
	other := at.Webhook(operation(1, "CHARGEBACK", "D0", 1000))
	unnamedOther := func(second int, code string) ingest.Listed {
		return at.Webhook(operation(second, code, "PAY1", 1000, "originalReference", ""))
	}
	const paid, whole = "PAY1 paid order=o1", "provider EUR=100, sales EUR=-100"
	at.RunHistories(t, Describe(), automatically, []at.History{
		{Name: "reversed", Events: []ingest.Listed{sold, taken, unnamed(2, "CHARGEBACK_REVERSED")}, Objects: paid, Balances: whole},
		{Name: "won", Events: []ingest.Listed{sold, taken, unnamed(2, "PREARBITRATION_WON")}, Objects: paid, Balances: whole},
		{
			Name: "beside another dispute", Objects: paid, Balances: "chargebacks EUR=10, provider EUR=90, sales EUR=-100",
			Events: []ingest.Listed{sold, taken, other, unnamed(2, "CHARGEBACK_REVERSED")},
		},
		{
			Name: "two disputes are won", Objects: paid, Balances: whole,
			Events: []ingest.Listed{sold, taken, other, unnamed(2, "PREARBITRATION_WON"), unnamedOther(3, "PREARBITRATION_WON")},
		},
		{
			Name: "one of two is won, and the other reversed and then lost", Objects: paid,
			Balances: "chargebacks EUR=10, provider EUR=90, sales EUR=-100", Events: []ingest.Listed{
				sold, taken, other, unnamedOther(2, "CHARGEBACK_REVERSED"), unnamed(3, "PREARBITRATION_WON"), unnamedOther(4, "SECOND_CHARGEBACK"),
			},
		},
		{
			Name: "and then lost", Objects: paid, Balances: "chargebacks EUR=40, provider EUR=60, sales EUR=-100",
			Events: []ingest.Listed{sold, taken, unnamed(2, "CHARGEBACK_REVERSED"), at.Webhook(operation(3, "SCHEME_ARBITRATION_LOST", "D1", 4000))},
		},
	})
}

func TestHowADisputeEnds(t *testing.T) {
	for _, c := range []struct{ code, data, want string }{
		{"CHARGEBACK", `{"disputeStatus":"Undefended"}`, "open 40"},
		{"CHARGEBACK", `{"disputeStatus":"Lost","defendable":"false"}`, "lost 40"},
		{"CHARGEBACK", `{"defendable":"false"}`, "lost 40"},
		{"CHARGEBACK", `{"defendable":"false","autoDefended":"true"}`, "open 40"},
		{"CHARGEBACK_REVERSED", `{"disputeStatus":"Pending"}`, "open 0"},
		{"CHARGEBACK_REVERSED", `{"disputeStatus":"Won"}`, "won 0"},
		{"PREARBITRATION_ACCEPTED", `{"disputeStatus":"Pending"}`, "lost 40"},
		{"PREARBITRATION_LOST", `{}`, "lost 40"},
		{"PREARBITRATION_ISSUER_WITHDRAWN", `{}`, "won 0"},
		{"PREARBITRATION_WON", `{}`, "won 0"},
		{"PREARBITRATION_DECLINED", `{"disputeStatus":"Pending"}`, "open 40"},
		{"PREARBITRATION_DECLINED", `{"disputeStatus":"Won"}`, "won 0"},
		{"REQUEST_FOR_INFORMATION", `{"disputeStatus":"Expired"}`, "closed 0"},
	} {
		l := at.NewLedger(t, Describe(), automatically)
		for _, e := range []at.Object{authorised, operation(1, "CHARGEBACK", "D1", 4000), operation(2, c.code, "D1", 4000, "additionalData", c.data)} {
			_ = l.Hear(at.Webhook(e))
		}
		if o := l.Object(domain.Charge, "PAY1"); fmt.Sprint(o.Disputes[0].Status, " ", o.AmountDisputed) != c.want {
			t.Errorf("%s with %s is %s %s, want %s", c.code, c.data, o.Disputes[0].Status, o.AmountDisputed, c.want)
		}
	}
}
