package api

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/finance/statement"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

type statementRequest struct {
	bank.Options
	w http.ResponseWriter
	r *http.Request
}

// Resolve keeps the request, whose body is a file with limits of its own.
func (s *statementRequest) Resolve(call huma.Context) []error {
	s.r, s.w = humago.Unwrap(call)
	return nil
}

func (s *statementRequest) file() ([]byte, error) {
	tooLarge := refusal.New(refusal.Invalid, "%s", statement.ErrTooLarge)
	if s.r.ContentLength > limits.StatementBytes {
		return nil, tooLarge
	}
	control, now := http.NewResponseController(s.w), time.Now()
	_, _ = control.SetReadDeadline(now.Add(limits.StatementWait)), control.SetWriteDeadline(now.Add(limits.StatementWait)) // or the server's own hold
	data, err := io.ReadAll(http.MaxBytesReader(s.w, s.r.Body, limits.StatementBytes))
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return nil, tooLarge
	} else if err != nil {
		return nil, refusal.New(refusal.Invalid, "the file did not arrive whole: %s", err)
	}
	return data, nil
}

// BankChoice names the line that a payout is.
type BankChoice struct {
	Line string `json:"line" minLength:"1" doc:"A line's id or, for a payout that arrived with another amount, a date such as 2026-11-03."`
}

type matchRequest struct {
	ObjectPath
	Body BankChoice
}

type unmatchRequest struct {
	ObjectPath
	Line string `query:"line" doc:"A doubtful line that the payout is not. By default the line that it is matched with."`
}

func (a *api) bankRoutes() {
	upload := post("import-statement", "/v1/bank/statements", "Compare a bank statement with the payouts")
	upload.RequestBody = &huma.RequestBody{
		Description: "A camt.053, MT940, OFX or CSV file of up to 128 MiB.",
		Content:     map[string]*huma.MediaType{"application/octet-stream": {}},
	}
	route(a, upload, func(ctx context.Context, in *statementRequest) (bank.Import, error) {
		data, err := in.file()
		if err != nil {
			return bank.Import{}, err
		}
		return a.node.Finance.ImportStatement(ctx, caller(ctx).Name, data, in.Options)
	})
	route(a, get("get-bank", "/v1/bank", "How the payouts stand against the bank's statements"),
		func(ctx context.Context, _ *struct{}) (bank.Overview, error) { return a.node.Finance.Bank(ctx) })

	const path = "/v1/payouts/{source}/{id}/match"
	route(a, huma.Operation{OperationID: "match-payout", Method: http.MethodPut, Path: path, Summary: "Say which bank line a payout is"},
		func(ctx context.Context, in *matchRequest) (domain.Object, error) {
			return a.payoutAfter(ctx, in.ObjectPath, a.node.Finance.MatchPayout(ctx, caller(ctx).Name, in.Source, in.ID, in.Body.Line))
		})
	route(a, huma.Operation{OperationID: "unmatch-payout", Method: http.MethodDelete, Path: path, Summary: "Undo a match, or rule a line out"},
		func(ctx context.Context, in *unmatchRequest) (domain.Object, error) {
			return a.payoutAfter(ctx, in.ObjectPath, a.node.Finance.UnmatchPayout(ctx, caller(ctx).Name, in.Source, in.ID, in.Line))
		})
}

func (a *api) payoutAfter(ctx context.Context, at ObjectPath, err error) (domain.Object, error) {
	if err != nil {
		return domain.Object{}, err
	}
	_, payout, err := a.node.Finance.Payout(ctx, at.Source, at.ID)
	return payout, err
}
