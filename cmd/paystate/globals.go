package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/projection/view"
)

// globals are the flags that every command takes.
type globals struct{ config, admin string }

func (g *globals) addFlags(root *cobra.Command) {
	root.PersistentFlags().StringVar(&g.config, "config", "", "the configuration `FILE` (default $PAYSTATE_CONFIG, or ./paystate.yaml if there is one)")
	root.PersistentFlags().StringVar(&g.admin, "admin", "",
		"the node's admin `URL` (default $PAYSTATE_ADMIN_URL, or admin.listen); its token is $PAYSTATE_TOKEN")
}

// configFile is empty if the configuration comes from the providers' variables.
func (g *globals) configFile() string {
	const nearby = "paystate.yaml"
	named := cmp.Or(g.config, os.Getenv("PAYSTATE_CONFIG"))
	if _, err := os.Lstat(nearby); named == "" && err == nil {
		return nearby
	}
	return named
}

// run makes a command's function of one that needs a running node.
func (g *globals) run(work func(c *cobra.Command, admin *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		admin, err := g.client(c.ErrOrStderr())
		if err != nil {
			return err
		}
		if source := c.Flag("source"); source != nil && source.Value.String() != "" {
			if err := checkSource(c.Context(), admin, source.Value.String()); err != nil {
				return err
			}
		}
		return work(c, admin, args)
	}
}

// checkSource keeps a misspelt --source from looking like a source with nothing to show. One that is no longer
// configured still has its history.
func checkSource(ctx context.Context, admin *client.Client, name string) error {
	events, eventsErr := client.Get[api.List[view.Event]](ctx, admin, "/v1/events", url.Values{"source": {name}, "limit": {"1"}})
	if eventsErr != nil || len(events.Data) > 0 {
		return nil //nolint:nilerr // the command's own request reports the failure, or waits for the view
	}
	status, err := client.Get[status.Status](ctx, admin, "/v1/status", nil)
	if err != nil {
		return err
	}
	var names []string
	for _, s := range status.Sources {
		names = append(names, s.Name)
	}
	if !slices.Contains(names, name) && name != domain.LiveOrders && name != domain.TestOrders {
		return fmt.Errorf("there is no source %.80q: --source must be one of: %s", name, strings.Join(names, ", "))
	}
	return nil
}

// client outlasts a faulty configuration, as a running node does. It does not guess the address, which could be another node's.
func (g *globals) client(warnings io.Writer) (*client.Client, error) {
	named := cmp.Or(g.admin, os.Getenv("PAYSTATE_ADMIN_URL"))
	c, err := config.LoadAvailable(g.configFile(), providers.All())
	if err != nil && named == "" {
		return nil, fmt.Errorf("%w\nTo reach a running node all the same, add --admin URL, and set PAYSTATE_TOKEN if it has tokens", err)
	} else if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		terminal.Line(warnings, "warning: %s", first)
		c = cmp.Or(c, config.Default())
	}
	admin := &client.Client{
		URL:   withScheme(cmp.Or(named, config.URL(c.Admin.Listen, c.Admin.TLS))),
		Token: cmp.Or(strings.TrimSpace(os.Getenv("PAYSTATE_TOKEN")), firstToken(c, config.RoleWrite), firstToken(c, config.RoleRead)),
	}
	admin.HTTP, err = client.Trusting(c.Admin.TLS)
	return admin, err
}

func withScheme(address string) string {
	if !strings.Contains(address, "://") {
		return "http://" + address
	}
	return address
}

func firstToken(c *config.Config, role config.Word) string {
	for _, t := range c.Admin.Tokens {
		if t.Role == role && t.Token != "" {
			return string(t.Token)
		}
	}
	return ""
}

// sourceFlag adds --source, which the shell completes from the configuration.
func (g *globals) sourceFlag(c *cobra.Command, source *string, usage string) {
	c.Flags().StringVar(source, "source", "", usage)
	cobra.CheckErr(c.RegisterFlagCompletionFunc("source", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		loaded, err := config.LoadAvailable(g.configFile(), providers.All())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return sourceNames(loaded), cobra.ShellCompDirectiveNoFileComp
	}))
}

func sourceNames(c *config.Config) []string { return slices.Sorted(maps.Keys(c.Sources)) }

// pickSource needs no name where there is only one source.
func pickSource(c *config.Config, name string) (string, error) {
	names := sourceNames(c)
	switch {
	case len(names) == 0:
		return "", config.NothingToServe(providers.All())
	case name == "" && len(names) == 1:
		return names[0], nil
	case !slices.Contains(names, name):
		return "", fmt.Errorf("--source must be one of: %s", strings.Join(names, ", "))
	}
	return name, nil
}

func jsonFlag(c *cobra.Command) *bool { return c.Flags().Bool("json", false, "print JSON") }

func newLogger(w io.Writer, c config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.Level}
	if c.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
