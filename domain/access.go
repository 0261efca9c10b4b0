package domain

import (
	"encoding/json"
	"time"
)

// Access is what a subscription or a customer may use. In JSON it is true or false for a subscription, and a list of
// entitlements for a customer.
type Access struct {
	Granted bool
	// Entitlements is nil for a subscription, and never nil for a customer.
	Entitlements []Entitlement
}

// Entitlement is one product that a customer may use.
type Entitlement struct {
	Product  string     `json:"product" doc:"The provider's price or product id, or the name that was granted by hand."`
	Quantity int64      `json:"quantity"`
	Source   string     `json:"source" doc:"The source that sold it, or @grant for access that was given by hand."`
	ObjectID string     `json:"object_id" doc:"The subscription, or the charge of a lasting purchase."`
	Until    *time.Time `json:"until" doc:"Null if no end is known."`
	Kind     Kind       `json:"kind,omitempty" doc:"The kind of object_id. A grant has none."`
	By       string     `json:"by,omitempty" doc:"Grants only."`
	Note     string     `json:"note,omitempty" doc:"Grants only."`
}

// GrantSource is the Source of an entitlement that a person gave by hand.
const GrantSource = "@grant"

// MarshalJSON writes a customer's list, or a subscription's boolean.
func (a Access) MarshalJSON() ([]byte, error) {
	if a.Entitlements != nil {
		return json.Marshal(a.Entitlements)
	}
	return json.Marshal(a.Granted)
}

// UnmarshalJSON reads either form.
func (a *Access) UnmarshalJSON(data []byte) error {
	*a = Access{}
	if len(data) == 0 || data[0] != '[' {
		return json.Unmarshal(data, &a.Granted)
	}
	err := json.Unmarshal(data, &a.Entitlements)
	a.Granted = len(a.Entitlements) > 0
	return err
}

// Item is one price that a subscriber pays.
type Item struct {
	Price    string `json:"price"`
	Quantity int64  `json:"quantity"`
}

// Interval is the unit of a subscription's period.
type Interval string

// The intervals.
const (
	Day   Interval = "day"
	Week  Interval = "week"
	Month Interval = "month"
	Year  Interval = "year"
)
