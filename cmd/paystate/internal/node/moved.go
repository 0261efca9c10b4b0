package node

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
)

// These names have moved. They stay until their users have followed.
type (
	Status       status.Status
	SourceStatus = status.SourceStatus
	SourceHealth = status.SourceHealth
	Report       = status.Report
	Receipt      = operator.Receipt
	Ground       = refusal.Kind
	Refusal      = refusal.Error
	sample       struct{}
)

const (
	Invalid, NotFound, Conflict, Unavailable, Gone               = refusal.Invalid, refusal.NotFound, refusal.Conflict, refusal.Unavailable, refusal.Gone
	Refusing, WrongEnvironment, LookupsFailing, UnreadableEvents = status.Refusing, status.WrongEnvironment, status.LookupsFailing, status.UnreadableEvents
	HealthUnknown, Untried, Silent, Receiving                    = status.HealthUnknown, status.Untried, status.Silent, status.Receiving
)

var Refuse, HTTPStatus = refusal.New, refusal.HTTPStatus

func (sample) gauge(string, string, float64, prometheus.Labels) {}
func (sample) counter(string, string, int64, prometheus.Labels) {}
func (sample) flag(string, string, bool, prometheus.Labels)     {}
func (s *Status) problem(f string, a ...any)                    { s.Problems = append(s.Problems, fmt.Sprintf(f, a...)) }
func (s *Status) warn(f string, a ...any)                       { s.Warnings = append(s.Warnings, fmt.Sprintf(f, a...)) }
func count[N int | int64 | uint64](n N, one, several string) string {
	return status.Count(n, one, several)
}
func (n *Node) Status(ctx context.Context) Status         { return Status(n.Monitor.Status(ctx)) }
func (n *Node) Metrics() http.Handler                     { return n.Monitor.Metrics() }
func (n *Node) AddPart(check status.Check)                { n.Monitor.Add(check) }
func (n *Node) source(name string) (config.Source, error) { return n.Commands.Source(name) }
func (n *Node) command(ctx context.Context, source string, _ input.Settings, c input.Command) (Receipt, error) {
	return n.Commands.Append(ctx, source, c)
}
func (n *Node) Expect(ctx context.Context, by, source, id string, e input.Expectation) (Receipt, error) {
	return n.Commands.Expect(ctx, by, source, id, e)
}
func (n *Node) ExpectOrder(ctx context.Context, by, source, id string, e input.Expectation) (Receipt, error) {
	return n.Commands.ExpectOrder(ctx, by, source, id, e)
}
func (n *Node) Refresh(ctx context.Context, by, source, id string) (Receipt, error) {
	return n.Commands.Refresh(ctx, by, source, id)
}
func (n *Node) Resolve(ctx context.Context, by, id string, action domain.Action, note, cause string) (Receipt, error) {
	return n.Commands.Resolve(ctx, by, id, action, note, cause)
}
func (n *Node) Verify(ctx context.Context, o audit.Observer) (audit.Summary, error) {
	return n.Maintenance.Verify(ctx, o)
}
func (n *Node) Replay(ctx context.Context, repair bool, how audit.Repairs, o audit.Observer) (audit.Summary, error) {
	return n.Maintenance.Replay(ctx, repair, how, o)
}
func (n *Node) Redate(ctx context.Context, by string) (time.Time, error) {
	return n.Maintenance.Redate(ctx, by)
}

func (n *Node) View(ctx context.Context) (*view.View, error)   { return n.Query.View(ctx) }
func (n *Node) Orders(ctx context.Context) (*view.View, error) { return n.Query.Orders(ctx) }
func (n *Node) Books(ctx context.Context, r view.Range) (*view.View, error) {
	return n.Query.Books(ctx, r)
}
func (n *Node) Body(ctx context.Context, seq uint64) ([]byte, error) { return n.Query.Body(ctx, seq) }
