package mollie

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// Mollie has no trials, only a later startDate. Shops set one for a trial, and also when the payment that gave the
// mandate has paid for the first period. The customer's payments tell the two apart.

const (
	// rememberedTrials spares each backfill a request for every subscription that has yet to start.
	rememberedTrials = 50_000
	// firstPaymentWithin is how long after making a subscription a shop may still charge for its first period.
	firstPaymentWithin = time.Hour
)

// trials remembers, by subscription id, whether the time before its start is a trial.
type trials struct{ known *lru.Cache[string, bool] }

func newTrials() trials {
	known, _ := lru.New[string, bool](rememberedTrials) // fails only for a size below 1
	return trials{known}
}

// mark attaches _trial to a subscription that is in one.
func (t trials) mark(ctx context.Context, client provider.Client, body []byte) ([]byte, error) {
	var sub subscription
	if _, err := payload.Decode(body, &sub); err != nil || !sub.awaitsStart() {
		return body, err
	}
	trial, known := t.known.Get(sub.ID.Text())
	if !known {
		path := remote.Join("/v2/customers", sub.CustomerID.Text()) + "/payments"
		made, _, err := getPage(ctx, client, path, remote.Query(nil, "limit", "50"))
		if err != nil && !remote.Answered(err, http.StatusNotFound, http.StatusGone) {
			return nil, err
		}
		trial = !slices.ContainsFunc(made, sub.coveredBy)
		if !trial || time.Since(date(sub.CreatedAt)) > firstPaymentWithin {
			t.known.Add(sub.ID.Text(), trial)
		}
	}
	if trial {
		body = remote.Attach(body, "_trial", []byte("true"))
	}
	return body, nil
}

// awaitsStart reports a running subscription with a later start, which has made no payment of its own yet.
func (sub *subscription) awaitsStart() bool {
	start := date(sub.StartDate)
	return sub.Status.Word() == "active" && start.After(date(sub.CreatedAt)) && start.Equal(date(sub.NextPaymentDate))
}

// coveredBy reports a payment of at least half a period's price, which is more than it takes to get a mandate.
func (sub *subscription) coveredBy(item json.RawMessage) bool {
	p, r := payload.Of(item), payload.Optional()
	paid, price := r.Decimal("", p.Member("amount").Member("value")), r.Decimal("", sub.Amount.Value)
	counts := paymentStatuses[p.Member("status").Word()] == domain.Paid || p.Member("status").Word() == "pending"
	return counts && paid != nil && price != nil && paid.Add(*paid).Cmp(*price) >= 0
}
