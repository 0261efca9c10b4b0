package finance

import (
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type entryRow struct {
	domain.Entry
	Kind     domain.Kind `json:"kind"`
	OrderRef *string     `json:"order_ref"`
	By       string      `json:"by,omitempty"`
	Note     string      `json:"note,omitempty"`

	BankReference string `json:"bank_reference,omitempty"`
	Estimate      bool   `json:"estimate,omitempty"`
}

func (entryRow) columns() []string {
	return []string{
		"booked_at", "occurred_at", "source", "type", "amount", "currency", "debit", "credit",
		"order_ref", "kind", "object_id", "event_id", "id", "bank_reference", "estimate",
	}
}

func (r entryRow) cells() []string {
	var orderRef string
	if r.OrderRef != nil {
		orderRef = *r.OrderRef
	}
	return []string{
		r.BookedAt.Format(time.RFC3339Nano), r.OccurredAt.Format(time.RFC3339Nano), textCell(r.Source), string(r.Type),
		r.Amount.String(), textCell(r.Currency), string(r.Debit), string(r.Credit),
		textCell(orderRef), string(r.Kind), textCell(r.ObjectID), textCell(r.EventID), r.ID, textCell(r.BankReference),
		strconv.FormatBool(r.Estimate),
	}
}

// writeEntries writes the entries in booking order. A period of booking time that has ended always gives the same bytes.
func (b Books) writeEntries(ctx context.Context, w io.Writer, format Format) error {
	knownBy := b.knownBy()
	return writeRows(w, format, func(put func(entryRow) error) error {
		return b.eachEntry(ctx, func(f domain.Fact) (err error) {
			object := f.Data
			// An order reference or a bank reference can arrive after the money.
			if object.OrderRef == nil && object.Kind == domain.Charge || object.BankReference == "" && object.Kind == domain.Payout {
				if object, err = b.View.ObjectAt(ctx, object.Key(), knownBy); errors.Is(err, view.ErrNotFound) {
					object = f.Data // the charge has since been merged into another
				} else if err != nil {
					return err
				}
			}
			return put(entryRow{*f.Entry, object.Kind, object.OrderRef, object.By, object.Note, object.BankReference, b.estimates(f.Source)})
		})
	})
}
