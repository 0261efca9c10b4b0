package razorpay

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestAPaymentShipsOnlyIfItWasCapturedAfterTheCutOver(t *testing.T) {
	payment := captured.With("fee", "null")
	polled := at.Lookup(200, payment)
	history := func(name string, facts map[domain.FactType]int, events ...ingest.Listed) at.History {
		return at.History{Name: name, Events: events, Objects: "pay_1 paid", Balances: "provider INR=500, sales INR=-500", Facts: facts}
	}
	at.RunHistories(t, Describe(), input.Settings{CanLookUp: true, FulfillFrom: at.At(100)}, []at.History{
		history("captured after", at.Shipped, hook(100, "payment.captured", payment), polled),
		history("told by its order", at.Shipped, hook(100, "order.paid", payment), polled),
		history("captured before", at.NotShipped, hook(99, "payment.captured", payment), polled),
		history("disputed after", at.NotShipped, hook(150, "payment.dispute.created", payment, disputed), polled),
		history("carried by a later event", at.NotShipped, hook(150, "invoice.expired", payment)),
	})
}
