package bank

import (
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// byHand stands for the line of a payout that a person saw arrive, as when the bank took a fee out of it.
const byHand = "by_hand"

// Match records a person's word that a payout is a line. A date in place of the line's id says that it arrived on that day.
func (r *Records) Match(source, id, lineID string) ([]Step, error) {
	p, err := r.payout(source, id)
	if err != nil {
		return nil, err
	}
	match := input.BankMatch{LineID: byHand, Date: lineID, Chosen: true}
	if _, err := time.Parse(time.DateOnly, lineID); err != nil {
		l, err := r.line(lineID, p)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(r.payouts, func(other view.Payout) bool { return other.LineID == l.ID }); i >= 0 && &r.payouts[i] != p {
			return nil, refusal.New(refusal.Conflict, "that line is already the payout %s: undo that match first", r.payouts[i].ID)
		}
		match.LineID, match.Date = l.ID, l.Date
	}
	if p.LineID != "" && (p.LineID != match.LineID || p.ReceivedOn != match.Date) {
		return nil, refusal.New(refusal.Conflict, "the payout was already received on %s: undo that match first", p.ReceivedOn)
	}
	return []Step{matchStep(p, match)}, nil
}

// Unmatch records a person's word that a payout is not a line, so that no import pairs them again.
// With no line it undoes the payout's match.
func (r *Records) Unmatch(source, id, lineID string) ([]Step, error) {
	p, err := r.payout(source, id)
	switch {
	case err != nil:
		return nil, err
	case lineID == "" && p.LineID == "":
		return nil, refusal.New(refusal.Conflict, "the payout is not matched: name the line that it is not")
	case lineID == "" || lineID == p.LineID:
		lineID = p.LineID
	case len(p.Rejected) >= limits.BankRejections:
		return nil, refusal.New(refusal.Conflict, "%d lines have been ruled out for this payout, which is the most", limits.BankRejections)
	default:
		if _, err := r.line(lineID, p); err != nil {
			return nil, err
		}
	}
	return []Step{matchStep(p, input.BankMatch{LineID: lineID, Undo: true, Chosen: true})}, nil
}

func (r *Records) payout(source, id string) (*view.Payout, error) {
	at := slices.IndexFunc(r.payouts, func(p view.Payout) bool { return p.Source == source && p.ID == id })
	if at < 0 {
		return nil, refusal.New(refusal.NotFound, "there is no payout %.80q with an amount at %.40q", id, source)
	}
	return &r.payouts[at], nil
}

func (r *Records) line(id string, p *view.Payout) (*view.BankLine, error) {
	at := slices.IndexFunc(r.lines, func(l view.BankLine) bool { return l.ID == id })
	if at < 0 {
		return nil, refusal.New(refusal.NotFound, "there is no bank line %.80q: paystate bank list shows their ids", id)
	}
	l := &r.lines[at]
	if moneyOf(l.Amount, l.Currency) != moneyOf(p.Amount, p.Currency) {
		return nil, refusal.New(refusal.Invalid, "the line is for %s %s, and the payout for %s %s", l.Amount, l.Currency, p.Amount, p.Currency)
	}
	return l, nil
}
