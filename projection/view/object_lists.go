package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/internal/limits"
)

// AnyHold stands for every reason for a hold.
const AnyHold domain.Hold = "any"

// ObjectFilter picks objects. An empty field matches all.
type ObjectFilter struct {
	Kind     domain.Kind
	Source   string
	Status   domain.Status
	OrderRef string
	// OrderSource is that of the live or of the test orders, and picks the objects whose money is of that sort.
	OrderSource string
	CustomerID  string
	// CustomerRef is the merchant's user, whether the object names it or inherits it.
	CustomerRef string
	// Hold picks the orders or charges that are held for a reason, among others, or for AnyHold.
	Hold      domain.Hold
	DisputeID string
	// Name is an id or an alias.
	Name           string
	SubscriptionID string
	Currency       string
	// MinAmount and MaxAmount are included. They bound the amount without its sign, unless one of them is negative.
	// An order with no price has what was paid.
	MinAmount, MaxAmount *domain.Amount
	// From is included and To is not. They bound the provider's time.
	From, To time.Time
	// Declined picks the charges with a declined attempt.
	Declined bool
	// InDebt picks the charges whose payer is owed something.
	InDebt bool
	// OrDeclined adds to Status the unpaid charges with a declined attempt, which some providers leave pending.
	OrDeclined bool
}

