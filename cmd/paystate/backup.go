package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/store"
)

func backupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:     "backup FILE",
		Short:   "Copy a running node's streams into a new file",
		Long:    "Copy a running node's streams into a new file, and check the copy. It holds raw webhook bodies, so keep it as you keep personal data.",
		Example: "  paystate backup --config paystate.yaml paystate-$(date +%F).zip",
		Args:    takes("FILE"),
		RunE: g.run(func(c *cobra.Command, node *client.Client, args []string) error {
			if args[0] == "-" {
				return errors.New("a backup is checked once it is written, so it cannot go to standard output: name a file")
			}
			return writeNewFile(args[0], func(file *os.File) error {
				answer, err := node.Open(c.Context(), http.MethodPost, "/v1/backup", nil, nil)
				if err != nil {
					return err
				}
				defer answer.Close()
				size, err := io.Copy(file, answer)
				if err != nil {
					return fmt.Errorf("the backup was cut short (the node's log may say why): %w", err)
				}
				backup, err := store.OpenBackup(file.Name())
				if err != nil {
					return err
				}
				terminal.Line(c.OutOrStdout(), "%s: %s, %s, checked.", args[0], terminal.Count(backup.Events(), "event"), humanize.IBytes(uint64(size)))
				return backup.Close()
			})
		}),
	}
}
