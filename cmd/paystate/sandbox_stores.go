package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/ingest/providers/apple"
	"github.com/paystate/paystate/ingest/providers/google"
	"github.com/paystate/paystate/ingest/sandbox/appstore"
)

func sandboxKeysCommand() *cobra.Command {
	var address string
	c := &cobra.Command{
		Use:   "keys DIR",
		Short: "Make keys and a configuration for the sandbox's app stores",
		Long: `Make keys that stand in for Apple's and Google's, and a configuration whose sources apple and google trust them.
Whoever has these files can make purchases at such a source, so never use them on a node that holds real money.`,
		Example: "  paystate sandbox keys stores\n  paystate sandbox --config stores/paystate.yaml",
		Args:    takes("DIR"),
		RunE: func(c *cobra.Command, args []string) error {
			if err := appstore.WriteKeys(args[0], withScheme(address)); err != nil {
				return err
			}
			terminal.Line(c.OutOrStdout(), "Run paystate serve and paystate sandbox, each with --config %s", filepath.Join(args[0], appstore.ConfigFile))
			return nil
		},
	}
	c.Flags().StringVar(&address, "listen", "127.0.0.1:8090", "the `ADDRESS` that the sandbox will have")
	return c
}

// appStoreSources are those that trust test keys. A source that trusts Apple or Google is left out.
func appStoreSources(c *config.Config) (sources []appstore.Source, err error) {
	for _, name := range sourceNames(c) {
		s := c.Sources[name]
		source := appstore.Source{Name: name, Provider: string(s.Provider), Test: s.Settings().Test}
		if s.API != nil {
			source.APIKey = string(s.API.Key)
		}
		if keys, is := s.Keys.(*apple.Keys); is && keys.RootFile != "" {
			signer, err := os.ReadFile(filepath.Join(filepath.Dir(string(keys.RootFile)), appstore.SignerFile))
			if err != nil {
				return nil, fmt.Errorf("source %q needs the files of paystate sandbox keys: %w", name, err)
			}
			source.App, source.AppID, source.Signer = keys.BundleID, keys.AppID, string(signer)
			sources = append(sources, source)
		}
		if keys, is := s.Keys.(*google.Keys); is && keys.Push.KeysURL != "" {
			source.App, source.Audience, source.Email = keys.Package, keys.Push.Audience, keys.Push.Email
			sources = append(sources, source)
		}
	}
	return sources, nil
}