// Check refuses bounds that nothing could match, since an empty list would look like an answer.
func (f ObjectFilter) Check() error {
	switch {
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
	State        fold.State `json:"-"`
}

// Objects lists objects in the order in which they became known.
func (v *View) Objects(ctx context.Context, f ObjectFilter, w Window) (Page[domain.Object], error) {
	listed, err := v.List(ctx, f, w)
	objects := Page[domain.Object]{Items: make([]domain.Object, len(listed.Items)), Next: listed.Next}
	for i, item := range listed.Items {
		objects.Items[i] = item.Object
	}
	return objects, err
}

// List is Objects, with more about each.
func (v *View) List(ctx context.Context, f ObjectFilter, w Window) (Page[Listed], error) {
	l := f.listing(listedColumns)
	if low, high, bounded := f.amountRange(); bounded && f.Kind != "" && !f.isNamed() && f.Hold == "" {
		// Where few amounts match, their index is quicker than a walk through the list.
		count, err := one(ctx, v, scanValue[int], "SELECT count(*) FROM ("+withAmounts+" LIMIT ?)", string(f.Kind), low, high, limits.SearchScan)
		if err != nil {
			return Page[Listed]{}, err
		}
		if count < limits.SearchScan {
			l = f.listingByAmount(low, high)
		}
	}
	return page(ctx, v, l, w, scanListed)
}

const withAmounts = "SELECT number FROM objects INDEXED BY objects_by_amount WHERE kind = ? AND amount BETWEEN ? AND ?"

func (f ObjectFilter) listingByAmount(low, high string) listing {
	l := listing{from: "SELECT " + listedColumns + " FROM objects NOT INDEXED", key: "number"}
	l.where("number IN ("+withAmounts+")", string(f.Kind), low, high)
	f.whereNamed(&l)
	f.whereBounded(&l)
	return l
}

var listedColumns = storedColumns + ", (SELECT count(*) FROM declines WHERE object = number), coalesce(" + customerColumn + ", '')"

func scanListed(rows *sql.Rows, key *int64) (item Listed, err error) {
	var customer string
	s, err := scanStoredAnd(rows, &item.Declines, &customer)
	*key, item.Object, item.State = s.Number, s.State.Object(), s.State
	item.CustomerRef = customer
	if at := s.State.ProviderTime(); !at.IsZero() {
		item.ProviderTime = &at
	}
	return item, err
}

// isNamed reports whether the filter holds a name that few objects have.
func (f ObjectFilter) isNamed() bool {
	return f.OrderRef+f.CustomerID+f.CustomerRef+f.Name+f.SubscriptionID+f.DisputeID != ""
}

func (f ObjectFilter) listing(columns string) listing {
	l := listing{from: "SELECT " + columns + " FROM objects", key: "number"}
	switch {
	case f.isNamed() || f.Kind == "":
		f.whereNamed(&l)
	case f.Hold != "":
		l.from, l.key = "SELECT "+columns+" FROM marks AS held CROSS JOIN objects ON number = held.object", "held.object"
		l.where("held.mark = ? AND held.scope = ? AND held.at = 0", string(holdMark(f.Hold)), string(f.Kind))
		f.whereNamed(&l)
	default:
		l.from += " INDEXED BY objects_by_status"
		l.whereSource("source", f.Source)
		l.where("kind = ?", string(f.Kind))
		f.whereStatus(&l, "status")
	}
	f.whereBounded(&l)
	return l
}

func (f ObjectFilter) whereStatus(l *listing, column string) {
	switch {
	case f.Status != "" && f.OrDeclined:
		whereOneOf(l, column, "", []domain.Status{f.Status, domain.Pending, domain.Canceled, domain.Expired})
		l.where("(+status = ? OR +number IN (SELECT object FROM declines))", string(f.Status))
	case f.Status != "" || f.Kind != "":
		whereOneOf(l, column, f.Status, f.Kind.Statuses())
	default:
		l.where(column + " != ''")
	}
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
	if f.CustomerRef != "" {
		l.where("number IN "+maybeOfCustomer+" AND "+customerColumn+" = ?", f.CustomerRef, f.CustomerRef, f.CustomerRef)
	}
	if f.Hold != "" {
		l.where("EXISTS (SELECT 1 FROM marks INDEXED BY marks_by_object WHERE marks.object = number AND marks.mark = ?)", string(holdMark(f.Hold)))
	}
	l.whereSet("number IN (SELECT object FROM disputes WHERE dispute = ?)", f.DisputeID)
	l.whereSet("customer_id = ?", f.CustomerID)
	l.whereSet("subscription_id = ?", f.SubscriptionID)
	l.whereSet("+source = ?", f.Source)
	l.whereSet("+kind = ?", string(f.Kind))
	f.whereStatus(l, "+status")
}

func (f ObjectFilter) whereBounded(l *listing) {
	if f.OrderSource != "" {
		l.where("test = ?", f.OrderSource == domain.TestOrders)
	}
	l.whereSet("currency = ?", f.Currency)
	if low, high, bounded := f.amountRange(); bounded {
		l.where("+amount BETWEEN ? AND ?", low, high)
	}
	switch {
	case isNegative(f.MaxAmount):
		l.where("negative")
	case isNegative(f.MinAmount):
		l.where("amount <= iif(negative, ?, ?)", sortable(f.MinAmount), cmp.Or(sortable(f.MaxAmount), new(aboveAll)))
	}
	if !f.From.IsZero() {
		l.where("provider_at >= ?", f.From.UnixMicro())
	}
	if !f.To.IsZero() {
		l.where("provider_at < ?", f.To.UnixMicro())
	}
	if f.InDebt {
		l.where("(+source, +id) IN (SELECT source, charge_id FROM debts)")
	}
	if f.Declined {
		l.where("+number IN (SELECT object FROM declines)")
	}
}

// aboveAll sorts after every amount.
const aboveAll = "~"

func isNegative(a *domain.Amount) bool { return a != nil && a.Sign() < 0 }

// amountRange gives sortable bounds on the amount without its sign.
func (f ObjectFilter) amountRange() (low, high string, bounded bool) {
	low, high = *cmp.Or(sortable(f.MinAmount), new("")), *cmp.Or(sortable(f.MaxAmount), new(aboveAll))
	switch {
	case isNegative(f.MaxAmount):
		low, high = high, cmp.Or(low, aboveAll)
	case isNegative(f.MinAmount):
		low, high = "", max(low, high)
	}
	return low, high, f.MinAmount != nil || f.MaxAmount != nil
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
