package export

import (
	"context"
	"io"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type entryRow struct {
	domain.Entry
	Kind     domain.Kind `json:"kind"`
	OrderRef *string     `json:"order_ref"`
}

func (entryRow) columns() []string {
	return []string{"booked_at", "occurred_at", "source", "type", "amount", "currency", "debit", "credit", "order_ref", "kind", "object_id", "event_id", "id"}
}

func (r entryRow) cells() []string {
	var orderRef string
	if r.OrderRef != nil {
		orderRef = *r.OrderRef
	}
	return []string{
		r.BookedAt.Format(time.RFC3339Nano), r.OccurredAt.Format(time.RFC3339Nano), textCell(r.Source), string(r.Type), r.Amount.String(), textCell(r.Currency),
		string(r.Debit), string(r.Credit), textCell(orderRef), string(r.Kind), textCell(r.ObjectID), textCell(r.EventID), r.ID,
	}
}

// Entries writes a range's entries in booking order. A range of booking time that has ended always gives the same bytes.
func Entries(ctx context.Context, w io.Writer, v *view.View, r view.Range, format Format) error {
	knownBy := v.Head().BookedAt.UTC()
	if !r.ProviderTime && !r.To.IsZero() {
		knownBy = r.To.Add(-time.Nanosecond)
	}
	return writeRows(w, format, func(put func(entryRow) error) error {
		return v.EachEntry(ctx, r, func(f domain.Fact) (err error) {
			object := f.Data
			// An order reference can arrive after the payment. One that came after the range ended would change the bytes.
			if object.OrderRef == nil && object.Kind == domain.Charge {
				if object, err = v.ObjectAt(ctx, object.Key(), knownBy); err != nil {
					return err
				}
			}
			return put(entryRow{*f.Entry, object.Kind, object.OrderRef})
		})
	})
}
