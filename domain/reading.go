package domain

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"
)

// MaxText is the most bytes in an id, a reference or an amount.
const MaxText = 512

// maxNote is the most bytes in the note of a decision, which facts and timelines repeat.
const maxNote = 16 << 10

// Reading is what an adapter makes of an event. An event is about at most one object.
type Reading struct {
	// Type is the provider's name for the event. It is shown, and decides nothing.
	Type     string
	Kind     Kind
	ObjectID string
	// At is the provider's time for the event, or zero if it gives none. A lookup is timed at its start instead.
	At time.Time
	// Snapshots are the observations of the object. A lookup may hold several: a payment, its refunds, its disputes.
	Snapshots []Snapshot
	// Ignored, if not empty, says in plain words why the event is of no interest.
	Ignored string
	// Ask, if not zero, is something to look up because the event says too little.
	Ask Ref
	// Command is set for an event FromOperator.
	Command *Command
}

// Snapshot is what an object looked like at an event's time. Whatever is empty or nil was not said.
type Snapshot struct {
	// Status is empty where the snapshot is about a refund, a dispute or a renewal alone. For a charge, Refunded and
	// PartiallyRefunded prove payment and claim a refund even with no figure; a provider whose refunds can fail, or
	// whose figures include a Release, gives Paid and the figures.
	Status Status `json:"status,omitempty"`
	// Currency is in upper case, and required beside any amount.
	Currency string   `json:"currency,omitempty"`
	Amount   *Amount  `json:"amount,omitempty"`
	OrderRef string   `json:"order_ref,omitempty"`
	Aliases  []string `json:"aliases,omitempty"`

	// Received is cumulative. A paid charge whose outcome never came with it has received at least its amount.
	Received *Amount `json:"received,omitempty"`
	// PartialCapture says that receiving less than the amount was the merchant's choice.
	PartialCapture bool       `json:"partial_capture,omitempty"`
	Settlement     Settlement `json:"settlement,omitempty"`
	// RefundedTotal is the running total, as the provider gives it.
	RefundedTotal *Amount `json:"refunded_total,omitempty"`
	// AllReturned says that everything received went back, without proving payment as Refunded does.
	AllReturned bool     `json:"all_returned,omitempty"`
	Refund      *Refund  `json:"refund,omitempty"`
	Release     *Release `json:"release,omitempty"`
	Dispute     *Dispute `json:"dispute,omitempty"`
	// Declined identifies an attempt that failed while the charge lives on.
	Declined string `json:"declined,omitempty"`

	// Renewal identifies a renewal of a subscription.
	Renewal string `json:"renewal,omitempty"`
}

// Refund is one refund with an id.
type Refund struct {
	ID        string    `json:"id"`
	Amount    Amount    `json:"amount"`
	CreatedAt time.Time `json:"created_at"`
	// Failed covers canceled too.
	Failed bool `json:"failed,omitempty"`
}

// Release is uncaptured money that the provider counts in its refund totals and lists as a refund, though it is none.
// Only the last capture releases, so the snapshot with more received wins; then a certain figure; then the greater.
type Release struct {
	Amount  Amount `json:"amount"`
	Certain bool   `json:"certain,omitempty"`
}

// Dispute is one dispute with an id.
type Dispute struct {
	ID       string `json:"id"`
	Amount   Amount `json:"amount"`
	Withheld bool   `json:"withheld,omitempty"`
	Closed   bool   `json:"closed,omitempty"`
}

var currencyCode = regexp.MustCompile(`^[A-Z0-9][A-Z0-9._-]{1,15}$`)

// CheckCurrency refuses anything but a short upper-case code, such as BRL or USDT.
func CheckCurrency(code string) error {
	if !currencyCode.MatchString(code) {
		return fmt.Errorf("currency %.40q is not a code of 2 to 16 upper-case letters and digits", code)
	}
	return nil
}

// Check says why the reading cannot be folded. Such an event is unreadable.
func (r Reading) Check() error {
	if err := checkTexts("event type or id to look up", r.Type, r.Ask.Type, r.Ask.ID); err != nil {
		return err
	}
	if r.Ignored != "" || r.Kind == "" && r.Ask != (Ref{}) {
		return nil
	}
	if r.Kind != Charge && r.Kind != Subscription && r.Kind != Payout {
		return fmt.Errorf("%.40q is not a kind of object", r.Kind)
	}
	if r.ObjectID == "" {
		return fmt.Errorf("the %s has no id", r.Kind)
	}
	if err := errors.Join(checkTexts("object id", r.ObjectID), checkTime(r.At)); err != nil {
		return err
	}
	for _, s := range r.Snapshots {
		if err := s.check(r.Kind); err != nil {
			return err
		}
	}
	if r.Command != nil {
		return r.Command.check()
	}
	return nil
}

func (c *Command) check() error {
	if e := c.Expect; e != nil {
		if _, err := ParseAmount(e.Amount.String()); err != nil {
			return err
		}
		if err := errors.Join(CheckCurrency(e.Currency), checkTexts("order reference", e.OrderRef)); err != nil {
			return err
		}
	}
	if c.Decide != nil && len(c.Decide.Note) > maxNote {
		return fmt.Errorf("note is longer than %d bytes", maxNote)
	}
	return checkTexts("operator's name", c.By)
}

func (s Snapshot) check(kind Kind) error {
	if s.Status != "" && !slices.Contains(kind.Statuses(), s.Status) {
		return fmt.Errorf("%.40q is not a status of a %s", s.Status, kind)
	}
	if s.Settlement != "" && !slices.Contains(settlementOrder, s.Settlement) {
		return fmt.Errorf("%.40q is not a settlement status", s.Settlement)
	}
	problems := []error{checkTexts("order reference", s.OrderRef), checkTexts("id", s.Declined, s.Renewal), checkTexts("id", s.Aliases...)}
	if s.Currency != "" {
		problems = append(problems, CheckCurrency(s.Currency))
	} else if s.Amount != nil || s.Received != nil || s.RefundedTotal != nil || s.Refund != nil || s.Dispute != nil {
		problems = append(problems, errors.New("an amount has no currency: set the source's currency"))
	}
	if s.Refund != nil {
		problems = append(problems, checkItemID("refund", s.Refund.ID), checkTime(s.Refund.CreatedAt), checkSigns(&s.Refund.Amount))
	}
	if s.Release != nil {
		problems = append(problems, checkSigns(&s.Release.Amount))
	}
	if s.Dispute != nil {
		problems = append(problems, checkItemID("dispute", s.Dispute.ID), checkSigns(&s.Dispute.Amount))
	}
	return errors.Join(append(problems, checkSigns(s.Amount, s.Received, s.RefundedTotal))...)
}

// checkSigns catches a figure that an adapter got by subtraction, since a parsed one is never negative.
func checkSigns(amounts ...*Amount) error {
	for _, a := range amounts {
		if a != nil && a.decimal.Negative {
			return fmt.Errorf("amount %.40s is negative", a.String())
		}
	}
	return nil
}

func checkItemID(item, id string) error {
	if id == "" {
		return fmt.Errorf("the %s has no id", item)
	}
	return checkTexts(item+" id", id)
}

func checkTexts(what string, texts ...string) error {
	for _, text := range texts {
		if len(text) > MaxText {
			return fmt.Errorf("%s is longer than %d bytes", what, MaxText)
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("%s is not UTF-8", what)
		}
	}
	return nil
}

func checkTime(t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year < 1970 || year > 9999) {
		return fmt.Errorf("a time in the year %d is outside 1970 to 9999", year)
	}
	return nil
}
