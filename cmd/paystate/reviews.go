package main

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

func reviewsCommand(g *globals) *cobra.Command {
	c := listReviewsCommand(g, "reviews", "List and resolve what a person must decide")
	c.Example = `  paystate reviews
  paystate reviews accept review_3f9c... --note "The customer paid the rest by bank transfer"
  paystate reviews dismiss review_3f9c... --note "Returned the excess"`
	c.AddCommand(
		listReviewsCommand(g, "list", "List the open reviews"),
		resolveCommand(g, domain.Accept, "Take a short payment as paid, or a doubtful one as a new purchase, so that it ships"),
		resolveCommand(g, domain.Dismiss, "Close a review, and change nothing else"),
	)
	return c
}

func listReviewsCommand(g *globals, use, short string) *cobra.Command {
	var source string
	c := &cobra.Command{Use: use, Short: short, Example: "  paystate reviews list --source shop --resolved", Args: takes()}
	g.sourceFlag(c, &source, "only those of this source's `NAME`")
	resolved := c.Flags().Bool("resolved", false, "list the closed ones, with who, when and why")
	reason := c.Flags().String("reason", "", "only those with this `REASON`, such as paid_twice")
	newest := c.Flags().Bool("newest-first", false, "list first the latest to open, or with --resolved the latest to close")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, admin *client.Client, _ []string) error {
		reviews, err := client.All[domain.Review](c.Context(), admin, "/v1/reviews", url.Values{
			"source": {source}, "reason": {*reason}, "resolved": {strconv.FormatBool(*resolved)}, "newest_first": {strconv.FormatBool(*newest)},
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), reviews)
		case len(reviews) == 0:
			terminal.Line(c.OutOrStdout(), "There are none.")
			return nil
		}
		rows := [][]string{{"ID", "OPENED", "SOURCE", "OBJECT", "REASON", "DETAIL"}}
		for _, r := range reviews {
			r.Detail = query.ReviewText(r)
			if end := r.Resolution; end != nil && end.By != "" {
				r.Detail += fmt.Sprintf(" [%s by %s at %s: %s]", end.Action, end.By, terminal.Time(end.At), end.Note)
			} else if end != nil {
				r.Detail += fmt.Sprintf(" [%s at %s]", end.Action, terminal.Time(end.At))
			}
			rows = append(rows, []string{r.ID, terminal.Time(r.OpenedAt), r.Source, r.ObjectID, string(r.Reason), r.Detail})
		}
		terminal.Table(c.OutOrStdout(), rows)
		return nil
	})
	return c
}

func resolveCommand(g *globals, action domain.Action, short string) *cobra.Command {
	c := &cobra.Command{Use: string(action) + " ID", Short: short, Args: takes("ID")}
	c.Example = fmt.Sprintf(`  paystate reviews %s review_3f9c... --note "Agreed with the customer"`, action)
	note := c.Flags().String("note", "", "why, which is recorded with the token's name and the time")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, admin *client.Client, args []string) error {
		receipt, err := client.Send[operator.Receipt](c.Context(), admin, http.MethodPost,
			client.Path("v1", "reviews", args[0], "resolve"), api.Decision{Action: action, Note: *note})
		if err != nil {
			return err
		}
		return printReceipt(c.OutOrStdout(), receipt, *asJSON)
	})
	return c
}

// printReceipt fails for a command that was stored and changed nothing.
func printReceipt(out io.Writer, receipt operator.Receipt, asJSON bool) error {
	switch {
	case receipt.Outcome != nil && *receipt.Outcome != input.Applied:
		return fmt.Errorf("it is recorded, and had no effect: %s", receipt.Reason)
	case asJSON:
		return terminal.JSON(out, receipt)
	}
	terminal.Line(out, "Recorded as event %s. %s", receipt.EventID, receipt.Reason)
	return nil
}
