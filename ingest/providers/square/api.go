package square

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	apiVersion = "2025-08-20"
	// paymentWithOrder is the Ref type for a payment and its order, without its refunds and disputes.
	paymentWithOrder = "payment"
	// paymentOrOrder is the Ref type for an id from a payer's browser. A payment link returns the order's.
	paymentOrOrder = "payment_or_order"
	// listedPayment stands for the Ref type in a backfill, which lists refunds and disputes by themselves.
	listedPayment = "listed"
)

var idForm = regexp.MustCompile(`^[0-9A-Za-z_-]{1,192}$`)

func identify(text string) (input.Ref, bool) {
	return input.Ref{Type: paymentOrOrder, ID: text}, idForm.MatchString(text)
}

func api(test bool) *provider.API {
	address := "https://connect.squareup.com"
	if test {
		address = "https://connect.squareupsandbox.com"
	}
	return &provider.API{
		URL: address, PerMinute: 300, Headers: map[string]string{"Square-Version": apiVersion},
		Lookup: lookup, Contents: contents, List: list, Identify: identify,
	}
}

// stored is an answer before it is read, with each object as Square gave it.
type stored struct {
	Payment  payload.Value   `json:"payment"`
	Order    *order          `json:"order,omitempty"`
	Refunds  []payload.Value `json:"refunds,omitempty"`
	Disputes []payload.Value `json:"disputes,omitempty"`
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	switch ref.Type {
	case string(domain.Payout), string(domain.Subscription):
		object, err := get(ctx, client, ref.Type, ref.ID)
		if err != nil {
			return nil, err
		}
		return under(ref.Type, object), nil
	case string(domain.Charge), paymentWithOrder, paymentOrOrder:
		object, err := get(ctx, client, "payment", ref.ID)
		if ref.Type == paymentOrOrder && remote.Answered(err, http.StatusNotFound) {
			object, err = lastPaymentOfOrder(ctx, client, ref.ID)
		}
		if err != nil {
			return nil, err
		}
		return completePayment(ctx, client, object, ref.Type)
	}
	return nil, remote.Unsupported(ref)
}

func lastPaymentOfOrder(ctx context.Context, client provider.Client, id string) (payload.Value, error) {
	object, err := get(ctx, client, "order", id)
	if err != nil {
		return "", err
	}
	var tenders []payload.Value
	if json.Unmarshal([]byte(object.Member("tenders")), &tenders) != nil || len(tenders) == 0 {
		return "", &ingest.StatusError{Status: http.StatusNotFound}
	}
	last := tenders[len(tenders)-1]
	return get(ctx, client, "payment", payload.First(last.Member("payment_id"), last.Member("id")).Text())
}

// get fetches one object, which comes under the name of its type.
func get(ctx context.Context, client provider.Client, kind, id string) (payload.Value, error) {
	path, err := remote.Path("/v2/"+kind+"s", id)
	if err != nil {
		return "", err
	}
	body, err := client.Get(ctx, path, nil)
	if err != nil {
		return "", err
	}
	object, err := member(body, kind)
	if got := object.Member("id").Text(); err == nil && got != id {
		err = fmt.Errorf("asked about the %s %.40q, but the answer is about %.40q", kind, id, got)
	}
	return object, err
}

// member is one field of an answer. Square may report errors beside a 200, and then the rest may be incomplete.
func member(body []byte, name string) (payload.Value, error) {
	var members map[string]payload.Value
	if _, err := payload.Decode(body, &members); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	var problems []payload.Value
	if json.Unmarshal([]byte(members["errors"]), &problems) == nil && len(problems) > 0 {
		return "", fmt.Errorf("%s: the answer reports the error %s", name, payload.Quote(problems[0].Member("code").Text()))
	}
	return members[name], nil
}

func under(name string, object payload.Value) []byte {
	return fmt.Appendf(nil, `{"%s":%s}`, name, object)
}

