package outbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/internal/retryafter"
)

const (
	// maxReply bounds a reply's headers, and what is read of its body so that the connection can be used again.
	maxReply     = 64 << 10
	maxErrorText = 300
)

// Result is how an attempt ended.
type Result string

// The results.
const (
	Accepted Result = "accepted"
	// Refused is any answer but a 2xx.
	Refused     Result = "refused"
	TimedOut    Result = "timeout"
	Unreachable Result = "unreachable"
)

// outcome holds nothing of the reply's body or of the URL, which may be secret.
type outcome struct {
	result     Result
	text       string
	retryAfter time.Duration
}

type sender struct {
	url     string
	signers []*webhooks.Webhook
	timeout time.Duration
	client  *http.Client
}

func newSender(d Destination) (*sender, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = d.Concurrency, d.Concurrency
	transport.MaxResponseHeaderBytes, transport.DisableCompression = maxReply, true
	s := &sender{url: d.URL, timeout: d.Timeout, client: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, secret := range d.Secrets {
		signer, err := webhooks.NewWebhook(secret)
		if err != nil {
			return nil, err
		}
		s.signers = append(s.signers, signer)
	}
	return s, nil
}

func (s *sender) request(ctx context.Context, id string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	now, signatures := time.Now(), make([]string, len(s.signers))
	for i, signer := range s.signers {
		if signatures[i], err = signer.Sign(id, now, body); err != nil {
			return nil, err
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "paystate")
	request.Header.Set("Idempotency-Key", id)
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(webhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return request, nil
}

func (s *sender) send(ctx context.Context, id string, body []byte) outcome {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	request, err := s.request(ctx, id, body)
	if err != nil {
		return unreachable(err)
	}
	response, err := s.client.Do(request)
	if errors.Is(err, context.DeadlineExceeded) {
		return outcome{result: TimedOut, text: fmt.Sprintf("no answer within %s", s.timeout)}
	} else if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReply) // the status has decided
	status := response.StatusCode
	if status/100 == 2 {
		return outcome{result: Accepted}
	}
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	if status/100 == 3 {
		text += " (redirects are not followed)"
	}
	return outcome{Refused, text, retryafter.Parse(response.Header.Get("Retry-After"), time.Now(), maxRetryAfter)}
}

func unreachable(err error) outcome {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return outcome{result: Unreachable, text: fmt.Sprintf("%.*s", maxErrorText, err)}
}
