package main

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func reconcileCommand(g *globals) *cobra.Command {
	var source, since string
	var dryRun, noFulfill bool
	c := &cobra.Command{
		Use:   "reconcile",
		Short: "Walk a provider's list, and store what the webhooks missed",
		Long: "Walk a provider's list, and store what the webhooks missed. " +
			"It keeps to the source's request budget, and is safe to run again.",
		Example: `  paystate reconcile --source shop --since 72h --dry-run
  paystate reconcile --source shop --since 2026-01-01 --no-fulfill   # history that was already shipped`,
		Args: takes(),
	}
	g.sourceFlag(c, &source, "the source's `NAME`")
	c.Flags().StringVar(&since, "since", "", "a `TIME` (RFC 3339), a date in UTC, or an age such as 72h or 30d")
	c.Flags().BoolVar(&dryRun, "dry-run", false, "report what is missing, and store nothing")
	c.Flags().BoolVar(&noFulfill, "no-fulfill", false, "keep the payments that it finds from giving order.fulfill or charge.fulfill")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		if source == "" || strings.TrimSpace(since) == "" {
			return errors.New("reconcile needs --source and --since")
		}
		from, err := pastTime(since, time.Now())
		if err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		query := url.Values{
			"since": {from.Format(time.RFC3339Nano)}, "dry_run": {strconv.FormatBool(dryRun)},
			"no_fulfill": {strconv.FormatBool(noFulfill)},
		}
		last, err := runJob(c, node, client.Path("v1", "sources", source, "backfill"), query, *asJSON)
		if r := last.Report; r != nil && !*asJSON {
			fate := "now stored"
			if dryRun {
				fate = "not stored, as this is a dry run"
			}
			terminal.Line(c.OutOrStdout(), "%d listed: %d known, %d missing (%s), %d ignored, %d unreadable.",
				r.Listed, r.Known, r.Missing, fate, r.Ignored, r.Unreadable)
		}
		return err
	})
	return c
}

// pastTime reads a time, a date in UTC, or an age.
func pastTime(text string, now time.Time) (time.Time, error) {
	age := strings.ToLower(strings.TrimSpace(text))
	if count, inDays := strings.CutSuffix(age, "d"); inDays {
		if days, err := strconv.ParseUint(count, 10, 16); err == nil {
			return now.UTC().AddDate(0, 0, -int(days)), nil
		}
	}
	if d, err := time.ParseDuration(age); err == nil && d >= 0 {
		return now.UTC().Add(-d), nil
	}
	t, err := finance.Instant(text, time.UTC)
	if err != nil {
		return t, fmt.Errorf("%w, nor an age like 72h or 30d", err)
	}
	if t.After(now) {
		return t, fmt.Errorf("%s is in the future", terminal.Time(t))
	}
	return t, nil
}
