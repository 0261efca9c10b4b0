package console

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/export"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

const (
	// maxShownDays and totalsWait bound the page. A download has neither limit.
	maxShownDays = 366
	totalsWait   = 20 * time.Second
	// downloadStall is how long one write of a download may take.
	downloadStall = 30 * time.Second
)

// period is the ledger's form. Both days are included.
type period struct {
	First, Last, Zone string
	view.Range
	zone *time.Location
}

// period is this month unless the address says otherwise. The form's text is kept even with an error.
func (v *visit) period() (p period, err error) {
	field := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	p = period{First: field("first"), Last: field("last"), Zone: cmp.Or(field("zone"), "UTC"), Range: view.Range{Source: field("source"), ProviderTime: field("by") == "provider"}}
	if p.zone, err = export.Zone(p.Zone); err != nil {
		return p, node.Refuse(node.Invalid, "%s", err)
	}
	if p.First == "" && p.Last == "" {
		p.First, p.Last = monthOf(time.Now().In(p.zone), 0)
	}
	first, firstErr := time.Parse(time.DateOnly, p.First)
	last, lastErr := time.Parse(time.DateOnly, p.Last)
	if firstErr != nil || lastErr != nil || last.Before(first) {
		return p, node.Refuse(node.Invalid, "give a first and a last day, such as 2026-11-01 and 2026-11-30, in that order")
	}
	p.From, firstErr = export.Instant(p.First, p.zone)
	p.To, lastErr = export.Instant(last.AddDate(0, 0, 1).Format(time.DateOnly), p.zone)
	if err := errors.Join(firstErr, lastErr); err != nil {
		return p, node.Refuse(node.Invalid, "%s", err)
	}
	return p, nil
}

// monthOf gives the first and last day of a month, counted from the one that holds t.
func monthOf(t time.Time, offset int) (first, last string) {
	start := time.Date(t.Year(), t.Month()+time.Month(offset), 1, 0, 0, 0, 0, time.UTC)
	return start.Format(time.DateOnly), start.AddDate(0, 1, -1).Format(time.DateOnly)
}

type ledgerPage struct {
	period
	Months     []tab
	Currencies []currencyDays
	// Final says that the same download will always give the same bytes.
	Final bool
	// Fault is why there are no totals.
	Fault error
}

type tab struct {
	Name, Address string
	Current       bool
}

type currencyDays struct {
	Days  []export.Day
	Total export.Day
}

func showLedger(v *visit) error {
	chosen, err := v.period()
	p, h := ledgerPage{period: chosen, Final: !chosen.ProviderTime && chosen.To.Before(time.Now())}, heading{Title: "Ledger", Section: "/ledger"}
	now := time.Now().In(cmp.Or(chosen.zone, time.UTC))
	for offset := range 3 {
		first, last := monthOf(now, -offset)
		address := link("/ledger", "first", first, "last", last, "source", p.Source, "zone", v.query.Get("zone"), "by", v.query.Get("by"))
		p.Months = append(p.Months, tab{((now.Month()+11-time.Month(offset))%12 + 1).String(), address, first == p.First && last == p.Last})
	}
	if err == nil {
		p.Currencies, err = dailyTotals(v, chosen)
	}
	if _, refused := errors.AsType[*node.Refusal](err); refused {
		p.Fault, h.status = err, node.HTTPStatus(err)
	} else if err != nil {
		return err
	}
	return render(v, "ledger", h, p)
}

func dailyTotals(v *visit, p period) ([]currencyDays, error) {
	if p.To.After(p.From.AddDate(0, 0, maxShownDays)) {
		return nil, node.Refuse(node.Invalid, "totals are shown for at most %d days; the downloads take any range", maxShownDays)
	}
	ctx, cancel := context.WithTimeout(v.ctx, totalsWait)
	defer cancel()
	books, err := v.node.Books(ctx, p.Range)
	if err != nil {
		return nil, err
	}
	days, err := export.Days(ctx, books, p.Range, p.zone)
	if err != nil && ctx.Err() != nil {
		return nil, node.Refuse(node.Unavailable, "the totals take more than %s to add up; download them instead", totalsWait)
	}
	byCurrency := map[string]currencyDays{}
	for _, d := range days {
		c := byCurrency[d.Currency]
		c.Days, c.Total = append(c.Days, d), sum(c.Total, d)
		byCurrency[d.Currency] = c
	}
	return slices.SortedFunc(maps.Values(byCurrency), func(a, b currencyDays) int { return cmp.Compare(a.Total.Currency, b.Total.Currency) }), err
}

