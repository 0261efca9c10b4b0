package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
)

// storeOptions are for a command that opens the store itself, with no node.
func storeOptions(c *cobra.Command, loaded *config.Config) store.Options {
	return node.StoreOptions(loaded, newLogger(c.ErrOrStderr(), config.Log{Level: slog.LevelWarn}))
}

// checkStoreExists comes before opening an embedded store, which would make an empty one in the wrong folder.
func checkStoreExists(o store.Options, dataDir config.Path) error {
	if _, err := os.Stat(o.Dir); o.URL == "" && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no store in %s: name the node's configuration with --config, or restore a backup", dataDir)
	}
	return nil
}

// withStoppedStore opens a configuration's store with no node on it, for work that replaces streams.
func withStoppedStore(c *cobra.Command, loaded *config.Config, work func(backup.Target) error) error {
	unlock, err := node.Lock(loaded.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = unlock() }() // the lock ends with the process anyway
	options := storeOptions(c, loaded)
	options.RestoreOnly = true
	streams, err := store.Open(options)
	if err != nil {
		return err
	}
	defer streams.Close()
	return work(streams.Target())
}
