package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"
)

const (
	// lanes is how many deliveries are in flight at once. A charge keeps to one lane, and so to its order.
	lanes      = 32
	maxWaiting = 50_000
	// firstRetry doubles with each attempt. Real providers wait for hours.
	firstRetry = time.Second
)

// Deliveries counts what became of webhooks. A repeat counts as another delivery.
type Deliveries struct {
	Waiting   int `json:"waiting"`
	Delivered int `json:"delivered"`
	Dropped   int `json:"dropped"`
	Retried   int `json:"retried"`
	GivenUp   int `json:"given_up"`
	// LastError is why an attempt last failed.
	LastError string `json:"last_error,omitempty"`
}

type delivery struct {
	account  *account
	body     []byte
	due      time.Time
	attempts int
}

type lane struct {
	queue []delivery // by due time, then by arrival
	wake  chan struct{}
}

// courier posts webhooks when they are due, and again if they are not accepted.
type courier struct {
	target string
	client *http.Client
	log    *slog.Logger

	mu     sync.Mutex
	lanes  [lanes]lane
	counts Deliveries
}

func newCourier(target string, log *slog.Logger) *courier {
	c := &courier{target: strings.TrimRight(target, "/"), log: log, client: &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: lanes, IdleConnTimeout: 30 * time.Second},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for i := range c.lanes {
		c.lanes[i].wake = make(chan struct{}, 1)
	}
	return c
}

func (c *courier) tally() Deliveries {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts
}

// post queues a copy of the webhook for each wait.
func (c *courier) post(a *account, lane int, body []byte, now time.Time, waits []time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(waits) == 0 {
		c.counts.Dropped++
	}
	for _, wait := range waits {
		c.counts.Waiting++
		c.lanes[lane%lanes].add(delivery{account: a, body: body, due: now.Add(wait)})
	}
}

func (l *lane) add(d delivery) {
	l.queue = slices.Insert(l.queue, sort.Search(len(l.queue), func(i int) bool { return l.queue[i].due.After(d.due) }), d)
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (c *courier) waitUntilAtMost(ctx context.Context, waiting int) error {
	for c.tally().Waiting > waiting {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%d webhooks still wait for the receiver: %w", c.tally().Waiting, ctx.Err())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (c *courier) run(ctx context.Context) {
	defer c.client.CloseIdleConnections()
	var running sync.WaitGroup
	for i := range c.lanes {
		running.Go(func() {
			for l := &c.lanes[i]; ctx.Err() == nil; {
				d, wait := c.next(l)
				if wait <= 0 {
					c.finish(l, d, c.attempt(ctx, d))
					continue
				}
				select {
				case <-ctx.Done():
				case <-l.wake:
				case <-time.After(wait):
				}
			}
		})
	}
	running.Wait()
}

// next takes the lane's first delivery if it is due, and otherwise says how long to wait.
func (c *courier) next(l *lane) (delivery, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(l.queue) == 0 {
		return delivery{}, time.Hour
	}
	d := l.queue[0]
	wait := time.Until(d.due)
	if wait <= 0 {
		l.queue[0], l.queue = delivery{}, l.queue[1:]
	}
	return d, wait
}

func (c *courier) attempt(ctx context.Context, d delivery) error {
	ctx, cancel := context.WithTimeout(ctx, d.account.provider.patience)
	defer cancel()
	address := c.target + "/webhooks/" + url.PathEscape(d.account.Name)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(d.body))
	if err != nil {
		return err
	}
	scheme := d.account.provider.scheme
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(scheme.Header, scheme.Sign(d.body, d.account.Secret, time.Now()))
	response, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 200))
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d %q", response.StatusCode, bytes.TrimSpace(reply))
	}
	return nil
}

func (c *courier) finish(l *lane, d delivery, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.counts.Waiting--
		c.counts.Delivered++
		return
	}
	if c.counts.LastError != err.Error() {
		c.counts.LastError = err.Error()
		c.log.Warn("a webhook was not accepted", "source", d.account.Name, "error", err)
	}
	d.attempts++
	if d.attempts == d.account.provider.attempts {
		c.counts.Waiting--
		c.counts.GivenUp++
		return
	}
	c.counts.Retried++
	d.due = time.Now().Add(firstRetry << (d.attempts - 1))
	l.add(d)
}
