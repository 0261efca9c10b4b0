package query

import (
	"context"
	"errors"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/payers"
	"github.com/paystate/paystate/projection/view"
)

// Matches are what a search found.
type Matches struct {
	view.Matches
	FoundBy  payers.Detail `json:"found_by,omitempty" enum:"email,card" doc:"Set if the text was found in the bodies of events. Many cards share four digits."`
	Indexing bool          `json:"indexing,omitempty" doc:"This node has not read every body yet, so an email address or a card may have more matches."`
}

// Search finds what goes by an id, a reference, an email address or a card's last four digits. If nothing does, it offers
// near matches.
func (q *Reads) Search(ctx context.Context, text string) (Matches, error) {
	v, err := q.View(ctx)
	if err != nil {
		return Matches{}, err
	}
	named, err := v.Search(ctx, text)
	m := Matches{Matches: named}
	detail, value := payers.Recognize(view.Trim(text))
	if err != nil || detail == "" {
		return m, err
	}
	events, complete, err := q.node.Payers.Find(ctx, value)
	// Four digits are as likely an order's number, which can be found without the log.
	if err != nil && detail == payers.Email && !m.Exact {
		return m, refusal.New(refusal.Unavailable, "email addresses cannot be searched just now. paystate status says why")
	}
	m.Indexing = !complete
	keys, err := v.ObjectsOf(ctx, events)
	keys = slices.DeleteFunc(keys, func(key domain.Key) bool { return key.Kind != domain.Charge && key.Kind != domain.Subscription })
	// An order whose number is like the digits, or like those in the address, is most likely somebody else's.
	if !m.Exact && (len(keys) > 0 || detail == payers.Email) {
		m.Matches = view.NoMatches()
	}
	if len(keys) > 0 {
		m.Exact, m.FoundBy = true, detail
	}
	return m, errors.Join(err, v.AddMatches(ctx, &m.Matches, keys))
}
