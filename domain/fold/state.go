package fold

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// State is the full private state of one object. It is immutable, and the zero value is an object not yet heard of.
type State struct {
	held *content
}

type content struct {
	known     knowledge
	announced announced
}

// stored is the format of a state in the journal and the view. Format 2 sets one kind and Announced.
type stored struct {
	Charge       *charge       `json:"charge,omitempty"`
	Order        *order        `json:"order,omitempty"`
	Subscription *subscription `json:"subscription,omitempty"`
	Invoice      *invoice      `json:"invoice,omitempty"`
	Payout       *payout       `json:"payout,omitempty"`
	Transaction  *transaction  `json:"transaction,omitempty"`
	Announced    *announced    `json:"announced,omitempty"`

	// Format 1 has these two instead.
	Known json.RawMessage `json:"known,omitempty"`
	Told  *announced      `json:"told,omitempty"`
}

// Encode gives the state's stored form.
func (s State) Encode() ([]byte, error) {
	if !s.Exists() {
		return []byte("null"), nil
	}
	record := stored{Announced: &s.held.announced}
	switch k := s.held.known.(type) {
	case *charge:
		record.Charge = k
	case *order:
		record.Order = k
	case *subscription:
		record.Subscription = k
	case *invoice:
		record.Invoice = k
	case *payout:
		record.Payout = k
	case *transaction:
		record.Transaction = k
	}
	return json.Marshal(&record)
}

// DecodeState reads what Encode wrote, in this release or an earlier one. A field that it does not know gives
// ErrNewerFormat, since folding on would drop that field.
func DecodeState(data []byte) (State, error) {
	var record *stored
	if err := decodeStrictly(data, &record); err != nil {
		return State{}, fmt.Errorf("object state: %w", err)
	}
	if record == nil {
		return State{}, nil
	}
	if record.Told != nil {
		return fromFormat1(record.Known, record.Told)
	}
	known := record.knowledge()
	if known == nil || record.Announced == nil {
		return State{}, errors.New("object state: a part is missing")
	}
	return State{&content{known, *record.Announced}}, nil
}

func (r *stored) knowledge() knowledge {
	switch {
	case r.Charge != nil:
		return r.Charge
	case r.Order != nil:
		return r.Order
	case r.Subscription != nil:
		return r.Subscription
	case r.Invoice != nil:
		return r.Invoice
	case r.Payout != nil:
		return r.Payout
	case r.Transaction != nil:
		return r.Transaction
	}
	return nil
}

// decodeStrictly tells JSON with an unknown field from JSON that is damaged.
func decodeStrictly[T any](data []byte, into *T) error {
	rest, strictErr := json.Parse(data, into, json.DisallowUnknownFields)
	if strictErr == nil && len(rest) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, new(T)); err != nil {
		return err
	}
	return fmt.Errorf("%w, so it was %w", strictErr, input.ErrNewerFormat)
}

func jsonText[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Exists reports whether any event has made the object known.
func (s State) Exists() bool { return s.held != nil }

// Shown reports whether users see the object. They do not see an invoice, an object known only from another's note, or
// a charge whose id turned out to be an alias.
func (s State) Shown() bool {
	return s.Exists() && s.held.announced.Object.Status != "" && s.held.announced.Object.MergedInto == ""
}

// Object is the object as it stands.
func (s State) Object() domain.Object {
	if !s.Exists() {
		return domain.Object{}
	}
	return s.held.announced.Object
}

// Reviews are the object's open reviews.
func (s State) Reviews() []domain.Review {
	if !s.Exists() {
		return nil
	}
	return slices.Clone(s.held.announced.Reviews)
}

// Shipped reports whether the charge or the order has given its fact to ship on.
func (s State) Shipped() bool {
	return s.Exists() && (s.held.announced.hasGiven(domain.ChargeFulfill) || s.held.announced.hasGiven(domain.OrderFulfill))
}

// Barred reports whether a repair, an import or an upgrade has ruled that the charge or the order never ships.
func (s State) Barred() bool { return s.Exists() && s.held.announced.neverShips() }

// Expectation is the one last registered, if any.
func (s State) Expectation() (input.Expectation, bool) {
	var last *input.Expectation
	if c, is := knownAs[*charge](s); is {
		last = cmp.Or(c.ExpectedLate, c.Expected)
	} else if o, is := knownAs[*order](s); is {
		last = o.Expected
	}
	return *cmp.Or(last, &input.Expectation{}), last != nil
}

func knownAs[K knowledge](s State) (known K, is bool) {
	if s.Exists() {
		known, is = s.held.known.(K)
	}
	return known, is
}

// Doubt is how much a lookup could add to what is known of a charge.
type Doubt int

// The degrees of doubt.
const (
	// NoDoubt is a charge that is finished, or another kind of object.
	NoDoubt Doubt = iota
	// StillOpen is a charge that lacks its outcome, its settlement or an amount.
	StillOpen
	// Contested is a conflict about which the provider has not been asked.
	Contested
)

// Doubt also gives the time since which it has stood.
func (s State) Doubt() (Doubt, time.Time) {
	c, isCharge := knownAs[*charge](s)
	if !isCharge || !s.Shown() || c.unheardOf() {
		return NoDoubt, time.Time{}
	}
	if c.Conflict != nil && !c.Conflict.Answered {
		return Contested, c.Conflict.Since.time()
	}
	a, settlement := &s.held.announced, c.Settlement.value()
	holdsMoney := len(a.Booked) > 0 && a.Object.Status != domain.Refunded
	unsettled := holdsMoney && settlement != domain.SettlementCompleted && (c.NeedsSettling || c.Settles || settlement != "")
	lacksAmount := slices.ContainsFunc(a.Reviews, func(r domain.Review) bool { return r.Reason == domain.ReviewAmountMissing })
	if !c.hasOutcome() || unsettled || lacksAmount {
		return StillOpen, a.Object.UpdatedAt
	}
	return NoDoubt, time.Time{}
}
