package btcpay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

const (
	pageSize = 100
	// invoiceWithRequest is the Ref type for an invoice whose payment request could not be read. This lookup fails until it
	// can, so its error names the permission that the key lacks, and the order ships once the key has it.
	invoiceWithRequest = "payment_request"
)

var idForm = regexp.MustCompile(`^[0-9A-Za-z]{1,64}$`)

func identify(text string) (input.Ref, bool) {
	return input.Ref{Type: string(domain.Charge), ID: text}, idForm.MatchString(text)
}

func (k *keys) invoices() string { return remote.Join("/api/v1/stores", k.StoreID) + "/invoices" }

func (k *keys) lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	if ref.Type == pullPayment {
		return k.lookUpRefund(ctx, client, ref.ID)
	}
	markedAt, wasMarked := strings.CutPrefix(ref.Type, markedRef)
	if ref.Type != string(domain.Charge) && ref.Type != invoiceWithRequest && !wasMarked {
		return nil, remote.Unsupported(ref)
	}
	body, err := remote.Get(ctx, client, k.invoices(), ref.ID)
	if err != nil {
		return nil, err
	}
	body, err = k.complete(ctx, client, body, ref.Type == invoiceWithRequest)
	if err != nil || !wasMarked {
		return body, err
	}
	return remote.Attach(body, "_marked_at", []byte(strconv.Quote(markedAt))), nil
}

// complete attaches the invoice's transfers, and the total of its payment request.
func (k *keys) complete(ctx context.Context, client provider.Client, body []byte, needsRequest bool) ([]byte, error) {
	body, err := k.withTransfers(ctx, client, body)
	id := paymentRequestID(payload.Of(body).Member("metadata"))
	if err != nil || id == "" {
		return body, err
	}
	request, err := remote.Get(ctx, client, remote.Join("/api/v1/stores", k.StoreID)+"/payment-requests", id)
	switch {
	case !needsRequest && remote.Answered(err, http.StatusForbidden, http.StatusNotFound):
		return body, nil
	case err != nil:
		return nil, fmt.Errorf("a payment request, which needs the permission btcpay.store.canviewpaymentrequests: %w", err)
	}
	whole := payload.Of(request) // which also holds the payer's address
	total, err := json.Marshal(map[string]payload.Value{"amount": whole.Member("amount"), "currency": whole.Member("currency")})
	return remote.Attach(body, "_payment_request", total), err
}

// withTransfers attaches the transfers of an invoice that has any, which say whether its paidAmount is confirmed.
func (k *keys) withTransfers(ctx context.Context, client provider.Client, body []byte) ([]byte, error) {
	paid := new(payload.Reader).Decimal("paidAmount", payload.Of(body).Member("paidAmount"))
	if paid == nil || paid.IsZero() {
		return body, nil
	}
	methods, err := array[method](ctx, client, remote.Join(k.invoices(), payload.ID(body))+"/payment-methods", nil)
	if err != nil {
		return nil, err
	}
	// A transfer that was replaced between the two requests would leave paidAmount too high, and seemingly confirmed.
	if payload.Of(body).Member("status").Word() != "settled" {
		again, err := remote.Get(ctx, client, k.invoices(), payload.ID(body))
		if err != nil || payload.Of(again).Member("paidAmount") != payload.Of(body).Member("paidAmount") {
			return again, err
		}
	}
	return remote.Attach(body, "_payment_methods", remote.Array(methods)), nil
}

// list gives each invoice created since then, archived or not. The period has a fixed end, or new ones would shift the pages.
func (k *keys) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	filter := url.Values{
		"startDate": {strconv.FormatInt(max(since.Unix(), 0), 10)}, "endDate": {strconv.FormatInt(time.Now().Unix(), 10)},
		"includeArchived": {"true"}, "take": {strconv.Itoa(pageSize)},
	}
	each := func(item []byte, startedAt time.Time) error {
		body, err := k.complete(ctx, client, item, false)
		if err != nil {
			return err
		}
		return found(remote.Answer(body, startedAt))
	}
	return remote.WalkByOffset(pageSize, each, func(skip int) ([]json.RawMessage, error) {
		return array[json.RawMessage](ctx, client, k.invoices(), remote.Query(filter, "skip", strconv.Itoa(skip)))
	})
}

func array[T any](ctx context.Context, client provider.Client, path string, query url.Values) (items []T, err error) {
	body, err := client.Get(ctx, path, query)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(body, &items); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if items == nil {
		return nil, errors.New(path + ": the answer is not a list")
	}
	return items, nil
}
