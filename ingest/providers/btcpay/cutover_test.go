package btcpay

import (
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

func cutOver(settings input.Settings) input.Settings {
	settings.FulfillFrom = at.At(100)
	return settings
}

func TestAMarkedInvoiceShipsOnlyIfItWasMarkedAfterTheCutOver(t *testing.T) {
	const paid, sold = "I1 paid order=o1", "provider USD=25, sales USD=-25"
	invoice := state("Settled", "Marked", "25", "0", "Settled")
	api, client := store(t, []at.Object{invoice}, func() {})
	backfilled := at.Lookup(200, invoice)
	markedAt := func(second int) []ingest.Listed {
		webhook := hook(second, "InvoiceSettled", "manuallyMarked", "true")
		body, err := api.Lookup(t.Context(), client, at.Must(t)(read(webhook.Body, asking)).Ask)
		if err != nil {
			t.Fatal(err)
		}
		return []ingest.Listed{webhook, remote.Answer(body, at.At(300)), backfilled}
	}
	at.RunHistories(t, Describe(), cutOver(asking), []at.History{
		{Name: "found by a backfill", Events: []ingest.Listed{backfilled}, Objects: paid, Balances: sold, Facts: at.NotShipped},
		{Name: "marked before, and heard of after", Events: markedAt(99), Objects: paid, Balances: sold, Facts: at.NotShipped},
		{Name: "marked after", Events: markedAt(100), Objects: paid, Balances: sold, Facts: at.Shipped},
	})
	at.RunHistories(t, Describe(), cutOver(alone), []at.History{{
		Name:    "short before, and marked after, with no key",
		Events:  []ingest.Listed{hook(5, "InvoiceExpiredPaidPartial"), hook(100, "InvoiceSettled", "manuallyMarked", "true")},
		Objects: paid + " review=amount_missing", Facts: at.Shipped,
	}})
}

func TestAnUnderpaidInvoiceIsDatedByItsTransfers(t *testing.T) {
	for _, invoice := range []at.Object{
		state("Expired", "PaidLate", "25", "0", "Settled"), state("Invalid", "None", "25", "0", "Settled"),
	} {
		s := at.Must(t)(readLookup([]byte(invoice.String()), asking)).Snapshots[0]
		if !s.PaidAt.Equal(at.At(1)) || !s.PaidAtGuessed {
			t.Errorf("%s is dated %v, guessed: %t", invoice["status"], s.PaidAt, s.PaidAtGuessed)
		}
	}
}

func TestATransferAfterExpiryDoesNotDateASettledInvoice(t *testing.T) {
	transfers := at.Array(
		at.Object{"status": `"Settled"`, "receivedDate": at.Unix(1)}, at.Object{"status": `"Settled"`, "receivedDate": at.Unix(150)})
	invoice := state("Settled", "PaidOver", "50", "").With("expirationTime", at.Unix(60),
		"_payment_methods", `[{"payments":`+transfers+`}]`)
	at.RunHistories(t, Describe(), cutOver(asking), []at.History{{
		Name: "paid before the cut-over, and again after it", Events: []ingest.Listed{at.Lookup(200, invoice)}, Facts: at.NotShipped,
		Objects: "I1 paid order=o1 review=overpaid", Balances: "owed_to_payers USD=-25, provider USD=50, sales USD=-25",
	}})
}
