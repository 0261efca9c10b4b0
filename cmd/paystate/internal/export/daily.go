package export

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Day is how one source's accounts moved in one currency on one day. Each figure is positive in its usual direction,
// so provider = sales + owed_to_payers - refunds - chargebacks - bank.
type Day struct {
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
}

func (Day) columns() []string {
	return []string{"day", "source", "currency", "sales", "owed_to_payers", "refunds", "chargebacks", "bank", "provider", "entries"}
}

func (d Day) cells() []string {
	return []string{
		d.Day, textCell(d.Source), textCell(d.Currency), d.Sales.String(), d.OwedToPayers.String(), d.Refunds.String(),
		d.Chargebacks.String(), d.Bank.String(), d.Provider.String(), strconv.Itoa(d.Entries),
	}
}

func (d *Day) debit(account domain.Account, amount domain.Amount) {
	switch account {
	case domain.AccountSales:
		d.Sales = d.Sales.Sub(amount)
	case domain.AccountOwedToPayers:
		d.OwedToPayers = d.OwedToPayers.Sub(amount)
	case domain.AccountRefunds:
		d.Refunds = d.Refunds.Add(amount)
	case domain.AccountChargebacks:
		d.Chargebacks = d.Chargebacks.Add(amount)
	case domain.AccountBank:
		d.Bank = d.Bank.Add(amount)
	case domain.AccountProvider:
		d.Provider = d.Provider.Add(amount)
	}
}

// Days sums a range by day, source and currency.
func Days(ctx context.Context, v *view.View, r view.Range, zone *time.Location) ([]Day, error) {
	days := map[[3]string]Day{}
	err := v.EachEntry(ctx, r, func(f domain.Fact) error {
		e, at := f.Entry, f.Entry.BookedAt
		if r.ProviderTime {
			at = e.OccurredAt
		}
		key := [3]string{at.In(zone).Format(time.DateOnly), e.Source, e.Currency}
		d := days[key]
		d.Day, d.Source, d.Currency, d.Entries = key[0], e.Source, e.Currency, d.Entries+1
		d.debit(e.Debit, e.Amount)
		d.debit(e.Credit, domain.Amount{}.Sub(e.Amount))
		days[key] = d
		return nil
	})
	return slices.SortedFunc(maps.Values(days), func(a, b Day) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Currency, b.Currency))
	}), err
}

// Daily gives a function that writes Days as Entries writes entries.
func Daily(zone *time.Location) func(context.Context, io.Writer, *view.View, view.Range, Format) error {
	return func(ctx context.Context, w io.Writer, v *view.View, r view.Range, format Format) error {
		return writeRows(w, format, func(put func(Day) error) error {
			days, err := Days(ctx, v, r, zone)
			for i := 0; err == nil && i < len(days); i++ {
				err = put(days[i])
			}
			return err
		})
	}
}
