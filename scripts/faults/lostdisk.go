package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// loseDisk is a run of its own. It loses deliveries that were answered 200, so the books cannot be checked against those.
	loseDisk = "lose-disk"
	// Each backfill lists a day's events, so a new shop after a few losses keeps the run quick.
	lossesPerShop = 10
	// plantNoPrices leaves out the step of registering prices again.
	plantNoPrices = "prices"
)

var restoredAsOf = regexp.MustCompile(`as of (\S+Z)`)

// disaster is one shop, its node and its provider.
type disaster struct {
	node   *rig.Node
	shop   *shop
	buyers *buyers
	random *rand.Rand
	report *report
}

// loseDisks stops at the first shop that ends wrong.
func loseDisks(ctx context.Context, r *report, b rig.Binaries, dir string, out io.Writer) error {
	random := rand.New(rand.NewPCG(r.seed, 4))
	for left := max(1, r.faults); left > 0 && !r.findings.any(); left -= lossesPerShop {
		d := &disaster{shop: newShop(), random: random, report: r}
		if err := d.run(ctx, b, filepath.Join(dir, fmt.Sprint("shop", left)), min(left, lossesPerShop)); err != nil {
			return err
		}
		fmt.Fprintf(out, "%6.1fs a shop has been checked, after %d lost disks in all\n", r.elapsed(), r.inflicted[loseDisk])
	}
	return nil
}

func (d *disaster) run(ctx context.Context, b rig.Binaries, dir string, losses int) (err error) {
	receiver, address := httptest.NewServer(d.shop), rig.FreeAddress()
	defer receiver.Close()
	d.node, err = rig.NewNode(b, dir, fmt.Sprintf(`
log: {level: warn}
sources:
  stripe: {provider: stripe, secrets: [%s], api: {url: "http://%s", key: the-fault-run, per_minute: 60000}}
backup: {dir: backups, every: 5s, keep: 3}
destinations:
  shop: {url: %q, secret: whsec_%s, types: ["order.*", "subscription.*"], retry: [1s, 1s, 1s, 1s, 1s]}
`, rig.Secret, address, receiver.URL, base64.StdEncoding.EncodeToString(make([]byte, 32))))
	if err != nil {
		return err
	}
	defer d.node.Kill()
	sandbox := &rig.Process{
		LogFile: filepath.Join(dir, "sandbox.log"), Command: []string{b.Paystate, "sandbox", "--config", d.node.ConfigFile(), "--listen", address},
	}
	defer sandbox.Kill()
	d.buyers = &buyers{
		sandbox: address, node: d.node, random: rand.New(rand.NewPCG(d.random.Uint64(), 5)),
		prices: map[string]cents{}, registeredAt: map[string]time.Time{},
	}
	if err := errors.Join(sandbox.Launch(), d.node.Start(ctx)); err != nil {
		return err
	}
	// The shop has registered a price before its first backup. Without one, nothing could tell that it uses prices.
	err = rig.Until(ctx, recovery, func() error {
		_, err := control[struct{}](ctx, address, http.MethodGet, "/deliveries", "")
		return errors.Join(err, d.buyers.register(ctx, "order_0"))
	})
	if err == nil {
		_, err = d.command(ctx, "jobs", "run", "backup")
	}
	if err != nil {
		return err
	}
	if err := d.underLoad(ctx, losses); err != nil {
		return err
	}
	return d.check(ctx)
}

func (d *disaster) underLoad(ctx context.Context, losses int) error {
	group, ctx := errgroup.WithContext(ctx)
	calm := make(chan struct{})
	group.Go(func() error { return d.buyers.run(ctx, calm) })
	group.Go(func() error {
		defer close(calm)
		for range losses {
			if err := d.loseDisk(ctx); err != nil {
				return fmt.Errorf("%s: %w", loseDisk, err)
			}
			d.report.inflicted[loseDisk]++
		}
		return nil
	})
	return group.Wait()
}

func (d *disaster) command(ctx context.Context, args ...string) (string, error) {
	output, status, err := d.node.Run(ctx, args...)
	if err == nil && status != 0 {
		err = fmt.Errorf("paystate %s exited with %d: %s", args, status, output)
	}
	return output, err
}

// loseDisk follows docs/backups.md. One time in four it restores only the last full backup, which loses far more.
// The next loss does not wait for the backfill to end.
func (d *disaster) loseDisk(ctx context.Context) error {
	if err := wait.Sleep(ctx, 200*time.Millisecond+time.Duration(d.random.Int64N(int64(2*time.Second)))); err != nil {
		return err
	}
	d.node.Kill()
	from := "--latest"
	if d.random.IntN(4) == 0 || d.report.plant == plantNoPrices {
		var list struct{ Data []struct{ Address string } }
		output, err := d.command(ctx, "backups", "--json")
		if err = errors.Join(err, json.Unmarshal([]byte(output), &list)); err != nil {
			return err
		}
		from = list.Data[0].Address
	}
	if err := os.RemoveAll(d.node.DataDir()); err != nil {
		return err
	}
	output, err := d.command(ctx, "restore", from)
	if err != nil {
		return err
	}
	var asOf time.Time
	if match := restoredAsOf.FindStringSubmatch(output); match == nil || asOf.UnmarshalText([]byte(match[1])) != nil {
		return fmt.Errorf("the restore does not say how far it reaches: %s", output)
	}
	if err := d.node.Start(ctx); err != nil {
		return err
	}
	if d.report.plant != plantNoPrices {
		if err := d.buyers.registerAgain(ctx, asOf); err != nil {
			return err
		}
	}
	_, err = d.command(ctx, "restore", "--finish")
	return err
}

// check waits for the shop's tables to agree with the provider, with nothing left to send. It asks for no backfill.
func (d *disaster) check(ctx context.Context) error {
	sandbox := d.buyers.sandbox
	charges, chargesErr := control[[]trueCharge](ctx, sandbox, http.MethodGet, "/stripe/charges", "")
	subscriptions, err := control[[]trueSubscription](ctx, sandbox, http.MethodGet, "/stripe/subscriptions", "")
	if err = errors.Join(err, chargesErr); err != nil {
		return err
	}
	var found findings
	err = rig.Until(ctx, recovery, func() error {
		sent, err := control[struct{ Waiting int }](ctx, sandbox, http.MethodGet, "/deliveries", "")
		if err = errors.Join(err, wait.Sleep(ctx, 200*time.Millisecond), d.node.Settle(ctx), awaitShop(ctx, d.node)); err != nil {
			return err
		}
		found = d.shop.compare(d.buyers.prices, charges, subscriptions)
		switch {
		case len(found.doubled) > 0: // waiting takes no shipment back
			return rig.ErrGiveUp
		case sent.Waiting > 0 || found.any():
			return errors.New("the shop does not agree with the provider")
		}
		return nil
	})
	r := d.report
	r.charges, r.orders, r.shipped = r.charges+len(charges), r.orders+len(d.buyers.prices), r.shipped+d.shop.shippedOrders()
	if r.findings = found; err != nil {
		return err
	}
	if err := r.findings.checkShippedOrHeld(ctx, d.node); err != nil {
		return err
	}
	if output, err := d.command(ctx, "verify"); err != nil {
		r.findings.wrong.add("paystate verify", "%q", output[max(0, len(output)-500):])
	}
	return ctx.Err()
}
