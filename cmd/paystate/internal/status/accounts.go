package status

import (
	"context"
	"maps"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// chargesCompared is how many of a source's newest charges are compared with those of its provider's other sources.
const chargesCompared = 50

// SharedAccounts finds two sources that hear the same account, and so book every payment twice.
// It goes by the charges themselves, so it needs no API key.
func SharedAccounts(current func() *config.Config, readable func(context.Context) (*view.View, error)) Check {
	return func(ctx context.Context, r Report) {
		sources := current().Sources
		names := slices.Sorted(maps.Keys(sources))
		for i, first := range names {
			for _, second := range names[i+1:] {
				a, b := sources[first], sources[second]
				if a.Provider != b.Provider || a.Environment != b.Environment || !a.Description.GlobalIDs {
					continue
				}
				v, err := readable(ctx)
				if err != nil {
					return // the projection's own check reports that
				}
				if id := sharedCharge(ctx, v, first, second); id != "" {
					r.Problem("The sources %s and %s hear the same account, so payments such as %.80q are booked twice. "+
						"Remove one of them, and list both signing secrets under the other", first, second, id)
				}
			}
		}
	}
}

// sharedCharge compares the newest charges of each, so it finds none once one source has stopped hearing the other's.
func sharedCharge(ctx context.Context, v *view.View, first, second string) string {
	seen := map[string]bool{}
	for _, source := range []string{first, second} {
		filter := view.ObjectFilter{Source: source, Kind: domain.Charge}
		page, _ := v.Objects(ctx, filter, view.Window{Limit: chargesCompared, NewestFirst: true}) // an error gives none
		for _, charge := range page.Items {
			if seen[charge.ID] {
				return charge.ID
			}
			seen[charge.ID] = true
		}
	}
	return ""
}
