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
	return provider.Description{Name: "custom", ReadMapped: newReader().read, Keys: func() provider.Keys { return &Keys{} }}
}

// Keys are a source's own.
type Keys struct {
	Custom *Config `yaml:"custom"`
}

// Config is the section `custom`. Its JSON is the mapping that the log keeps, so a name in it never changes.
type Config struct {
	Signature Signature `yaml:"signature" json:"-"`
	Reply     string    `yaml:"reply" json:"-"`

	EventID      Paths  `yaml:"event_id" json:"event_id,omitempty"`
	Type         Paths  `yaml:"type" json:"type,omitempty"`
	Time         Paths  `yaml:"time" json:"time,omitempty"`
	Environment  Paths  `yaml:"environment" json:"environment,omitempty"`
	Environments Values `yaml:"environments" json:"environments,omitempty"`

	Charge       []Section `yaml:"charge" json:"charge,omitempty"`
	Refund       []Section `yaml:"refund" json:"refund,omitempty"`
	Dispute      []Section `yaml:"dispute" json:"dispute,omitempty"`
	Subscription []Section `yaml:"subscription" json:"subscription,omitempty"`
	Payout       []Section `yaml:"payout" json:"payout,omitempty"`
}

// Paths are RFC 9535 paths, of which the first that finds a value counts. Some keys also take a fixed value.
type Paths []string

// Values translate a provider's words, in any letter case, into ours.
type Values map[string]provider.Word

// Section says how to read one kind of object. The table kinds says which keys each kind takes.
type Section struct {
	Types []string            `yaml:"types" json:"types,omitempty"`
	When  map[string][]string `yaml:"when" json:"when,omitempty"`

	ID         Paths  `yaml:"id" json:"id,omitempty"`
	IDOptional bool   `yaml:"id_optional" json:"id_optional,omitempty"`
	ChargeID   Paths  `yaml:"charge_id" json:"charge_id,omitempty"`
	Status     Paths  `yaml:"status" json:"status,omitempty"`
	Statuses   Values `yaml:"statuses" json:"statuses,omitempty"`

	Amount         Paths         `yaml:"amount" json:"amount,omitempty"`
	AmountUnit     provider.Word `yaml:"amount_unit" json:"amount_unit,omitempty"`
	AmountOptional bool          `yaml:"amount_optional" json:"amount_optional,omitempty"`
	Decimals       *int          `yaml:"decimals" json:"decimals,omitempty"`
	RoundAmounts   bool          `yaml:"round_amounts" json:"round_amounts,omitempty"`
	Currency       Paths         `yaml:"currency" json:"currency,omitempty"`
	Received       Paths         `yaml:"received" json:"received,omitempty"`
	Refunded       Paths         `yaml:"refunded" json:"refunded,omitempty"`
	Fee            Paths         `yaml:"fee" json:"fee,omitempty"`
	Tax            Paths         `yaml:"tax" json:"tax,omitempty"`
	SalesTax       Paths         `yaml:"sales_tax" json:"sales_tax,omitempty"`
	Subtotal       Paths         `yaml:"subtotal" json:"subtotal,omitempty"`

	OrderRef         Paths `yaml:"order_ref" json:"order_ref,omitempty"`
	CustomerRef      Paths `yaml:"customer_ref" json:"customer_ref,omitempty"`
	Metadata         Paths `yaml:"metadata" json:"metadata,omitempty"`
	CustomerID       Paths `yaml:"customer_id" json:"customer_id,omitempty"`
	SubscriptionID   Paths `yaml:"subscription_id" json:"subscription_id,omitempty"`
	Recurring        bool  `yaml:"recurring" json:"recurring,omitempty"`
	PaymentMayFollow bool  `yaml:"payment_may_follow" json:"payment_may_follow,omitempty"`
	PaidAt           Paths `yaml:"paid_at" json:"paid_at,omitempty"`
	CreatedAt        Paths `yaml:"created_at" json:"created_at,omitempty"`

	WithheldOnlyIfLost bool  `yaml:"withheld_only_if_lost" json:"withheld_only_if_lost,omitempty"`
	Reason             Paths `yaml:"reason" json:"reason,omitempty"`
	RespondBy          Paths `yaml:"respond_by" json:"respond_by,omitempty"`

	Price         Paths `yaml:"price" json:"price,omitempty"`
	Quantity      Paths `yaml:"quantity" json:"quantity,omitempty"`
	PeriodEnd     Paths `yaml:"period_end" json:"period_end,omitempty"`
	TrialEnd      Paths `yaml:"trial_end" json:"trial_end,omitempty"`
	CancelAt      Paths `yaml:"cancel_at" json:"cancel_at,omitempty"`
	StartedAt     Paths `yaml:"started_at" json:"started_at,omitempty"`
	PaidUntil     Paths `yaml:"paid_until" json:"paid_until,omitempty"`
	Renewal       Paths `yaml:"renewal" json:"renewal,omitempty"`
	FailedPayment Paths `yaml:"failed_payment" json:"failed_payment,omitempty"`

	ArrivesAt     Paths `yaml:"arrives_at" json:"arrives_at,omitempty"`
	BankReference Paths `yaml:"bank_reference" json:"bank_reference,omitempty"`
}

// Options implements provider.Keys. A mapping is too long to travel with each event.
func (*Keys) Options() url.Values { return nil }

// Mapping implements provider.Mapper.
func (k *Keys) Mapping() []byte {
	text, _ := json.Marshal(k.Custom) // it holds nothing that cannot be encoded
	return text
}

// Open implements provider.Keys.
func (k *Keys) Open(s provider.Source) (provider.Account, error) {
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
func (c *Config) checkAgainst(s provider.Source) error {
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

func (s *Section) hasMoney() bool {
	return len(slices.Concat(s.Amount, s.Received, s.Refunded, s.Fee, s.Tax, s.SalesTax, s.Subtotal)) > 0
}
