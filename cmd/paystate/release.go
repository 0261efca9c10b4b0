package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

func init() { register(groupLook, releaseCommand) }

// release is one run of the command.
type release struct {
	source, note   string
	hold, from, to string
	charge, dryRun bool

	node *client.Client
	out  io.Writer
}

func releaseCommand(g *globals) *cobra.Command {
	var r release
	c := &cobra.Command{
		Use:   "release ORDER",
		Short: "Ship an order that is paid and held",
		Long: "Lift every hold of one order, which then gives order.fulfill. With --hold in place of the order, release all " +
			"that are held for that reason alone. A release cannot be undone.",
		Example: `  paystate release ORDER-1042 --note "The old system never sent it"
  paystate release --hold before_start --from 2026-11-01 --dry-run
  paystate release pi_3QxK --charge --source stripe --note "Checked by hand"`,
		Args: r.checkArguments,
	}
	c.Flags().StringVar(&r.note, "note", "", "why, which is recorded with the token's name and the time")
	c.Flags().StringVar(&r.hold, "hold", "", fmt.Sprintf("release all that are held for this `REASON`, one of %s", domain.Holds()))
	c.Flags().StringVar(&r.from, "from", "", "with --hold: only those paid from this UTC date or `TIME` on")
	c.Flags().StringVar(&r.to, "to", "", "with --hold: only those paid before this UTC date or `TIME`")
	c.Flags().BoolVar(&r.charge, "charge", false, "release charges instead, for a shop that ships on charge.fulfill")
	c.Flags().BoolVar(&r.dryRun, "dry-run", false, "say what would ship, and release nothing")
	g.sourceFlag(c, &r.source, "@test for test orders, or with --charge the source's `NAME`")
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, args []string) error {
		r.node, r.out = node, c.OutOrStdout()
		if r.hold != "" {
			return r.many(c.Context())
		}
		return r.one(c.Context(), args[0])
	})
	return c
}

func (r *release) checkArguments(c *cobra.Command, args []string) error {
	switch {
	case r.hold != "" && len(args) > 0:
		return errors.New("give an ORDER or --hold, not both")
	case r.hold != "" && !slices.Contains(domain.Holds(), domain.Hold(r.hold)):
		return fmt.Errorf("--hold is %.40q, and must be one of %s", r.hold, domain.Holds())
	case r.hold == "" && r.from+r.to != "":
		return errors.New("--from and --to need --hold")
	case r.charge && r.source == "":
		return errors.New("--charge needs --source")
	case r.hold == "" && len(args) != 1:
		return takes("ORDER")(c, args)
	case strings.TrimSpace(r.note) == "" && !r.dryRun:
		return errors.New("a release needs --note, to say why")
	}
	return nil
}

// path gives the route of an order or a charge, or of something under it.
func (r *release) path(source, id string, more ...string) (string, url.Values) {
	if r.charge {
		return client.Path(append([]string{"v1", "charges", source, id}, more...)...), nil
	}
	return client.Path(append([]string{"v1", "orders", id}, more...)...), url.Values{"source": {source}}
}

func (r *release) holds(ctx context.Context, source, id string) (reasons []string, err error) {
	path, of := r.path(source, id)
	if r.charge {
		path += "/story"
	}
	story, err := client.Get[struct{ Holds []query.Hold }](ctx, r.node, path, of)
	for _, hold := range story.Holds {
		reasons = append(reasons, string(hold.Reason))
	}
	return reasons, err
}

func (r *release) send(ctx context.Context, source, id string) (operator.Receipt, error) {
	path, of := r.path(source, id, "release")
	return client.SendTo[operator.Receipt](ctx, r.node, http.MethodPost, path, of, api.Release{Note: r.note})
}

func (r *release) one(ctx context.Context, id string) error {
	if !r.dryRun {
		receipt, err := r.send(ctx, r.source, id)
		if err != nil {
			return err
		}
		return printReceipt(r.out, receipt, false)
	}
	holds, err := r.holds(ctx, r.source, id)
	switch {
	case err != nil:
		return err
	case len(holds) == 0:
		return fmt.Errorf("%.80q has no hold to lift", id)
	}
	terminal.Line(r.out, "%s is held as %s, and would ship. Nothing was released.", id, strings.Join(holds, " and "))
	return nil
}

func (r *release) many(ctx context.Context) error {
	kind, filter := domain.Order, url.Values{"hold": {r.hold}, "source": {r.source}}
	if r.charge {
		kind = domain.Charge
	}
	if err := setPeriod(filter, r.from, r.to); err != nil {
		return err
	}
	held, err := client.All[domain.Object](ctx, r.node, client.Path("v1", kind.Plural()), filter)
	if err != nil {
		return err
	}
	released := 0
	for _, o := range held {
		outcome, counts, err := r.releaseAlone(ctx, o)
		if err != nil {
			return fmt.Errorf("%d were released, and then %.80q failed (it is safe to run this again): %w", released, o.ID, err)
		}
		if counts {
			released++
		}
		terminal.Line(r.out, "%s at %s, %s: %s", o.ID, o.Source, query.Money(cmp.Or(o.AmountPaid, o.Amount), o.Currency), outcome)
	}
	if r.dryRun {
		terminal.Line(r.out, "%d of %d would ship. Nothing was released.", released, len(held))
	} else {
		terminal.Line(r.out, "Released %d of %d.", released, len(held))
	}
	return nil
}

// releaseAlone passes over what has a further hold, such as a check for fraud, since a release would lift that too.
func (r *release) releaseAlone(ctx context.Context, o domain.Object) (outcome string, released bool, err error) {
	holds, err := r.holds(ctx, o.Source, o.ID)
	switch {
	case err != nil:
		return "", false, err
	case len(holds) == 0:
		return "no longer held", false, nil
	case !slices.Equal(holds, []string{r.hold}):
		return "left, since it is held as " + strings.Join(holds, " and "), false, nil
	case r.dryRun:
		return "would ship", true, nil
	}
	receipt, err := r.send(ctx, o.Source, o.ID)
	if receipt.Outcome != nil && *receipt.Outcome != input.Applied {
		return "left. " + receipt.Reason, false, err
	}
	return "released", true, err
}
