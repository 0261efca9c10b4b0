package rig

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAPowerCutKeepsOnlyWhatWasSynced(t *testing.T) {
	d, err := NewDisk(filepath.Join(t.TempDir(), "disk"), 32<<20)
	if errors.Is(err, ErrNoMounts) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer d.Close()
	file, err := os.Create(filepath.Join(d.Dir, "file"))
	if err != nil {
		t.Fatal(err)
	}
	write := func(text string) error {
		_, err := file.WriteString(text)
		return err
	}
	if err := errors.Join(write("synced"), file.Sync(), write(", and not"), file.Close(), CutPower(nil, []*Disk{d})); err != nil {
		t.Fatal(err)
	}
	if kept, err := os.ReadFile(file.Name()); string(kept) != "synced" {
		t.Errorf("the file holds %q (%v)", kept, err)
	}
}
