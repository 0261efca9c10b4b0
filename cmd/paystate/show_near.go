package main

import (
	"fmt"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
)

// maxOffered is the most near matches that an error names.
const maxOffered = 10

// nothingGoesBy is the error for a name that matches nothing, with the near matches.
func nothingGoesBy(name string, near query.Matches) error {
	var offered []string
	for _, r := range near.References {
		offered = append(offered, fmt.Sprintf("the order %.80q", r.Ref))
	}
	for _, o := range near.Objects {
		offered = append(offered, fmt.Sprintf("the %s %.80q at %s", o.Kind, o.ID, o.Source))
	}
	hint := " (letter case counts)"
	if near.Indexing {
		hint = ". The node is still reading old events for email addresses and cards, so try again in a minute"
	} else if len(offered) > 0 {
		hint = ". Did you mean " + strings.Join(offered[:min(len(offered), maxOffered)], ", or ") + "?"
	}
	return fmt.Errorf("no order, charge, subscription, payout, customer or event goes by %.80q%s", name, hint)
}
