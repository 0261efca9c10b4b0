package view

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

// ObjectFilter picks objects. An empty field matches all.
type ObjectFilter struct {
	Kind     domain.Kind
	Source   string
	Status   domain.Status
	OrderRef string
	// OrderSource is that of the live or of the test orders, and picks the objects whose money is of that sort.
	OrderSource string
	CustomerID  string
	// Name is an id or an alias.
	Name           string
	SubscriptionID string
	Currency       string
	// MinAmount and MaxAmount are included, and bound the amount without its sign. An order with no expectation has what was paid.
	MinAmount, MaxAmount *domain.Amount
	// From is included and To is not. They bound the provider's time.
	From, To time.Time
	// Declined picks the charges with a declined attempt.
	Declined bool
}

// Check refuses bounds that nothing could match, since an empty list would look like an answer.
func (f ObjectFilter) Check() error {
	switch {
	case f.MinAmount != nil && f.MinAmount.Sign() < 0, f.MaxAmount != nil && f.MaxAmount.Sign() < 0:
		return errors.New("amounts are compared without their sign, so a bound cannot be negative")
	case f.MinAmount != nil && f.MaxAmount != nil && f.MinAmount.Cmp(*f.MaxAmount) > 0:
		return errors.New("the least amount is above the greatest")
	case !f.To.IsZero() && !f.From.Before(f.To):
		return errors.New("the period ends before it begins")
	}
	return nil
}

// Listed is an object with what a list can be filtered by beside its own fields.
type Listed struct {
	domain.Object
	ProviderTime *time.Time `json:"provider_time" doc:"When it was paid, arrives or occurred, and otherwise the provider's newest report."`
	Declines     int        `json:"declines" doc:"How many attempts to pay were declined."`
}

// Objects lists objects in the order in which they became known.
func (v *View) Objects(ctx context.Context, f ObjectFilter, w Window) (Page[domain.Object], error) {
	return page(ctx, v, f.listing(storedColumns), w, func(rows *sql.Rows, key *int64) (domain.Object, error) {
		s, err := scanStored(rows)
		*key = s.Number
		return s.State.Object(), err
	})
}

// List is Objects, with more about each.
func (v *View) List(ctx context.Context, f ObjectFilter, w Window) (Page[Listed], error) {
	l := f.listing(storedColumns + ", (SELECT count(*) FROM declines WHERE object = number)")
	return page(ctx, v, l, w, func(rows *sql.Rows, key *int64) (item Listed, err error) {
		s, err := scanStoredAnd(rows, &item.Declines)
		*key, item.Object = s.Number, s.State.Object()
		if at := s.State.ProviderTime(); !at.IsZero() {
			item.ProviderTime = &at
		}
		return item, err
	})
}

func (f ObjectFilter) listing(columns string) listing {
	l := listing{from: "SELECT " + columns + " FROM objects", key: "number"}
	if f.OrderRef == "" && f.CustomerID == "" && f.Name == "" && f.SubscriptionID == "" && f.Kind != "" {
		l.from += " INDEXED BY objects_by_status"
		l.whereSource("source", f.Source)
		l.where("kind = ?", string(f.Kind))
		whereOneOf(&l, "status", f.Status, f.Kind.Statuses())
	} else {
		f.whereNamed(&l)
	}
	if f.OrderSource != "" {
		l.where("test = ?", f.OrderSource == domain.TestOrders)
	}
	l.whereSet("currency = ?", f.Currency)
	if f.MinAmount != nil {
		l.where("amount >= ?", sortable(f.MinAmount))
	}
	if f.MaxAmount != nil {
		l.where("amount <= ?", sortable(f.MaxAmount))
	}
	if !f.From.IsZero() {
		l.where("provider_at >= ?", f.From.UnixMicro())
	}
	if !f.To.IsZero() {
		l.where("provider_at < ?", f.To.UnixMicro())
	}
	if f.Declined {
		l.where("+number IN (SELECT object FROM declines)")
	}
	return l
}

// whereNamed keeps the columns with few values from being used as an index.
func (f ObjectFilter) whereNamed(l *listing) {
	if f.Name != "" {
		l.where("number IN "+objectsNamed, f.Name, f.Name)
	}
	if f.Kind == domain.Order {
		l.whereSet("id = ?", f.OrderRef)
	} else if f.OrderRef != "" {
		l.where("order_key = ? AND order_ref = ?", orderKey(f.OrderRef), f.OrderRef)
	}
	l.whereSet("customer_id = ?", f.CustomerID)
	l.whereSet("subscription_id = ?", f.SubscriptionID)
	l.where("+status != ''")
	l.whereSet("+source = ?", f.Source)
	l.whereSet("+kind = ?", string(f.Kind))
	l.whereSet("+status = ?", string(f.Status))
}

// sortable writes an amount, without its sign, as text that sorts as the number does: the length of its whole part, then
// its digits.
func sortable(a *domain.Amount) *string {
	if a == nil {
		return nil
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(a.String(), "-"), ".")
	return new(strconv.Itoa(1000 + len(whole))[1:] + whole + fraction)
}

// Attempts counts the charges with an order reference, members or not. It counts only the money of the orders' source
// unless that is empty, and only those known by a booking time unless that is zero.
func (v *View) Attempts(ctx context.Context, source, ref string, at time.Time) (int, error) {
	l := ObjectFilter{Kind: domain.Charge, OrderRef: ref, OrderSource: source}.listing("count(*)")
	if !at.IsZero() {
		l.where("EXISTS (SELECT 1 FROM facts INDEXED BY facts_by_object WHERE object = number AND booked_at <= ?)", at.UnixMicro())
	}
	return one(ctx, v, scanValue[int], l.from+" WHERE "+strings.Join(l.terms, " AND "), l.args...)
}
