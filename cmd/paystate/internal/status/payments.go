package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

const (
	// unknownNameStands is how long an event with an unknown name gives a warning.
	unknownNameStands = 7 * 24 * time.Hour
	// maxNamed is how many event names or metadata keys one warning lists.
	maxNamed = 16
)

// bookStatus reports on the orders, payments and reviews that need a person. It gives the counts that it read.
func (m *Monitor) bookStatus(ctx context.Context, s *Status) (counts view.Counts, err error) {
	v := m.node.View
	if counts, err = v.Counts(ctx, time.Now()); err != nil {
		return counts, err
	}
	store, err := v.State(ctx, domain.StoreKey())
	if err != nil && !errors.Is(err, view.ErrNotFound) {
		return counts, err
	}
	s.judgeHolds(counts, store.Restore().HoldsPrices)

	if s.OpenReviews, err = v.OpenReviews(ctx); err != nil {
		return counts, err
	}
	oldest, err := v.Reviews(ctx, view.ReviewFilter{}, view.Window{Limit: 1})
	if err != nil {
		return counts, err
	}
	var age time.Duration
	if len(oldest.Items) > 0 {
		age = max(0, time.Since(oldest.Items[0].OpenedAt))
	}
	Report{s}.Gauge("oldest_review_age_seconds", "How long the oldest open review has waited, or 0.", age.Seconds(), nil)
	return counts, nil
}

// judgeHolds counts held orders. Only a restore's holds make a node unwell: the others are meant, or lift by themselves.
func (s *Status) judgeHolds(counts view.Counts, holdsPrices bool) {
	r := Report{s}
	var reasons []string
	for _, hold := range domain.Holds() {
		live, test := counts.HeldOrders[hold], counts.HeldTestOrders[hold]
		for environment, held := range map[string]int64{"live": live, "test": test} {
			r.Gauge("held_orders", "Paid orders that have not shipped. One with two reasons counts under both.", float64(held),
				prometheus.Labels{"reason": string(hold), "environment": environment})
		}
		if live+test > 0 {
			s.HeldOrders[hold] = live + test
			reasons = append(reasons, fmt.Sprintf("%d %s", live+test, hold))
		}
	}
	if len(reasons) > 0 {
		r.Line("Held orders", "%s (paystate show --kind order --hold REASON)", strings.Join(reasons, ", "))
	}
	unfinished := holdsPrices || s.HeldOrders[domain.HoldRestored]+counts.HeldCharges[domain.HoldRestored] > 0
	r.Flag("restore_unfinished", "Payments are held, or will be, until paystate restore --finish.", unfinished, nil)
	if unfinished {
		s.problem("The store was restored, and may have lost prices or purchases, so orders are held: %d so far. "+
			"Register again the prices that your shop gave after the backup, and then run paystate restore --finish",
			s.HeldOrders[domain.HoldRestored])
	}
}

// judgePayments warns of what paystate had to guess about a source's payments, or could not use.
func (s *Status) judgePayments(source *SourceStatus, c *config.Config, counts view.Counts) {
	name := source.Name
	settings := c.Sources[name].Settings()
	if settings.Orders != input.OrdersOff && !shipsCharges(c) {
		source.Unreferenced = counts.Unreferenced[name]
	}
	if source.Unreferenced > 0 {
		has := "They have no metadata"
		if keys := counts.MetadataKeys[name]; len(keys) > 0 {
			has = "Their metadata has the keys " + listed(keys)
		}
		s.warn("%s: %s no order reference, so nothing ships. %s. Put %s in each payment's metadata, or set order_key. "+
			"If nothing should ship, set orders: off",
			name, count(source.Unreferenced, "live payment has", "live payments have"), has, cmp.Or(settings.OrderKey, "order_id"))
	}
	source.GuessedPurchases = counts.GuessedPurchases[name]
	if field := looseFields[settings.Provider]; source.GuessedPurchases > 0 &&
		!input.SameKey(settings.OrderKey, field) && !input.SameKey(settings.CustomerKey, field) {
		s.warn("%s: %s an earlier payment's %s, and shipped as a new purchase. Does that field name a user or an order? "+
			"Set customer_key: %[3]s for a user, or order_key: %[3]s for an order",
			name, count(source.GuessedPurchases, "payment repeated", "payments repeated"), field)
	}
	if n := counts.EmailReferences[name]; n > 0 {
		s.warnOfEmails(name, n)
	}
	source.SilentSubscriptions = counts.SilentSubscriptions[name]
	if source.SilentSubscriptions > 0 {
		advice := "Set api.key, so that the provider can be asked"
		if settings.CanLookUp {
			advice = "Asking the provider has not settled it: look it up there"
		}
		s.warn("%s: the period of %s ended with no news, and access goes on. %s",
			name, count(source.SilentSubscriptions, "subscription", "subscriptions"), advice)
	}
	if n := counts.GuessedPaidTime[name]; n > 0 {
		s.warn("%s: the provider did not say when the paid time of %s ends, so it is estimated from the last payment",
			name, count(n, "canceled subscription", "canceled subscriptions"))
	}
	s.judgeUnknownNames(source, counts.Ignored)
}

// looseFields is each provider's field that shops use for an order or for a user.
var looseFields = map[string]string{"stripe": "client_reference_id", "paypal": "custom_id"}

func (s *Status) warnOfEmails(source string, objects int64) {
	s.warn("%s: %s an order or customer reference that looks like an email address. Facts are never erased, so send an id instead",
		source, count(objects, "object has", "objects have"))
}

// shipsCharges reports whether a destination asks for charge.fulfill by name, and so ships payments that have no order.
func shipsCharges(c *config.Config) bool {
	for _, d := range c.Destinations {
		if slices.Contains(d.Types, "charge.fulfill") {
			return true
		}
	}
	return false
}

func (s *Status) judgeUnknownNames(source *SourceStatus, ignored []view.Ignored) {
	var recent []string
	for _, i := range ignored {
		if i.Source != source.Name || i.Code != input.UnknownName {
			continue
		}
		source.UnknownEvents += i.Events
		if time.Since(i.LastAt) < unknownNameStands {
			recent = append(recent, i.Type)
		}
	}
	if len(recent) > 0 {
		s.warn("%s: %s a name that this release does not know, lately %s. They are stored, and not booked",
			source.Name, count(source.UnknownEvents, "event has", "events have"), listed(recent))
	}
}

// listed quotes a provider's or a shop's own words, and names only the first few.
func listed(words []string) string {
	var quoted []string
	for _, word := range words[:min(len(words), maxNamed)] {
		quoted = append(quoted, fmt.Sprintf("%.64q", word))
	}
	if len(words) > maxNamed {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(words)-maxNamed))
	}
	return strings.Join(quoted, ", ")
}
