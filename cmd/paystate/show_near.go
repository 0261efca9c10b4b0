package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/projection/view"
)

// maxOffered is the most near matches that an error names.
const maxOffered = 10

// nothingGoesBy is the error for a name that matches nothing, with the near matches.
func nothingGoesBy(ctx context.Context, node *client.Client, name string) error {
	// A node of an earlier release has no search, and the error is right without it.
	near, _ := client.Get[view.Matches](ctx, node, "/v1/search", url.Values{"q": {name}})
	var offered []string
	for _, r := range near.References {
		offered = append(offered, fmt.Sprintf("the order %.80q", r.Ref))
	}
	for _, o := range near.Objects {
		offered = append(offered, fmt.Sprintf("the %s %.80q at %s", o.Kind, o.ID, o.Source))
	}
	hint := " (letter case counts)"
	if len(offered) > 0 {
		hint = ". Did you mean " + strings.Join(offered[:min(len(offered), maxOffered)], ", or ") + "?"
	}
	return fmt.Errorf("no order, charge, subscription, payout, customer or event goes by %.80q%s", name, hint)
}
