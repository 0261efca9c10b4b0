package razorpay

import (
	"testing"
	"time"

	"github.com/razorpay/razorpay-go/utils"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

func TestRazorpaysLibraryTakesOurSignature(t *testing.T) {
	account, _ := new(keys).Open(provider.Source{})
	d, _ := account.Sign([]byte("{\n  \"note\": \"₹\"\n}\n"), "secret", time.Now())
	signed := d.Header.Get("X-Razorpay-Signature")
	if !utils.VerifyWebhookSignature(string(d.Body), signed, "secret") || utils.VerifyWebhookSignature(string(d.Body), signed, "other") {
		t.Errorf("the library disagrees about %s", signed)
	}
}

// The report's lines credit 971 and 10.12, and debit 2,425 and 1,002.96. The gross of the payment and the refund
// is for their charges to book.
func TestTheLibrarysSettlementReportIsBooked(t *testing.T) {
	example := func(name string) []byte { return at.ModuleFile(t, "github.com/razorpay/razorpay-go", "testdata/"+name) }
	lines := payload.Of(example("settlement_report_collection.json")).Member("items")
	body := remote.Attach(example("fake_settlement.json"), "_lines", []byte(lines))
	l := at.NewLedger(t, Describe(), input.Settings{})
	_ = l.Hear(remote.Answer(body, at.At(0)))
	l.Expect("setl_DGlQ1Rj8os78Ec paid", "bank INR=99736.35, fees INR=31.96, other INR=989.88, provider INR=-100758.19")
}
