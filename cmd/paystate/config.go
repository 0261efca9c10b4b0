package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/store/backup/vault"
	"github.com/paystate/paystate/store/streams"
)

type checkedSource struct {
	Name        string      `json:"name"`
	Provider    config.Word `json:"provider"`
	Environment config.Word `json:"environment"`
	Secrets     int         `json:"secrets"`
	Reconciles  bool        `json:"reconciles"`
	URL         string      `json:"url"`
}

func configCommand(g *globals) *cobra.Command {
	check := &cobra.Command{
		Use:     "check",
		Short:   "Check a configuration as serve would, and start nothing",
		Example: "  paystate config check --config paystate.yaml",
		Args:    takes(),
	}
	asJSON := jsonFlag(check)
	check.RunE = func(c *cobra.Command, _ []string) error {
		loaded, err := config.Load(g.configFile(), providers.All())
		if err != nil {
			return err
		}
		var checked struct {
			Sources []checkedSource `json:"sources"`
		}
		rows := [][]string{{"SOURCE", "PROVIDER", "ENVIRONMENT", "RECONCILES", "WEBHOOK URL"}}
		for _, name := range sourceNames(loaded) {
			s := loaded.Sources[name]
			address := config.URL(loaded.Listen, loaded.TLS) + "/webhooks/" + name
			checked.Sources = append(checked.Sources, checkedSource{name, s.Provider, s.Environment, len(s.Secrets), s.API != nil, address})
			rows = append(rows, []string{name, string(s.Provider), string(s.Environment), terminal.YesNo(s.API != nil), address})
		}
		if *asJSON {
			return terminal.JSON(c.OutOrStdout(), checked)
		}
		terminal.Line(c.OutOrStdout(), "The configuration is valid.")
		terminal.Table(c.OutOrStdout(), rows)
		terminal.Line(c.OutOrStdout(), "%s", describeBackups(loaded))
		return nil
	}
	return parent("config", "Check a configuration", check)
}

func describeBackups(c *config.Config) string {
	if c.Backup == nil {
		return "There is no backup. Set backup.dir or backup.s3."
	}
	v, err := vault.Open(c.Backup.Location(), streams.Namespace(c.NATS.Namespace))
	if err != nil {
		return "Backups will fail: " + err.Error()
	}
	full := "No full backup is scheduled"
	if c.Backup.Every > 0 {
		full = fmt.Sprintf("A full backup goes there every %s, and %d are kept", terminal.Duration(c.Backup.Every), c.Backup.Keep)
	}
	return fmt.Sprintf("New events are copied to %s. %s. That place has not been tried.", v.Address(), full)
}
