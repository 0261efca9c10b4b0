package config

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
)

// Plans gives each of the merchant's plans its price and product ids, at every provider.
type Plans map[string][]string

// Of gives the sorted names of the plans that the products belong to. A product may also be a plan's own name, as in
// access that was granted by hand.
func (plans Plans) Of(products ...string) []string {
	names := []string{}
	for name, ids := range plans {
		if slices.ContainsFunc(products, func(product string) bool { return product == name || slices.Contains(ids, product) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (plans Plans) check(p *problems) {
	for _, name := range slices.Sorted(maps.Keys(plans)) {
		at := "plans." + name
		p.name(at, name)
		for i, id := range plans[name] {
			p.require(id != "" && len(id) <= domain.MaxText, fmt.Sprintf("%s[%d]", at, i),
				"must be a price or product id of 1 to %d bytes", domain.MaxText)
		}
	}
}
