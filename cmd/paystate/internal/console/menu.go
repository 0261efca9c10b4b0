package console

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type menuItem struct {
	Name, Path string
	// Address is the path with the chosen period, where that applies.
	Address string
	// Waiting counts what needs a person.
	Waiting int64
}

var financeMenu = []menuItem{
	{Name: "Ledger", Path: "/ledger"}, {Name: "Balances", Path: "/balances"}, {Name: "Tie-out", Path: "/tie-out"},
	{Name: "Bank", Path: "/bank"}, {Name: "Corrections", Path: "/corrections"},
}

// menu gives the groups of links for a page in the given section.
func (v *visit) menu(section string) [][]menuItem {
	var counts view.Counts
	var reviews, disputes int64
	if v.view != nil {
		// A page is of use without these.
		counts, _ = v.view.Counts(v.ctx, v.now())
		reviews, _ = v.view.OpenReviews(v.ctx)
		disputes, _ = v.view.CountOpenDisputes(v.ctx)
	}
	var kinds []menuItem
	for _, kind := range domain.Kinds() {
		kinds = append(kinds, menuItem{Name: label(kind.Plural()), Path: listPath(kind)})
	}
	queues := []menuItem{
		{Name: "Held orders", Path: "/held", Waiting: heldOrders(counts, view.AnyHold)}, {Name: "Reviews", Path: "/reviews", Waiting: reviews},
		{Name: "Disputes", Path: "/disputes", Waiting: disputes}, {Name: "Events", Path: "/events"},
		{Name: "Deliveries", Path: "/deliveries"},
	}
	finance := slices.Clone(financeMenu)
	if slices.ContainsFunc(finance, func(item menuItem) bool { return item.Path == section }) {
		for i, item := range finance {
			finance[i].Address = v.withPeriod(item.Path)
		}
	}
	return [][]menuItem{{{Name: "Overview", Path: "/"}}, kinds, queues, finance}
}

// withPeriod is the address of another finance page, with the period and the source that were chosen on this one.
func (v *visit) withPeriod(path string) string {
	var chosen []string
	for _, name := range []string{"month", "first", "last", "zone", "by", "source", "environment"} {
		// A tie-out compares one environment.
		if value := v.params.Get(name); path != "/tie-out" || name != "environment" || value != "all" {
			chosen = append(chosen, name, value)
		}
	}
	return link(path, chosen...)
}
