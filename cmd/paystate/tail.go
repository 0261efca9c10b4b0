package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/api"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

func tailCommand(g *globals) *cobra.Command {
	var source string
	c := &cobra.Command{
		Use:   "tail",
		Short: "Print facts as they are booked",
		Long:  "Print facts as they are booked, until interrupted. If the node restarts, it goes on where it was.",
		Example: `  paystate tail
  paystate tail --type order.fulfill --json`,
		Args: takes(),
	}
	g.sourceFlag(c, &source, "only those of this source's `NAME`")
	factType := c.Flags().String("type", "", "only those of this `TYPE`, such as order.fulfill")
	fromBeginning := c.Flags().Bool("from-beginning", false, "start with the first fact ever booked")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		query := url.Values{"source": {source}, "type": {strings.ToLower(*factType)}, "limit": {"1000"}}
		if *fromBeginning {
			query.Set("cursor", "0")
		}
		for begun, lost := false, false; ; {
			page, err := client.Get[api.List[domain.Fact]](c.Context(), node, "/v1/tail", query)
			problem, refused := errors.AsType[*client.Problem](err)
			switch {
			case c.Context().Err() != nil:
				return nil
			case err != nil && (!begun || refused && problem.Status < http.StatusInternalServerError):
				return err
			case err != nil:
				if !lost {
					terminal.Line(c.ErrOrStderr(), "Waiting for the node: %s", err)
				}
				lost = true
				time.Sleep(500 * time.Millisecond)
				continue
			case page.NextCursor == nil:
				return errors.New("the node's answer has no next_cursor")
			case !begun || lost:
				terminal.Line(c.ErrOrStderr(), "Following facts. Ctrl-C stops.")
			}
			begun, lost = true, false
			query.Set("cursor", *page.NextCursor)
			for _, fact := range page.Data {
				if !*asJSON {
					printFact(c.OutOrStdout(), fact)
				} else if err := terminal.JSON(c.OutOrStdout(), fact); err != nil {
					return err
				}
			}
		}
	})
	return c
}

func printFact(out io.Writer, f domain.Fact) {
	detail := ""
	switch {
	case f.Entry != nil:
		detail = fmt.Sprintf("  %s %s", f.Entry.Amount, f.Entry.Currency)
	case f.Review != nil:
		detail = "  " + string(f.Review.Reason)
	case f.Data.OrderRef != nil:
		detail = "  " + *f.Data.OrderRef
	}
	terminal.Line(out, "%s  %-25s  %s  %s%s", terminal.Time(f.Timestamp), f.Type, f.Source, f.ObjectID, detail)
}
