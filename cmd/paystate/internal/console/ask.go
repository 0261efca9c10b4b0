package console

import (
	"context"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

const (
	// answerWait is how long "Ask the provider now" waits, so that a quick answer needs no page in between.
	answerWait = time.Second
	// A page that waits for an answer loads itself again after this many seconds.
	reloadWaiting, reloadFailing = "1", "5"
)

// question is a person's request that a provider be asked about a charge, and what became of it.
type question struct {
	domain.Member
	AskedAt time.Time
	// Answer is the first lookup after it.
	Answer *view.Event
	// Failure is why there is no answer yet, if an attempt has failed.
	Failure *reconcile.Failure
	// NotFound says that the provider knows no such charge. It is asked for two more minutes, since its API may lag.
	NotFound bool
	// HeldUntil is set while the provider wants no more requests.
	HeldUntil *time.Time
}

// canAsk is false for text that could not be one of the provider's ids, such as an email address.
func (v *visit) canAsk(source, id string) bool {
	return v.config.Sources[source].API != nil && v.node.Reconciler().CouldBeID(source, id)
}

// latestQuestion gives nil if none is among the charge's latest events.
func (v *visit) latestQuestion(charge domain.Member) (*question, error) {
	filter := view.EventFilter{Source: charge.Source, ObjectID: charge.ID}
	newest, err := v.view.Events(v.ctx, filter, view.Window{Limit: pageSize, NewestFirst: true})
	i := slices.IndexFunc(newest.Items, view.Event.IsQuestion)
	if i < 0 {
		return nil, err
	}
	q := &question{Member: charge, AskedAt: newest.Items[i].ReceivedAt}
	for _, e := range newest.Items[:i] {
		if e.Origin == input.FromLookup {
			q.Answer = &e
		}
	}
	return q, err
}

// openQuestions gives those about the charges that have no answer yet, each with what holds it up.
func (v *visit) openQuestions(charges []domain.Member) (open []question, err error) {
	ctx, cancel := context.WithTimeout(v.ctx, natsWait)
	defer cancel()
	for _, charge := range charges {
		q, err := v.latestQuestion(charge)
		if err != nil {
			return nil, err
		}
		if q != nil && q.Answer == nil {
			v.explainWait(ctx, q)
			open = append(open, *q)
		}
	}
	return open, nil
}

// explainWait ignores errors from NATS. The page then says that the node may be behind, and the overview says why.
func (v *visit) explainWait(ctx context.Context, q *question) {
	failure, _ := v.node.Reconciler().LastFailure(ctx, q.Source, input.Ref{Type: string(domain.Charge), ID: q.ID})
	if failure != nil && failure.NotFound {
		q.NotFound = failure.At.After(q.AskedAt)
	} else {
		q.Failure = failure
	}
	statuses, _ := v.node.Reconciler().Status(ctx)
	for _, s := range statuses {
		if s.Source == q.Source && s.HeldUntil.After(time.Now()) {
			q.HeldUntil = &s.HeldUntil
		}
	}
}

func refresh(v *visit) error {
	charge := domain.Member{Source: v.r.Form.Get("source"), ID: v.params.Get("id")}
	receipt, err := v.node.Commands.Refresh(v.ctx, v.Session.Name, charge.Source, charge.ID)
	if err != nil {
		return err
	}
	v.awaitAnswers(charge)
	return v.redirect(link("/ask", "source", charge.Source, "id", charge.ID, "event", receipt.EventID))
}

// refreshOrder asks about every attempt that may still be paid, since the payer may have gone back to an older one.
func refreshOrder(v *visit) error {
	order, err := v.order()
	if err != nil {
		return err
	}
	attempts := slices.DeleteFunc(order.OpenAttempts, func(m domain.Member) bool { return !v.canAsk(m.Source, m.ID) })
	if len(attempts) == 0 {
		return v.redirect(v.back()) // a webhook has settled them since the page was shown
	}
	for _, charge := range attempts {
		if _, err := v.node.Commands.Refresh(v.ctx, v.Session.Name, charge.Source, charge.ID); err != nil {
			return err
		}
	}
	v.awaitAnswers(attempts...)
	return v.redirect(link("/ask-order", "ref", order.Ref, "source", v.params.Get("source")))
}

func (v *visit) awaitAnswers(charges ...domain.Member) {
	ctx, cancel := context.WithTimeout(v.ctx, answerWait)
	defer cancel()
	var err error
	for v.view, err = v.node.Query.View(ctx); err == nil && len(charges) > 0; {
		changed := v.view.Changed()
		var q *question
		if q, err = v.latestQuestion(charges[0]); q != nil && q.Answer != nil {
			charges = charges[1:]
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// askPage follows questions until they are answered.
type askPage struct {
	// Name is the charge's id or the order's reference, and Address its page if it has one.
	Name, Address string
	Open          []question
	// DeniedBy is the source whose answer books nothing, and Denial says why.
	DeniedBy, Denial string
}

func (v *visit) renderAsk(p askPage, kind domain.Kind) error {
	h := heading{Title: "Asking about " + p.Name, Section: listPath(kind), Reloads: p.DeniedBy == ""}
	if h.Reloads {
		v.w.Header().Set("Refresh", reloadWaiting)
	}
	if slices.ContainsFunc(p.Open, func(q question) bool { return q.Failure != nil || q.HeldUntil != nil }) {
		v.w.Header().Set("Refresh", reloadFailing)
	}
	return render(v, "ask", h, p)
}

// showAsk leads to the charge once the provider's answer is booked.
func showAsk(v *visit) error {
	charge := domain.Member{Source: v.params.Get("source"), ID: v.params.Get("id")}
	if charge.Source == "" || charge.ID == "" {
		return refusal.New(refusal.NotFound, "the address lacks the charge’s source or id")
	}
	q, err := v.followedQuestion(charge)
	if err != nil {
		return err
	}
	p, address := askPage{Name: charge.ID}, objectLink(domain.Charge, charge.Source, charge.ID)
	if _, err := v.view.Object(v.ctx, domain.Key{Source: charge.Source, Kind: domain.Charge, ID: charge.ID}); err == nil {
		p.Address = address
	} else if !isNotFound(err) {
		return err
	}
	switch {
	case q == nil:
	case q.Answer == nil:
		if p.Open, err = v.openQuestions([]domain.Member{charge}); err != nil {
			return err
		}
		if len(p.Open) > 0 && p.Open[0].NotFound {
			p.DeniedBy, p.Denial = charge.Source, "The provider knows no such charge. paystate asks again for two minutes, in case it is very new."
		}
	case q.Answer.IsTrace():
		return v.done(answered, address)
	default:
		p.DeniedBy, p.Denial = charge.Source, query.Explain(*q.Answer)
	}
	return v.renderAsk(p, domain.Charge)
}

// showAskOrder leads to the order once every question about it is answered, or one answer has paid it.
func showAskOrder(v *visit) error {
	order, err := v.order()
	if err != nil {
		return err
	}
	p := askPage{Name: order.Ref, Address: link("/order", "ref", order.Ref, "source", v.params.Get("source"))}
	if p.Open, err = v.openQuestions(order.OpenAttempts); err != nil {
		return err
	}
	p.Open = slices.DeleteFunc(p.Open, func(q question) bool { return q.NotFound })
	// A view that is behind may not hold the questions yet.
	if order.Status == domain.Paid || len(p.Open) == 0 && !v.Behind {
		return v.done(answered, p.Address)
	}
	return v.renderAsk(p, domain.Order)
}

// followedQuestion gives nil until the question in the address is booked, so that an earlier one's answer is not taken for its own.
func (v *visit) followedQuestion(charge domain.Member) (*question, error) {
	if event := v.params.Get("event"); event != "" {
		booked, err := v.view.Events(v.ctx, view.EventFilter{Source: charge.Source, ID: event}, view.Window{Limit: 1})
		if len(booked.Items) == 0 {
			return nil, err
		}
	}
	q, err := v.latestQuestion(charge)
	if q == nil && err == nil {
		err = refusal.New(refusal.NotFound, "nobody has lately asked %.40q about %.80q", charge.Source, charge.ID)
	}
	return q, err
}

// AskForm asks a source about a charge. It is nil if the source cannot be asked, or the visitor may only read.
func (v *visit) AskForm(source, id string) *form {
	if !v.canAsk(source, id) {
		return nil
	}
	return v.Form("/refresh", "source", source, "id", id)
}

// askChoice offers every source that can be asked about an id.
type askChoice struct {
	Sources []string
	Form    *form
}

// AskChoice is nil if no source can be asked. It puts last the source that has just denied knowing the id.
func (v *visit) AskChoice(id, denied string) *askChoice {
	sources := slices.DeleteFunc(v.Sources(), func(source string) bool { return !v.canAsk(source, id) || source == denied })
	if v.canAsk(denied, id) {
		sources = append(sources, denied)
	}
	if len(sources) == 0 {
		return nil
	}
	return &askChoice{sources, v.Form("/refresh", "id", id)}
}
