package console

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type correctionsPage struct {
	// Accounts are those that can stand opposite the provider's.
	Accounts []account
	// Form holds a key of its own, so that a double click books one entry.
	Form   *form
	Booked view.Page[domain.Fact]
}

func showCorrections(v *visit) (err error) {
	key := rand.Text()
	if v.Refused != nil && v.Refused.Uncertain() {
		key = v.r.URL.Query().Get("key") // it may have been booked after all, and must not be again
	}
	p := correctionsPage{
		Form:     v.Form("/correct", "key", key),
		Accounts: slices.DeleteFunc(slices.Clone(accounts), func(a account) bool { return a.Account == domain.AccountProvider }),
	}
	if p.Booked, err = v.view.Facts(v.ctx, view.FactFilter{Type: domain.EntryManual.Fact()}, v.window("after", true)); err != nil {
		return err
	}
	return render(v, "corrections", heading{Title: "Corrections", Section: "/corrections"}, p)
}

func correct(v *visit) (err error) {
	e := input.ManualEntry{
		Debit: domain.Account(v.field("account")), Credit: domain.AccountProvider,
		Currency: v.field("currency"), Note: v.note(), ObjectID: v.field("object"),
	}
	switch v.field("direction") {
	case "less":
	case "more":
		e.Debit, e.Credit = e.Credit, e.Debit
	default:
		return refusal.New(refusal.Invalid, "choose whether the provider holds more or less than the books say")
	}
	if e.Amount, err = domain.ParseAmount(v.field("amount")); err != nil {
		return refusal.New(refusal.Invalid, "%.40q is not an amount such as 49.90: write it without a sign, commas or a currency",
			v.field("amount"))
	}
	if day := v.field("day"); day != "" {
		if e.OccurredAt, err = parseDay(day); err != nil {
			return err
		}
		// Noon in UTC is the same day in nearly every time zone.
		if e.OccurredAt = e.OccurredAt.Add(12 * time.Hour); day == v.now().UTC().Format(time.DateOnly) {
			e.OccurredAt = time.Time{}
		}
	}
	receipt, err := v.node.Finance.Enter(v.ctx, v.Session.Name, v.field("source"), v.params.Get("key"), e)
	if err != nil {
		return err
	}
	if receipt.Outcome == nil {
		return v.done(recorded, v.back())
	}
	return v.done(corrected, v.back())
}

// correctionLink leads to the form, filled in for a charge or a payout. The source goes by another name, or the menu would
// take it for a chosen filter.
func correctionLink(o domain.Object) string {
	currency := ""
	if o.Currency != nil {
		currency = *o.Currency
	}
	return link("/corrections", "at", o.Source, "object", o.ID, "currency", currency)
}
