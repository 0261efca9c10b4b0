package console

import (
	"slices"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type searchPage struct {
	Text string
	query.Matches
	// Denials are the answers of providers that were asked about the text, and knew no such charge.
	Denials []view.Event
}

func showSearch(v *visit) (err error) {
	p := searchPage{Text: view.Trim(v.params.Get("q"))}
	if p.Matches, err = v.node.Query.Search(v.ctx, v.params.Get("q")); err != nil {
		return err
	}
	if hits := p.addresses(); len(hits) == 1 && p.Exact && p.FoundBy == "" {
		return v.redirect(hits[0])
	}
	if !p.Exact && p.Text != "" {
		ignored := view.EventFilter{ObjectID: p.Text, Outcome: input.Ignored}
		answers, err := v.view.Events(v.ctx, ignored, view.Window{Limit: 3, NewestFirst: true})
		if err != nil {
			return err
		}
		p.Denials = answers.Items
	}
	return render(v, "search", heading{Title: "Search"}, p)
}

// IsEmail keeps the page from offering a grant to an email address, which would stay in the journal for ever.
func (p searchPage) IsEmail() bool { return strings.Contains(p.Text, "@") }

// addresses are the distinct pages that were found. A provider's customer id has no page but this one.
func (p searchPage) addresses() (found []string) {
	if len(p.Customers) > 0 {
		return nil
	}
	for _, ref := range p.References {
		found = append(found, link("/order", "ref", ref.Ref))
	}
	for _, user := range p.Users {
		found = append(found, objectLink(user.Kind, user.Source, user.ID))
	}
	for _, o := range p.Objects {
		found = append(found, objectLink(o.Kind, o.Source, o.ID))
	}
	for _, e := range p.Events {
		if e.Kind != nil && e.Kind.Plural() != "" && e.ObjectID != nil && (e.Seq == nil || *e.ObjectID == p.Text) {
			found = append(found, objectLink(*e.Kind, e.Source, *e.ObjectID))
		} else if e.Seq != nil {
			found = append(found, eventLink(*e.Seq))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
