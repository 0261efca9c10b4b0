package stripe

import (
	"cmp"
	"slices"
	"strconv"

	json "github.com/go-json-experiment/json/v1"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/internal/limits"
)

var subscriptionStatuses = map[string]domain.Status{
	"incomplete": domain.Incomplete, "trialing": domain.Trialing, "active": domain.Active, "past_due": domain.PastDue,
	"unpaid": domain.Unpaid, "paused": domain.Paused, "canceled": domain.Canceled, "incomplete_expired": domain.Canceled,
}

type subscriptionItem struct {
	Price            payload.Value `json:"price"`
	Plan             payload.Value `json:"plan"` // all that there was before prices
	Quantity         payload.Value `json:"quantity"`
	CurrentPeriodEnd payload.Value `json:"current_period_end"`
}

func (r *reader) subscription(o *object) input.Reading {
	id, s := r.ID("subscription id", o.ID), r.describe(o, "", "")
	s.Status, s.Terms, s.Before = payload.OneOf(r.Reader, "subscription status", o.Status, subscriptionStatuses), new(r.terms(o)), r.before(*o)
	s.StartedAt, s.EndedAt = payload.OptionalTime(payload.First(o.StartDate, o.Created)), payload.OptionalTime(o.EndedAt)
	r.addPrice(&s, elements[subscriptionItem](o.Items.Member("data")))
	return readingOf(domain.Subscription, id, s)
}

var intervals = map[string]domain.Interval{"day": domain.Day, "week": domain.Week, "month": domain.Month, "year": domain.Year}

// addPrice gives what one period costs before discounts and tax, leaving out usage. It gives no amount if a price has
// tiers, and nothing if the items have periods of different lengths.
func (r *reader) addPrice(s *input.Snapshot, items []subscriptionItem) {
	var total domain.Amount
	var period *input.Period
	currency, exact, optional := s.Currency, len(items) > 0, payload.Optional()
	for i, item := range items {
		price := payload.First(item.Price, item.Plan)
		own := periodOf(payload.First(price.Member("recurring"), price))
		if i > 0 && (own == nil) != (period == nil) || own != nil && period != nil && *own != *period {
			return
		}
		priced := optional.Currency(price.Member("currency"), r.settings)
		period, currency = own, cmp.Or(currency, priced)
		if !item.Quantity.Given() {
			continue
		}
		unit := optionalMoney(payload.First(price.Member("unit_amount"), price.Member("amount")), currency)
		quantity := optional.Decimal("", item.Quantity)
		// A price in several currencies shows the amount of its first, and a package's amount is not that of one unit.
		if unit == nil || quantity == nil || priced != "" && priced != currency || price.Member("transform_quantity").Given() {
			exact = false
			continue
		}
		one, _ := domain.ParseAmount("1") // it is a decimal
		total = total.Add(unit.Share(*quantity, one, digits(currency)))
	}
	s.Period = period
	if exact && currency != "" && slices.ContainsFunc(items, func(i subscriptionItem) bool { return i.Quantity.Given() }) {
		s.Amount, s.Currency = &total, currency
	}
}

func periodOf(recurring payload.Value) *input.Period {
	interval := intervals[recurring.Member("interval").Word()]
	count := max(payload.Optional().Count("", recurring.Member("interval_count")), 1)
	if interval == "" || count > limits.Items {
		return nil
	}
	return &input.Period{Interval: interval, Count: int(count)}
}

func (r *reader) terms(o *object) input.Terms {
	terms := input.Terms{
		PeriodEnd: payload.OptionalTime(o.CurrentPeriodEnd), TrialEnd: payload.OptionalTime(o.TrialEnd),
		CancelAt: r.Time("cancel_at", o.CancelAt), CollectionPaused: o.PauseCollection.Given(),
	}
	for _, item := range elements[subscriptionItem](o.Items.Member("data")) {
		price := cmp.Or(link(item.Price).Text(), link(item.Plan).Text())
		quantity, err := strconv.ParseUint(item.Quantity.Text(), 10, 63)
		if err != nil && item.Quantity.Given() { // a metered price has none
			r.Refuse("items.data.quantity", item.Quantity, "a whole number")
		}
		terms.Items = append(terms.Items, domain.Item{Price: price, Quantity: int64(quantity)})
		// Items can have periods of different lengths. Stripe takes the earliest end for the subscription's.
		end := payload.OptionalTime(item.CurrentPeriodEnd)
		if !end.IsZero() && (terms.PeriodEnd.IsZero() || end.Before(terms.PeriodEnd)) {
			terms.PeriodEnd = end
		}
	}
	slices.SortFunc(terms.Items, func(a, b domain.Item) int { return cmp.Compare(a.Price, b.Price) })
	if r.Flag("cancel_at_period_end", o.CancelAtPeriodEnd) && terms.CancelAt.IsZero() {
		terms.CancelAt = terms.PeriodEnd
	}
	return terms
}

// before lays previous_attributes over the subscription. The result only breaks ties, so what cannot be read gives nil.
func (r *reader) before(o object) *input.Stage {
	items := o.Items
	if !r.previous.Given() || json.Unmarshal([]byte(r.previous), &o) != nil {
		return nil
	}
	if !o.Items.Member("data").Given() {
		o.Items = items
	}
	earlier := reader{Reader: &payload.Reader{}}
	stage := input.Stage{Status: payload.OneOf(earlier.Reader, "status", o.Status, subscriptionStatuses), Terms: earlier.terms(&o)}
	if earlier.Err() != nil {
		return nil
	}
	return &stage
}
