// Command faults injures a running paystate under load, and checks its books. docs/reliability.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

type options struct {
	seed               uint64
	faults, deliveries int
	limit              time.Duration
	embedded, keep     bool
	only, plant        string
}

func parse(args []string) (o options, err error) {
	flags := flag.NewFlagSet("faults", flag.ExitOnError)
	flags.Uint64Var(&o.seed, "seed", 1, "decides the payments, their order and the faults")
	flags.IntVar(&o.faults, "faults", -1, "how many faults; the first ones are one of each kind, and -1 stops there")
	flags.IntVar(&o.deliveries, "deliveries", 10_000, "the fewest deliveries to be answered 200")
	flags.DurationVar(&o.limit, "limit", 30*time.Minute, "fail if the run takes longer")
	flags.BoolVar(&o.embedded, "embedded", false, "one node with its embedded server, instead of three nodes on three servers")
	flags.BoolVar(&o.keep, "keep", false, "keep the logs and stores of a run that passes, as those of one that fails are")
	flags.StringVar(&o.only, "only", "", "inflict only this `kind` of fault, named as in the report; lose-disk is run only this way")
	flags.StringVar(&o.plant, "plant", "", "`loss`, double or, with lose-disk, prices: plant one, which must fail the run")
	switch err := flags.Parse(args); {
	case err != nil:
		return o, err
	case flags.NArg() > 0:
		return o, fmt.Errorf("%q is not a flag", flags.Arg(0))
	case o.faults < -1 || o.deliveries < 1 || o.limit <= 0:
		return o, errors.New("-deliveries and -limit must be positive, and -faults at least -1")
	case o.only == loseDisk && o.plant != "" && o.plant != plantNoPrices:
		return o, fmt.Errorf("-plant is %q, and with %s must be %s", o.plant, loseDisk, plantNoPrices)
	case o.only == loseDisk:
		return o, nil
	case o.plant != "" && o.plant != plantLoss && o.plant != plantDouble:
		return o, fmt.Errorf("-plant is %q, and must be %s or %s", o.plant, plantLoss, plantDouble)
	}
	_, err = o.kinds()
	return o, err
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := buildAndRun(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func buildAndRun(ctx context.Context, args []string, out io.Writer) error {
	o, err := parse(args)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "paystate-faults")
	if err != nil {
		return err
	}
	binaries, err := rig.Build(dir)
	if err == nil {
		var r *report
		r, err = run(ctx, o, binaries, dir, out)
		r.print(out)
	}
	if err != nil || o.keep {
		fmt.Fprintln(out, "Logs and stores are kept in", dir)
		return err
	}
	return os.RemoveAll(dir)
}
