package main

import (
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/console"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/ingest/providers"
)

func serveCommand(g *globals) *cobra.Command {
	var profile string
	c := &cobra.Command{
		Use:   "serve",
		Short: "Run a node",
		Long: `Run a node. It picks up changes to its configuration, secret files and certificates by itself, or at once on SIGHUP.
SIGTERM drains and exits.

With no configuration file, each of these that is set makes a source named after its provider:
` + config.Variables(providers.All()) + `With an API key, paystate also finds lost webhooks and books fees.
PAYSTATE_ENVIRONMENT=test makes them take test payments instead of live ones.`,
		Example: `  STRIPE_WEBHOOK_SECRET=whsec_... STRIPE_API_KEY=rk_... paystate serve
  paystate serve --config paystate.yaml`,
		Args: takes(),
		RunE: func(c *cobra.Command, _ []string) error {
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			loaded, err := config.Load(g.configFile(), providers.All())
			if err != nil {
				return err
			}
			tuneRuntime(loaded.NATS.URL == "")
			if profile != "" {
				file, err := os.OpenFile(profile, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
				if err != nil {
					return err
				}
				defer file.Close()
				if err := pprof.StartCPUProfile(file); err != nil {
					return err
				}
				defer pprof.StopCPUProfile()
			}
			lines := newLogBuffer(c.ErrOrStderr())
			defer lines.flush()
			log := newLogger(lines, loaded.Log)
			n, err := node.Open(loaded, log)
			if err != nil {
				return err
			}
			for _, name := range sourceNames(loaded) {
				log.Info("source", "name", name, "environment", loaded.Sources[name].Environment, "url", n.WebhookURL()+"/webhooks/"+name)
			}
			go func() {
				for range reloads {
					_ = n.Reload() // the log and the status say why
				}
			}()
			return n.Run(c.Context(), api.Handler(n, console.New(n)))
		},
	}
	c.Flags().StringVar(&profile, "cpu-profile", "", "write a Go CPU profile of the whole run to this new `FILE`")
	return c
}
