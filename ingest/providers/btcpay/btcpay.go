// Package btcpay is the adapter for BTCPay Server. docs/providers/btcpay.md is its manual.
package btcpay

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// Describe returns the description of BTCPay Server.
func Describe() provider.Description {
	return provider.Description{
		Name: "btcpay", Read: read, ReadLookup: readLookup, Resolution: time.Second, GlobalIDs: true,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "BTCPAY_WEBHOOK_SECRET", Key: "secrets"},
			{Name: "BTCPAY_STORE_ID", Key: "store_id"},
			{Name: "BTCPAY_URL", Key: "api.url", Need: provider.Optional},
			{Name: "BTCPAY_API_KEY", Key: "api.key", Need: provider.Optional},
		},
	}
}

type keys struct {
	StoreID string `yaml:"store_id"`
}

func (k *keys) Options() url.Values { return url.Values{"store_id": {k.StoreID}} }

var scheme = signature.Scheme{Header: "BTCPay-Sig", RefusalStatus: http.StatusBadRequest}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	if k.StoreID == "" {
		return provider.Account{}, errors.New("store_id is required: it is under the store's Settings, General")
	}
	account := provider.Signed(s, scheme, eventID)
	account.Sign = sign
	account.API = &provider.API{
		PerMinute: 300, Auth: provider.Auth{Header: "Authorization", Prefix: "token "}, Lookup: k.lookup, List: k.list,
		ListsByCreation: true, Identify: identify,
	}
	return account, nil
}

func sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	d := ingest.Delivery{Header: http.Header{}, Body: body, At: at}
	d.Header.Set(scheme.Header, "sha256="+scheme.Sign(body, secret, at))
	return d, nil
}

// eventID is the id of the first delivery, since each redelivery has its own.
func eventID(body []byte) string {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return ""
	}
	return r.OptionalID("event id", e.id())
}

// ofOtherStore gives the reading of what belongs to a store that the source does not take.
func ofOtherStore(storeID payload.Value, settings input.Settings) (ignored input.Reading, is bool) {
	own := provider.Option(settings, "store_id")
	if own == "" || !storeID.Given() || storeID.Text() == own {
		return input.Reading{}, false
	}
	return payload.OtherAccount(storeID.Text()), true
}

// describe reads the metadata. BTCPay's own key, orderId, is the order reference if the source's order_key finds none.
func describe(s *input.Snapshot, metadata payload.Value, settings input.Settings) {
	m := payload.MetadataOf(metadata)
	s.OrderRef = cmp.Or(m.OrderRef(settings), m["orderId"].Text())
	m.Describe(s, settings)
}

// paymentRequestID names the payment request that an invoice pays, or is "". Old versions give it only in the orderId.
func paymentRequestID(metadata payload.Value) string {
	if id := payload.Optional().OptionalID("", metadata.Member("paymentRequestId")); id != "" {
		return id
	}
	if id, is := strings.CutPrefix(metadata.Member("orderId").Text(), "PAY_REQUEST_"); is {
		return id
	}
	return ""
}

// partOf makes an invoice of a payment request wait for that request's total, since the payer may choose its amount.
func partOf(metadata payload.Value) *input.PartOf {
	if id := paymentRequestID(metadata); id != "" {
		return &input.PartOf{ID: id, Partial: true}
	}
	return nil
}
