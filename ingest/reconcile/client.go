package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/apiclient"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/internal/wait"
)

// defaultHold follows a 429 that names no wait.
const defaultHold = 5 * time.Second

// requester is the provider.Client of one lookup or one walk of a list. It keeps to the source's budget,
// and serves one goroutine.
type requester struct {
	*source
	priority priority
	// retries is how often a request is made again after a failure that may pass.
	retries int

	// lastErr is how the latest request ended, which tells a failed request from an answer that the adapter refused.
	lastErr error
	// began is when the first request left, after its wait for the budget.
	began time.Time
}

func (r *requester) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	return r.request(ctx, path, func() ([]byte, error) { return r.client.Get(ctx, path, query) })
}

func (r *requester) Post(ctx context.Context, path string, body []byte) ([]byte, error) {
	return r.request(ctx, path, func() ([]byte, error) { return r.client.Post(ctx, path, body) })
}

var _ remote.Books = (*requester)(nil)

func (r *requester) Payouts(ctx context.Context) ([]domain.Object, error) {
	return r.view.Payouts(ctx, r.Name, "")
}

func (r *requester) request(ctx context.Context, path string, send func() ([]byte, error)) ([]byte, error) {
	for failures := 1; ; failures++ {
		if err := r.budget.take(ctx, r.priority); err != nil {
			r.lastErr = err
			return nil, err
		}
		r.began = cmp.Or(r.began, time.Now())
		body, err := send()
		r.lastErr = err
		r.holdAfter(ctx, err)
		r.notePermission(ctx, path, err)
		if err == nil || failures > r.retries || !isTransient(err) {
			return body, err
		}
		if wait.Sleep(ctx, backoff(firstRetry/4, failures)) != nil {
			return nil, err
		}
	}
}

// holdAfter stops the source's requests if the provider's answer asks for that.
func (s *source) holdAfter(ctx context.Context, err error) {
	refusal, ok := errors.AsType[*ingest.StatusError](err)
	switch {
	case !ok:
	case refusal.Status == http.StatusTooManyRequests:
		s.budget.hold(ctx, cmp.Or(refusal.RetryAfter, defaultHold))
	case refusal.Status >= 500 && refusal.RetryAfter > 0:
		s.budget.hold(ctx, refusal.RetryAfter)
	}
}

// isTransient reports whether the same request could soon succeed with nobody fixing anything.
func isTransient(err error) bool {
	if refusal, ok := errors.AsType[*ingest.StatusError](err); ok {
		return refusal.Status >= 500 || refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusRequestTimeout
	}
	return !errors.Is(err, apiclient.ErrReplyTooLarge)
}

// withAdvice adds what to check, where the provider's answer points at the configuration.
func withAdvice(err error) error {
	refusal, ok := errors.AsType[*ingest.StatusError](err)
	switch {
	case !ok:
		return err
	case refusal.Status == http.StatusUnauthorized, refusal.Status == http.StatusForbidden:
		return fmt.Errorf("%w: check api.key, and that it may read payments", err)
	case refusal.Status == http.StatusNotFound:
		return fmt.Errorf("%w: it knows no such object, or api.key is of another account or environment", err)
	case refusal.Status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: lower api.per_minute if this goes on", err)
	case refusal.Status/100 == 3:
		return fmt.Errorf("%w: redirects are not followed, so check api.url", err)
	}
	return err
}
