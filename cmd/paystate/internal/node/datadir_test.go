package node

import (
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

func TestAnEarlierReleaseCannotTakeADataDirectoryBack(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	earlier := flock.New(filepath.Join(dir, "lock"))
	if held, err := earlier.TryLock(); !held {
		t.Fatal(err)
	}
	if _, err := Lock(config.Path(dir)); err == nil {
		t.Fatal("the directory was taken from an earlier release that still runs")
	}
	if err := earlier.Close(); err != nil {
		t.Fatal(err)
	}
	unlock, err := Lock(config.Path(dir))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(config.Path(dir)); err == nil {
		t.Error("the directory was taken twice")
	}
	if err := unlock(); err != nil {
		t.Fatal(err)
	}
	if held, _ := earlier.TryLock(); held {
		t.Error("an earlier release took the directory back")
	}
}
