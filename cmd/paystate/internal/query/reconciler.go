package query

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

// ForReconciler gives the reads with which a reconciler finds what to ask the providers.
func (q *Reads) ForReconciler() reconcile.View { return reconcilerView{q} }

type reconcilerView struct{ reads *Reads }

func (r reconcilerView) Changed() <-chan struct{} { return r.reads.node.View.Changed() }

func chargeQuestions(charges []view.Doubtful, err error) ([]reconcile.Question, error) {
	questions := make([]reconcile.Question, len(charges))
	for i, c := range charges {
		questions[i] = reconcile.Question{Ref: input.Ref{Type: string(domain.Charge), ID: c.ID}, Since: c.Since}
	}
	return questions, err
}

func askQuestions(asks []view.Ask, err error) ([]reconcile.Question, error) {
	questions := make([]reconcile.Question, len(asks))
	for i, a := range asks {
		questions[i] = reconcile.Question{Ref: a.Ref, Since: a.AskedAt}
	}
	return questions, err
}

// doubts gives the degree of doubt of each queue of charges.
var doubts = map[reconcile.Queue]fold.Doubt{reconcile.OpenCharges: fold.StillOpen, reconcile.Conflicts: fold.Contested}

func (r reconcilerView) Questions(
	ctx context.Context, source string, queue reconcile.Queue, after reconcile.Question, limit int,
) ([]reconcile.Question, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return nil, err
	}
	if queue == reconcile.OpenAsks {
		return askQuestions(v.OpenAsks(ctx, source, view.Ask{Ref: after.Ref, AskedAt: after.Since}, limit))
	}
	return chargeQuestions(v.Doubts(ctx, source, doubts[queue], view.Doubtful{ID: after.Ref.ID, Since: after.Since}, limit))
}

func (r reconcilerView) CountQuestions(ctx context.Context, source string, queue reconcile.Queue, before time.Time) (int, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return 0, err
	}
	if queue == reconcile.OpenAsks {
		return v.CountAsks(ctx, source, time.Time{}, before)
	}
	return v.CountDoubts(ctx, source, doubts[queue], time.Time{}, before)
}

func (r reconcilerView) Payouts(ctx context.Context, source string, status domain.Status) ([]domain.Object, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return nil, err
	}
	filter := view.ObjectFilter{Source: source, Kind: domain.Payout, Status: status}
	payouts, err := v.Objects(ctx, filter, view.Window{Limit: view.MaxLimit, NewestFirst: true})
	return payouts.Items, err
}

func (r reconcilerView) Charge(ctx context.Context, source, id string) (domain.Object, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return domain.Object{}, err
	}
	state, err := v.State(ctx, domain.Key{Source: source, Kind: domain.Charge, ID: id})
	if errors.Is(err, view.ErrNotFound) {
		return domain.Object{}, nil
	} else if err != nil {
		return domain.Object{}, err
	}
	return state.Object(), nil
}

func (r reconcilerView) LastEventAt(ctx context.Context, source string, before time.Time) (time.Time, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return time.Time{}, err
	}
	for window := (view.Window{Limit: 1, NewestFirst: true}); ; window.Limit = view.MaxLimit {
		page, err := v.Events(ctx, view.EventFilter{Source: source}, window)
		for _, e := range page.Items {
			if e.ReceivedAt.Before(before) {
				return e.ReceivedAt, nil
			}
		}
		if err != nil || page.Next == 0 {
			return time.Time{}, err
		}
		window.After = page.Next
	}
}

func (r reconcilerView) Restore(ctx context.Context) (fold.Restore, error) {
	v, err := r.reads.View(ctx)
	if err != nil {
		return fold.Restore{}, err
	}
	state, err := v.State(ctx, domain.StoreKey())
	if errors.Is(err, view.ErrNotFound) {
		return fold.Restore{}, nil
	}
	return state.Restore(), err
}

func (r reconcilerView) Preview(ctx context.Context, e input.Event) (reconcile.Preview, error) {
	if _, err := r.reads.View(ctx); err != nil { // a node that has just started is still checking it
		return reconcile.Preview{}, err
	}
	_, result, err := r.reads.node.Projector.Preview(ctx, e)
	preview := reconcile.Preview{Outcome: result.Outcome, Reason: result.Reason}
	for _, fact := range result.Facts {
		preview.Facts = append(preview.Facts, fact.Type)
	}
	return preview, err
}
