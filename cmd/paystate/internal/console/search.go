package console

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type searchPage struct {
	Text string
	// Order is a reference with several attempts. A single attempt is among the objects.
	Order   string
	Objects []domain.Object
	Events  []view.Event
	// Askable are the sources whose provider can be asked about a charge.
	Askable []string
}

func showSearch(v *visit) error {
	typed := v.query.Get("q")
	// Text copied from mail and chat brings invisible characters along.
	p := searchPage{Text: strings.TrimFunc(typed, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })}
	// An id may itself end in a space, and shops print a # before a reference that has none.
	for _, name := range slices.Compact([]string{p.Text, typed, strings.TrimPrefix(p.Text, "#")}) {
		if name == "" || len(p.addresses()) > 0 {
			continue
		}
		if err := p.find(v, name); err != nil {
			return err
		}
	}
	if hits := p.addresses(); len(hits) == 1 {
		return v.redirect(hits[0])
	}
	p.Askable = slices.DeleteFunc(v.Sources(), func(source string) bool { return !v.canAsk(source) })
	return render(v, "search", heading{Title: "Search"}, p)
}

func (p *searchPage) find(v *visit, name string) error {
	w := view.Window{Limit: pageSize}
	attempts, attemptsErr := v.view.Objects(v.ctx, view.ObjectFilter{OrderRef: name}, w)
	named, namedErr := v.view.Objects(v.ctx, view.ObjectFilter{Name: name}, w)
	events, eventsErr := v.view.Events(v.ctx, view.EventFilter{ID: name}, w)
	p.Objects, p.Events = named.Items, events.Items
	charges := slices.DeleteFunc(slices.Clone(attempts.Items), func(o domain.Object) bool { return o.Kind != domain.Charge })
	if len(charges) > 1 {
		p.Order = name
	}
	for _, o := range attempts.Items {
		if listed := slices.ContainsFunc(p.Objects, func(have domain.Object) bool { return have.Key() == o.Key() }); !listed && (p.Order == "" || o.Kind != domain.Charge) {
			p.Objects = append(p.Objects, o)
		}
	}
	if err := errors.Join(attemptsErr, namedErr, eventsErr); err != nil || len(named.Items) > 0 {
		return err
	}
	// An unreadable or ignored event may be the only trace of a payment.
	traces, err := v.view.Events(v.ctx, view.EventFilter{ObjectID: name}, w)
	p.Events = append(p.Events, traces.Items...)
	return err
}

// addresses are the distinct pages that were found.
func (p *searchPage) addresses() (found []string) {
	if p.Order != "" {
		found = append(found, link("/order", "ref", p.Order))
	}
	for _, o := range p.Objects {
		found = append(found, objectLink(o.Kind, o.Source, o.ID))
	}
	for _, e := range p.Events {
		if e.Kind != nil && e.ObjectID != nil && (e.Seq == nil || *e.ObjectID == p.Text) {
			found = append(found, objectLink(*e.Kind, e.Source, *e.ObjectID))
		} else if e.Seq != nil {
			found = append(found, eventLink(*e.Seq))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
