package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
)

// informantDepth is the longest way that a note travels: from an invoice to its charge, its subscription and its customer.
const informantDepth = 3

// exceptLost passes on the differences that no recorded loss explains. An object that was booked from a lost event
// cannot be worked out again, and nor can what it told others, or its source's balances.
func (c compared) exceptLost(ctx context.Context, o Observer, found view.Found) (view.Found, error) {
	lost, err := c.should.UnreadableFor(ctx, archive.Lost)
	if err != nil || len(lost) == 0 {
		return found, err
	}
	keys, err := c.has.ObjectsOf(ctx, lost)
	bookedFromLost := map[domain.Key]bool{}
	for _, key := range keys {
		bookedFromLost[key], bookedFromLost[domain.Key{Source: key.Source}] = true, true
	}
	return func(key domain.Key, detail string) error {
		explained, err := c.restsOn(bookedFromLost, key, informantDepth)
		switch {
		case err != nil:
			return err
		case !explained:
			return found(key, detail)
		case key.ID == "":
			o.Note(fmt.Sprintf("%s was booked in part from lost events. Without them, %s.", key.Source, detail))
		default:
			o.Note(fmt.Sprintf("%s %s %q is left out, and stays as booked: it rests on an event that is recorded as lost.",
				key.Source, key.Kind, key.ID))
		}
		return nil
	}, err
}

func (c compared) restsOn(objects map[domain.Key]bool, key domain.Key, depth int) (bool, error) {
	if objects[key] || depth == 0 || key.ID == "" {
		return objects[key], nil
	}
	has, should, err := c.states(key)
	for _, informant := range slices.Concat(has.Informants(), should.Informants()) {
		if rests, err := c.restsOn(objects, informant, depth-1); rests || err != nil {
			return rests, err
		}
	}
	return false, err
}
