package input

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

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
	if len(r.Also) > limits.OtherObjects {
		return fmt.Errorf("the event is about more than %d other objects", limits.OtherObjects)
	}
	if err := errors.Join(r.checkObject(), checkTimes(r.At)); err != nil {
		return err
	}
	for _, other := range r.Also {
		if err := other.checkObject(); err != nil {
			return err
		}
	}
	if r.Command != nil {
		return r.Command.check()
	}
	return nil
}

func (r Reading) checkObject() error {
	if !r.Kind.Known() || r.Kind.SpansSources() && r.Command == nil {
		return fmt.Errorf("%.40q is not a kind of object", r.Kind)
	}
	if r.ObjectID == "" {
		return fmt.Errorf("the %s has no id", r.Kind)
	}
	if err := checkTexts("object id", r.ObjectID); err != nil {
		return err
	}
	for i := range r.Snapshots {
		if err := r.Snapshots[i].check(r.Kind); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) check(kind domain.Kind) error {
	if s.Status != "" && !slices.Contains(kind.Statuses(), s.Status) {
		return fmt.Errorf("%.40q is not a status of a %s", s.Status, kind)
	}
	if s.Settlement != "" && !slices.Contains(domain.Settlements(), s.Settlement) {
		return fmt.Errorf("%.40q is not a settlement status", s.Settlement)
	}
	return errors.Join(
		checkTexts("order reference", s.OrderRef, s.FallbackRef),
		checkTexts("id", s.Declined, s.Renewal, s.CustomerID, s.FraudWarning, s.InvoiceID, s.SubscriptionID, s.FailedPayment, s.PayoutID),
		checkTexts("id", s.Aliases...), checkTexts("id", s.Payments...), checkTexts("bank reference", s.BankReference),
		checkTimes(s.PaidAt, s.ArrivesAt), s.checkCurrency(), checkSigns(s.Amount, s.Received, s.RefundedTotal, s.SettlementFee),
		s.Capture.check(), s.Refund.check(), s.Release.check(), s.Dispute.check(), s.Terms.check(), s.Before.check(), s.Movement.check(),
		s.checkPurchase(), s.checkPeriod(),
	)
}

func (s *Snapshot) checkCurrency() error {
	hasFigure := s.Amount != nil || s.Received != nil || s.RefundedTotal != nil
	hasItem := s.Capture != nil || s.Refund != nil || s.Dispute != nil || s.Movement != nil
	switch {
	case s.Currency != "":
		return CheckCurrency(s.Currency)
	case hasFigure || hasItem:
		return errors.New("an amount has no currency: set the source's currency")
	}
	return nil
}

// checkPurchase covers who bought what, and for how much.
func (s *Snapshot) checkPurchase() error {
	if max(len(s.Metadata), len(s.MetadataKeys)) > limits.MetadataKeys || len(s.Grants) > limits.SubscriptionItems {
		return fmt.Errorf("it has more than %d metadata keys or %d products", limits.MetadataKeys, limits.SubscriptionItems)
	}
	err := errors.Join(checkTexts("customer or account", s.CustomerRef, s.Account), checkTexts("metadata key", s.MetadataKeys...), checkSigns(s.Subtotal, s.Tax))
	for key, value := range s.Metadata {
		err = cmp.Or(err, checkTexts("metadata", key, value))
	}
	for _, item := range s.Grants {
		err = cmp.Or(err, checkID("product", item.Price))
	}
	if l := s.Loose; l != nil {
		err = cmp.Or(err, checkTexts("order reference", l.Field, l.Value), checkTimes(l.CheckoutAt, l.WaitsUntil))
	}
	if p := s.PartOf; p != nil {
		err = cmp.Or(err, checkTexts("id", p.ID), checkSigns(p.Total), checkTimes(p.PartialUntil))
	}
	if c := s.Credit; c != nil {
		err = cmp.Or(err, checkID("credit note", c.ID), checkSigns(&c.Amount))
	}
	if c := s.Concern; c != nil {
		err = cmp.Or(err, checkTexts("subject of a review", c.About), checkTimes(c.From))
	}
	return err
}

func (s *Snapshot) checkPeriod() error {
	intervals := []domain.Interval{domain.Day, domain.Week, domain.Month, domain.Year}
	if p := s.Period; p != nil && (!slices.Contains(intervals, p.Interval) || p.Count < 1 || p.Count > limits.Items) {
		return fmt.Errorf("a period of %d times %.40q is not 1 to %d days, weeks, months or years", p.Count, p.Interval, limits.Items)
	}
	return checkTimes(s.StartedAt, s.EndedAt, s.PaidUntil, cmp.Or(s.Change, &Change{}).At)
}

func (c *Capture) check() error {
	if c == nil {
		return nil
	}
	return errors.Join(checkID("capture", c.ID), checkSigns(&c.Amount))
}

func (r *Refund) check() error {
	if r == nil {
		return nil
	}
	return errors.Join(checkID("refund", r.ID), checkTimes(r.CreatedAt), checkSigns(&r.Amount, r.Tax))
}

func (r *Release) check() error {
	if r == nil {
		return nil
	}
	return checkSigns(&r.Amount)
}

func (d *Dispute) check() error {
	if d == nil {
		return nil
	}
	if d.Status != "" && !slices.Contains(domain.DisputeStatuses(), d.Status) {
		return fmt.Errorf("%.40q is not a status of a dispute", d.Status)
	}
	return errors.Join(
		checkID("dispute", d.ID), checkTexts("dispute's reason", d.Reason), checkTimes(d.RespondBy, d.MovedAt),
		checkSigns(&d.Amount, &d.Taken, d.Tax),
	)
}

func (t *Terms) check() error {
	if t == nil {
		return nil
	}
	if len(t.Items) > limits.SubscriptionItems {
		return fmt.Errorf("the subscription has more than %d items", limits.SubscriptionItems)
	}
	problems := []error{checkTimes(t.PeriodEnd, t.TrialEnd, t.CancelAt, t.GraceUntil)}
	for _, item := range t.Items {
		problems = append(problems, checkTexts("price", item.Price))
	}
	return errors.Join(problems...)
}

func (s *Stage) check() error {
	if s == nil {
		return nil
	}
	return errors.Join(checkTexts("status", string(s.Status)), s.Terms.check())
}

func (m *Movement) check() error {
	if m == nil {
		return nil
	}
	if !slices.Contains([]domain.Cause{domain.ByPayment, domain.ByRefund, domain.ByDispute, domain.ByPayout, domain.ByFee, domain.ByOther}, m.Cause) {
		return fmt.Errorf("%.40q is not a cause of a transaction", m.Cause)
	}
	err := errors.Join(checkTexts("category", m.Category), checkTexts("id", m.ChargeID, m.RefundID, m.DisputeID), checkTimes(m.At))
	if m.Original != nil {
		err = errors.Join(err, CheckCurrency(m.Original.Currency))
	}
	return err
}

// checkSigns catches a figure that an adapter got by subtraction, since a parsed one is never negative.
func checkSigns(amounts ...*domain.Amount) error {
	for _, a := range amounts {
		if a != nil && a.Sign() < 0 {
			return fmt.Errorf("amount %.40s is negative", a.String())
		}
	}
	return nil
}

func checkID(item, id string) error {
	if id == "" {
		return fmt.Errorf("the %s has no id", item)
	}
	return checkTexts(item+" id", id)
}

func checkTexts(what string, texts ...string) error {
	for _, text := range texts {
		if len(text) > domain.MaxText {
			return fmt.Errorf("%s is longer than %d bytes", what, domain.MaxText)
		}
		if !utf8.ValidString(text) {
			return fmt.Errorf("%s is not UTF-8", what)
		}
	}
	return nil
}

func checkTimes(times ...time.Time) error {
	for _, t := range times {
		if t.IsZero() {
			continue
		}
		if year := t.UTC().Year(); year < 1970 || year > 9999 {
			return fmt.Errorf("a time in the year %d is outside 1970 to 9999", year)
		}
	}
	return nil
}
