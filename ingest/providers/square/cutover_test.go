package square

import (
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestAPaymentShipsOnlyIfItWasCompletedAfterTheCutOver(t *testing.T) {
	const paid, sold = "P1 paid order=o1", "provider USD=100, sales USD=-100"
	const lessFee = "fees USD=1, provider USD=99, sales USD=-100"
	transfer := func(second int, fields ...string) ingest.Listed {
		return at.Webhook(hook(second, "payment", completed.With("source_type", `"BANK_ACCOUNT"`).With(fields...)))
	}
	pending, charged := transfer(0, "status", `"PENDING"`), transfer(200, "processing_fee", feeList("INITIAL", 100))
	old := func(name, objects, balances string, events ...ingest.Listed) at.History {
		return at.History{Name: name, Events: events, Objects: objects, Balances: balances, Facts: at.NotShipped}
	}
	at.RunHistories(t, Describe(), input.Settings{FulfillFrom: at.At(100)}, []at.History{
		{
			Name: "completed after", Events: []ingest.Listed{pending, transfer(100), charged},
			Objects: paid, Balances: lessFee, Facts: at.Shipped,
		},
		old("completed before, with its fee after", paid, lessFee, pending, transfer(99), charged),
		old("refunded after", "P1 partially_refunded order=o1", "provider USD=75, refunds USD=25, sales USD=-100",
			transfer(200, "refunded_money", usd(2500))),
		old("with a refund on its way", paid, sold, transfer(200, "refund_ids", `["R1"]`)),
		old("changed weeks later", paid, sold, transfer(14*24*3600)),
		old("of a kind that has no fee", paid, sold, transfer(200, "source_type", `"SQUARE_ACCOUNT"`)),
	})
}
