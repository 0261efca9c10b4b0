package projection

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
)

// Rehearsal folds rereads in memory, on top of this node's view. Nothing is stored.
type Rehearsal struct{ folder *folder }

// Rehearse starts a rehearsal.
func (p *Projector) Rehearse() Rehearsal { return Rehearsal{newFolder(p, p.view, nil, false)} }

// Reread gives the facts that a reread would, after those that have been rehearsed before it.
func (r Rehearsal) Reread(ctx context.Context, e input.Event) (facts []domain.Fact, err error) {
	f := r.folder
	if f.memory.full() {
		f.memory.forgetOlder() // at worst, an order whose parts are far apart in a very long repair is not seen to ship
	}
	e.Seq, e.StoredAt = record.Forever, time.Now()
	it, err := f.projector.read(ctx, e, record.Position{Seq: e.Seq})
	if err != nil {
		return nil, err
	}
	result, _, err := f.rework(ctx, it)
	for _, change := range append([]fold.Change{{State: result.State, Facts: result.Facts}}, result.Others...) {
		if change.State.Exists() {
			key := change.State.Object().Key()
			object, loadErr := f.memory.object(key)
			object.State, err = change.State, errors.Join(err, loadErr)
			f.memory.rememberObject(key, object)
		}
		facts = append(facts, change.Facts...)
	}
	return facts, err
}

// NamedUnder gives the objects that a stored event speaks of when it is read under other settings.
func (p *Projector) NamedUnder(ctx context.Context, seq uint64, settings input.Settings) ([]domain.Key, error) {
	it, err := p.readAgain(ctx, seq, &settings)
	if err != nil || !it.foldable() || !it.namesObject() {
		return nil, err
	}
	return it.namedKeys(), nil
}
