package stripe

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// transactions gives the balance transactions made from one time to the other, newest first.
func transactions(ctx context.Context, client provider.Client, from, to time.Time, found provider.Found) error {
	filter := url.Values{
		"created[gte]": {strconv.FormatInt(max(from.Unix(), 0), 10)}, "created[lte]": {strconv.FormatInt(to.Unix(), 10)},
	}
	return listTransactions(ctx, client, filter, found)
}

// contents gives the transactions that a payout carried.
func contents(ctx context.Context, client provider.Client, ref input.Ref, found provider.Found) error {
	if ref.Type != refPayoutContents {
		return nil
	}
	return listTransactions(ctx, client, url.Values{"payout": {ref.ID}}, found)
}

func listTransactions(ctx context.Context, client provider.Client, filter url.Values, found provider.Found) error {
	filter.Set("expand[]", "data.source")
	for t, err := range objects(ctx, client, kindTransaction, filter) {
		if err != nil {
			return err
		}
		together, err := withOtherCaptures(ctx, client, t.item)
		if err != nil {
			return err
		}
		for _, a := range together {
			if a.Subject.ID == t.item.ID {
				a.Details.PayoutID = filter.Get("payout")
			}
			body, err := a.encode()
			if err != nil {
				return err
			}
			if err := found(ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: t.startedAt}); err != nil {
				return err
			}
		}
	}
	return nil
}

// withOtherCaptures gives the answer for a transaction. If it is one of a converted payment's several captures, the
// first stands for all that has been captured so far, and so is given again too.
func withOtherCaptures(ctx context.Context, client provider.Client, t object) ([]answer, error) {
	source := expanded(t.Source)
	multicapture := t.Source.Member("payment_method_details").Member("card").Member("multicapture").Member("status")
	// The source is kept without the payer's details.
	source.Metadata, source.Refunds, source.BalanceTransactions, source.DestinationDetails = "", "", "", ""
	if source.Object.Given() {
		text, err := json.Marshal(source)
		if err != nil {
			return nil, err
		}
		t.Source = payload.Value(text)
	}
	a := answer{Subject: t}
	if source.kind() == kindFeeRefund {
		fee, err := get(ctx, client, kindFee, link(source.Fee).Text())
		if err != nil && !remote.Answered(err, http.StatusForbidden, http.StatusNotFound) {
			return nil, err
		}
		a.Details.DirectFee = fee.ofDirectCharge()
	}
	a.Details.Multicapture = t.ReportingCategory.Word() == "charge" && multicapture.Word() == "available"
	if !a.Details.Multicapture || source.Currency == t.Currency {
		return []answer{a}, nil
	}
	first := t
	for other, err := range objects(ctx, client, kindTransaction, url.Values{"source": {source.ID.Text()}}) {
		if err != nil {
			return nil, err
		}
		if other.item.ReportingCategory.Word() == "charge" {
			first = other.item
		}
	}
	if first.ID == t.ID {
		return []answer{a}, nil
	}
	first.Source, a.Details.LaterCapture = t.Source, true
	return []answer{a, {Subject: first}}, nil
}

// completeTransaction asks for the subject again, with its source.
func (a *answer) completeTransaction(ctx context.Context, client provider.Client) error {
	path := collections[kindTransaction] + "/" + url.PathEscape(a.Subject.ID.Text())
	body, err := client.Get(ctx, path, url.Values{"expand[]": {"source"}})
	if err != nil {
		return err
	}
	var t object
	if err := json.Unmarshal(body, &t); err != nil {
		return fmt.Errorf("%s: %w", collections[kindTransaction], err)
	}
	together, err := withOtherCaptures(ctx, client, t)
	if err == nil {
		*a = together[0]
	}
	return err
}
