package main

import (
	"fmt"
	"net/url"
	"strconv"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/audit"
)

const rememberedFindings = 10_000

// runJob shows progress on standard error, and what the job finds on standard output. It gives the job's last line.
func runJob(c *cobra.Command, node *client.Client, path string, query url.Values, asJSON bool) (api.JobLine, error) {
	out, progress := c.OutOrStdout(), terminal.NewProgress(c.ErrOrStderr())
	// Findings are judged against the books from before they are booked, so several events about one payment can read alike.
	printed, err := lru.New[string, struct{}](rememberedFindings)
	if err != nil {
		return api.JobLine{}, err
	}
	last, err := node.Job(c.Context(), path, query, func(line api.JobLine) {
		if p := line.Progress; p != nil {
			progress.Step(p.Stage, p.Done, p.Total)
			return
		}
		if line.Report != nil && line.Finding == nil {
			progress.Say("listed", strconv.Itoa(line.Report.Listed))
			return
		}
		progress.Clear()
		switch d, f := line.Difference, line.Finding; {
		case asJSON:
			_ = terminal.JSON(out, line) // the last line's write reports a failure
		case d != nil:
			terminal.Line(out, "%s", differenceText(*d))
		case f != nil:
			text := fmt.Sprintf("%s %s: %s: %s", f.Kind, f.ObjectID, f.Outcome, f.Reason)
			if repeat, _ := printed.ContainsOrAdd(text, struct{}{}); !repeat && f.Outcome != input.Stale {
				terminal.Line(out, "%s", text)
			}
		default:
			terminal.Line(out, "%s", line.Note)
		}
	})
	progress.Clear()
	if err == nil && asJSON {
		err = terminal.JSON(out, last)
	}
	return last, err
}

func differenceText(d audit.Difference) string {
	if d.ObjectID == "" {
		return fmt.Sprintf("%s: %s", d.Place, d.Detail)
	}
	return fmt.Sprintf("%s: %s %s %s: %s", d.Place, d.Source, d.Kind, d.ObjectID, d.Detail)
}
