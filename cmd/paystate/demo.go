package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/server"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/sandbox"
)

// demoPatience bounds each of the demo's waits.
const demoPatience = time.Minute

func demoCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "demo",
		Short: "Watch a real node take awkward webhooks",
		Long:  "Run a real node in a temporary directory, send it signed webhooks over HTTP, and print from its API what became of each. It then stays up to be explored.",
		Example: `  paystate demo
  paystate demo --exit`,
		Args: takes(),
	}
	exit := c.Flags().Bool("exit", false, "stop once the story is told")
	c.RunE = func(c *cobra.Command, _ []string) error {
		dir, err := os.MkdirTemp("", "paystate-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := runDemo(c.Context(), c.OutOrStdout(), dir, *exit); c.Context().Err() == nil {
			return err
		}
		return nil
	}
	return c
}

// demo is a node, and a sandbox that stands in for its providers.
type demo struct {
	out     io.Writer
	server  *server.Server
	api     *client.Client
	sandbox *sandbox.Sandbox
	shop    *demoShop
}

func demoConfig(dir, sandboxURL string) *config.Config {
	c := config.Default()
	c.Node, c.DataDir, c.Listen, c.Admin.Listen = "demo", config.Path(dir), "127.0.0.1:0", "127.0.0.1:0"
	for _, provider := range []config.Word{"krokopay", "klappay", "stripe"} {
		s := config.NewSource(provider, "whsec_demo")
		s.API = &config.API{URL: sandboxURL, Key: config.Secret("demo_" + provider), PerMinute: new(600)}
		c.Sources[string(provider)] = s
	}
	// Nobody would watch a demo for the usual ten minutes.
	stripe := c.Sources["stripe"]
	stripe.Reconcile.After, stripe.Reconcile.Every = 500*time.Millisecond, 250*time.Millisecond
	c.Sources["stripe"] = stripe
	return c
}

func runDemo(ctx context.Context, out io.Writer, dir string, exit bool) error {
	sandboxListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer sandboxListener.Close()
	sandboxURL := "http://" + sandboxListener.Addr().String()
	c, d := demoConfig(dir, sandboxURL), &demo{out: out, shop: newDemoShop()}
	defer d.shop.Close()
	c.Destinations = d.shop.destinations()
	if d.server, err = server.Open(c, newLogger(os.Stderr, config.Log{Level: slog.LevelError})); err != nil {
		return err
	}
	d.api = &client.Client{URL: d.server.AdminURL(), HTTP: &http.Client{}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.server.Run(ctx) })
	group.Go(func() (err error) {
		defer d.api.HTTP.CloseIdleConnections()
		if d.sandbox, err = sandbox.New(sandbox.Config{Sources: sandboxSources(c), Target: d.server.WebhookURL(), Seed: 1}); err != nil {
			return err
		}
		group.Go(func() error { return serveSandbox(ctx, d.sandbox, sandboxListener) })
		if err := d.server.Node.AwaitReady(ctx, demoPatience); err != nil {
			return err
		}
		if err := d.play(ctx); err != nil {
			return err
		}
		if exit {
			stop()
		} else {
			d.invite(sandboxURL)
		}
		return nil
	})
	return group.Wait()
}

func (d *demo) invite(sandboxURL string) {
	fmt.Fprintln(d.out)
	terminal.Line(d.out, "The console is at %s. Search it for ORDER-1004, or in another terminal:", d.api.URL)
	terminal.Line(d.out, "  export PAYSTATE_ADMIN_URL=%s", d.api.URL)
	terminal.Line(d.out, "  paystate status")
	terminal.Line(d.out, "  paystate outbox")
	terminal.Line(d.out, "  paystate show ORDER-1004")
	terminal.Line(d.out, "  paystate ledger export --month %s", time.Now().UTC().Format("2006-01"))
	terminal.Line(d.out, `  curl -d '{"count": 200}' %s/control/stripe/simulate`, sandboxURL)
	terminal.Line(d.out, "Ctrl-C stops the demo and deletes its data.")
}
