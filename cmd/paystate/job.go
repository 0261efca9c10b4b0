package main

import (
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

// runJob shows progress on standard error, and what the job finds on standard output. It gives the job's last line.
func runJob(c *cobra.Command, node *client.Client, path string, query url.Values, asJSON bool) (api.JobLine, error) {
	out, progress := c.OutOrStdout(), terminal.NewProgress(c.ErrOrStderr())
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
		case d != nil && d.ObjectID != "":
			terminal.Line(out, "%s: %s %s %s: %s", d.Place, d.Source, d.Kind, d.ObjectID, d.Detail)
		case d != nil:
			terminal.Line(out, "%s: %s", d.Place, d.Detail)
		case f != nil:
			terminal.Line(out, "%s %s: %s: %s", f.Kind, f.ObjectID, f.Outcome, f.Reason)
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
