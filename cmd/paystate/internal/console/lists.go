package console

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type objectsPage struct {
	view.Page[view.Listed]
	Kind domain.Kind
	// Narrowed says that one of the "More filters" is in use, so they are shown open.
	Narrowed bool
	// Fault is why the filters cannot be used. The form keeps what was typed.
	Fault error
}

func listObjects(v *visit, kind domain.Kind) (err error) {
	if kind.SpansSources() {
		if _, err := v.node.Query.Orders(v.ctx); err != nil {
			return err
		}
	}
	p, h := objectsPage{Kind: kind}, heading{Title: label(kind.Plural()), Section: v.path}
	var filter view.ObjectFilter
	filter, p.Fault = v.objectFilter(kind)
	p.Narrowed = p.Fault != nil || filter != view.ObjectFilter{Kind: kind, Source: filter.Source, Status: filter.Status, OrDeclined: filter.OrDeclined}
	if p.Fault != nil {
		h.status = http.StatusUnprocessableEntity
	} else if p.Page, err = v.view.List(v.ctx, filter, v.window("after", v.NewestFirst())); err != nil {
		return err
	}
	return render(v, "objects", h, p)
}

// NewestFirst is the order of a list that has the choice.
func (v *visit) NewestFirst() bool { return v.params.Get("sort") != "oldest" }

// Filtered says that the address narrows the list, or is past its first page.
func (v *visit) Filtered() bool {
	for name := range v.params {
		if name != "sort" && v.params.Get(name) != "" {
			return true
		}
	}
	return false
}

func (v *visit) objectFilter(kind domain.Kind) (view.ObjectFilter, error) {
	f := view.ObjectFilter{
		Kind: kind, Source: v.params.Get("source"), Status: domain.Status(v.params.Get("status")), Currency: strings.ToUpper(v.typed("currency")),
		CustomerID: v.typed("customer"), Declined: v.params.Get("declined") != "",
	}
	// A declined card leaves its charge pending, since the payer may try again. Support still calls that failed.
	f.OrDeclined = kind == domain.Charge && f.Status == domain.Failed
	var minErr, maxErr, fromErr, toErr error
	f.MinAmount, minErr = v.typedAmount("min")
	f.MaxAmount, maxErr = v.typedAmount("max")
	f.From, fromErr = v.typedDay("first", 0)
	f.To, toErr = v.typedDay("last", 1)
	return f, cmp.Or(minErr, maxErr, fromErr, toErr, f.Check())
}

func (v *visit) typed(name string) string { return view.Trim(v.params.Get(name)) }

func (v *visit) typedAmount(name string) (*domain.Amount, error) {
	if v.typed(name) == "" {
		return nil, nil
	}
	amount, err := query.SignedAmount(v.typed(name))
	if err != nil {
		return nil, refusal.New(refusal.Invalid, "%.40q is not an amount such as 49.90 or -5: write it without commas or a currency", v.typed(name))
	}
	return amount, nil
}

// typedDay gives the start of a day in UTC, some days later.
func (v *visit) typedDay(name string, later int) (time.Time, error) {
	if v.typed(name) == "" {
		return time.Time{}, nil
	}
	day, err := parseDay(v.typed(name))
	return day.AddDate(0, 0, later), err
}

type eventsPage struct {
	view.Page[view.Event]
	Outcomes []input.Outcome
}

func listEvents(v *visit) error {
	filter := view.EventFilter{Source: v.params.Get("source"), Outcome: input.Outcome(v.params.Get("outcome"))}
	page, err := v.view.Events(v.ctx, filter, v.window("after", v.NewestFirst()))
	if err != nil {
		return err
	}
	return render(v, "events", heading{Title: "Events", Section: "/events"}, eventsPage{page, input.Outcomes()})
}

func listDisputes(v *visit) error {
	page, err := v.view.OpenDisputes(v.ctx, v.params.Get("source"), v.window("after", false))
	if err != nil {
		return err
	}
	return render(v, "disputes", heading{Title: "Disputes", Section: "/disputes"}, page)
}
