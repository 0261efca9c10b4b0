package vault

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/newfile"
)

type directory string

func (d directory) address(name string) string { return filepath.Join(string(d), name) }

func (d directory) put(_ context.Context, name string, content *io.SectionReader) error {
	if err := os.MkdirAll(filepath.Dir(d.address(name)), 0o700); err != nil {
		return err
	}
	// The directory may share the store's disk.
	if err := disk.CheckRoom(string(d), uint64(content.Size())); err != nil {
		return err
	}
	return newfile.Write(d.address(name), func(file *os.File) error {
		_, err := io.Copy(file, content)
		return err
	})
}

func (d directory) get(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(d.address(name))
}

func (d directory) list(_ context.Context, prefix, after string, each func(name string, size int64) error) error {
	folder, _ := path.Split(prefix)
	entries, err := os.ReadDir(d.address(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		name := folder + entry.Name()
		if !strings.HasPrefix(name, prefix) || name <= after {
			continue
		}
		info, err := entry.Info()
		if err != nil { // it has just been removed
			continue
		}
		if info.IsDir() {
			name += "/"
		}
		if err := each(name, info.Size()); err != nil {
			return err
		}
	}
	return nil
}

// remove also takes what a killed node left half written under a name that matches, and a folder that it has emptied.
func (d directory) remove(ctx context.Context, prefix string, matches func(name string) bool) error {
	left := 0
	err := d.list(ctx, prefix, "", func(name string, _ int64) error {
		if whole, _, _ := strings.Cut(name, newfile.PartialMark); !matches(whole) {
			left++
		} else if err := os.Remove(d.address(name)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	if err == nil && left == 0 && strings.HasSuffix(prefix, "/") {
		_ = os.Remove(d.address(prefix)) // it fails if a file has come meanwhile
	}
	return err
}
