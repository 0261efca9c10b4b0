// Package client calls a running node's admin API, for the commands.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
)

// callTimeout is for one JSON answer. Streams have none: they end with the command.
const callTimeout = 30 * time.Second

// Client is one node's admin API.
type Client struct {
	URL   string
	Token string
	HTTP  *http.Client
	// Header goes with every request.
	Header http.Header
}

// Problem is the node's refusal.
type Problem struct{ huma.ErrorModel }

func (p *Problem) Error() string {
	text := p.Detail
	for _, cause := range p.Errors {
		text += fmt.Sprintf("; %s: %s", cause.Location, cause.Message)
	}
	if p.Status == http.StatusUnauthorized {
		text = "the node wants one of its admin.tokens: set PAYSTATE_TOKEN, or pass --config and set the variable that admin.tokens names there"
	}
	return text
}

// IsNotFound reports whether the node answered 404.
func IsNotFound(err error) bool {
	p, refused := errors.AsType[*Problem](err)
	return refused && p.Status == http.StatusNotFound
}

// Path joins segments, of which each may hold any text.
func Path(segments ...string) string {
	var path strings.Builder
	for _, s := range segments {
		path.WriteString("/" + strings.ReplaceAll(url.PathEscape(s), ".", "%2E"))
	}
	return path.String()
}

// Open makes a request, and gives the body of a 2xx answer. Empty query values are left out.
func (c *Client) Open(ctx context.Context, method, path string, query url.Values, body []byte) (io.ReadCloser, error) {
	response, err := c.Do(ctx, method, path, query, body)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Do is Open for a caller that also wants the headers.
func (c *Client) Do(ctx context.Context, method, path string, query url.Values, body []byte) (*http.Response, error) {
	given := url.Values{}
	for name := range query {
		if value := query.Get(name); value != "" {
			given.Set(name, value)
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(c.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery = given.Encode()
	maps.Copy(request.Header, c.Header)
	request.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from a node at %s (is paystate serve running? --config or --admin names another): %w",
			request.URL.Host, errors.Unwrap(err))
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	defer response.Body.Close()
	problem := &Problem{}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(problem) != nil || problem.Detail == "" {
		return nil, fmt.Errorf("%s answered %s, and seems not to be a node's admin port", request.URL.Host, response.Status)
	}
	return nil, problem
}

// Call makes a request whose answer is one JSON value.
func Call[Out any](ctx context.Context, c *Client, method, path string, query url.Values, body []byte) (out Out, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := c.Open(ctx, method, path, query, body)
	if err != nil {
		return out, err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(&out); err != nil {
		return out, fmt.Errorf("read the answer to %s %s: %w", method, path, err)
	}
	return out, nil
}

// Get is Call for a GET.
func Get[Out any](ctx context.Context, c *Client, path string, query url.Values) (Out, error) {
	return Call[Out](ctx, c, http.MethodGet, path, query, nil)
}

// Send is Call with a JSON body.
func Send[Out, In any](ctx context.Context, c *Client, method, path string, in In) (Out, error) {
	return SendTo[Out](ctx, c, method, path, nil, in)
}

// SendTo is Send with a query.
func SendTo[Out, In any](ctx context.Context, c *Client, method, path string, query url.Values, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return Call[Out](ctx, c, method, path, query, body)
}

// All fetches every page of a list.
func All[T any](ctx context.Context, c *Client, path string, filter url.Values) ([]T, error) {
	query, items := url.Values{"limit": {"1000"}}, []T{}
	for name := range filter {
		query[name] = filter[name]
	}
	for {
		page, err := Get[api.List[T]](ctx, c, path, query)
		items = append(items, page.Data...)
		if err != nil || page.NextCursor == nil {
			return items, err
		}
		query.Set("cursor", *page.NextCursor)
	}
}

// Job starts a long job, calls each for every line but the last, and gives the last.
func (c *Client) Job(ctx context.Context, path string, query url.Values, each func(api.JobLine)) (api.JobLine, error) {
	answer, err := c.Open(ctx, http.MethodPost, path, query, nil)
	if err != nil {
		return api.JobLine{}, err
	}
	defer answer.Close()
	for lines := json.NewDecoder(answer); ; {
		var line api.JobLine
		switch err := lines.Decode(&line); {
		case err != nil:
			return line, fmt.Errorf("the node stopped answering before it had finished: %w", err)
		case line.Error != "":
			return line, errors.New(line.Error)
		case line.Done:
			return line, nil
		}
		each(line)
	}
}
