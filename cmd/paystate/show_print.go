package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/payers"
	"github.com/paystate/paystate/projection/view"
)

func (s *shown) print(out io.Writer) {
	if s.matches.FoundBy == payers.Card {
		terminal.Line(out, "These were paid with a card that ends in those digits. Many cards do, so check the amount and the date.")
	}
	if s.Order != nil {
		printOrder(out, s.Order)
	}
	for i, customer := range s.Customers {
		if i > 0 || s.Order != nil {
			fmt.Fprintln(out)
		}
		printCustomer(out, customer)
	}
	for i, story := range s.Objects {
		if i > 0 || s.Order != nil || len(s.Customers) > 0 {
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

func printOrder(out io.Writer, o *query.Order) {
	status := map[domain.Status]string{
		domain.Pending: "not paid", domain.PartiallyPaid: "partly paid", domain.Paid: "paid", domain.Revoked: "REVOKED",
	}[o.Status]
	if o.Test {
		status += ", with test money"
	}
	terminal.Line(out, "Order %s is %s. Attempts: %d.", o.Ref, status, o.Attempts)
	printVerdict(out, o.Verdict)
	if o.CustomerRef != "" {
		terminal.Line(out, "  bought by %s", o.CustomerRef)
	}
	for _, hold := range o.Holds {
		terminal.Line(out, "  held as %s", hold.Reason)
	}
	// A verdict spells out only a few.
	for _, share := range o.Shares {
		if !strings.Contains(o.Verdict.Reason+o.Verdict.Advice, share.Advice) && share.Next != query.Keep {
			terminal.Line(out, "  %s", share.Advice)
		}
	}
	printReviews(out, slices.DeleteFunc(slices.Clone(o.Reviews), func(r query.Review) bool { return r.Kind != domain.Order }))
}

func printCustomer(out io.Writer, c query.CustomerStory) {
	money := ""
	if c.Test {
		money = ", with test money"
	}
	terminal.Line(out, "Customer %s is %s%s.", c.ID, c.Status, money)
	printVerdict(out, c.Verdict)
	for _, right := range c.Rights {
		terminal.Line(out, "  %d x %s: %s", right.Quantity, right.Product, right.Why)
	}
	rows := [][]string{{"  KIND", "ID", "SOURCE", "STATUS", "MONEY"}}
	for _, s := range c.Subscriptions {
		rows = append(rows, []string{"  " + string(s.Object.Kind), s.Object.ID, s.Object.Source, strings.ToLower(s.Verdict.Title), describeMoney(s.Object)})
	}
	for _, o := range slices.Concat(c.Orders, c.Charges) {
		rows = append(rows, []string{"  " + string(o.Kind), o.ID, o.Source, describeStatus(o), describeMoney(o)})
	}
	if len(rows) > 1 {
		fmt.Fprintln(out)
		terminal.Table(out, rows)
	}
}

func describeStatus(o domain.Object) string {
	if o.Hold != "" {
		return string(o.Status) + ", held as " + string(o.Hold)
	}
	return string(o.Status)
}

func printVerdict(out io.Writer, v query.Verdict) {
	terminal.Line(out, "  %s. %s", v.Title, v.Reason)
	if v.Advice != "" {
		terminal.Line(out, "  %s", v.Advice)
	}
}

// printReviews leaves out those that cleared by themselves, and the words of a closed one, whose advice no longer holds.
func printReviews(out io.Writer, reviews []query.Review) {
	for _, r := range reviews {
		if end := r.Resolution; end == nil {
			terminal.Line(out, "  needs review (%s): %s", r.ID, r.Text)
		} else if end.Action != domain.Cleared {
			terminal.Line(out, "  %s review %sed by %s at %s: %s", r.Reason, end.Action, end.By, terminal.Time(end.At), end.Note)
		}
	}
}

// describeDetails gives a line for each thing that the object shows beside its money.
func describeDetails(o domain.Object) (lines []string) {
	var parts []string
	for _, field := range [][2]string{
		{"user", o.CustomerRef}, {"customer", o.CustomerID}, {"invoice", o.InvoiceID}, {"subscription", o.SubscriptionID}, {"paid at", timeOrNothing(o.PaidAt)},
		{"period ends", timeOrNothing(o.CurrentPeriodEnd)}, {"trial ends", timeOrNothing(o.TrialEnd)}, {"ends", timeOrNothing(o.CancelAt)},
		{"arrives", timeOrNothing(o.ArrivesAt)}, {"bank reference", o.BankReference}, {"received on", o.ReceivedOn},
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
	terminal.Line(out, "%s %s at %s: %s", o.Kind, o.ID, o.Source, describeStatus(o))
	if s.Verdict != nil {
		printVerdict(out, *s.Verdict)
	}
	terminal.Line(out, "  %s", describeMoney(o))
	for _, line := range describeDetails(o) {
		terminal.Line(out, "  %s", line)
	}
	for _, c := range s.Corrections {
		terminal.Line(out, "  correction of %s by %s: %s", query.Money(c.Amount, c.Currency), c.By, c.Note)
	}
	printReviews(out, s.Story.Reviews)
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
	var parts []string
	for _, figure := range []struct {
		name   string
		amount *domain.Amount
	}{
		{"amount", o.Amount}, {"paid", o.AmountPaid}, {"received", o.AmountReceived}, {"refunded", o.AmountRefunded},
		{"disputed", o.AmountDisputed}, {"fee", o.Fee}, {"tax", o.Tax},
	} {
		if figure.amount != nil && (!figure.amount.IsZero() || figure.name == "amount") {
			parts = append(parts, figure.name+" "+figure.amount.String())
		}
	}
	if len(parts) == 0 {
		parts = append(parts, "amount unknown")
	} else if o.Currency != nil {
		parts[0] += " " + *o.Currency
	}
	if o.Settlement != nil {
		parts = append(parts, "settlement "+string(*o.Settlement))
	}
	if o.OrderRef != nil && o.Kind != domain.Order {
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