// sum adds a day to a total in the same currency.
func sum(t, d export.Day) export.Day {
	return export.Day{
		Currency: d.Currency, Entries: t.Entries + d.Entries, Sales: t.Sales.Add(d.Sales), OwedToPayers: t.OwedToPayers.Add(d.OwedToPayers),
		Refunds: t.Refunds.Add(d.Refunds), Chargebacks: t.Chargebacks.Add(d.Chargebacks), Bank: t.Bank.Add(d.Bank), Provider: t.Provider.Add(d.Provider),
	}
}

func downloadLedger(v *visit) error {
	p, err := v.period()
	if err != nil {
		return err
	}
	name, extension, _ := strings.Cut(v.query.Get("file"), ".")
	write, format := export.Entries, export.Format(extension)
	if name == "daily" {
		write = export.Daily(p.zone)
	}
	if name != "daily" && name != "ledger" || format != export.CSV && format != export.JSONLines {
		return node.Refuse(node.Invalid, "file must be ledger or daily, followed by .csv or .jsonl")
	}
	books, err := v.node.Books(v.ctx, p.Range)
	if err != nil {
		return err
	}
	v.attach(strings.Join([]string{name, cmp.Or(p.Source, "all"), p.First, p.Last}, "_")+"."+extension, format.MediaType()+"; charset=utf-8")
	out := &download{w: v.w}
	if err := out.setDeadline(time.Time{}); err != nil {
		return err
	}
	if err = write(v.ctx, out, books, p.Range, format); err != nil && out.begun {
		v.node.Log.Warn("a console download was cut short", "error", err)
		// An answer that ended properly would pass for the whole ledger.
		panic(http.ErrAbortHandler)
	}
	return err
}

func (v *visit) attach(filename, mediaType string) {
	v.w.Header().Set("Content-Type", mediaType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

// download limits each write, where the server would limit the whole answer.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) setDeadline(t time.Time) error {
	return http.NewResponseController(d.w).SetWriteDeadline(t)
}

func (d *download) Write(data []byte) (int, error) {
	d.begun = true
	if err := d.setDeadline(time.Now().Add(downloadStall)); err != nil {
		return 0, err
	}
	n, err := d.w.Write(data)
	return n, errors.Join(err, d.setDeadline(time.Time{}))
}

// showBalances gives each account in its usual direction, as the daily totals do.
func showBalances(v *visit) error {
	balances, err := v.view.Balances(v.ctx, "")
	if err != nil {
		return err
	}
	var rows []export.Day
	for _, b := range balances {
		if len(rows) == 0 || rows[len(rows)-1].Source != b.Source || rows[len(rows)-1].Currency != b.Currency {
			rows = append(rows, export.Day{Source: b.Source, Currency: b.Currency})
		}
		row := &rows[len(rows)-1]
		switch b.Account {
		case domain.AccountSales:
			row.Sales = negative(b.Balance)
		case domain.AccountOwedToPayers:
			row.OwedToPayers = negative(b.Balance)
		case domain.AccountRefunds:
			row.Refunds = b.Balance
		case domain.AccountChargebacks:
			row.Chargebacks = b.Balance
		case domain.AccountBank:
			row.Bank = b.Balance
		case domain.AccountProvider:
			row.Provider = b.Balance
		}
	}
	return render(v, "balances", heading{Title: "Balances", Section: "/balances"}, rows)
}

func negative(a domain.Amount) domain.Amount { return domain.Amount{}.Sub(a) }
