package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// writeNewFile overwrites nothing, and gives the file its name only once it is whole and on disk.
func writeNewFile(path string, write func(*os.File) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and is not overwritten: name a new file", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	file, err := os.CreateTemp(dir.Name(), filepath.Base(path)+".partial-*")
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
