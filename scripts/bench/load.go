package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	connections   = 256
	answerTimeout = 30 * time.Second
)

// load says how deliveries are sent. Each connection has one request in flight.
type load struct {
	addresses   []string
	connections int
	// perSecond, if not 0, paces the deliveries. Latency then counts from when each was due, so a stall is not hidden.
	perSecond int
}

type answer struct {
	status int
	at     time.Time
	took   time.Duration
}

// send gives each delivery's answer.
func (l load) send(ctx context.Context, deliveries []delivery) (answers []answer, began time.Time, err error) {
	answers, began = make([]answer, len(deliveries)), time.Now()
	var taken atomic.Int64
	senders, ctx := errgroup.WithContext(ctx)
	for n := range l.connections {
		senders.Go(func() error {
			conn, err := net.Dial("tcp", l.addresses[n%len(l.addresses)])
			if err != nil {
				return err
			}
			defer conn.Close()
			replies := bufio.NewReader(conn)
			for i := int(taken.Add(1)) - 1; i < len(deliveries) && ctx.Err() == nil; i = int(taken.Add(1)) - 1 {
				due := time.Now()
				if l.perSecond > 0 {
					due = began.Add(time.Duration(i) * time.Second / time.Duration(l.perSecond))
					time.Sleep(time.Until(due))
				}
				status, err := post(conn, replies, deliveries[i])
				if err != nil {
					return err
				}
				answers[i] = answer{status, time.Now(), time.Since(due)}
			}
			return ctx.Err()
		})
	}
	return answers, began, senders.Wait()
}

// sendAccepted fails unless every answer is 200.
func (l load) sendAccepted(ctx context.Context, deliveries []delivery) (answers []answer, began time.Time, err error) {
	answers, began, err = l.send(ctx, deliveries)
	if i := slices.IndexFunc(answers, func(a answer) bool { return a.status != http.StatusOK }); err == nil && i >= 0 {
		err = fmt.Errorf("delivery %d was answered %d", i, answers[i].status)
	}
	return answers, began, err
}

// post writes to the socket itself, since net/http's client would take much of the CPU that is being measured.
func post(conn net.Conn, replies *bufio.Reader, d delivery) (status int, err error) {
	now, scheme := time.Now(), rig.Schemes[d.provider]
	if err := conn.SetDeadline(now.Add(answerTimeout)); err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintf(conn,
		"POST /webhooks/%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n%s: %s\r\nContent-Length: %d\r\n\r\n%s",
		d.provider, scheme.Header, scheme.Sign(d.body, rig.Secret, now), len(d.body), d.body); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(replies, nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, err
}
