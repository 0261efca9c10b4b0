package query

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// Verdict answers a question such as "I paid, but it shows unpaid". Its words may change, so no program should match them.
type Verdict struct {
	Tone   Tone   `json:"tone" enum:"good,warning,bad,waiting,neutral"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
	Advice string `json:"advice,omitempty" doc:"What to do next."`
}

// Tone is how well something stands.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
	Waiting Tone = "waiting"
	Neutral Tone = "neutral"
)

// Story is how an object at a source stands, and what to do about it.
type Story struct {
	Object      domain.Object      `json:"object"`
	Verdict     *Verdict           `json:"verdict,omitempty" doc:"Charges and subscriptions only."`
	Price       *input.Expectation `json:"price,omitempty" doc:"The one that was registered for a charge."`
	Holds       []Hold             `json:"holds"`
	Share       *Share             `json:"share,omitempty" doc:"Set if some of a charge's money is the payer's."`
	Reviews     []Review           `json:"reviews" doc:"Open and decided."`
	Corrections []domain.Object    `json:"corrections" doc:"The manual entries about it."`
	Order       *Order             `json:"order,omitempty" doc:"The order of which a charge is a member, without its attempts."`
}

// Story tells the story of a charge, a subscription, or any other object at a source.
func (q *Reads) Story(ctx context.Context, viewer Viewer, key domain.Key) (Story, error) {
	v, err := q.View(ctx)
	if err != nil {
		return Story{}, err
	}
	o, err := v.Object(ctx, key)
	if err != nil {
		return Story{}, err
	}
	return teller{q, viewer, ctx, v}.tell(o)
}

func (t teller) tell(o view.Listed) (Story, error) {
	s := Story{Object: o.Object, Holds: holdsOf(o), Reviews: []Review{}}
	if price, registered := o.State.Expectation(); registered {
		s.Price = &price
	}
	order, orderErr := t.orderOf(o.Object)
	reviews, reviewsErr := t.reviewsOf(o.Key(), time.Time{})
	for _, r := range reviews {
		s.Reviews = append(s.Reviews, describeReview(r, o.Object, order.Object, nil))
	}
	var err error
	s.Corrections, err = t.corrections(o.Object)
	if err := errors.Join(orderErr, reviewsErr, err); err != nil {
		return s, err
	}
	switch o.Kind {
	case domain.Charge:
		err = t.tellCharge(&s, o, order)
	case domain.Subscription:
		s.Object = withAccessAt(o.Object, t.Now())
		s.Verdict = new(subscriptionVerdict(s.Object, s.Reviews, t.Now()))
	default:
	}
	return s, err
}

func (t teller) tellCharge(s *Story, charge, order view.Listed) error {
	if order.ID != "" {
		told, err := t.tellOrder(order, time.Time{})
		if err != nil {
			return err
		}
		s.Order = &told
	}
	e, err := t.evidence(charge, s.Order)
	if err != nil {
		return err
	}
	if s.Order == nil {
		debts, err := t.view.DebtsOf(t.ctx, charge.Key())
		if err != nil {
			return err
		}
		_, mayBeAccepted := findOpen(s.Reviews, domain.ReviewUnderpaid)
		e.reviews, e.shipping = s.Reviews, t.shipping(charge, charge.Object)
		e.share = shareOf(charge.Object, debts, mayBeAccepted || slices.ContainsFunc(s.Reviews, leavesDoubt))
	}
	if e.share.owes() {
		s.Share = &e.share
	}
	s.Verdict = new(e.verdict())
	return nil
}

// evidence takes a charge's reviews and its share from its order's story, which may be nil.
func (t teller) evidence(charge view.Listed, order *Order) (evidence, error) {
	e := evidence{
		Viewer: t.Viewer, canAsk: t.node.Config().Sources[charge.Source].API != nil, charge: charge.Object, declines: charge.Declines, order: order,
	}
	if order != nil {
		e.share = order.shareOf(charge.Object)
		e.reviews = slices.DeleteFunc(slices.Clone(order.Reviews), func(r Review) bool { return r.Source != charge.Source || r.ObjectID != charge.ID })
	}
	unreadable, err := t.view.Events(t.ctx,
		view.EventFilter{Source: charge.Source, ObjectID: charge.ID, Outcome: input.Unreadable}, view.Window{Limit: 1})
	e.unreadable = len(unreadable.Items) > 0
	return e, err
}

func (t teller) corrections(o domain.Object) ([]domain.Object, error) {
	about, err := t.view.TransactionsNamed(t.ctx, o.Source, append([]string{o.ID}, o.Aliases...)...)
	corrections := []domain.Object{}
	for _, transaction := range about {
		if transaction.Cause != "" || o.Kind == domain.Transaction && transaction.ID == o.ID {
			continue
		}
		entry, err := t.view.Object(t.ctx, domain.Key{Source: o.Source, Kind: domain.Transaction, ID: transaction.ID})
		if err != nil {
			return nil, err
		}
		corrections = append(corrections, entry.Object)
	}
	return corrections, err
}