// completePayment adds the payment's order and, if the Ref type is a charge, its refunds and disputes. A token that may
// not read orders or disputes still settles the payment.
func completePayment(ctx context.Context, client provider.Client, object payload.Value, refType string) ([]byte, error) {
	var p payment
	if _, err := payload.Decode([]byte(object), &p); err != nil {
		return nil, fmt.Errorf("payment: %w", err)
	}
	s := stored{Payment: object}
	if p.hasOrder() {
		whole, err := get(ctx, client, "order", p.OrderID.Text())
		switch {
		case err == nil || remote.Answered(err, http.StatusForbidden):
			s.Order = &order{}
			_ = json.Unmarshal([]byte(whole), s.Order) // its fields take any value, and a refusal leaves them empty
		case !remote.Answered(err, http.StatusNotFound) || refType == paymentWithOrder:
			// A new order answers 404 for some seconds. Any other lookup stores the payment, which then asks for this one.
			return nil, err
		}
	}
	if refType == string(domain.Charge) && p.completed() {
		if err := s.addReturns(ctx, client, &p); err != nil {
			return nil, err
		}
	}
	return json.Marshal(s)
}

func (s *stored) addReturns(ctx context.Context, client provider.Client, p *payment) error {
	if len(p.RefundIDs) >= limits.OtherObjects { // each may have a transaction, beside the payment's own
		return fmt.Errorf("the payment has %d refunds or more", limits.OtherObjects)
	}
	for _, id := range p.RefundIDs {
		object, err := get(ctx, client, "refund", id.Text())
		if err != nil {
			return err
		}
		s.Refunds = append(s.Refunds, object)
	}
	query := remote.Query(nil, "location_id", p.LocationID.Text()) // disputes cannot be filtered by payment
	err := walk(ctx, client, "/v2/disputes", "disputes", query, func(object payload.Value, _ time.Time) error {
		if object.Member("disputed_payment").Member("payment_id").Text() == p.ID.Text() {
			s.Disputes = append(s.Disputes, object)
		}
		return nil
	})
	if remote.Answered(err, http.StatusForbidden) {
		return nil
	}
	return err
}

// visit takes one object of a list, and when its page was asked for.
type visit func(object payload.Value, startedAt time.Time) error

func walk(ctx context.Context, client provider.Client, path, name string, query url.Values, each visit) error {
	return pages(name, each, func(cursor string) ([]byte, error) {
		return client.Get(ctx, path, remote.Query(query, "cursor", cursor))
	})
}

// pages follows a list's cursors. Square leaves out the name of an empty list.
func pages(name string, each visit, fetch func(cursor string) ([]byte, error)) error {
	return remote.Walk(func(cursor string) (string, bool, error) {
		startedAt := time.Now()
		body, err := fetch(cursor)
		if err != nil {
			return "", false, err
		}
		text, err := member(body, name)
		if err != nil {
			return "", false, err
		}
		var items []payload.Value
		if text.Given() && json.Unmarshal([]byte(text), &items) != nil {
			return "", false, errors.New(name + ": not a list")
		}
		for _, object := range items {
			if err := each(object, startedAt); err != nil {
				return "", false, err
			}
		}
		next, err := member(body, "cursor")
		return next.Text(), next.Text() != "", err
	})
}

// report hands each object on as an answer of its own.
func report(name string, found provider.Found) visit {
	return func(object payload.Value, startedAt time.Time) error {
		return found(remote.Answer(under(name, object), startedAt))
	}
}

// contents lists a payout's entries.
func contents(ctx context.Context, client provider.Client, ref input.Ref, found provider.Found) error {
	if ref.Type != string(domain.Payout) {
		return nil
	}
	path, err := remote.Path("/v2/payouts", ref.ID)
	if err != nil {
		return err
	}
	return walk(ctx, client, path+"/payout-entries", "payout_entries", nil, report("payout_entry", found))
}
