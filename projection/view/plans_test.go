package view

import (
	"database/sql"
	"regexp"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

// The view has no statistics, so SQLite plans a query on an empty one as it does on a million objects.
func TestNarrowFiltersNeverWalkAllObjects(t *testing.T) {
	v := withReferences(t, 0, nil)
	walk := regexp.MustCompile(`^SCAN (objects|marks|held|o|c|l)\b|^SEARCH (objects|o|c) .*\((rowid[<>]|kind=\?\))`)
	for name, l := range map[string]listing{
		"an amount":            ObjectFilter{Kind: domain.Charge, Status: domain.Paid}.listingByAmount("0015", "0016"),
		"a hold":               ObjectFilter{Kind: domain.Order, Hold: domain.HoldImported}.listing(listedColumns),
		"a customer's orders":  ObjectFilter{Kind: domain.Order, CustomerRef: "ana"}.listing(listedColumns),
		"a customer's debts":   ObjectFilter{Kind: domain.Charge, CustomerRef: "ana", InDebt: true}.listing(listedColumns),
		"all of a customer":    ObjectFilter{CustomerRef: "ana"}.listing(listedColumns),
		"a provider's id":      ObjectFilter{Kind: domain.Charge, CustomerID: "cus_1"}.listing(listedColumns),
		"a dispute":            ObjectFilter{DisputeID: "du_1"}.listing(listedColumns),
		"an order's attempts":  ObjectFilter{Kind: domain.Charge, OrderRef: "A"}.listing(listedColumns),
		"a subscription's own": ObjectFilter{Kind: domain.Charge, SubscriptionID: "sub_1"}.listing(listedColumns),
	} {
		query, args := l.query(Window{NewestFirst: true})
		assert.NoError(t, v.each(t.Context(), func(rows *sql.Rows) error {
			var step string
			err := rows.Scan(new(int), new(int), new(int), &step)
			if walk.MatchString(step) {
				t.Errorf("the list by %s has the step %q", name, step)
			}
			return err
		}, "EXPLAIN QUERY PLAN "+query, args...))
	}
}
