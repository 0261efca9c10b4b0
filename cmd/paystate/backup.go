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
	"github.com/paystate/paystate/internal/backup"
)

func backupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running node's streams into a new file",
		Long: `Copy a running node's streams into a new file, and check the copy. It holds raw webhook bodies, so keep it as you keep personal data.
If the store is damaged, the file has all that could be read, and the command says what is missing and exits 1.`,
		Example: "  paystate backup --config paystate.yaml paystate-$(date +%F).zip",
		Args:    takes("FILE"),
		RunE: g.run(func(c *cobra.Command, node *client.Client, args []string) error {
			if args[0] == "-" {
				return errors.New("a backup is checked once it is written, so it cannot go to standard output: name a file")
			}
			var summary backup.Summary
			var size int64
			err := writeNewFile(args[0], func(file *os.File) (err error) {
				summary, size, err = downloadBackup(c, node, file)
				return err
			})
			if err != nil {
				return err
			}
			if summary.Damage != nil {
				return fmt.Errorf("%w\n%s has all the rest, and is restored only with --allow-damage", summary.Damage, args[0])
			}
			terminal.Line(c.OutOrStdout(), "%s: %s, %s, checked.", args[0], terminal.Count(summary.Events, "event"), humanize.IBytes(uint64(size)))
			return nil
		}),
	}
}

// downloadBackup fills an empty file with a backup, and checks it.
func downloadBackup(c *cobra.Command, node *client.Client, file *os.File) (_ backup.Summary, size int64, err error) {
	answer, err := node.Open(c.Context(), http.MethodPost, "/v1/backup", nil, nil)
	if err != nil {
		return backup.Summary{}, 0, err
	}
	defer answer.Close()
	// The answer of a damaged store is cut after its last byte, so that no client takes it for a success.
	size, cut := io.Copy(file, answer)
	copied, err := backup.Open(file.Name())
	if err != nil && cut != nil {
		return backup.Summary{}, 0, fmt.Errorf("the backup was cut short (the node's log may say why): %w", cut)
	} else if err != nil {
		return backup.Summary{}, 0, err
	}
	return copied.Summary, size, copied.Close()
}
