package domain

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/internal/limits"
)

// Command is the body of an operator's or the merchant's event. It has exactly one action.
type Command struct {
	Kind     Kind   `json:"kind"`
	ObjectID string `json:"object_id"`
	By       string `json:"by"`

	Expect  *Expectation `json:"expect,omitempty"`
	Decide  *Decision    `json:"decide,omitempty"`
	Refresh bool         `json:"refresh,omitempty"`
	Reread  *Reread      `json:"reread,omitempty"`
	// Enter makes a transaction of its own. Only the first for an id counts.
	Enter *ManualEntry `json:"enter,omitempty"`
}

// Expectation is what the merchant says that a charge or an order is for.
type Expectation struct {
	Amount   Amount `json:"amount"`
	Currency string `json:"currency"`
	OrderRef string `json:"order_ref,omitempty"`
}

// String gives the amount and currency.
func (e Expectation) String() string { return e.Amount.String() + " " + e.Currency }

func (e *Expectation) equal(other *Expectation) bool {
	if e == nil || other == nil {
		return e == other
	}
	return e.Amount.Equal(other.Amount) && e.Currency == other.Currency && e.OrderRef == other.OrderRef
}

// Reread asks for an object to be worked out again from its own events.
type Reread struct {
	// Events are the log positions to read beside those already in the object's timeline.
	Events []uint64 `json:"events,omitempty"`
	// WithSettings reads the earlier events under this event's settings instead of their own.
	WithSettings bool `json:"with_settings,omitempty"`
	// NoFulfill keeps whatever the reread finds ready to ship from ever shipping.
	NoFulfill bool `json:"no_fulfill,omitempty"`
	// Shipped says that the charge's events were once filed under another charge, which shipped for them or was barred.
	Shipped bool `json:"shipped,omitempty"`
}

// ManualEntry is an opening balance or a correction.
type ManualEntry struct {
	Debit    Account `json:"debit"`
	Credit   Account `json:"credit"`
	Amount   Amount  `json:"amount"`
	Currency string  `json:"currency"`
	Note     string  `json:"note"`
	// OccurredAt defaults to the booking time.
	OccurredAt time.Time `json:"occurred_at,omitzero"`
	// ObjectID is the charge, payout or transaction that a correction is about, if there is one.
	ObjectID string `json:"object_id,omitempty"`
	// Opening says that the provider held this before its first known transaction.
	Opening bool `json:"opening,omitempty"`
}

// ReadCommand reads the body of an event FromOperator. One with an action, a field or a kind that this release does not
// know gives ErrNewerFormat.
func ReadCommand(body []byte) (Reading, error) {
	var c Command
	if err := json.Unmarshal(body, &c); err != nil {
		return Reading{}, fmt.Errorf("command: %w", err)
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(Command)); err != nil {
		return Reading{}, fmt.Errorf("command: %w, so it was %w", err, ErrNewerFormat)
	}
	r := Reading{Kind: c.Kind, ObjectID: c.ObjectID, Command: &c}
	switch {
	case c.Expect != nil && (c.Kind == Charge || c.Kind == Order):
		r.Type = "expectation"
	case c.Decide != nil && (c.Decide.Action == Accept || c.Decide.Action == Dismiss) && c.Kind.known():
		r.Type = "decision"
	case c.Refresh && c.Kind.known():
		r.Type, r.Ask = "refresh", Ref{string(c.Kind), c.ObjectID}
	case c.Reread != nil && c.Kind.known():
		r.Type = "reread"
	case c.Enter != nil && c.Kind == Transaction:
		r.Type = "manual_entry"
	case c.Expect == nil && c.Decide == nil && !c.Refresh && c.Reread == nil && c.Enter == nil:
		return r, fmt.Errorf("command has no action for a %.40s", c.Kind)
	default:
		return r, fmt.Errorf("command has an action that a %.40s does not take, so it was %w", c.Kind, ErrNewerFormat)
	}
	return r, nil
}

func (c *Command) check() error {
	problems := []error{checkTexts("operator's name", c.By)}
	if e := c.Expect; e != nil {
		problems = append(problems, checkMoney(e.Amount, e.Currency), checkTexts("order reference", e.OrderRef))
	}
	if c.Decide != nil {
		problems = append(problems, checkNote(c.Decide.Note))
	}
	if c.Enter != nil {
		problems = append(problems, c.Enter.check())
	}
	return errors.Join(problems...)
}

func (e *ManualEntry) check() error {
	for _, account := range []Account{e.Debit, e.Credit} {
		if !slices.Contains(Accounts(), account) {
			return fmt.Errorf("%.40q is not one of the accounts %s", account, Accounts())
		}
	}
	switch {
	case e.Debit == e.Credit:
		return errors.New("debit and credit are the same account")
	case e.Amount.IsZero():
		return errors.New("the amount is 0")
	case e.Note == "":
		return errors.New("a manual entry needs a note that says why")
	case (e.Opening || e.ObjectID != "") && e.Debit != AccountProvider && e.Credit != AccountProvider:
		return errors.New("an opening balance, or a correction of an object, must debit or credit provider")
	case e.Opening && e.ObjectID != "":
		return errors.New("an opening balance is about no object")
	}
	return errors.Join(checkMoney(e.Amount, e.Currency), checkNote(e.Note), checkTimes(e.OccurredAt), checkTexts("object id", e.ObjectID))
}

func checkMoney(amount Amount, currency string) error {
	if _, err := ParseAmount(amount.String()); err != nil {
		return err
	}
	return CheckCurrency(currency)
}

func checkNote(note string) error {
	if len(note) > limits.Note {
		return fmt.Errorf("note is longer than %d bytes", limits.Note)
	}
	return nil
}
