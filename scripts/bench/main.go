// Bench measures paystate beside a hand-written PostgreSQL handler and a receiver that stores nothing.
// README.md gives the method, and docs/performance.md the figures.
//
//	go run ./scripts/bench [flags] [measure...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/paystate/paystate/internal/pgtest"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// bench is one run's settings and scratch space.
type bench struct {
	binaries        rig.Binaries
	dir             string
	charges, rounds int
	history         int
	released        string         // an earlier release's binary
	postgres        *pgtest.Server // started when first needed
}

type measure struct {
	name, about string
	run         func(*bench, context.Context) error
}

var measures = []measure{
	{"throughput", "deliveries a second until the last is readable", (*bench).throughput},
	{"release", "the same beside the binary of -released", (*bench).release},
	{"plain", "the same with orders off, which is the baseline's own work", (*bench).plain},
	{"repeats", "the same with 90% repeats", (*bench).repeats},
	{"large", "the same with 4 KB bodies", (*bench).large},
	{"cluster", "the same on three nodes and three replicas", (*bench).cluster},
	{"checkout", "Stripe Checkout payments a second until a destination has the last order.fulfill", (*bench).checkout},
	{"latency", "time to the 200, and from it to a subscriber, at 1,000 deliveries a second", (*bench).latency},
	{"rebuild", "replay and verify against the live rate, and disk bytes per charge", (*bench).rebuild},
	{"upgrade", "the upgrade of what -released stored, then verify and a repair", (*bench).upgrade},
	{"restore", "the time of a backup, and of its restore", (*bench).restore},
	{"expiry", "disk bytes per Stripe payment, before and after its bodies expire", (*bench).expiry},
	{"overload", "ten times more than a node can take", (*bench).overload},
	{"profile", "write a node's CPU profile under the first measure's load to cpu.pprof", (*bench).profile},
	{"growth", "a node with a tenth of -history against one with all of it, in turn", (*bench).growth},
}

func main() {
	b := &bench{}
	flag.IntVar(&b.charges, "charges", 20_000, "charges in a round, with three events each")
	flag.IntVar(&b.rounds, "rounds", 3, "rounds, of which the median is reported")
	flag.IntVar(&b.history, "history", 1_000_000, "charges at the end of growth, and in upgrade")
	flag.StringVar(&b.released, "released", "", "the binary of an earlier release, for release and upgrade")
	flag.StringVar(&b.binaries.Paystate, "paystate", "", "measure this binary instead of building one")
	listen := flag.String("rival", "", "used by the benchmark itself: be the baseline or the ceiling at this address")
	dsn := flag.String("dsn", "", "with -rival, the baseline's database")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] [measure...]\n\nThe measures, of which the first is the default:")
		for _, m := range measures {
			fmt.Fprintf(os.Stderr, "  %-11s %s\n", m.name, m.about)
		}
		fmt.Fprintln(os.Stderr)
		flag.PrintDefaults()
	}
	flag.Parse()
	var err error
	if *listen != "" {
		err = serveRival(*listen, *dsn)
	} else {
		err = b.run(flag.Args())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	if b.charges < 1 || b.rounds < 1 || b.history < 10 {
		return fmt.Errorf("-charges and -rounds must be at least 1, and -history at least 10")
	}
	chosen := measures[:1]
	if len(names) > 0 {
		chosen = nil
	}
	for _, name := range names {
		i := slices.IndexFunc(measures, func(m measure) bool { return m.name == name })
		if i < 0 {
			return fmt.Errorf("there is no measure %q: -help lists them", name)
		}
		chosen = append(chosen, measures[i])
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.dir, err = os.MkdirTemp("", "paystate-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	defer func() { b.postgres.Remove() }()
	given := b.binaries.Paystate
	if b.binaries, err = rig.Build(filepath.Join(b.dir, "bin")); err != nil {
		return err
	} else if given != "" {
		b.binaries.Paystate = given
	}
	for _, m := range chosen {
		fmt.Printf("%s: %s\n", m.name, m.about)
		if err := m.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}
