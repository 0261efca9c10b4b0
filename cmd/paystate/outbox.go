package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/api"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/projection/outbox"
)

func outboxCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "outbox",
		Short: "See how deliveries to your services stand, and redrive or pause them",
		Example: `  paystate outbox
  paystate outbox list --state dead
  paystate outbox redrive orders --all
  paystate outbox pause orders`,
		Args: takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		destinations, err := client.All[outbox.Status](c.Context(), node, "/v1/destinations", nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), destinations)
		case len(destinations) == 0:
			terminal.Line(c.OutOrStdout(), "The node's configuration has no destinations.")
		default:
			printDestinations(c.OutOrStdout(), destinations)
		}
		return nil
	})
	c.AddCommand(listOutboxCommand(g), redriveCommand(g), removeDestinationCommand(g),
		pauseCommand(g, "pause", "Start no more attempts, on any node", "%s is paused. Its facts wait until it is resumed."),
		pauseCommand(g, "resume", "End a pause", "%s is sending."))
	return c
}

func printDestinations(out io.Writer, destinations []outbox.Status) {
	rows := [][]string{{"DESTINATION", "HOST", "STATE", "WAITING", "RETRYING", "DEAD", "OLDEST UNDELIVERED", "LAST ERROR"}}
	for _, d := range destinations {
		oldest := "none"
		if d.Oldest != nil {
			oldest = terminal.Ago(&d.Oldest.BookedAt)
		}
		row := []string{
			d.Name, d.Host, string(d.Health), fmt.Sprint(d.Waiting), fmt.Sprint(d.Retrying), fmt.Sprint(d.Dead), oldest, cmp.Or(d.LastError, "-"),
		}
		if d.Unknown != "" {
			row = []string{d.Name, d.Host, "?", "?", "?", "?", "?", d.Unknown}
		}
		rows = append(rows, row)
	}
	terminal.Table(out, rows)
}

func listOutboxCommand(g *globals) *cobra.Command {
	c := &cobra.Command{Use: "list", Short: "List the deliveries that are retrying or dead", Args: takes()}
	c.Example = "  paystate outbox list --destination orders --state dead"
	destination := c.Flags().String("destination", "", "only those to this destination's `NAME`")
	state := c.Flags().String("state", "", "only those in this `STATE`: retrying or dead")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		deliveries, err := client.All[outbox.Delivery](c.Context(), node, "/v1/outbox", url.Values{
			"destination": {*destination}, "state": {strings.ToLower(*state)},
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), deliveries)
		case len(deliveries) == 0:
			terminal.Line(c.OutOrStdout(), "There are none.")
			return nil
		}
		rows := [][]string{{"FACT", "DESTINATION", "TYPE", "OBJECT", "STATE", "ATTEMPTS", "DUE", "LAST ERROR"}}
		for _, d := range deliveries {
			due := "-"
			if d.DueAt != nil {
				due = terminal.Time(*d.DueAt)
			}
			rows = append(rows, []string{
				d.FactID, d.Destination, string(d.Type), d.ObjectID, string(d.State), strconv.Itoa(d.Attempts), due, d.LastError,
			})
		}
		terminal.Table(c.OutOrStdout(), rows)
		return nil
	})
	return c
}

func redriveCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "redrive DESTINATION [FACT]",
		Short: "Send one delivery, or all the dead or retrying ones, again under the same key",
		Example: `  paystate outbox redrive orders fact_c04ab6d1...
  paystate outbox redrive orders --all --retrying   # after an outage
  paystate outbox redrive orders --retrying         # and leave the dead ones`,
	}
	all := c.Flags().Bool("all", false, "every dead delivery")
	retrying := c.Flags().Bool("retrying", false, "every retrying delivery")
	asJSON := jsonFlag(c)
	c.Args = func(c *cobra.Command, args []string) error {
		if *all || *retrying {
			return takes("DESTINATION")(c, args)
		}
		// An empty variable in a script must not redrive everything.
		if len(args) == 2 && args[1] == "" {
			args = args[:1]
		}
		return takes("DESTINATION", "FACT or --all")(c, args)
	}
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		path, query := client.Path("v1", "outbox", args[0], "redrive")+client.Path(args[1:]...), url.Values{}
		if *retrying && *all {
			query.Set("retrying", "true")
		} else if *retrying {
			path, query = "/v1/outbox/redrive", url.Values{"destination": args, "state": {string(outbox.Retrying)}}
		}
		answer, err := node.Open(c.Context(), http.MethodPost, path, query, nil)
		if err != nil {
			return err
		}
		defer answer.Close()
		var redriven api.Redriven
		switch err := json.NewDecoder(answer).Decode(&redriven); {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), redriven)
		}
		terminal.Line(c.OutOrStdout(), "Deliveries now due: %d.", redriven.Deliveries)
		return nil
	})
	return c
}

func removeDestinationCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "remove DESTINATION",
		Short: "Forget a destination that no node has in its configuration any more",
		Long: `Delete a destination's consumers and records from NATS. The facts stay in the journal.
A destination that is later given the same name starts afresh.`,
		Example: "  paystate outbox remove old-shop",
		Args:    takes("DESTINATION"),
	}
	discard := c.Flags().Bool("discard", false, "also if it has waiting, retrying or dead deliveries, which are dropped")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		path, query := client.Path("v1", "outbox", args[0], "remove"), url.Values{"discard": {strconv.FormatBool(*discard)}}
		removed, err := client.Call[api.Removed](c.Context(), node, http.MethodPost, path, query, nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), removed)
		}
		terminal.Line(c.OutOrStdout(), "%s is removed. Facts that it had not accepted: %d.", args[0], removed.Undelivered)
		return nil
	})
	return c
}

func pauseCommand(g *globals, verb, short, done string) *cobra.Command {
	c := &cobra.Command{
		Use: verb + " DESTINATION", Short: short, Example: "  paystate outbox " + verb + " orders", Args: takes("DESTINATION"),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		paused, err := client.Call[api.Paused](c.Context(), node, http.MethodPost, client.Path("v1", "outbox", args[0], verb), nil, nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), paused)
		}
		terminal.Line(c.OutOrStdout(), done, args[0])
		return nil
	})
	return c
}
