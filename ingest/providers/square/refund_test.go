package square

import (
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestAFailedRefundGivesNoFeeBack(t *testing.T) {
	const sold = "provider USD=100, sales USD=-100"
	sale := at.Webhook(hook(1, "payment", completed))
	pending := refunded.With("status", `"PENDING"`, "processing_fee", feeList("INITIAL", -59))
	unlinked := pending.With("payment_id", "", "unlinked", "true")
	ending := func(refund at.Object, fields ...string) []ingest.Listed {
		return []ingest.Listed{sale, at.Webhook(hook(2, "refund", refund)), at.Webhook(hook(3, "refund", refund.With(fields...)))}
	}
	const failed = "P1 paid order=o1 review=refund_failed"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "the fee is still listed", Events: ending(pending, "status", `"FAILED"`), Objects: failed, Balances: sold},
		{Name: "the fee is gone", Events: ending(pending, "status", `"REJECTED"`, "processing_fee", ""), Objects: failed, Balances: sold},
		{Name: "of no payment", Events: ending(unlinked, "status", `"FAILED"`), Objects: "P1 paid order=o1", Balances: sold},
	})
}
