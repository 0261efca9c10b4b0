package finance

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
)

// Day is how one source's accounts moved in one currency on one day.
type Day struct {
	DayKey
	Moved   Accounts
	Entries int
}

// DayKey is what a Day is about.
type DayKey struct {
	Day, Source, Currency string
	Environment           Environment
}

// Days sums the books by day, source and currency.
func (b Books) Days(ctx context.Context) ([]Day, error) {
	days := map[DayKey]Day{}
	err := b.eachEntry(ctx, func(f domain.Fact) error {
		e := f.Entry
		key := DayKey{b.timeOf(e).Format(time.DateOnly), e.Source, e.Currency, EnvironmentOf(e.Test)}
		d, known := days[key]
		if !known {
			d = Day{DayKey: key, Moved: Accounts{}}
		}
		d.Moved.post(e.Debit, e.Credit, e.Amount)
		d.Entries++
		days[key] = d
		return nil
	})
	return slices.SortedFunc(maps.Values(days), func(a, b Day) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Source, b.Source),
			cmp.Compare(a.Currency, b.Currency), cmp.Compare(a.Environment, b.Environment))
	}), err
}

// dayRow is read by place in CSV, so more columns go at the end.
type dayRow struct {
	Day          string        `json:"day"`
	Source       string        `json:"source"`
	Currency     string        `json:"currency"`
	Sales        domain.Amount `json:"sales"`
	OwedToPayers domain.Amount `json:"owed_to_payers"`
	Refunds      domain.Amount `json:"refunds"`
	Chargebacks  domain.Amount `json:"chargebacks"`
	Bank         domain.Amount `json:"bank"`
	Provider     domain.Amount `json:"provider"`
	Entries      int           `json:"entries"`
	Fees         domain.Amount `json:"fees"`
	Tax          domain.Amount `json:"tax"`
	Conversion   domain.Amount `json:"conversion"`
	Other        domain.Amount `json:"other"`
	Environment  Environment   `json:"environment"`
	Estimate     bool          `json:"estimate,omitempty"`
}

func (dayRow) columns() []string {
	return []string{
		"day", "source", "currency", "sales", "owed_to_payers", "refunds", "chargebacks", "bank", "provider", "entries",
		"fees", "tax", "conversion", "other", "environment", "estimate",
	}
}

func (d dayRow) cells() []string {
	return []string{
		d.Day, textCell(d.Source), textCell(d.Currency), d.Sales.String(), d.OwedToPayers.String(), d.Refunds.String(),
		d.Chargebacks.String(), d.Bank.String(), d.Provider.String(), strconv.Itoa(d.Entries),
		d.Fees.String(), d.Tax.String(), d.Conversion.String(), d.Other.String(), string(d.Environment), strconv.FormatBool(d.Estimate),
	}
}

// writeDaily writes Days. Sales and owed_to_payers are credits less debits, and the other accounts debits less credits.
func (b Books) writeDaily(ctx context.Context, w io.Writer, format Format) error {
	return b.writeDays(ctx, w, format, func(a domain.Account) bool { return a == domain.AccountSales || a == domain.AccountOwedToPayers })
}

// writeChanges writes Days with the signs that the console shows, so that the other accounts add up to provider.
func (b Books) writeChanges(ctx context.Context, w io.Writer, format Format) error {
	return b.writeDays(ctx, w, format, func(a domain.Account) bool { return a != domain.AccountProvider })
}

func (b Books) writeDays(ctx context.Context, w io.Writer, format Format, creditIsPositive func(domain.Account) bool) error {
	days, err := b.Days(ctx)
	if err != nil {
		return err
	}
	rows := make([]dayRow, len(days))
	for i, d := range days {
		of := func(a domain.Account) domain.Amount {
			if creditIsPositive(a) {
				return d.Moved[a].Neg()
			}
			return d.Moved[a]
		}
		rows[i] = dayRow{
			Day: d.Day, Source: d.Source, Currency: d.Currency, Environment: d.Environment, Entries: d.Entries,
			Sales: of(domain.AccountSales), OwedToPayers: of(domain.AccountOwedToPayers), Refunds: of(domain.AccountRefunds),
			Chargebacks: of(domain.AccountChargebacks), Bank: of(domain.AccountBank), Provider: of(domain.AccountProvider),
			Fees: of(domain.AccountFees), Tax: of(domain.AccountTax), Conversion: of(domain.AccountConversion),
			Other: of(domain.AccountOther), Estimate: b.estimates(d.Source),
		}
	}
	return writeAll(w, format, rows)
}
