package main

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
)

func init() {
	register(groupLook, grantCommand)
	register(groupLook, linkCommand)
}

func grantCommand(g *globals) *cobra.Command {
	var source string
	c := &cobra.Command{
		Use:   "grant USER PRODUCT",
		Short: "Give a user access by hand, or withdraw that",
		Long:  "Give a user access by hand. PRODUCT is a plan's name, or a provider's price or product id. Nothing is booked.",
		Example: `  paystate grant user_7 pro --until 2027-02-01 --note "Goodwill after the outage"
  paystate grant user_7 pro --withdraw`,
		Args: takes("USER", "PRODUCT"),
	}
	until := c.Flags().String("until", "", "the UTC date or `TIME` at which the access ends (default never)")
	note := c.Flags().String("note", "", "why, which is repeated in the customer's facts")
	withdraw := c.Flags().Bool("withdraw", false, "end an earlier grant now")
	c.MarkFlagsMutuallyExclusive("until", "withdraw")
	g.sourceFlag(c, &source, "`@test` for a test customer")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		grant, method := api.Grant{Note: *note}, http.MethodPut
		if end, err := finance.Instant(*until, time.UTC); err != nil {
			return fmt.Errorf("--until: %w", err)
		} else if !end.IsZero() {
			grant.Until = &end
		}
		if *withdraw {
			method = http.MethodDelete
		}
		path := client.Path("v1", "customers", args[0], "grants", args[1])
		receipt, err := client.SendTo[operator.Receipt](c.Context(), node, method, path, url.Values{"source": {source}}, grant)
		if err != nil {
			return err
		}
		return printReceipt(c.OutOrStdout(), receipt, *asJSON)
	})
	return c
}

func linkCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:     "link USER SOURCE CUSTOMER_ID",
		Short:   "Say which of your users a provider's customer is",
		Example: "  paystate link user_7 stripe cus_R4x9",
		Args:    takes("USER", "SOURCE", "CUSTOMER_ID"),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		path := client.Path("v1", "customers", args[0], "links", args[1], args[2])
		receipt, err := client.Call[operator.Receipt](c.Context(), node, http.MethodPut, path, nil, nil)
		if err != nil {
			return err
		}
		return printReceipt(c.OutOrStdout(), receipt, *asJSON)
	})
	return c
}
