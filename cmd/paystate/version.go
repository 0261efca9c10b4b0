package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/build"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func addVersion(root *cobra.Command) {
	root.Version = build.Version()
	c := &cobra.Command{Use: "version", Short: "Print the version", Args: takes()}
	asJSON := jsonFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		v := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{build.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		if *asJSON {
			return terminal.JSON(c.OutOrStdout(), v)
		}
		terminal.Line(c.OutOrStdout(), "paystate %s (%s, %s)", v.Version, v.Go, v.Platform)
		return nil
	}
	root.AddCommand(c)
}
