package finance

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/finance/statement"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

const (
	// bankTurnWait is how long a change to the bank's records waits for the one before it.
	bankTurnWait = 20 * time.Second
	// byRules is who made a match that no person asked for.
	byRules = "paystate"
)

// ImportStatement compares a bank's file with the payouts and, unless it is a dry run, keeps its days and its matches.
func (s *Service) ImportStatement(ctx context.Context, by string, data []byte, o bank.Options) (result bank.Import, err error) {
	err = s.inBankTurn(ctx, func() error {
		file, err := statement.Read(data, statement.Options{Currency: o.Currency, DateOrder: o.DateOrder, DecimalMark: o.DecimalMark})
		if err != nil {
			return unsuitable("%s", err)
		}
		records, err := s.usualRecords(ctx)
		if err != nil {
			return err
		}
		var stages [3][]bank.Step
		result, stages = records.Import(file, time.Now())
		if result.DryRun = o.DryRun; o.DryRun {
			return nil
		}
		return s.record(ctx, by, stages[:]...)
	})
	return result, err
}

// Bank says how the payouts stand against the statements.
func (s *Service) Bank(ctx context.Context) (bank.Overview, error) {
	records, err := s.usualRecords(ctx)
	if err != nil {
		return bank.Overview{}, err
	}
	return records.Overview(), nil
}

// MatchPayout records that a payout is a stored line. A date in place of the line says that it arrived on that day.
func (s *Service) MatchPayout(ctx context.Context, by, source, id, line string) error {
	return s.choose(ctx, by, source, id, func(r *bank.Records) ([]bank.Step, error) { return r.Match(source, id, line) })
}

// UnmatchPayout records that a payout is not a line. With no line it undoes the payout's match.
func (s *Service) UnmatchPayout(ctx context.Context, by, source, id, line string) error {
	return s.choose(ctx, by, source, id, func(r *bank.Records) ([]bank.Step, error) { return r.Unmatch(source, id, line) })
}

// choose stores a person's choice, and then the matches that it has left in no doubt.
func (s *Service) choose(ctx context.Context, by, source, id string, choice func(*bank.Records) ([]bank.Step, error)) error {
	return s.inBankTurn(ctx, func() error {
		v, err := s.wholeView(ctx)
		if err != nil {
			return err
		}
		payout, err := v.State(ctx, domain.Key{Source: source, Kind: domain.Payout, ID: id})
		if err != nil && !errors.Is(err, view.ErrNotFound) {
			return err
		}
		records, err := s.records(ctx, v, payout.Object().Test)
		if err != nil {
			return err
		}
		steps, err := choice(records)
		if err == nil {
			err = s.record(ctx, by, steps)
		}
		if err != nil {
			return err
		}
		return s.matchAgain(ctx, v, payout.Object().Test)
	})
}

func (s *Service) matchAgain(ctx context.Context, v *view.View, test bool) error {
	records, err := s.records(ctx, v, test)
	if err != nil {
		return err
	}
	return s.record(ctx, byRules, records.NewMatches())
}

func (s *Service) inBankTurn(ctx context.Context, work func() error) error {
	select {
	case s.bankTurn <- struct{}{}:
		defer func() { <-s.bankTurn }()
		return work()
	case <-time.After(bankTurnWait):
		return refusal.New(refusal.Unavailable, "another statement is being imported: try again when it has finished")
	case <-ctx.Done():
		return ctx.Err()
	}
}

// usualRecords are the live ones, unless the node has only test money.
func (s *Service) usualRecords(ctx context.Context) (*bank.Records, error) {
	b, err := s.Books(ctx, Choice{})
	if err != nil {
		return nil, err
	}
	return s.records(ctx, b.View, b.Environment == Test)
}

// records leaves out the payouts of a source that is no longer configured, since nothing can be stored about them.
func (s *Service) records(ctx context.Context, v *view.View, test bool) (*bank.Records, error) {
	records, err := bank.Load(ctx, v, test)
	sources := s.commands.Config().Sources
	records.Leave(func(source string) bool {
		_, configured := sources[source]
		return !configured
	})
	return records, err
}

// record stores each stage after the one before, and waits until the view shows them.
func (s *Service) record(ctx context.Context, by string, stages ...[]bank.Step) error {
	stored := 0
	for _, steps := range stages {
		if err := s.commands.AppendAll(ctx, by, steps); err != nil {
			return err
		}
		stored += len(steps)
	}
	if stored == 0 {
		return nil
	}
	s.commands.Log.Info("bank records", "by", by, "events", stored)
	_, err := s.wholeView(ctx)
	return err
}
