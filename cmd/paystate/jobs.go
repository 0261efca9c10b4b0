package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/api"
	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

func jobsCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:     "jobs",
		Short:   "List the scheduled backups, verifies and backfills, or run one now",
		Example: "  paystate jobs\n  paystate jobs run backup",
		Args:    takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = g.run(func(c *cobra.Command, node *client.Client, _ []string) error {
		all, err := client.All[jobs.JobStatus](c.Context(), node, "/v1/jobs", nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return terminal.JSON(c.OutOrStdout(), api.List[jobs.JobStatus]{Data: append([]jobs.JobStatus{}, all...)})
		case len(all) == 0:
			terminal.Line(c.OutOrStdout(), "No job is scheduled. Set backup, verify.every or a source's api.key.")
		default:
			terminal.Table(c.OutOrStdout(), jobRows(all))
		}
		return nil
	})
	c.AddCommand(runJobCommand(g))
	return c
}

func jobRows(all []jobs.JobStatus) [][]string {
	rows := [][]string{{"JOB", "EVERY", "LAST SUCCESS", "NEXT", "LAST RESULT"}}
	for _, j := range all {
		success, next, result := "never", terminal.Time(j.DueAt), cmp.Or(j.Result, "-")
		if !j.SucceededAt.IsZero() {
			success = terminal.Ago(&j.SucceededAt)
		}
		if j.Running {
			next = "running on " + j.Node
		}
		if j.Error != "" {
			result = "FAILED: " + j.Error
		}
		rows = append(rows, []string{j.Name, terminal.Duration(time.Duration(j.EverySeconds) * time.Second), success, next, result})
	}
	return rows
}

func runJobCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "run JOB",
		Short: "Run a scheduled job now, and wait for its result",
		Long: "Run a scheduled job now, and wait for its result. The job goes on if this command is stopped.\n" +
			"The exit status is 1 if it fails.",
		Example: "  paystate jobs run backup\n  paystate jobs run backfill.shop",
		Args:    takes("JOB"),
		RunE: g.run(func(c *cobra.Command, node *client.Client, args []string) error {
			asked, err := client.Call[jobs.JobStatus](c.Context(), node, http.MethodPost, client.Path("v1", "jobs", args[0], "run"), nil, nil)
			if err != nil {
				return err
			}
			ended, err := awaitRun(c.Context(), node, asked)
			if err != nil {
				return err
			}
			if ended.Error != "" {
				return fmt.Errorf("%s failed on %s: %s", ended.Name, ended.Node, ended.Error)
			}
			terminal.Line(c.OutOrStdout(), "%s succeeded: %s.", ended.Name, ended.Result)
			return nil
		}),
	}
}

// awaitRun waits for the end of a run that began after the request.
func awaitRun(ctx context.Context, node *client.Client, asked jobs.JobStatus) (jobs.JobStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*limits.JobRun)
	defer cancel()
	for wait.Sleep(ctx, limits.JobCheckEvery/4) == nil {
		all, err := client.All[jobs.JobStatus](ctx, node, "/v1/jobs", nil)
		if err != nil {
			return asked, err
		}
		i := slices.IndexFunc(all, func(j jobs.JobStatus) bool { return j.Name == asked.Name })
		if i < 0 {
			return asked, fmt.Errorf("%s is no longer scheduled", asked.Name)
		}
		// If a later run has begun, the record still has the outcome of the one before it.
		if j := all[i]; j.Runs > asked.Runs+1 || j.Runs > asked.Runs && !j.Running {
			return j, nil
		}
	}
	return asked, fmt.Errorf("%s has not ended, and paystate jobs shows how it stands: %w", asked.Name, ctx.Err())
}
