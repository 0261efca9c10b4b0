package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/newfile"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/backup/vault"
	"github.com/paystate/paystate/store/streams"
)

// standardStream stands for standard input or output in place of a file.
const standardStream = "-"

func backupCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a running node's streams into a new file",
		Long: `Copy a running node's streams into a new file, and check the copy.
It holds raw webhook bodies, so keep it as you keep personal data.
FILE may be - for standard output, or s3://BUCKET/KEY on the server of backup.s3. Those are checked in the temporary directory first.
If the store is damaged, the file has all that could be read, and the command says what is missing and exits 1.`,
		Example: `  paystate backup --config paystate.yaml paystate-$(date +%F).zip
  paystate backup - | gpg --encrypt --recipient backups >paystate.zip.gpg`,
		Args: takes("FILE"),
		RunE: g.run(func(c *cobra.Command, node *client.Client, args []string) error {
			to, name, out := args[0], args[0], c.OutOrStdout()
			if to == standardStream {
				name, out = "Standard output", c.ErrOrStderr()
			}
			summary, size, err := g.writeBackup(c, node, to)
			if err != nil {
				return err
			}
			if summary.Damage != nil {
				return fmt.Errorf("%w\n%s has all the rest, and is restored only with --allow-damage", summary.Damage, name)
			}
			terminal.Line(out, "%s: %s, %s, checked.", name, terminal.Count(summary.Events, "event"), humanize.IBytes(uint64(size)))
			return nil
		}),
	}
}

func (g *globals) writeBackup(c *cobra.Command, node *client.Client, to string) (summary backup.Summary, size int64, err error) {
	switch {
	case to == standardStream && term.IsTerminal(int(os.Stdout.Fd())):
		return summary, 0, errors.New("standard output is a terminal: send it to a file or a program")
	case to == standardStream:
		return passBackup(c, node, func(content *io.SectionReader) error {
			_, err := io.Copy(c.OutOrStdout(), content)
			return err
		})
	case vault.IsObject(to):
		loaded, err := config.LoadBackup(g.configFile())
		if err != nil {
			return summary, 0, err
		}
		return passBackup(c, node, func(content *io.SectionReader) error {
			return vault.WriteNewObject(c.Context(), loaded.Backup.Location().S3, to, content)
		})
	}
	err = newfile.Write(to, func(file *os.File) (err error) {
		summary, size, err = downloadBackup(c, node, file)
		return err
	})
	return summary, size, err
}

// passBackup gives a checked backup to a place that cannot take back what it was sent.
func passBackup(c *cobra.Command, node *client.Client, send func(*io.SectionReader) error) (backup.Summary, int64, error) {
	file, err := os.CreateTemp("", "paystate-backup-*")
	if err != nil {
		return backup.Summary{}, 0, err
	}
	defer file.Close()
	summary, size, err := downloadBackup(c, node, file)
	// A reader that leaves kills the process, so the name goes before anything is sent.
	if err = errors.Join(err, os.Remove(file.Name())); err != nil {
		return summary, 0, err
	}
	return summary, size, send(io.NewSectionReader(file, 0, size))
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

func backupsCommand(g *globals) *cobra.Command {
	c := &cobra.Command{
		Use:     "backups",
		Short:   "List the backups in backup.dir or backup.s3, newest first",
		Example: "  paystate backups --config paystate.yaml",
		Args:    takes(),
	}
	asJSON := jsonFlag(c)
	c.RunE = func(c *cobra.Command, _ []string) error {
		v, err := g.vault()
		if err != nil {
			return err
		}
		histories, err := v.Histories(c.Context())
		if err != nil {
			return err
		}
		backups := []vault.Backup{}
		for _, h := range histories {
			backups = append(backups, h.Backups...)
		}
		if *asJSON {
			return terminal.JSON(c.OutOrStdout(), map[string][]vault.Backup{"data": backups})
		}
		rows := [][]string{{"TAKEN", "EVENTS", "SIZE", "FILE"}}
		for _, b := range backups {
			rows = append(rows, []string{terminal.Time(b.TakenAt), strconv.FormatUint(b.Events, 10), humanize.IBytes(uint64(b.Bytes)), b.Address})
		}
		terminal.Table(c.OutOrStdout(), rows)
		for _, h := range histories {
			terminal.Line(c.OutOrStdout(), "The store %s has %s copied in all, last at %s.",
				h.ID, terminal.Count(h.Events, "event"), terminal.Time(h.WrittenAt))
		}
		return nil
	}
	return c
}

func (g *globals) vault() (*vault.Vault, error) {
	loaded, err := config.LoadBackup(g.configFile())
	if err != nil {
		return nil, err
	}
	return vault.Open(loaded.Backup.Location(), streams.Namespace(loaded.NATS.Namespace))
}
