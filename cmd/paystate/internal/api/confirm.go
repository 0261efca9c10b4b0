package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
)

// confirmWait is the longest that a thank-you page waits for the provider, or for its webhook.
const confirmWait = 5 * time.Second

type confirmRequest struct {
	Source string `path:"source"`
	Body   struct {
		ID string `json:"id" doc:"What the provider put in the return address, such as a Checkout session's id."`
	}
}

func (a *api) confirmRoute() {
	route(a, post("confirm", "/v1/sources/{source}/confirm", "Find out how a checkout ended, asking the provider if need be"), a.confirm)
}

var errNoID = refusal.New(refusal.Invalid, "%s", reconcile.ErrBadID)

func (a *api) confirm(ctx context.Context, in *confirmRequest) (query.Purchase, error) {
	source, id := in.Source, in.Body.ID
	if _, err := a.node.Commands.Source(source); err != nil {
		return query.Purchase{}, err
	}
	if id == "" || len(id) > domain.MaxText || strings.ContainsFunc(id, func(r rune) bool { return r == '@' || unicode.IsSpace(r) }) {
		return query.Purchase{}, errNoID
	}
	waitCtx, cancel := context.WithTimeout(ctx, confirmWait)
	defer cancel()
	key, askErr := a.node.Reconciler().Confirm(waitCtx, source, id)
	switch {
	case askErr == nil:
		// If the answer is not folded in time, the purchase is shown as it stands.
		_ = a.node.Projector.CatchUp(waitCtx)
		return a.purchase(ctx, source, cmp.Or(key.ID, id))
	case errors.Is(askErr, reconcile.ErrNoKey):
		return a.awaitWebhook(ctx, waitCtx.Done(), source, id)
	}
	// A refused or failed question does not matter if a webhook has brought the outcome.
	purchase, err := a.purchase(ctx, source, id)
	switch {
	case err != nil || purchase.HasOutcome():
		return purchase, err
	case errors.Is(askErr, reconcile.ErrBadID):
		return purchase, errNoID
	case errors.Is(askErr, reconcile.ErrTooMany):
		tooMany := huma.Error429TooManyRequests("too many ids have been asked about at this source; try again in a moment")
		return purchase, huma.ErrorWithHeaders(tooMany, http.Header{"Retry-After": {"1"}})
	}
	if purchase, err = a.awaitWebhook(ctx, waitCtx.Done(), source, id); err != nil || purchase.HasOutcome() {
		return purchase, err
	}
	return purchase, refusal.New(refusal.Unavailable, "the provider could not be asked, and no webhook has brought the outcome: %s", askErr)
}

func (a *api) purchase(ctx context.Context, source, id string) (query.Purchase, error) {
	settings, _ := a.node.Config().SettingsOf(source)
	return a.node.Query.Purchase(ctx, source, id, settings.Test)
}

// recheckEvery keeps a busy node from reading a purchase again at every commit.
const recheckEvery = 50 * time.Millisecond

// awaitWebhook gives the purchase once it has an outcome, or as it stands when the wait is over.
func (a *api) awaitWebhook(ctx context.Context, over <-chan struct{}, source, id string) (query.Purchase, error) {
	for {
		purchase, err := a.purchase(ctx, source, id)
		if err != nil || purchase.HasOutcome() {
			return purchase, err
		}
		select {
		case <-time.After(recheckEvery):
		case <-over:
			return purchase, nil
		}
	}
}
