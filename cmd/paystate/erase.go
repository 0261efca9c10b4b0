package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/archive"
)

func eraseCommand(g *globals) *cobra.Command {
	var request retention.ErasureRequest
	var history bool
	var replaced string
	c := &cobra.Command{
		Use:   "erase",
		Short: "Remove one person's webhook bodies, and leave the books whole",
		Long: `List the webhook bodies that hold a text, or belong to an order or a customer. With --yes, overwrite them for good.
A match takes every body of its payment or subscription, and the answer says what else belongs to the same customer.
States, the ledger and timelines stay. Earlier backups keep the bodies until they are pruned.`,
		Example: `  paystate erase --containing ana@example.com          # only lists
  paystate erase --containing - --yes < address.txt    # keeps the text out of the shell's history
  paystate erase --customer user_42 --yes              # all their payments, at every provider
  paystate erase --history`,
		Args: takes(),
	}
	c.Flags().StringVar(&request.Containing, "containing", "", "choose by `TEXT` in any letter case; - reads it from standard input")
	c.Flags().StringVar(&request.Order, "order", "", "choose by order `REF`")
	c.Flags().StringVar(&request.Customer, "customer", "", "choose by your user's `ID`, or by a provider's customer id")
	c.Flags().BoolVar(&request.Confirm, "yes", false, "erase, instead of only listing")
	c.Flags().BoolVar(&history, "history", false, "list the erasures so far")
	c.Flags().StringVar(&replaced, "replaced", "", "say that this NATS `SERVER`, which missed a removal, now has a new store")
	c.MarkFlagsOneRequired("containing", "order", "customer", "history", "replaced")
	c.MarkFlagsMutuallyExclusive("containing", "order", "customer", "history", "replaced")
	c.MarkFlagsMutuallyExclusive("yes", "history")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		if history {
			return showErasures(c, node, *asJSON)
		}
		if c.Flags().Changed("replaced") {
			path := client.Path("v1", "erasures", "servers", replaced, "replaced")
			_, err := client.Call[struct{}](c.Context(), node, http.MethodPost, path, nil, nil)
			return err
		}
		plan, err := askToErase(c, node, request)
		if err != nil {
			return err
		}
		if *asJSON {
			return terminal.JSON(c.OutOrStdout(), plan)
		}
		showErasurePlan(c.OutOrStdout(), plan)
		return nil
	})
	return c
}

func askToErase(c *cobra.Command, node *client.Client, request retention.ErasureRequest) (plan retention.ErasurePlan, err error) {
	if request.Containing == "-" {
		text, err := io.ReadAll(io.LimitReader(c.InOrStdin(), 2*limits.Text))
		if err != nil {
			return plan, err
		}
		request.Containing = string(text)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return plan, err
	}
	answer, err := node.Open(c.Context(), http.MethodPost, "/v1/erasures", nil, body)
	if err != nil {
		return plan, err
	}
	defer answer.Close()
	err = json.NewDecoder(answer).Decode(&plan)
	return plan, err
}

func showErasurePlan(out io.Writer, plan retention.ErasurePlan) {
	showErasureEvents(out, plan.Bodies)
	switch n := len(plan.Bodies); {
	case plan.Erasure != nil:
		terminal.Line(out, "Bodies erased: %d. The record is %s. Earlier backups hold them until they are pruned.", n, plan.Erasure.ID)
	case n == 0:
		terminal.Line(out, "No stored body matches.")
	default:
		terminal.Line(out, "Bodies that would be erased: %d. Nothing was changed: add --yes to erase them.", n)
	}
	for _, file := range plan.Damaged {
		terminal.Line(out, "%s was cut out of a damaged store, and may hold a body: delete it once that is mended.", file)
	}
	for _, other := range plan.Others {
		fmt.Fprintln(out)
		terminal.Line(out, "The same customer has these bodies too. To take them, run paystate erase --customer %s", other.Customer)
		showErasureEvents(out, other.Bodies)
	}
	if len(plan.Remains) > 0 {
		fmt.Fprintln(out)
		terminal.Line(out, "The text is also in an id, a reference or a note of these events. That is part of the books, and stays.")
		showErasureEvents(out, plan.Remains)
	}
}

func showErasureEvents(out io.Writer, events []view.Event) {
	if len(events) == 0 {
		return
	}
	rows := [][]string{{"SEQ", "RECEIVED", "SOURCE", "TYPE", "OBJECT", "OUTCOME"}}
	for _, e := range events {
		rows = append(rows, []string{
			terminal.Known(e.Seq), terminal.Time(e.ReceivedAt), e.Source, e.Type, terminal.Known(e.ObjectID), string(e.Outcome),
		})
	}
	terminal.Table(out, rows)
}

func showErasures(c *cobra.Command, node *client.Client, asJSON bool) error {
	erasures, err := client.All[archive.Erasure](c.Context(), node, "/v1/erasures", nil)
	if err != nil {
		return err
	}
	if asJSON {
		return terminal.JSON(c.OutOrStdout(), erasures)
	}
	rows := [][]string{{"ID", "AT", "BY", "CHOSEN BY", "BODIES", "DONE"}}
	for _, e := range erasures {
		rows = append(rows, []string{e.ID, terminal.Time(e.At), e.By, e.Selector, strconv.Itoa(e.Bodies), terminal.YesNo(e.Done)})
	}
	terminal.Table(c.OutOrStdout(), rows)
	return nil
}
