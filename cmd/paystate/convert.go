package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/store/backup"
)

func convertCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "convert",
		Short: "Let a store that forbids deletes erase and expire bodies",
		Long: `Make the events' stream anew so that bodies can be deleted from it, with no node running. Sequences, times and the books stay
as they are. It needs room in data_dir for a backup. If it is cut short, run it again.

A release that cannot erase refuses to start on the converted store.`,
		Example: "  paystate convert --config paystate.yaml",
		Args:    takes(),
		RunE: func(c *cobra.Command, _ []string) error {
			loaded, err := config.LoadStore(g.configFile())
			if err != nil {
				return err
			}
			if err := checkStoreExists(storeOptions(c, loaded), loaded.DataDir); err != nil {
				return err
			}
			return withStoppedStore(c, loaded, func(t backup.Target) error {
				converted, err := backup.Convert(c.Context(), t, filepath.Join(string(loaded.DataDir), "convert.zip"))
				if converted {
					terminal.Line(c.OutOrStdout(), "Converted. Start the nodes: bodies can be erased, and can expire.")
				} else if err == nil {
					terminal.Line(c.OutOrStdout(), "This store allows deletes already. Nothing was changed.")
				}
				return err
			})
		},
	}
}
