package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/ingest/sandbox"
)

// demoPatience bounds each of the demo's waits.
const demoPatience = time.Minute

const anyPort = "127.0.0.1:0"

type demoOptions struct {
	listen, adminListen string
	exit                bool
}

func demoCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "demo",
		Short: "Watch a real node take awkward webhooks",
		Long: "Run a real node in a temporary directory, send it signed webhooks over HTTP, and print from its API what became of each.\n" +
			"It then stays up to be explored.",
		Example: `  paystate demo
  paystate demo --admin-listen 127.0.0.1:8081
  paystate demo --exit`,
		Args: takes(),
	}
	var options demoOptions
	c.Flags().BoolVar(&options.exit, "exit", false, "stop once the story is told")
	c.Flags().StringVar(&options.listen, "listen", anyPort, "the `ADDRESS` for webhooks")
	c.Flags().StringVar(&options.adminListen, "admin-listen", anyPort, "the `ADDRESS` of the console and the API")
	c.RunE = func(c *cobra.Command, _ []string) error {
		dir, err := os.MkdirTemp("", "paystate-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := runDemo(c.Context(), c.OutOrStdout(), dir, options); c.Context().Err() == nil {
			return err
		}
		return nil
	}
	return c
}

// demo is a node, and a sandbox that stands in for its providers.
type demo struct {
	out     io.Writer
	node    *node.Node
	api     *client.Client
	sandbox *sandbox.Sandbox
	shop    *demoShop
}

func demoConfig(dir, sandboxURL string, options demoOptions) *config.Config {
	c := config.Default()
	c.Providers = providers.All()
	c.Node, c.DataDir, c.Listen, c.Admin.Listen = "demo", config.Path(dir), options.listen, options.adminListen
	for _, provider := range []config.Word{"krokopay", "klappay", "stripe"} {
		s := c.NewSource(provider, "whsec_demo")
		s.API = &config.API{URL: sandboxURL, Key: config.Secret("demo_" + provider), PerMinute: new(600)}
		c.Sources[string(provider)] = s
	}
	c.Plans = config.Plans{"pro": {demoWebPrice, demoAppProduct}}
	// Nobody would watch a demo for the usual ten minutes.
	stripe := c.Sources["stripe"]
	stripe.Reconcile.After, stripe.Reconcile.Every = 500*time.Millisecond, 250*time.Millisecond
	c.Sources["stripe"] = stripe
	return c
}

func runDemo(ctx context.Context, out io.Writer, dir string, options demoOptions) error {
	sandboxListener, err := net.Listen("tcp", anyPort)
	if err != nil {
		return err
	}
	defer sandboxListener.Close()
	sandboxURL := "http://" + sandboxListener.Addr().String()
	c, d := demoConfig(dir, sandboxURL, options), &demo{out: out, shop: newDemoShop()}
	defer d.shop.Close()
	if host, _, _ := net.SplitHostPort(options.adminListen); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("--admin-listen is %.60q, and must be a loopback address with a port, since the demo has no tokens",
			options.adminListen)
	}
	c.Destinations = d.shop.destinations()
	if c.Sources["apple"], err = demoAppStore(filepath.Join(dir, "app-stores"), sandboxURL); err != nil {
		return err
	}
	appStores, err := appStoreSources(c)
	if err != nil {
		return err
	}
	if d.node, err = node.Open(c, newLogger(os.Stderr, config.Log{Level: slog.LevelError})); err != nil {
		return err
	}
	d.api = &client.Client{URL: d.node.AdminURL(), HTTP: &http.Client{}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return d.node.Run(ctx, api.Handler(d.node, console.New(d.node))) })
	group.Go(func() (err error) {
		defer d.api.HTTP.CloseIdleConnections()
		settings := sandbox.Config{Sources: sandboxSources(c), AppStores: appStores, Target: d.node.WebhookURL(), Seed: 1}
		if d.sandbox, err = sandbox.New(settings); err != nil {
			return err
		}
		group.Go(func() error { return serveSandbox(ctx, d.sandbox, sandboxListener) })
		if err := d.node.AwaitReady(ctx, demoPatience); err != nil {
			return err
		}
		if err := d.play(ctx); err != nil {
			return err
		}
		if options.exit {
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
	terminal.Line(d.out, "The console is at %s. Search it for ORDER-1002, or in another terminal:", d.api.URL)
	terminal.Line(d.out, "  export PAYSTATE_ADMIN_URL=%s", d.api.URL)
	terminal.Line(d.out, "  paystate status")
	terminal.Line(d.out, "  paystate outbox")
	terminal.Line(d.out, "  paystate show ORDER-1002")
	terminal.Line(d.out, "  paystate show %s", demoUser)
	terminal.Line(d.out, "  paystate ledger export --month %s", time.Now().UTC().Format("2006-01"))
	terminal.Line(d.out, `  curl -d '{"count": 200}' %s/control/stripe/simulate`, sandboxURL)
	terminal.Line(d.out, "Ctrl-C stops the demo and deletes its data.")
}
