package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/ingest"
)

const (
	requestTimeout = 20 * time.Second
	maxReply       = 16 << 20
	// defaultHold follows a 429 that names no wait.
	defaultHold = 5 * time.Second
)

var errReplyTooLarge = fmt.Errorf("the provider's answer is longer than %d bytes", maxReply)

// client makes a source's requests. No error of its holds the key, the URL or a reply's body.
type client struct {
	endpoint ingest.Endpoint
	key      string
	budget   *budget
	http     *http.Client
	timeout  time.Duration
}

func newClient(s Source, shared Shared) *client {
	return &client{
		endpoint: s.Endpoint, key: s.Key, budget: newBudget(shared, s.Name, s.Endpoint.PerMinute), timeout: requestTimeout,
		http: &http.Client{
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: requestTimeout}).DialContext, ForceAttemptHTTP2: true,
				TLSHandshakeTimeout: requestTimeout, ResponseHeaderTimeout: requestTimeout, MaxResponseHeaderBytes: 64 << 10,
				MaxIdleConnsPerHost: 2 * workers, IdleConnTimeout: 30 * time.Second,
			},
			// A redirect could carry the key elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
}

// open gives the body of a 200. The caller has taken from the budget.
func (c *client) open(ctx context.Context, path string, query url.Values, accept string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(c.endpoint.URL, "/")+path, nil)
	if err != nil {
		return nil, errors.New("api.url is not a URL")
	}
	request.URL.RawQuery = query.Encode()
	for name, value := range c.endpoint.Headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Authorization", "Bearer "+c.key)
	request.Header.Set("Accept", accept)
	request.Header.Set("User-Agent", "paystate")
	response, err := c.http.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return nil, fmt.Errorf("the provider did not answer: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	_ = response.Body.Close()
	refusal := &ingest.StatusError{Status: response.StatusCode, RetryAfter: retryAfter(response.Header.Get("Retry-After"), time.Now())}
	if refusal.Status == http.StatusTooManyRequests {
		c.budget.hold(ctx, cmp.Or(refusal.RetryAfter, defaultHold))
	}
	return nil, refusal
}

func (c *client) get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	reply, err := c.open(ctx, path, query, "application/json")
	if refusal, ok := errors.AsType[*ingest.StatusError](err); ok && refusal.Status >= 500 && refusal.RetryAfter > 0 {
		c.budget.hold(ctx, refusal.RetryAfter)
	}
	if err != nil {
		return nil, err
	}
	defer reply.Close()
	body, err := io.ReadAll(io.LimitReader(reply, maxReply+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the provider's answer broke off: %w", err)
	case len(body) > maxReply:
		return nil, errReplyTooLarge
	}
	return body, nil
}

// retryAfter reads seconds or a date, and gives zero for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, uint64(maxHold/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), maxHold)
	}
	return 0
}

// errand is the ingest.Client of one lookup or one backfill.
type errand struct {
	client   *client
	priority priority
	// retries is how often a request is made again after a failure that may pass.
	retries int

	once sync.Once
	// began is when the first request left, after its wait for the budget.
	began time.Time
}

func (e *errand) Get(ctx context.Context, path string, query url.Values) ([]byte, error) {
	for failures := 1; ; failures++ {
		if err := e.client.budget.take(ctx, e.priority); err != nil {
			return nil, err
		}
		e.once.Do(func() { e.began = time.Now() })
		body, err := e.client.get(ctx, path, query)
		if err == nil || failures > e.retries || !mayPass(err) || !sleep(ctx, backoff(firstRetry/4, failures)) {
			return body, err
		}
	}
}

// mayPass reports whether the same request could soon succeed with nobody mending anything.
func mayPass(err error) bool {
	if refusal, ok := errors.AsType[*ingest.StatusError](err); ok {
		return refusal.Status >= 500 || refusal.Status == http.StatusTooManyRequests || refusal.Status == http.StatusRequestTimeout
	}
	return !errors.Is(err, errReplyTooLarge)
}

// advised adds what to check, where the provider's answer points at the configuration.
func advised(err error) error {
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
