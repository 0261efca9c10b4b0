package finance

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// EntryReceipt says that a manual entry is on disk.
type EntryReceipt struct {
	operator.Receipt
	ID string `json:"id" doc:"The object_id of the ledger entry."`
}

// Enter books an opening balance or a correction. The key names it, so that a repeat books nothing more.
func (s *Service) Enter(ctx context.Context, by, source, key string, e input.ManualEntry) (EntryReceipt, error) {
	configured, err := s.commands.Source(source)
	if err != nil {
		return EntryReceipt{}, err
	}
	e.Currency, e.Note = strings.ToUpper(strings.TrimSpace(e.Currency)), strings.TrimSpace(e.Note)
	v, err := s.wholeView(ctx)
	if err != nil {
		return EntryReceipt{}, err
	}
	totals, err := v.Totals(ctx, view.Range{})
	if err != nil {
		return EntryReceipt{}, err
	}
	inUse := e.Currency == configured.Settings().Currency || slices.ContainsFunc(totals, func(t view.Total) bool { return t.Currency == e.Currency })
	if err := checkMoney(e.Amount, e.Currency, inUse); err != nil {
		return EntryReceipt{}, err
	}
	if e.ObjectID != "" {
		if e.ObjectID, err = corrected(ctx, v, source, e.ObjectID, configured.Settings().Test); err != nil {
			return EntryReceipt{}, err
		}
	}
	id := "manual:" + key
	receipt, err := s.commands.Append(ctx, source, input.Command{Kind: domain.Transaction, ObjectID: id, By: by, Enter: &e})
	if err != nil {
		return EntryReceipt{}, err
	}
	// The fold keeps the first entry under an id, so this also catches two requests at once.
	booked, err := v.Facts(ctx, view.FactFilter{Source: source, ObjectID: id, Type: domain.EntryManual.Fact()}, view.Window{Limit: 1})
	if err == nil && len(booked.Items) > 0 && !sameEntry(booked.Items[0], e) {
		return EntryReceipt{}, refusal.New(refusal.Conflict, "the key %.80q has booked a different entry, so this one was not booked", key)
	}
	return EntryReceipt{receipt, id}, err
}

// coinDecimals are for the common currencies that ISO 4217 lacks. Stablecoins have 18 on some chains.
var coinDecimals = map[string]uint8{"BTC": 11, "LTC": 8, "ETH": 18, "USDT": 18, "USDC": 18}

// checkMoney refuses a slip such as UDS, or 10.005 USD. An entry cannot be deleted, so it would stay in the books.
func checkMoney(amount domain.Amount, code string, inUse bool) error {
	decimals, known := currency.GetDigits(code)
	if !known {
		decimals, known = coinDecimals[code]
	}
	_, fraction, _ := strings.Cut(amount.String(), ".")
	switch {
	case !known && !inUse:
		return unsuitable("%.40q is neither a currency code such as USD nor one that the books already have", code)
	case known && len(fraction) > int(decimals):
		return unsuitable("%s has %d decimals, and %.40s has more", code, decimals, amount)
	}
	return nil
}

// corrected gives the own id of the object that a correction names, which may be known only from the provider's transactions.
func corrected(ctx context.Context, v *view.View, source, id string, test bool) (string, error) {
	object, err := find(ctx, v, source, id)
	if err == nil && object.Test != test {
		return "", refusal.New(refusal.Conflict, "%.80q is %s money, and an entry at this source would be %s money",
			id, EnvironmentOf(object.Test), EnvironmentOf(test))
	} else if !errors.Is(err, view.ErrNotFound) {
		return object.ID, err
	}
	listed, err := v.TransactionsNamed(ctx, source, id)
	if err == nil && len(listed) == 0 {
		err = refusal.New(refusal.NotFound, "neither the books nor the provider's transactions name %.80q", id)
	}
	return id, err
}

func sameEntry(f domain.Fact, e input.ManualEntry) bool {
	booked := f.Entry
	return booked.Debit == e.Debit && booked.Credit == e.Credit && booked.Amount.Equal(e.Amount) && booked.Currency == e.Currency &&
		f.Data.Note == e.Note && f.Data.ChargeID == e.ObjectID && (booked.Category == domain.OpeningBalance) == e.Opening &&
		(e.OccurredAt.IsZero() || booked.OccurredAt.UnixMicro() == e.OccurredAt.UnixMicro())
}
