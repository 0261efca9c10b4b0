// Package newfile writes files that are either whole or absent.
package newfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// PartialMark follows the name of a file that is being written, or whose writer was killed.
const PartialMark = ".partial-"

// Write overwrites nothing, and gives the file its name only once it is whole and on disk.
func Write(path string, write func(*os.File) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and is not overwritten: name a new file", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := os.CreateTemp(dir.Name(), filepath.Base(path)+PartialMark+"*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s has appeared meanwhile, and is not overwritten", path)
	}
	return errors.Join(os.Rename(file.Name(), path), dir.Sync())
}
