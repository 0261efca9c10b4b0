package api

import (
	"context"
	"net/http"
	"net/url"
	"reflect"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type payoutTransactionsQuery struct {
	ObjectPath
	Paging
}

type payoutFileQuery struct {
	ObjectPath
	Format finance.Format `query:"format" enum:"csv,jsonl" default:"csv"`
}

// NewEntry is an opening balance or a correction.
type NewEntry struct {
	Source     string         `json:"source"`
	Debit      domain.Account `json:"debit"`
	Credit     domain.Account `json:"credit"`
	Amount     domain.Amount  `json:"amount" doc:"A positive decimal in major units."`
	Currency   string         `json:"currency"`
	Note       string         `json:"note" doc:"Why. It is kept with the caller's name."`
	OccurredAt time.Time      `json:"occurred_at,omitzero" doc:"Its provider time. By default the booking time."`
	ObjectID   string         `json:"object_id,omitempty" doc:"What it corrects, so that the tie-out counts it for that object."`
	Opening    bool           `json:"opening,omitempty" doc:"It is what the provider held before its first known transaction."`
}

type entryRequest struct {
	Key  string `header:"Idempotency-Key" required:"true" minLength:"1" maxLength:"200" doc:"A repeat under one key books nothing more."`
	Body NewEntry
}

func (a *api) tieOutRoutes() {
	tieOut := get("tie-out", "/v1/tie-out", "The books beside the provider's transactions")
	stream(a, tieOut, []string{"application/json"}, func(ctx context.Context, in *finance.Choice, out *streamWriter) error {
		books, err := a.node.Finance.BooksFor(ctx, "tie-out", *in)
		if err != nil {
			return err
		}
		t, err := a.node.Finance.TieOut(ctx, books)
		if err != nil {
			return err
		}
		return a.Marshal(out, "application/json", t)
	})
	// It is served as a stream only because it may outlast the server's time for an answer.
	a.OpenAPI().Paths[tieOut.Path].Get.Responses["200"].Content["application/json"].Schema =
		a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[finance.TieOut](), true, "")

	list(a, get("list-payout-transactions", "/v1/payouts/{source}/{id}/transactions", "What a payout carried, oldest first"),
		func(ctx context.Context, v *view.View, in *payoutTransactionsQuery, w view.Window) (view.Page[view.Transaction], error) {
			_, payout, err := a.node.Finance.Payout(ctx, in.Source, in.ID)
			if err != nil {
				return view.Page[view.Transaction]{}, err
			}
			return v.PayoutTransactions(ctx, payout.Source, payout.ID, w)
		})
	stream(a, get("export-payout", "/v1/payouts/{source}/{id}/export", "What a payout carried, as a file"), tableTypes,
		func(ctx context.Context, in *payoutFileQuery, out *streamWriter) error {
			books, payout, err := a.node.Finance.Payout(ctx, in.Source, in.ID)
			if err != nil {
				return err
			}
			attach(out, "payout_"+url.QueryEscape(payout.ID)+"."+string(in.Format), in.Format.MediaType(), "")
			return books.WritePayoutTransactions(ctx, out, in.Format, payout)
		})
	route(a, get("get-payout-contents", "/v1/payouts/{source}/{id}/contents", "A payout's sums, or the balance around it"),
		func(ctx context.Context, in *ObjectPath) (finance.Contents, error) {
			books, payout, err := a.node.Finance.Payout(ctx, in.Source, in.ID)
			if err != nil {
				return finance.Contents{}, err
			}
			return books.Contents(ctx, payout)
		})
	route(a, command(http.MethodPost, "enter", "/v1/ledger/entries", "Book an opening balance or a correction"),
		func(ctx context.Context, in *entryRequest) (finance.EntryReceipt, error) {
			e := in.Body
			return a.node.Finance.Enter(ctx, caller(ctx).Name, e.Source, in.Key, input.ManualEntry{
				Debit: e.Debit, Credit: e.Credit, Amount: e.Amount, Currency: e.Currency, Note: e.Note,
				OccurredAt: e.OccurredAt.UTC(), ObjectID: e.ObjectID, Opening: e.Opening,
			})
		})
}
