package remote

import (
	"context"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// Books is a provider.Client that also knows what its source has stored, as the reconciler's does.
type Books interface {
	// Payouts gives the source's newest payouts.
	Payouts(ctx context.Context) ([]domain.Object, error)
}

// KnownPayouts gives none for a client that has no Books.
func KnownPayouts(ctx context.Context, client provider.Client) ([]domain.Object, error) {
	if books, has := client.(Books); has {
		return books.Payouts(ctx)
	}
	return nil, nil
}

// PayoutContents makes a provider.API's Contents for a provider that lists lines only for a payout that it has fetched.
func PayoutContents(
	fetch func(context.Context, provider.Client, input.Ref) ([]byte, error),
	listLines func(ctx context.Context, client provider.Client, payout []byte, startedAt time.Time, found provider.Found) error,
) func(context.Context, provider.Client, input.Ref, provider.Found) error {
	return func(ctx context.Context, client provider.Client, ref input.Ref, found provider.Found) error {
		if ref.Type != string(domain.Payout) {
			return nil
		}
		startedAt := time.Now()
		payout, err := fetch(ctx, client, ref)
		if err != nil {
			return err
		}
		return listLines(ctx, client, payout, startedAt, found)
	}
}
