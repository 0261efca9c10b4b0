package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

func statusCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:   "status",
		Short: "Say how a node stands",
		Long:  "Say how a node stands. The exit status is 1 if it has a problem or does not answer. A warning alone leaves it 0.",
		Example: `  paystate status
  PAYSTATE_TOKEN=... paystate status --admin https://paystate-2.internal:8081 --json`,
		Args: takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, admin *client.Client, _ []string) error {
		s, err := client.Get[status.Status](c.Context(), admin, "/v1/status", nil)
		if err != nil {
			return err
		}
		if *asJSON {
			err = terminal.JSON(c.OutOrStdout(), s)
		} else {
			printStatus(c.OutOrStdout(), s)
		}
		return cmp.Or(err, failIf(!s.Healthy))
	})
	return c
}

func printStatus(out io.Writer, s status.Status) {
	verdict := "healthy"
	if !s.Healthy {
		verdict = "UNWELL"
	}
	terminal.Line(out, "%s is %s (paystate %s)", s.Node, verdict, s.Version)
	for _, problem := range s.Problems {
		terminal.Line(out, "  problem: %s", problem)
	}
	for _, warning := range s.Warnings {
		terminal.Line(out, "  warning: %s", warning)
	}
	fmt.Fprintln(out)
	lines := [][]string{
		{"NATS", describeNATS(s.NATS)},
		{"Disk", humanize.IBytes(s.Disk.FreeBytes) + " free of " + humanize.IBytes(s.Disk.TotalBytes)},
		{"Projecting", describeProjection(s.Projection)},
		{"Events", fmt.Sprintf("%s stored, %s pending, lag %s", terminal.Known(s.Events),
			terminal.Known(s.Pending), time.Duration(s.LagMillis)*time.Millisecond)},
		{"Open reviews", strconv.FormatInt(s.OpenReviews, 10)},
	}
	for _, part := range s.Parts {
		lines = append(lines, []string{part.Name, part.Text})
	}
	terminal.Table(out, lines)
	fmt.Fprintln(out)
	rows := [][]string{{"SOURCE", "PROVIDER", "STATE", "LAST ACCEPTED", "REFUSED BY THIS NODE", "RECONCILIATION"}}
	for _, source := range s.Sources {
		rows = append(rows, []string{
			source.Name, source.Provider, string(source.Health), terminal.Ago(source.LastAcceptedAt),
			describeRefusals(source), describeReconciliation(source),
		})
	}
	terminal.Table(out, rows)
	if len(s.Destinations) > 0 {
		fmt.Fprintln(out)
		printDestinations(out, s.Destinations)
	}
}

func describeNATS(n status.NATSStatus) string {
	if n.Server == "" {
		return "not connected"
	}
	text := fmt.Sprintf("%s %s, %d replicas", n.Server, n.Version, n.Replicas)
	if n.Embedded {
		text = "embedded " + n.Version
	}
	text += ", sync confirmed: " + terminal.YesNo(n.SyncConfirmed) + ", " + humanize.IBytes(n.BytesUsed) + " used"
	if n.BytesLimit > 0 {
		text += " of " + humanize.IBytes(n.BytesLimit)
	}
	return text
}

func describeProjection(p status.ProjectionStatus) string {
	switch {
	case p.Here:
		return "this node"
	case p.Node == "":
		return "no node has committed yet"
	}
	return p.Node + " made the last commit"
}

func describeRefusals(s status.SourceStatus) string {
	var counts []string
	for _, reason := range slices.Sorted(maps.Keys(s.Refusals)) {
		counts = append(counts, fmt.Sprintf("%d %s (%s)", s.Refusals[reason], reason, terminal.Ago(new(s.RefusedAt[reason]))))
	}
	return cmp.Or(strings.Join(counts, ", "), "none")
}

func describeReconciliation(s status.SourceStatus) string {
	r := s.Reconciliation
	if r == nil {
		return "off"
	}
	text := fmt.Sprintf("%d open, %d lookups, %d failed, %d fixes", r.Open, r.Lookups, r.Failures, s.Fixes)
	if !r.TransactionsUntil.IsZero() {
		text += ", transactions until " + terminal.Time(r.TransactionsUntil)
	}
	return text
}
