// Package custom is the provider that a configuration describes. docs/providers/custom.md gives its keys.
package custom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

// Describe returns the description of a configured provider.
func Describe() provider.Description {
	return provider.Description{Name: "custom", ReadMapped: newReader().read, Keys: func() provider.Keys { return &keys{} }}
}

// keys are a source's own.
type keys struct {
	Custom *config `yaml:"custom"`
}

// config is the section `custom`. Its JSON is the mapping that the log keeps, so a name in it never changes.
type config struct {
	Signature signing `yaml:"signature" json:"-"`
	Reply     string  `yaml:"reply" json:"-"`

	EventID      pathList  `yaml:"event_id" json:"event_id,omitempty"`
	Type         pathList  `yaml:"type" json:"type,omitempty"`
	Time         pathList  `yaml:"time" json:"time,omitempty"`
	Environment  pathList  `yaml:"environment" json:"environment,omitempty"`
	Environments wordTable `yaml:"environments" json:"environments,omitempty"`

	Charge       []section `yaml:"charge" json:"charge,omitempty"`
	Refund       []section `yaml:"refund" json:"refund,omitempty"`
	Dispute      []section `yaml:"dispute" json:"dispute,omitempty"`
	Subscription []section `yaml:"subscription" json:"subscription,omitempty"`
	Payout       []section `yaml:"payout" json:"payout,omitempty"`
}

// pathList holds RFC 9535 paths, of which the first that finds a value counts. Some keys also take a fixed value.
type pathList []string

// wordTable translates a provider's words, in any letter case, into ours.
type wordTable map[string]provider.Word

// section says how to read one kind of object. The table kinds says which keys each kind takes.
type section struct {
	Types []string            `yaml:"types" json:"types,omitempty"`
	When  map[string][]string `yaml:"when" json:"when,omitempty"`

	ID         pathList  `yaml:"id" json:"id,omitempty"`
	IDOptional bool      `yaml:"id_optional" json:"id_optional,omitempty"`
	ChargeID   pathList  `yaml:"charge_id" json:"charge_id,omitempty"`
	Status     pathList  `yaml:"status" json:"status,omitempty"`
	Statuses   wordTable `yaml:"statuses" json:"statuses,omitempty"`

	Amount         pathList      `yaml:"amount" json:"amount,omitempty"`
	AmountUnit     provider.Word `yaml:"amount_unit" json:"amount_unit,omitempty"`
	AmountOptional bool          `yaml:"amount_optional" json:"amount_optional,omitempty"`
	Decimals       *int          `yaml:"decimals" json:"decimals,omitempty"`
	RoundAmounts   bool          `yaml:"round_amounts" json:"round_amounts,omitempty"`
	Currency       pathList      `yaml:"currency" json:"currency,omitempty"`
	Received       pathList      `yaml:"received" json:"received,omitempty"`
	Refunded       pathList      `yaml:"refunded" json:"refunded,omitempty"`
	Fee            pathList      `yaml:"fee" json:"fee,omitempty"`
	Tax            pathList      `yaml:"tax" json:"tax,omitempty"`
	SalesTax       pathList      `yaml:"sales_tax" json:"sales_tax,omitempty"`
	Subtotal       pathList      `yaml:"subtotal" json:"subtotal,omitempty"`

	OrderRef         pathList `yaml:"order_ref" json:"order_ref,omitempty"`
	CustomerRef      pathList `yaml:"customer_ref" json:"customer_ref,omitempty"`
	Metadata         pathList `yaml:"metadata" json:"metadata,omitempty"`
	CustomerID       pathList `yaml:"customer_id" json:"customer_id,omitempty"`
	SubscriptionID   pathList `yaml:"subscription_id" json:"subscription_id,omitempty"`
	Recurring        bool     `yaml:"recurring" json:"recurring,omitempty"`
	PaymentMayFollow bool     `yaml:"payment_may_follow" json:"payment_may_follow,omitempty"`
	PaidAt           pathList `yaml:"paid_at" json:"paid_at,omitempty"`
	CreatedAt        pathList `yaml:"created_at" json:"created_at,omitempty"`

	WithheldOnlyIfLost bool     `yaml:"withheld_only_if_lost" json:"withheld_only_if_lost,omitempty"`
	Reason             pathList `yaml:"reason" json:"reason,omitempty"`
	RespondBy          pathList `yaml:"respond_by" json:"respond_by,omitempty"`

	Price         pathList `yaml:"price" json:"price,omitempty"`
	Quantity      pathList `yaml:"quantity" json:"quantity,omitempty"`
	PeriodEnd     pathList `yaml:"period_end" json:"period_end,omitempty"`
	TrialEnd      pathList `yaml:"trial_end" json:"trial_end,omitempty"`
	CancelAt      pathList `yaml:"cancel_at" json:"cancel_at,omitempty"`
	StartedAt     pathList `yaml:"started_at" json:"started_at,omitempty"`
	PaidUntil     pathList `yaml:"paid_until" json:"paid_until,omitempty"`
	Renewal       pathList `yaml:"renewal" json:"renewal,omitempty"`
	FailedPayment pathList `yaml:"failed_payment" json:"failed_payment,omitempty"`

	ArrivesAt     pathList `yaml:"arrives_at" json:"arrives_at,omitempty"`
	BankReference pathList `yaml:"bank_reference" json:"bank_reference,omitempty"`
}

// Options implements provider.Keys. A mapping is too long to travel with each event.
func (*keys) Options() url.Values { return nil }

// Mapping implements provider.Mapper.
func (k *keys) Mapping() []byte {
	text, _ := json.Marshal(k.Custom) // it holds nothing that cannot be encoded
	return text
}

// Open implements provider.Keys.
func (k *keys) Open(s provider.Source) (provider.Account, error) {
	if k.Custom == nil {
		return provider.Account{}, errors.New("custom is required: it says how deliveries are signed and read")
	}
	signer, signatureErr := newSigner(k.Custom.Signature, s)
	m, mappingErr := compile(k.Custom)
	problems := []error{signatureErr, mappingErr, k.Custom.checkAgainst(s)}
	if len(k.Mapping()) > limits.Mapping {
		problems = append(problems, fmt.Errorf("custom is longer than %d bytes", limits.Mapping))
	}
	if err := errors.Join(problems...); err != nil {
		return provider.Account{}, err
	}
	accept := func(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
		if err := signer.verify(d); err != nil {
			return ingest.Accepted{}, err
		}
		id := d.Header.Get(signer.IDHeader)
		if len(m.EventID) > 0 {
			id = m.eventID(d.Body)
		}
		accepted := provider.OneEvent(id, d.Body)
		accepted.Reply = k.Custom.Reply
		return accepted, nil
	}
	return provider.Account{Accept: accept, Sign: signer.sign}, nil
}

// checkAgainst finds what the source's other keys would have to say, and do not.
func (c *config) checkAgainst(s provider.Source) error {
	var p problems
	hasMetadata := false
	for _, b := range c.sections() {
		hasMetadata = hasMetadata || len(b.Metadata) > 0
		p.require(!b.hasMoney() || len(b.Currency) > 0 || s.Settings.Currency != "", b.key+".currency",
			"is required, unless the source has a currency")
	}
	p.require(hasMetadata || s.Settings.OrderKey == "", "order_key", "cannot be used: give order_ref or metadata a path")
	return errors.Join(p...)
}

func (s *section) hasMoney() bool {
	return len(slices.Concat(s.Amount, s.Received, s.Refunded, s.Fee, s.Tax, s.SalesTax, s.Subtotal)) > 0
}
