package main

import (
	"fmt"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func redateCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "redate",
		Short: "Take what was booked in the future back to now",
		Long: `Give everything that was booked after the present moment that moment as its booking time, after a clock was ahead.
It cannot be undone, so first make sure that the NATS server's clock is not behind.`,
		Example: "  paystate redate --yes",
		Args:    takes(),
	}
	yes := c.Flags().Bool("yes", false, "the clocks are right")
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		if !*yes {
			return fmt.Errorf("it is %s here: if the server's clock is right too, add --yes", terminal.Time(time.Now()))
		}
		redated, err := client.Call[api.Redated](c.Context(), node, http.MethodPost, "/v1/redate", nil, nil)
		if err == nil {
			terminal.Line(c.OutOrStdout(), "The books had reached %s, and are back in the present.", terminal.Time(redated.From))
		}
		return err
	})
	return c
}
