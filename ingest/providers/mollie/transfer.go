package mollie

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// Mollie describes one transfer to the bank both as a payout and as a settlement, and nothing ties the two. A source
// that gains or loses its access token meets its recent transfers again under their other ids. This file finds those.

// sameTransferWithin is how far apart the two descriptions may be dated. It covers a bank's long weekend.
const sameTransferWithin = 5 * 24 * time.Hour

// transfer is what can be compared of a payout and a settlement.
type transfer struct {
	id    string
	money string
	at    time.Time
	// status is in paystate's words.
	status domain.Status
}

func isSettlement(id string) bool { return strings.HasPrefix(id, "stl_") }

func transferOf(item []byte) transfer {
	v, r := payload.Of(item), payload.Optional()
	t := transfer{id: payload.ID(item), at: r.Time("", payload.First(v.Member("settledAt"), v.Member("completedAt"), v.Member("createdAt")))}
	status := v.Member("status").Word()
	t.status = cmp.Or(payoutStatuses[status], settlementStatuses[status])
	if amount := r.SignedDecimal("", v.Member("amount").Member("value")); amount != nil {
		t.money = amount.String() + " " + v.Member("amount").Member("currency").Text()
	}
	return t
}

func transferIn(o domain.Object) transfer {
	t := transfer{id: o.ID, at: o.UpdatedAt, status: o.Status}
	if o.ArrivesAt != nil {
		t.at = *o.ArrivesAt
	}
	if o.Amount != nil && o.Currency != nil {
		t.money = o.Amount.String() + " " + *o.Currency
	}
	return t
}

func (t transfer) stopped() bool { return t.status == domain.Failed || t.status == domain.Canceled }

// nearest gives the closest in time of those that could be this transfer's other description.
func (t transfer) nearest(others []transfer) (best transfer) {
	gap := sameTransferWithin
	for _, other := range others {
		if apart := other.at.Sub(t.at).Abs(); other.money == t.money && isSettlement(other.id) != isSettlement(t.id) && apart < gap {
			best, gap = other, apart
		}
	}
	return best
}

// bookedTransfers are the newest that the source already has.
type bookedTransfers []transfer

func loadTransfers(ctx context.Context, client provider.Client) (booked bookedTransfers, err error) {
	known, err := remote.KnownPayouts(ctx, client)
	for _, o := range known {
		booked = append(booked, transferIn(o))
	}
	return booked, err
}

// mark attaches _booked_as to a payout or a settlement that is already booked under its other id. Of several transfers
// of one amount, the two must each be the other's nearest.
func (b bookedTransfers) mark(ctx context.Context, client provider.Client, body []byte) ([]byte, error) {
	t := transferOf(body)
	// A transfer that failed is tried again for the same amount, and under the failure's id that would never be booked.
	twin := t.nearest(slices.DeleteFunc(slices.Clone(b), func(known transfer) bool { return known.stopped() && !t.stopped() }))
	if twin.id == "" || slices.ContainsFunc(b, func(known transfer) bool { return known.id == t.id }) {
		return body, nil
	}
	rivals := []transfer{t}
	err := walk(ctx, client, collectionOf(t.id), twin.at.AddDate(0, 0, -settlingDays), func(item []byte, _ time.Time) error {
		rivals = append(rivals, transferOf(item))
		return nil
	})
	if err != nil || twin.nearest(rivals).id != t.id {
		return body, err
	}
	id, err := json.Marshal(twin.id)
	return remote.Attach(body, "_booked_as", id), err
}

func collectionOf(transferID string) string {
	if isSettlement(transferID) {
		return settlements
	}
	return payouts
}

func fetchTransfer(ctx context.Context, client provider.Client, id string) ([]byte, error) {
	body, err := remote.Get(ctx, client, collectionOf(id), id)
	if err != nil {
		return nil, err
	}
	booked, err := loadTransfers(ctx, client)
	if err != nil {
		return nil, err
	}
	return booked.mark(ctx, client, body)
}

// walkTransfers is walk for the payouts or the settlements.
func walkTransfers(ctx context.Context, client provider.Client, path string, since time.Time, each func([]byte, time.Time) error) error {
	booked, err := loadTransfers(ctx, client)
	if err != nil {
		return err
	}
	return walk(ctx, client, path, since, func(item []byte, startedAt time.Time) error {
		marked, err := booked.mark(ctx, client, item)
		if err != nil {
			return err
		}
		return each(marked, startedAt)
	})
}
