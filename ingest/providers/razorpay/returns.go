package razorpay

import (
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type refund struct {
	ID        payload.Value `json:"id"`
	PaymentID payload.Value `json:"payment_id"`
	Status    payload.Value `json:"status"`
	Amount    payload.Value `json:"amount"`
	Currency  payload.Value `json:"currency"`
	CreatedAt payload.Value `json:"created_at"`
}

var refundFailed = map[string]bool{"created": false, "pending": false, "processed": false, "failed": true}

func (f *refund) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	currency := r.Currency(f.Currency, settings, f.Amount)
	return input.Snapshot{Currency: currency, Refund: &input.Refund{
		ID:        r.ID("refund id", f.ID),
		Amount:    r.Required("refund amount", r.MinorUnits("refund amount", f.Amount, decimals(r, currency))),
		CreatedAt: r.Time("refund created_at", f.CreatedAt),
		Failed:    payload.OneOf(r, "refund status", f.Status, refundFailed),
	}}
}

type dispute struct {
	ID             payload.Value `json:"id"`
	PaymentID      payload.Value `json:"payment_id"`
	Status         payload.Value `json:"status"`
	Phase          payload.Value `json:"phase"`
	Amount         payload.Value `json:"amount"`
	AmountDeducted payload.Value `json:"amount_deducted"`
	Currency       payload.Value `json:"currency"`
	ReasonCode     payload.Value `json:"reason_code"`
	RespondBy      payload.Value `json:"respond_by"`
}

var disputeStatuses = map[string]domain.DisputeStatus{
	"open": domain.DisputeOpen, "under_review": domain.DisputeOpen,
	"won": domain.DisputeWon, "lost": domain.DisputeLost, "closed": domain.DisputeClosed,
}

// snapshot withholds only what Razorpay has deducted, which is less than the amount if a part was contested with success.
func (d *dispute) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	currency := r.Currency(d.Currency, settings, d.Amount)
	read := input.Dispute{
		ID:        r.ID("dispute id", d.ID),
		Status:    payload.OneOf(r, "dispute status", d.Status, disputeStatuses),
		Amount:    r.Required("dispute amount", r.MinorUnits("dispute amount", d.Amount, decimals(r, currency))),
		Reason:    payload.Optional().OptionalID("", d.ReasonCode),
		RespondBy: payload.OptionalTime(d.RespondBy),
	}
	read.Closed, read.Withheld = read.Status != domain.DisputeOpen, read.Status == domain.DisputeLost
	if d.Status.Word() == "under_review" { // the merchant has answered
		read.RespondBy = time.Time{}
	}
	if phase := d.Phase.Word(); !read.Closed && (phase == "fraud" || phase == "retrieval") {
		read.Status = domain.DisputeInquiry
	}
	deducted := r.MinorUnits("amount_deducted", d.AmountDeducted, decimals(r, currency))
	// More than the amount can only be a figure in the balance's currency.
	if read.Withheld && deducted != nil && deducted.Sign() > 0 && deducted.Cmp(read.Amount) < 0 {
		read.Amount = *deducted
	}
	return input.Snapshot{Currency: currency, Dispute: &read}
}
