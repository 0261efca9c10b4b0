package fold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// common is what every kind of object may know.
type common struct {
	Newest      instant               `json:"newest,omitempty"`
	Status      *claim[domain.Status] `json:"status,omitempty"`
	Price       *price                `json:"price,omitempty"`
	Currency    *claim[string]        `json:"currency,omitempty"` // named with no amount
	OrderRef    *claim[string]        `json:"order_ref,omitempty"`
	FallbackRef *claim[string]        `json:"fallback_ref,omitempty"`
	Loose       *looseRef             `json:"loose,omitempty"`
	// CustomerID is the provider's customer, and CustomerRef the merchant's user.
	CustomerID  *claim[string]            `json:"customer,omitempty"`
	CustomerRef *claim[string]            `json:"customer_ref,omitempty"`
	Metadata    map[string]*claim[string] `json:"metadata,omitempty"`
	Aliases     []string                  `json:"aliases,omitempty"`
	Test        bool                      `json:"test,omitempty"`
	Concern     *concern                  `json:"concern,omitempty"`
	// Dismissed holds the cause that a person saw, so that a new cause opens a new review.
	Dismissed map[domain.Reason]string `json:"dismissed,omitempty"`
}

func (k *common) shared() *common { return k }

// heard reports whether the provider has said anything of the object.
func (k *common) heard() bool { return k.Newest != 0 || k.Status != nil || k.Price != nil }

// describe takes in what every kind of object has.
func (k *common) describe(s *input.Snapshot, rank int, at instant) {
	k.Newest = max(k.Newest, at)
	if s.Amount == nil {
		k.Currency = stronger(k.Currency, claim[string]{s.Currency, rank, at})
	} else {
		k.Price = k.Price.or(price{*s.Amount, s.Currency, rank, at})
	}
	k.OrderRef = stronger(k.OrderRef, claim[string]{s.OrderRef, rank, at})
	k.FallbackRef = stronger(k.FallbackRef, claim[string]{s.FallbackRef, rank, at})
	k.CustomerID = stronger(k.CustomerID, claim[string]{s.CustomerID, rank, at})
	k.CustomerRef = stronger(k.CustomerRef, claim[string]{s.CustomerRef, rank, at})
	for key, value := range s.Metadata {
		k.takeMetadata(key, claim[string]{value, rank, at})
	}
	k.Aliases = withLeast(k.Aliases, s.Aliases, limits.Aliases)
	k.Concern = k.Concern.or(s.Concern, at)
}

func (k *common) takeMetadata(key string, offered claim[string]) {
	kept := stronger(k.Metadata[key], offered)
	if kept == k.Metadata[key] {
		return
	}
	metadata := map[string]*claim[string]{}
	maps.Copy(metadata, k.Metadata)
	metadata[key] = kept
	if len(metadata) > limits.MetadataKeys {
		delete(metadata, slices.Max(slices.Collect(maps.Keys(metadata))))
	}
	k.Metadata = metadata
}

func (k *common) metadata() map[string]string {
	if len(k.Metadata) == 0 {
		return nil
	}
	values := make(map[string]string, len(k.Metadata))
	for key, held := range k.Metadata {
		values[key] = held.Value
	}
	return values
}

func (k *common) currency() string {
	if k.Price != nil {
		return k.Price.Currency
	}
	return k.Currency.value()
}

func (k *common) orderRef() string {
	return cmp.Or(k.OrderRef.value(), k.Loose.value(), k.FallbackRef.value())
}

// described is the object with what every kind has.
func (k *common) described(key domain.Key, status domain.Status) domain.Object {
	return domain.Object{
		Source: key.Source, Kind: key.Kind, ID: key.ID, Status: status, Currency: orNull(k.currency()), Amount: k.Price.in(k.currency()),
		OrderRef: orNull(k.orderRef()), Aliases: k.Aliases, CustomerID: k.CustomerID.value(), Metadata: k.metadata(), Test: k.Test,
	}
}
