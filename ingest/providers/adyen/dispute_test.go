package adyen

import (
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
