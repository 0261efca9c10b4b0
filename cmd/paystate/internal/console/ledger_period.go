package console

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

const (
	// reportWait bounds a page of figures. A download has no such limit.
	reportWait = 20 * time.Second

	zoneCookie = "paystate_zone"
	zoneMemory = 365 * 24 * time.Hour
)

// period is the form that the ledger's pages share. Both days are included.
type period struct {
	finance.Choice
	// Path is the page's.
	Path        string
	First, Last string
	Months      []month
	// Scope is what the page shows, unless there is a Fault.
	Scope finance.Scope
	// Fault is why there are no figures.
	Fault string
	// Notice says that the period is empty by this clock and has entries by the other, which OtherClock leads to.
	Notice, OtherClock string
}

type month struct {
	Value, Name string
	Current     bool
}

// period is this month in the remembered zone unless the address says otherwise. The form's text is kept even with an error.
func (v *visit) period(by string) (period, error) {
	field := func(name string) string { return strings.TrimSpace(v.params.Get(name)) }
	p := period{Path: v.path, First: field("first"), Last: field("last")}
	p.Source, p.Environment = field("source"), field("environment")
	p.By, p.Zone = cmp.Or(field("by"), by), cmp.Or(field("zone"), v.rememberedZone())
	if by == "provider" { // a tie-out is of one source, by its provider's time
		p.By, p.Source = by, cmp.Or(p.Source, append(v.config.FollowingTransactions(), append(v.Sources(), "")...)[0])
	}
	zone, err := finance.Zone(p.Zone)
	if err != nil {
		return p, refusal.New(refusal.Invalid, "%s", err)
	}
	p.Zone = zone.String()
	now := v.now().In(zone)
	if chosen, err := time.Parse("2006-01", field("month")); err == nil {
		p.First, p.Last = daysOf(chosen)
	} else if p.First == "" && p.Last == "" {
		p.First, p.Last = daysOf(now)
	}
	for back := range 3 {
		start := time.Date(now.Year(), now.Month()-time.Month(back), 1, 0, 0, 0, 0, time.UTC)
		first, last := daysOf(start)
		p.Months = append(p.Months, month{start.Format("2006-01"), start.Month().String(), first == p.First && last == p.Last})
	}
	first, firstErr := time.Parse(time.DateOnly, p.First)
	last, lastErr := time.Parse(time.DateOnly, p.Last)
	if firstErr != nil || lastErr != nil || last.Before(first) {
		return p, refusal.New(refusal.Invalid, "give a first and a last day, such as 2026-11-01 and 2026-11-30, in that order")
	}
	p.From, p.To = p.First, last.AddDate(0, 0, 1).Format(time.DateOnly)
	return p, nil
}

func daysOf(month time.Time) (first, last string) {
	start := time.Date(month.Year(), month.Month(), 1, 0, 0, 0, 0, time.UTC)
	return start.Format(time.DateOnly), start.AddDate(0, 1, -1).Format(time.DateOnly)
}

func (v *visit) rememberedZone() string {
	if cookie, err := v.r.Cookie(zoneCookie); err == nil {
		if _, err := finance.Zone(cookie.Value); err == nil {
			return cookie.Value
		}
	}
	return "UTC"
}

// Zones has the chosen one, even if it is not listed.
func (p period) Zones() []string {
	zones := finance.Zones()
	if !slices.Contains(zones, p.Zone) {
		zones = append(zones, p.Zone)
	}
	return zones
}

// Shown names all that the page's figures depend on. A download takes these, and never what the form holds by then.
func (p period) Shown() url.Values {
	shown := url.Values{
		"first": {p.First}, "last": {p.Last}, "zone": {p.Zone}, "by": {p.By}, "environment": {string(p.Scope.Environment)},
	}
	if p.Source != "" {
		shown.Set("source", p.Source)
	}
	return shown
}

// Download is the address of a file of what the page shows.
func (p period) Download(file string) string {
	params := p.Shown()
	params.Set("file", file)
	return "/ledger/download?" + params.Encode()
}

// HasTestSource says that there is test money to ask for.
func (v *visit) HasTestSource() bool {
	for _, s := range v.config.Sources {
		if s.Environment == "test" {
			return true
		}
	}
	return false
}

// report is a page of figures for a period.
type report[F any] struct {
	period
	Figures F
}

// showReport renders what add makes of the chosen books. If that is refused, the form is shown with the reason.
func showReport[F any](v *visit, name string, h heading, by string, add func(context.Context, finance.Books) (F, error)) error {
	ctx, cancel := context.WithTimeout(v.ctx, reportWait)
	defer cancel()
	var r report[F]
	var books finance.Books
	var err error
	if r.period, err = v.period(by); err == nil {
		books, err = v.node.Finance.BooksFor(ctx, name, r.Choice)
	}
	if err == nil {
		r.Scope = books.Scope
		v.setCookie(zoneCookie, r.Zone, zoneMemory)
		r.OtherClock = v.hereWith("by", map[bool]string{true: "booking", false: "provider"}[books.ProviderTime])
		var noticeErr error
		r.Notice, noticeErr = books.Notice(ctx)
		r.Figures, err = add(ctx, books)
		err = cmp.Or(err, noticeErr)
		if err != nil && ctx.Err() != nil {
			err = refusal.New(refusal.Unavailable, "the figures take more than %s to add up; download them instead", reportWait)
		}
	}
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		r.Fault, h.status = v.describe(err), refusal.HTTPStatus(err)
	} else if err != nil {
		return err
	}
	return render(v, name, h, r)
}
