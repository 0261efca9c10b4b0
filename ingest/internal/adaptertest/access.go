package adaptertest

import (
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
)

// Access is what a live customer may use, with each end as time since At(0): "addon, pro until 720h0m0s".
func (l *Ledger) Access(customerRef string) string {
	access := l.states[domain.SpanningKey(domain.Customer, customerRef, false)].Object().Access
	if access == nil {
		return ""
	}
	var products []string
	for _, e := range access.Entitlements {
		product := e.Product
		if e.Until != nil {
			product += " until " + e.Until.Sub(At(0)).String()
		}
		products = append(products, product)
	}
	slices.Sort(products)
	return strings.Join(products, ", ")
}
