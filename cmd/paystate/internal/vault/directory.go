package vault

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/newfile"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
)

type directory string

func (d directory) address(name string) string { return filepath.Join(string(d), name) }

func (d directory) put(_ context.Context, name string, content *io.SectionReader) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	d.removeAbandoned()
	// The directory may share the store's disk.
	if err := disk.CheckRoom(string(d), uint64(content.Size())); err != nil {
		return err
	}
	return newfile.Write(d.address(name), func(file *os.File) error {
		_, err := io.Copy(file, content)
		return err
	})
}

// removeAbandoned removes what killed nodes left half written. One that it misses only takes room.
func (d directory) removeAbandoned() {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		name, _, partial := strings.Cut(entry.Name(), newfile.PartialMark)
		info, err := entry.Info()
		if partial && namePattern.MatchString(name) && err == nil && time.Since(info.ModTime()) > limits.JobRun {
			os.Remove(d.address(entry.Name()))
		}
	}
}

func (d directory) remove(_ context.Context, name string) error { return os.Remove(d.address(name)) }

func (d directory) list(_ context.Context, _ string, each func(name string, size int64) error) error {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() { // an error means that it has just been removed
			continue
		}
		if err := each(entry.Name(), info.Size()); err != nil {
			return err
		}
	}
	return nil
}
