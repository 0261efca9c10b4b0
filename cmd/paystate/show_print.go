package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

func (s *shown) print(out io.Writer) {
	if s.Order != nil {
		printOrder(out, s.Order, s.OrderReviews)
	}
	for i, story := range s.Objects {
		if i > 0 || s.Order != nil {
			fmt.Fprintln(out)
		}
		story.print(out)
	}
	if len(s.Events) > 0 {
		printTimeline(out, s.Events)
	}
	if s.More {
		fmt.Fprintln(out)
		terminal.Line(out, "Only the first %d of each kind are shown. The API and the console list them all.", maxShown)
	}
}

func printOrder(out io.Writer, o *view.Order, reviews []domain.Review) {
	verdict := map[domain.Status]string{
		domain.Pending: "not paid", domain.PartiallyPaid: "partly paid", domain.Paid: "paid", domain.Revoked: "REVOKED",
	}[o.Status]
	if o.PaidTwice {
		verdict = "PAID TWICE"
	}
	if o.Source == domain.TestOrders {
		verdict += ", with test money"
	}
	terminal.Line(out, "Order %s is %s. Attempts: %d.", o.Ref, verdict, o.Attempts)
	if o.Amount != nil {
		terminal.Line(out, "  %s of %s %s is paid", o.AmountPaid, o.Amount, terminal.Known(o.Currency))
	}
	for _, extra := range o.Surplus {
		key := domain.Key{Source: extra.Source, Kind: domain.Charge, ID: extra.ID}
		if slices.ContainsFunc(o.Charges, func(c domain.Object) bool { return c.Key() == key && c.InDispute() }) {
			terminal.Line(out, "  refund nothing of %s at %s until its dispute is decided", extra.ID, extra.Source)
		} else {
			terminal.Line(out, "  refund %s %s from %s at %s", extra.Amount, extra.Currency, extra.ID, extra.Source)
		}
	}
	printReviews(out, reviews)
}

func printReviews(out io.Writer, reviews []domain.Review) {
	for _, r := range reviews {
		terminal.Line(out, "  needs review (%s): %s", r.ID, r.Detail)
	}
}

// describeDetails gives a line for each thing that the object shows beside its money.
func describeDetails(o domain.Object) (lines []string) {
	var parts []string
	for _, field := range [][2]string{
		{"customer", o.CustomerID}, {"invoice", o.InvoiceID}, {"subscription", o.SubscriptionID}, {"paid at", timeOrNothing(o.PaidAt)},
		{"period ends", timeOrNothing(o.CurrentPeriodEnd)}, {"trial ends", timeOrNothing(o.TrialEnd)}, {"ends", timeOrNothing(o.CancelAt)},
		{"arrives", timeOrNothing(o.ArrivesAt)}, {"bank reference", o.BankReference},
		{"category", o.Category}, {"for", o.ChargeID}, {"in payout", o.PayoutID},
	} {
		if field[1] != "" {
			parts = append(parts, field[0]+" "+field[1])
		}
	}
	if len(parts) > 0 {
		lines = append(lines, strings.Join(parts, ", "))
	}
	for _, item := range o.Items {
		lines = append(lines, fmt.Sprintf("%d x %s", item.Quantity, item.Price))
	}
	for _, d := range o.Disputes {
		line := fmt.Sprintf("dispute %s of %s: %s", d.ID, d.Amount, d.Status)
		if d.RespondBy != nil && (d.Status == domain.DisputeOpen || d.Status == domain.DisputeInquiry) {
			line += ", respond by " + terminal.Time(*d.RespondBy)
		}
		lines = append(lines, line)
	}
	if o.InDispute() {
		lines = append(lines, "refund nothing until the dispute is decided, or the payer may get the money twice")
	}
	if len(o.Aliases) > 0 {
		lines = append(lines, "also known as "+strings.Join(o.Aliases, ", "))
	}
	return lines
}

func timeOrNothing(t *time.Time) string {
	if t == nil {
		return ""
	}
	return terminal.Time(*t)
}

func (s story) print(out io.Writer) {
	o := s.Object
	terminal.Line(out, "%s %s at %s: %s", o.Kind, o.ID, o.Source, o.Status)
	terminal.Line(out, "  %s", describeMoney(o))
	for _, line := range describeDetails(o) {
		terminal.Line(out, "  %s", line)
	}
	printReviews(out, s.Reviews)
	fmt.Fprintln(out)
	printTimeline(out, s.Events)
	if len(s.Ledger) > 0 {
		rows := [][]string{{"  BOOKED", "ENTRY", "AMOUNT", "DEBIT", "CREDIT"}}
		for _, e := range s.Ledger {
			rows = append(rows, []string{
				"  " + terminal.Time(e.BookedAt), string(e.Type), e.Amount.String() + " " + e.Currency, string(e.Debit), string(e.Credit),
			})
		}
		fmt.Fprintln(out)
		terminal.Table(out, rows)
	}
}

func describeMoney(o domain.Object) string {
	parts := []string{"amount " + terminal.Known(o.Amount) + " " + terminal.Known(o.Currency)}
	for _, figure := range []struct {
		name   string
		amount *domain.Amount
	}{
		{"paid", o.AmountPaid}, {"received", o.AmountReceived}, {"refunded", o.AmountRefunded}, {"disputed", o.AmountDisputed},
		{"fee", o.Fee}, {"tax", o.Tax},
	} {
		if figure.amount != nil && !figure.amount.IsZero() {
			parts = append(parts, figure.name+" "+figure.amount.String())
		}
	}
	if o.Settlement != nil {
		parts = append(parts, "settlement "+string(*o.Settlement))
	}
	if o.OrderRef != nil {
		parts = append(parts, "order "+*o.OrderRef)
	}
	return strings.Join(parts, ", ")
}

func printTimeline(out io.Writer, events []view.Event) {
	rows := [][]string{{"  RECEIVED", "EVENT", "TYPE", "OUTCOME", "WHY"}}
	for _, e := range events {
		rows = append(rows, []string{"  " + terminal.Time(e.ReceivedAt), e.ID, e.Type, string(e.Outcome), e.Reason})
	}
	terminal.Table(out, rows)
}
