package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/projection/view"
)

// play prints nothing that it has not read from the node.
func (d *demo) play(ctx context.Context) error {
	for i, scene := range []struct {
		title string
		act   func(ctx context.Context, order string) error
	}{
		{"Ten copies of one payment arrive at once", d.tenCopies},
		{"A refund arrives before its payment", d.refundFirst},
		{"A customer pays too much", d.klappayPayment(sandbox.Overpay, "20")},
		{"A customer pays too little", d.klappayPayment(sandbox.Underpay, "80")},
		{"A webhook is forged", d.forgery},
		{"The webhook for a Stripe payment never comes", d.lostWebhook},
		{"Your shop fails when it is first told to ship", d.failingShop},
	} {
		order := fmt.Sprint("ORDER-", 1001+i)
		terminal.Line(d.out, "%s: %s", order, scene.title)
		err := scene.act(ctx, order)
		if err == nil {
			err = d.report(ctx, order)
		}
		if err != nil {
			return fmt.Errorf("demo: %s: %w", order, err)
		}
	}
	return d.reportBooks(ctx)
}

func krokoPayCharge(order, event, status string, refundedCents int, at time.Time) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%s_%s","type":"charge.%[2]s","created_at":%q,"data":{"object":{"id":"ch_%[1]s","object":"charge",`+
		`"status":%[4]q,"amount":49700,"amount_refunded":%d,"currency":"BRL","metadata":{"order_id":%q}}}}`,
		strings.TrimPrefix(order, "ORDER-"), event, at.UTC().Format(time.RFC3339), status, refundedCents, order)
}

// post signs with the source's secret, unless another is given.
func (d *demo) post(ctx context.Context, body []byte, secret ...string) (answer string, err error) {
	signed, err := d.server.Node.Config().Sources["krokopay"].Sign(body, cmp.Or(secret...))
	if err != nil {
		return "", err
	}
	status, text, err := deliver(ctx, d.api.HTTP, d.server.WebhookURL()+"/webhooks/krokopay", signed)
	return strings.TrimSpace(fmt.Sprint(status, " ", text)), err
}

func (d *demo) tenCopies(ctx context.Context, order string) error {
	body, answers := krokoPayCharge(order, "paid", "paid", 0, time.Now()), make([]string, 10)
	var copies errgroup.Group
	for i := range answers {
		copies.Go(func() (err error) {
			answers[i], err = d.post(ctx, body)
			return err
		})
	}
	err := copies.Wait()
	terminal.Line(d.out, "  answers  %s", strings.Join(answers, " "))
	return err
}

func (d *demo) refundFirst(ctx context.Context, order string) error {
	if _, err := d.post(ctx, krokoPayCharge(order, "refunded", "partially_refunded", 9700, time.Now())); err != nil {
		return err
	}
	_, err := d.post(ctx, krokoPayCharge(order, "paid", "paid", 0, time.Now().Add(-time.Minute)))
	return err
}

func (d *demo) forgery(ctx context.Context, order string) error {
	answer, err := d.post(ctx, krokoPayCharge(order, "paid", "paid", 0, time.Now()), "a guess")
	terminal.Line(d.out, "  answer   %s", answer)
	return err
}

func (d *demo) klappayPayment(action sandbox.Action, transfer string) func(context.Context, string) error {
	return func(ctx context.Context, order string) error {
		amount, err := domain.ParseAmount(transfer)
		if err != nil {
			return err
		}
		charge, err := d.sandbox.Create("klappay", sandbox.Order{OrderRef: order})
		if err == nil {
			_, err = d.sandbox.Apply("klappay", charge.ID, sandbox.Step{Action: action, Amount: amount})
		}
		if err == nil {
			_, err = d.sandbox.Drain(ctx)
		}
		return err
	}
}

func (d *demo) lostWebhook(ctx context.Context, order string) error {
	charge, err := d.sandbox.Create("stripe", sandbox.Order{OrderRef: order})
	if err == nil {
		err = d.sandbox.SetFaults(sandbox.Faults{Drop: 100})
	}
	if err == nil {
		_, err = d.sandbox.Apply("stripe", charge.ID, sandbox.Step{Action: sandbox.Confirm})
	}
	if err == nil {
		err = d.sandbox.SetFaults(sandbox.Faults{})
	}
	for deadline := time.Now().Add(demoPatience); err == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var found view.Order
		if found, err = client.Get[view.Order](ctx, d.api, client.Path("v1", "orders", order), nil); found.Paid {
			break
		} else if client.IsNotFound(err) {
			err = nil
		}
	}
	return err
}

func (d *demo) report(ctx context.Context, order string) error {
	if err := d.server.Node.Projector.CatchUp(ctx); err != nil {
		return err
	}
	found, err := find(ctx, d.api, "", order)
	if len(found.Objects) == 0 && err == nil {
		terminal.Line(d.out, "  result   nothing is stored")
	}
	for _, s := range found.Objects {
		shipped, err := client.All[domain.Fact](ctx, d.api, "/v1/facts", url.Values{"object_id": {s.Object.ID}, "type": {string(domain.ChargeFulfill)}})
		if err != nil {
			return err
		}
		var events []string
		for _, e := range s.Events {
			events = append(events, fmt.Sprintf("%s (%s)", e.Type, e.Outcome))
		}
		result := []string{string(s.Object.Status)}
		for _, e := range s.Ledger {
			result = append(result, fmt.Sprintf("%s %s %s", e.Type, e.Amount, e.Currency))
		}
		result = append(result, fmt.Sprintf("charge.fulfill x%d", len(shipped)))
		if len(s.Reviews) > 0 {
			result = append(result, "review opened")
		}
		terminal.Line(d.out, "  events   %s", strings.Join(events, ", "))
		terminal.Line(d.out, "  result   %s", strings.Join(result, "; "))
	}
	return err
}

func (d *demo) reportBooks(ctx context.Context) error {
	balances, err := client.All[view.Balance](ctx, d.api, "/v1/balances", nil)
	if err != nil {
		return err
	}
	accounts := []domain.Account{domain.AccountProvider, domain.AccountSales, domain.AccountOwedToPayers, domain.AccountRefunds}
	rows := [][]string{{"Ledger", "provider", "sales", "owed_to_payers", "refunds", "sum"}}
	for len(balances) > 0 {
		row, sum := []string{"  " + balances[0].Source + " " + balances[0].Currency, "0", "0", "0", "0"}, domain.Amount{}
		for first := balances[0]; len(balances) > 0 && balances[0].Source == first.Source && balances[0].Currency == first.Currency; balances = balances[1:] {
			if i := slices.Index(accounts, balances[0].Account); i >= 0 {
				row[i+1] = balances[0].Balance.String()
			}
			sum = sum.Add(balances[0].Balance)
		}
		rows = append(rows, append(row, sum.String()))
	}
	fmt.Fprintln(d.out)
	terminal.Table(d.out, rows)
	return nil
}
