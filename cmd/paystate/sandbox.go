package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/sandbox"
)

func sandboxCommand(g *globals) *cobra.Command {
	var listen string
	var simulation sandbox.Simulation
	var settings sandbox.Config
	c := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local stand-in for the providers",
		Long: `Run a local stand-in for the providers of the configuration's sources. It serves their read APIs and sends their signed webhooks.
Point each source's api.url at it. What it sends is booked like anything else, so never aim it at a node that holds real money.`,
		Example: `  paystate sandbox --config paystate.yaml
  paystate sandbox --config paystate.yaml --simulate 1000 --drop 0.3 --repeat 0.1 --shuffle --seed 7`,
		Args: takes(),
	}
	c.Flags().StringVar(&listen, "listen", "127.0.0.1:8090", "the `ADDRESS` of its APIs")
	c.Flags().StringVar(&settings.Target, "target", "", "the `URL` of the webhook port (default from listen in the configuration)")
	c.Flags().Uint64Var(&settings.Seed, "seed", 1, "decides the simulated payments, and which deliveries the faults hit")
	c.Flags().Var((*share)(&settings.Faults.Drop), "drop", "the share of webhooks never sent, such as 0.3 or 30%")
	c.Flags().Var((*share)(&settings.Faults.Repeat), "repeat", "the share of the others sent twice")
	c.Flags().DurationVar(&settings.Faults.Delay, "delay", 0, "how long every delivery is held back")
	c.Flags().BoolVar(&settings.Faults.Shuffle, "shuffle", false, "reorder deliveries")
	c.Flags().IntVar(&settings.PerMinute, "per-minute", 0, "answer 429 beyond this many API requests a minute (0 is no limit)")
	c.Flags().IntVar(&simulation.Count, "simulate", 0, "begin with this many random payments at each source")
	c.Flags().IntVar(&simulation.Subscriptions, "subscriptions", 0, "begin with this many random subscriptions at each Stripe source")
	c.Flags().DurationVar(&simulation.Over, "over", time.Hour, "how far into the past the simulation begins, such as 720h")
	c.Flags().StringVar(&simulation.Currencies, "currencies", "", "the simulation's currencies, such as USD,EUR,JPY")
	c.AddCommand(sandboxKeysCommand())
	c.RunE = func(c *cobra.Command, _ []string) error {
		loaded, err := config.Load(g.configFile(), providers.All())
		if err != nil {
			return err
		}
		settings.Sources, settings.Log = sandboxSources(loaded), newLogger(c.ErrOrStderr(), loaded.Log)
		settings.Target = withScheme(cmp.Or(settings.Target, config.URL(loaded.Listen, loaded.TLS)))
		if settings.AppStores, err = appStoreSources(loaded); err != nil {
			return err
		}
		if len(settings.Sources)+len(settings.AppStores) == 0 {
			return fmt.Errorf("no source has a provider that the sandbox stands in for: %s. For the app stores, run paystate sandbox keys",
				strings.Join(sandbox.Providers(), ", "))
		}
		box, err := sandbox.New(settings)
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", listen)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		out, address := c.OutOrStdout(), config.URL(listener.Addr().String(), config.TLS{})
		terminal.Line(out, "The sandbox is at %s, and sends webhooks to %s. To make a payment:", address, settings.Target)
		if len(settings.Sources) > 0 {
			terminal.Line(out, `  curl -d '{"amount": "25", "order_ref": "ORDER-1"}' %s/control/%s/charges`, address, settings.Sources[0].Name)
		}
		for _, store := range settings.AppStores {
			terminal.Line(out, `  curl -d '{"product": "pro", "user": "user_1"}' %s/control/%s/purchases`, address, store.Name)
		}
		group, ctx := errgroup.WithContext(c.Context())
		group.Go(func() error { return serveSandbox(ctx, box, listener) })
		if simulation.Count != 0 || simulation.Subscriptions != 0 {
			group.Go(func() error { return simulateAll(ctx, out, box, settings.Sources, simulation) })
		}
		if err := group.Wait(); c.Context().Err() == nil {
			return err
		}
		return nil
	}
	return c
}

func sandboxSources(c *config.Config) (sources []sandbox.Source) {
	for _, name := range sourceNames(c) {
		s := c.Sources[name]
		settings := s.Settings()
		if !slices.Contains(sandbox.Providers(), settings.Provider) {
			continue
		}
		source := sandbox.Source{
			Name: name, Provider: settings.Provider, Secret: string(s.Secrets[0]), Currency: settings.Currency,
			OrderKey: settings.OrderKey, Test: settings.Test, Fees: s.Reconcile.Transactions,
		}
		if s.API != nil {
			source.APIKey = string(s.API.Key)
		}
		sources = append(sources, source)
	}
	return sources
}

// serveSandbox answers requests and sends webhooks until ctx ends.
func serveSandbox(ctx context.Context, box *sandbox.Sandbox, listener net.Listener) error {
	server := &http.Server{Handler: box, ReadHeaderTimeout: 5 * time.Second}
	go box.Run(ctx)
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func simulateAll(ctx context.Context, out io.Writer, box *sandbox.Sandbox, sources []sandbox.Source, all sandbox.Simulation) error {
	for _, source := range sources {
		simulation := all
		if source.Provider != "stripe" {
			simulation.Subscriptions = 0
		}
		if simulation.Count == 0 && simulation.Subscriptions == 0 {
			continue
		}
		if err := box.Simulate(ctx, source.Name, simulation); err != nil {
			return fmt.Errorf("--simulate: %w", err)
		}
	}
	sent, err := box.Drain(ctx)
	if err != nil {
		return err
	}
	terminal.Line(out, "Webhooks: %d delivered, %d dropped, %d given up. The sandbox's own books:",
		sent.Delivered, sent.Dropped, sent.GivenUp)
	rows := [][]string{{"SOURCE", "ACCOUNT", "BALANCE"}}
	for _, source := range sources {
		totals, err := box.Totals(source.Name)
		if err != nil {
			return err
		}
		for _, b := range totals.Balances {
			rows = append(rows, []string{source.Name, string(b.Account), b.Balance.String() + " " + b.Currency})
		}
	}
	terminal.Table(out, rows)
	return nil
}

// share is a flag that holds a whole percentage.
type share int

func (*share) Type() string     { return "SHARE" }
func (s *share) String() string { return strconv.Itoa(int(*s)) }

func (s *share) Set(text string) error {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(number, 64)
	if !isPercentage {
		value *= 100
	}
	if whole := math.Round(value); err == nil && whole >= 0 && whole <= 100 && math.Abs(value-whole) < 1e-9 {
		*s = share(whole)
		return nil
	}
	return errors.New("it must be from 0 to 1 in steps of 0.01, or from 0% to 100%")
}
