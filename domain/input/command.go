package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// Command is the body of an operator's or the merchant's event. It has exactly one action.
type Command struct {
	Kind     domain.Kind `json:"kind"`
	ObjectID string      `json:"object_id"`
	By       string      `json:"by"`

	Expect  *Expectation `json:"expect,omitempty"`
	Decide  *Decision    `json:"decide,omitempty"`
	Refresh bool         `json:"refresh,omitempty"`
	Reread  *Reread      `json:"reread,omitempty"`
	// Enter makes a transaction of its own. Only the first for an id counts.
	Enter *ManualEntry `json:"enter,omitempty"`
	// Release lifts every hold of an order, or of a charge.
	Release *Note `json:"release,omitempty"`
	// Link says which user a domain.ProviderCustomer is. The event's source is that provider's.
	Link *Link `json:"link,omitempty"`
	// Grant gives a customer access by hand, or withdraws that.
	Grant *Grant `json:"grant,omitempty"`
	// Wake has an object look at the time again. It comes FromTimer.
	Wake bool `json:"wake,omitempty"`
	// Restore records a stage of a restore on domain.StoreKey.
	Restore RestoreStage `json:"restore,omitempty"`
	// Bank records a bank statement's days or one of its lines, or matches a line with a payout.
	Bank *BankCommand `json:"bank,omitempty"`
}

// Note is a person's reason for a command.
type Note struct {
	Note string `json:"note"`
}

// Link names one of the merchant's users.
type Link struct {
	CustomerRef string `json:"customer_ref"`
}

// Grant is access to one product. A later grant of the same product replaces it.
type Grant struct {
	Product string `json:"product"`
	// Until is zero for access with no end.
	Until    time.Time `json:"until,omitzero"`
	Note     string    `json:"note"`
	Withdraw bool      `json:"withdraw,omitempty"`
}

// RestoreStage is how far a restore has come.
type RestoreStage string

// The stages.
const (
	// Restored follows the last event of a backup. Versions jump ahead, and orders that may have lost something are held.
	Restored RestoreStage = "restored"
	// Backfilled says that the backfill after a restore has ended, so payments with a loose reference can take their ids.
	Backfilled RestoreStage = "backfilled"
	// Finished says that the merchant has registered the prices again. It ends every hold of the restore.
	Finished RestoreStage = "finished"
)

// Expectation is what the merchant says that a charge or an order is for.
type Expectation struct {
	Amount   domain.Amount `json:"amount"`
	Currency string        `json:"currency"`
	OrderRef string        `json:"order_ref,omitempty"`
}

// String gives the amount and currency.
func (e Expectation) String() string { return e.Amount.String() + " " + e.Currency }

// Equal compares two expectations, of which either may be nil.
func (e *Expectation) Equal(other *Expectation) bool {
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
	// Purchase is the order id that the books have given a payment with a loose reference. The order of arrival chose it,
	// so a replay under today's adapters may need to be told.
	Purchase string `json:"purchase,omitempty"`
}

// ManualEntry is an opening balance or a correction.
type ManualEntry struct {
	Debit    domain.Account `json:"debit"`
	Credit   domain.Account `json:"credit"`
	Amount   domain.Amount  `json:"amount"`
	Currency string         `json:"currency"`
	Note     string         `json:"note"`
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
	var fits bool
	switch r.Type, fits = c.action(); {
	case r.Type == "":
		return r, fmt.Errorf("command has no action for a %.40s", c.Kind)
	case !fits:
		r.Type = ""
		return r, fmt.Errorf("command has an action that a %.40s does not take, so it was %w", c.Kind, ErrNewerFormat)
	case c.Refresh:
		r.Ask = Ref{string(c.Kind), c.ObjectID}
	}
	return r, nil
}

// action names what the command does, and reports whether its kind of object takes that.
func (c *Command) action() (name string, fits bool) {
	chargeOrOrder := c.Kind == domain.Charge || c.Kind == domain.Order
	switch {
	case c.Expect != nil:
		return "expectation", chargeOrOrder
	case c.Decide != nil:
		return "decision", c.Kind.Known() && (c.Decide.Action == domain.Accept || c.Decide.Action == domain.Dismiss)
	case c.Refresh:
		return "refresh", c.Kind.Known()
	case c.Reread != nil:
		return "reread", c.Kind.Known()
	case c.Enter != nil:
		return "manual_entry", c.Kind == domain.Transaction
	case c.Release != nil:
		return "release", chargeOrOrder
	case c.Link != nil:
		return "link", c.Kind == domain.ProviderCustomer
	case c.Grant != nil:
		return "grant", c.Kind == domain.Customer
	case c.Wake:
		return "timer", c.Kind.Known()
	case c.Restore != "":
		return "restore", c.Kind == domain.Store && slices.Contains([]RestoreStage{Restored, Backfilled, Finished}, c.Restore)
	case c.Bank != nil:
		return "bank", c.Bank.fits(c.Kind)
	}
	return "", false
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
	if c.Release != nil {
		problems = append(problems, checkNote(c.Release.Note))
	}
	if c.Link != nil {
		problems = append(problems, checkID("customer", c.Link.CustomerRef))
	}
	if g := c.Grant; g != nil {
		// A grant's note is repeated in each of the customer's facts, so it is kept short.
		problems = append(problems, checkID("product", g.Product), checkTimes(g.Until), checkTexts("note", g.Note))
	}
	if c.Bank != nil {
		problems = append(problems, c.Bank.check())
	}
	return errors.Join(problems...)
}

func (e *ManualEntry) check() error {
	for _, account := range []domain.Account{e.Debit, e.Credit} {
		if !slices.Contains(domain.Accounts(), account) {
			return fmt.Errorf("%.40q is not one of the accounts %s", account, domain.Accounts())
		}
	}
	switch {
	case e.Debit == e.Credit:
		return errors.New("debit and credit are the same account")
	case e.Amount.IsZero():
		return errors.New("the amount is 0")
	case e.Note == "":
		return errors.New("a manual entry needs a note that says why")
	case (e.Opening || e.ObjectID != "") && e.Debit != domain.AccountProvider && e.Credit != domain.AccountProvider:
		return errors.New("an opening balance, or a correction of an object, must debit or credit provider")
	case e.Opening && e.ObjectID != "":
		return errors.New("an opening balance is about no object")
	}
	return errors.Join(checkMoney(e.Amount, e.Currency), checkNote(e.Note), checkTimes(e.OccurredAt), checkTexts("object id", e.ObjectID))
}

func checkMoney(amount domain.Amount, currency string) error {
	if _, err := domain.ParseAmount(amount.String()); err != nil {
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

// Decision is a person's answer to a review. It names the reason and cause rather than the review's id,
// so it means the same when the object is worked out again.
type Decision struct {
	Reason domain.Reason `json:"reason"`
	Cause  string        `json:"cause"`
	Action domain.Action `json:"action"`
	Note   string        `json:"note"`
}
