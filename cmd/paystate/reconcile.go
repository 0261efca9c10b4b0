package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/limits"
)

func reconcileCommand(g *globals) *cobra.Command {
	var source, since, file string
	var dryRun, noFulfill bool
	c := &cobra.Command{
		Use:   "reconcile",
		Short: "Walk a provider's list, and store what the webhooks missed",
		Long: "Walk a provider's list, and store what the webhooks missed. " +
			"It keeps to the source's request budget, and is safe to run again.\n" +
			"Payments from before the source started are booked, and held instead of shipped.",
		Example: `  paystate reconcile --source shop --since 72h --dry-run
  paystate reconcile --source shop --since 2026-01-01   # history is booked, and does not ship
  paystate reconcile --source adyen --file settlement_detail_report_batch_7.csv`,
		Args: takes(),
	}
	g.sourceFlag(c, &source, "the source's `NAME`")
	c.Flags().StringVar(&since, "since", "", "a `TIME` (RFC 3339), a date in UTC, or an age such as 72h or 30d")
	c.Flags().StringVar(&file, "file", "", "a provider's report `FILE` to read in place of its list")
	c.Flags().BoolVar(&dryRun, "dry-run", false, "report what is missing, and store nothing")
	c.Flags().BoolVar(&noFulfill, "no-fulfill", false, "hold every payment that it finds, even one from after the source started")
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		if source == "" || (strings.TrimSpace(since) == "") == (file == "") {
			return errors.New("reconcile needs --source, and either --since or --file")
		}
		query := url.Values{"dry_run": {strconv.FormatBool(dryRun)}, "no_fulfill": {strconv.FormatBool(noFulfill)}}
		var last api.JobLine
		var err error
		if file != "" {
			last, err = importReport(c, node, source, file, query, *asJSON)
		} else {
			last, err = backfill(c, node, source, since, query, *asJSON)
		}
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

func backfill(c *cobra.Command, node *client.Client, source, since string, query url.Values, asJSON bool) (api.JobLine, error) {
	from, err := pastTime(since, time.Now())
	if err != nil {
		return api.JobLine{}, fmt.Errorf("--since: %w", err)
	}
	query.Set("since", from.Format(time.RFC3339Nano))
	return runJob(c, node, client.Path("v1", "sources", source, "backfill"), query, asJSON)
}

func importReport(c *cobra.Command, node *client.Client, source, file string, query url.Values, asJSON bool) (last api.JobLine, err error) {
	if info, err := os.Stat(file); err == nil && info.Size() > limits.ReportFile {
		return last, fmt.Errorf("--file: a report may have %d MiB at most", limits.ReportFile>>20)
	}
	body, err := os.ReadFile(file)
	if err != nil {
		return last, fmt.Errorf("--file: %w", err)
	}
	answer, err := node.Open(c.Context(), http.MethodPost, client.Path("v1", "sources", source, "reports"), query, body)
	if err != nil {
		return last, err
	}
	defer answer.Close()
	if err = json.NewDecoder(answer).Decode(&last); err == nil && asJSON {
		err = terminal.JSON(c.OutOrStdout(), last)
	}
	return last, err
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
