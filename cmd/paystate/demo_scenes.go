package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/sandbox"
)

// play prints nothing that it has not read from the node.
func (d *demo) play(ctx context.Context) error {
	for i, scene := range []struct {
		title string
		act   func(ctx context.Context, order string) error
	}{
		{"An order of 100 is paid as 60 and 40", d.twoParts},
		{"A customer pays twice, at two providers", d.paidTwice},
		{"Ten copies of one payment arrive at once", d.tenCopies},
		{"The money goes back after the order has shipped", d.refundLater},
		{"A refund arrives before its payment", d.refundFirst},
		{"A customer pays too little", d.klappayPayment(sandbox.Underpay, "80")},
		{"A webhook is forged", d.forgery},
		{"The webhook for a Stripe payment never comes", d.lostWebhook},
		{"Your shop fails when it is first told to ship", d.failingShop},
	} {
		order := fmt.Sprint("ORDER-", 1001+i)
		terminal.Line(d.out, "%s: %s", order, scene.title)
		err := scene.act(ctx, order)
		if err == nil {
			err = d.reportOrder(ctx, order)
		}
		if err != nil {
			return fmt.Errorf("demo: %s: %w", order, err)
		}
	}
	if err := d.playCustomer(ctx); err != nil {
		return err
	}
	return d.reportBooks(ctx)
}

// krokoPayCharge is a webhook about one of an order's charges, which the suffix tells apart.
func krokoPayCharge(order, suffix, event, status string, cents, refundedCents int, at time.Time) []byte {
	return fmt.Appendf(nil, `{"id":"evt_%s_%s","type":"charge.%[2]s","created_at":%q,"data":{"object":{"id":"ch_%[1]s","object":"charge",`+
		`"status":%[4]q,"amount":%d,"amount_refunded":%d,"currency":"BRL","metadata":{"order_id":%q}}}}`,
		strings.TrimPrefix(order, "ORDER-")+suffix, event, at.UTC().Format(time.RFC3339), status, cents, refundedCents, order)
}

// krokoPayment was made a minute ago.
func krokoPayment(order, suffix string, cents int) []byte {
	return krokoPayCharge(order, suffix, "paid", "paid", cents, 0, time.Now().Add(-time.Minute))
}

func (d *demo) postAll(ctx context.Context, bodies ...[]byte) error {
	for _, body := range bodies {
		if _, err := d.post(ctx, body); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) twoParts(ctx context.Context, order string) error {
	price, err := domain.ParseAmount("100")
	if err == nil {
		_, err = d.node.Commands.ExpectOrder(ctx, "shop", "", order, input.Expectation{Amount: price, Currency: "BRL"})
	}
	if err != nil {
		return err
	}
	return d.postAll(ctx, krokoPayment(order, "a", 6000), krokoPayment(order, "b", 4000))
}

func (d *demo) paidTwice(ctx context.Context, order string) error {
	if err := d.klappayPayment(sandbox.Confirm, "0")(ctx, order); err != nil {
		return err
	}
	return d.postAll(ctx, krokoPayment(order, "", 9700))
}

func (d *demo) refundLater(ctx context.Context, order string) error {
	return d.postAll(ctx, krokoPayment(order, "", 49700), krokoPayCharge(order, "", "refunded", "refunded", 49700, 49700, time.Now()))
}

// post signs with the source's secret, unless another is given.
func (d *demo) post(ctx context.Context, body []byte, secret ...string) (answer string, err error) {
	signed, err := d.node.Config().Sources["krokopay"].Sign(body, cmp.Or(secret...))
	if err != nil {
		return "", err
	}
	status, text, err := deliver(ctx, d.api.HTTP, d.node.WebhookURL()+"/webhooks/krokopay", signed)
	return strings.TrimSpace(fmt.Sprint(status, " ", text)), err
}

func (d *demo) tenCopies(ctx context.Context, order string) error {
	body, answers := krokoPayment(order, "", 49700), make([]string, 10)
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
	return d.postAll(ctx, krokoPayCharge(order, "", "refunded", "partially_refunded", 49700, 9700, time.Now()),
		krokoPayment(order, "", 49700))
}

func (d *demo) forgery(ctx context.Context, order string) error {
	answer, err := d.post(ctx, krokoPayment(order, "", 49700), "a guess")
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
		var found query.Order
		if found, err = d.order(ctx, order); found.Paid {
			break
		}
	}
	return err
}
