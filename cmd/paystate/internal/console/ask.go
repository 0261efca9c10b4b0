package console

import (
	"context"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

const (
	// answerWait is how long "Ask the provider now" holds its page, so that a quick answer needs no page between.
	answerWait = time.Second
	// A page that waits for an answer loads itself again after these many seconds.
	reloadWaiting, reloadFailing = "1", "5"
)

// question is a person's request that a provider be asked about a charge, and what became of it.
type question struct {
	Asked view.Event
	// Answer is the first lookup that began after it.
	Answer *view.Event
	// Failure is why there is no answer yet, if an attempt has failed.
	Failure *reconcile.Failure
	// HeldUntil is set while the provider wants no more requests.
	HeldUntil *time.Time
}

// latestQuestion gives nil if none is among the charge's latest events.
func (v *visit) latestQuestion(source, id string) (*question, error) {
	newest, err := v.view.Events(v.ctx, view.EventFilter{Source: source, ObjectID: id}, view.Window{Limit: pageSize, NewestFirst: true})
	i := slices.IndexFunc(newest.Items, view.Event.IsQuestion)
	if i < 0 {
		return nil, err
	}
	q := &question{Asked: newest.Items[i]}
	for _, e := range newest.Items[:i] {
		if e.Origin == input.FromLookup {
			q.Answer = &e
		}
	}
	return q, err
}

// openQuestion is latestQuestion for one without an answer, with what holds that up.
func (v *visit) openQuestion(source, id string) (*question, error) {
	q, err := v.latestQuestion(source, id)
	if q == nil || q.Answer != nil {
		return nil, err
	}
	v.explainWait(q)
	return q, err
}

func (v *visit) explainWait(q *question) {
	ctx, cancel := context.WithTimeout(v.ctx, natsWait)
	defer cancel()
	// Without NATS the page says that the node may be behind, and the overview says why.
	ref := input.Ref{Type: string(domain.Charge), ID: *q.Asked.ObjectID}
	failure, _ := v.node.Reconciler().LastFailure(ctx, q.Asked.Source, ref)
	// A 404 is tried again for a moment, and then stored as the answer.
	if failure != nil && !failure.NotFound {
		q.Failure = failure
	}
	statuses, _ := v.node.Reconciler().Status(ctx)
	for _, s := range statuses {
		if s.Source == q.Asked.Source && s.HeldUntil.After(time.Now()) {
			q.HeldUntil = &s.HeldUntil
		}
	}
}

func refresh(v *visit) (err error) {
	source, id := v.r.Form.Get("source"), v.query.Get("id")
	receipt, err := v.node.Refresh(v.ctx, v.Session.Name, source, id)
	if err != nil {
		return err
	}
	if v.view, err = v.node.View(v.ctx); err == nil {
		v.awaitAnswer(source, id)
	}
	return v.redirect(link("/ask", "source", source, "id", id, "event", receipt.EventID))
}

func (v *visit) awaitAnswer(source, id string) {
	ctx, cancel := context.WithTimeout(v.ctx, answerWait)
	defer cancel()
	for ctx.Err() == nil {
		changed := v.view.Changed()
		q, err := v.latestQuestion(source, id)
		if err != nil || q != nil && q.Answer != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

type askPage struct {
	Source, ID string
	// Question is nil until this node has folded it.
	Question *question
	// Known says that paystate has the charge.
	Known bool
}

// showAsk follows a question until its answer is booked, and then leads to the charge. It has no field to type in, so it
// can load itself again.
func showAsk(v *visit) (err error) {
	p := askPage{Source: v.query.Get("source"), ID: v.query.Get("id")}
	if p.Source == "" || p.ID == "" {
		return node.Refuse(node.NotFound, "the address lacks the charge’s source or id")
	}
	if p.Question, err = v.followedQuestion(p.Source, p.ID); err != nil {
		return err
	}
	state, err := v.view.State(v.ctx, domain.Key{Source: p.Source, Kind: domain.Charge, ID: p.ID})
	if ignoreNotFound(err) != nil {
		return err
	}
	p.Known = state.Exists()
	switch q := p.Question; {
	case q == nil:
		v.w.Header().Set("Refresh", reloadWaiting)
	case q.Answer == nil:
		v.explainWait(q)
		v.w.Header().Set("Refresh", reloadWaiting)
		if q.Failure != nil || q.HeldUntil != nil {
			v.w.Header().Set("Refresh", reloadFailing)
		}
	case q.Answer.IsTrace():
		return v.done(answered, objectLink(domain.Charge, p.Source, p.ID))
	}
	return render(v, "ask", heading{Title: "Asking about " + p.ID, Section: "/charges"}, p)
}

// followedQuestion does not let an earlier question stand in for the one in the address, which may not be folded yet.
func (v *visit) followedQuestion(source, id string) (*question, error) {
	if event := v.query.Get("event"); event != "" {
		folded, err := v.view.Events(v.ctx, view.EventFilter{Source: source, ID: event}, view.Window{Limit: 1})
		if len(folded.Items) == 0 {
			return nil, err
		}
	}
	q, err := v.latestQuestion(source, id)
	if q == nil && err == nil {
		err = node.Refuse(node.NotFound, "nobody has lately asked %.40q about %.80q", source, id)
	}
	return q, err
}

// AskForm asks a source about a charge. It is nil if the source cannot be asked, or the visitor may only read.
func (v *visit) AskForm(source, id string) *form {
	if !v.canAsk(source) {
		return nil
	}
	return v.Form("/refresh", "source", source, "id", id)
}

// askChoice offers every source that can be asked about an id.
type askChoice struct {
	Sources []string
	Form    *form
}

// AskChoice puts last the source that has just denied knowing the id.
func (v *visit) AskChoice(id, denied string) askChoice {
	sources := slices.DeleteFunc(v.Sources(), func(source string) bool { return !v.canAsk(source) || source == denied })
	if v.canAsk(denied) {
		sources = append(sources, denied)
	}
	return askChoice{sources, v.Form("/refresh", "id", id)}
}
