package disk

import (
	"errors"
	"os"
)

// Sync puts a file on disk, or the names in a directory.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
