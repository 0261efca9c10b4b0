package vault_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/vault"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("the error is %v, and should say %q", err, cause)
	}
}

func section(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// startS3 serves one bucket over TLS, under an authority of its own.
func startS3(t *testing.T) *config.S3 {
	backend := s3mem.New()
	check(t, backend.CreateBucket("shop"))
	server := httptest.NewTLSServer(gofakes3.New(backend).Server())
	t.Cleanup(server.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return &config.S3{
		Endpoint: server.URL, Bucket: "shop", Prefix: "/a b/c/", AccessKeyID: "id", SecretAccessKey: "key", CAFile: config.Path(ca),
	}
}

func inEachPlace(t *testing.T, test func(*testing.T, *config.Backup)) {
	t.Run("directory", func(t *testing.T) { test(t, &config.Backup{Dir: config.Path(filepath.Join(t.TempDir(), "backups"))}) })
	t.Run("bucket", func(t *testing.T) { test(t, &config.Backup{S3: startS3(t)}) })
}

func open(t *testing.T, c *config.Backup, namespace string) *vault.Vault {
	v, err := vault.Open(c, namespace)
	check(t, err)
	return v
}

// take stores a backup of the given day, prunes to two, and gives the days that are left.
func take(t *testing.T, v *vault.Vault, day int, events uint64) (days []int) {
	t.Helper()
	stored, err := v.Put(t.Context(), time.Date(2026, time.March, day, 0, 0, 0, 1234567, time.UTC), events, section([]byte("zip")))
	check(t, err)
	kept, err := v.Prune(t.Context(), 2, stored)
	check(t, err)
	listed, err := v.List(t.Context())
	check(t, err)
	if !slices.Equal(kept, listed) {
		t.Fatalf("%v were said to be kept, and %v are listed", kept, listed)
	}
	for _, b := range listed {
		days = append(days, b.TakenAt.Day())
	}
	return days
}

func TestPruningKeepsTheNewestAndTheFullest(t *testing.T) {
	inEachPlace(t, func(t *testing.T, c *config.Backup) {
		v, neighbour := open(t, c, "pay"), open(t, c, "pay-test")
		take(t, neighbour, 1, 1)
		_, err := v.Latest(t.Context())
		refused(t, err, "holds no backup of the namespace pay")
		for _, step := range []struct {
			what   string
			day    int
			events uint64
			left   []int
			latest int // 0 if it is refused
		}{
			{"the first", 11, 5, []int{11}, 11},
			{"a quiet day", 12, 5, []int{12, 11}, 12},
			{"one too many", 13, 9, []int{13, 12}, 13},
			{"the disk is lost", 14, 0, []int{14, 13}, 0},
			{"and nobody notices", 15, 1, []int{15, 14, 13}, 0},
			{"the store is restored", 16, 9, []int{16, 15}, 16},
			{"a clock that is behind", 2, 9, []int{16, 2}, 16},
		} {
			if left := take(t, v, step.day, step.events); !slices.Equal(left, step.left) {
				t.Fatalf("%s: %v are left, not %v", step.what, left, step.left)
			}
			latest, err := v.Latest(t.Context())
			if step.latest == 0 {
				refused(t, err, "fewer events than an older one")
			} else if err != nil || latest.TakenAt.Day() != step.latest {
				t.Fatalf("%s: the latest is %v (%v)", step.what, latest, err)
			}
		}
		if left := take(t, neighbour, 2, 1); len(left) != 2 {
			t.Errorf("another namespace's backups were pruned to %v", left)
		}
	})
}

func TestADirectoryLosesOnlyItsOwnAbandonedFiles(t *testing.T) {
	dir, old := t.TempDir(), time.Now().Add(-48*time.Hour)
	stays := map[string]bool{"pay-20260101T000000.000Z-1.zip.partial-1": false, "pay-2026-01-01.zip": true, "notes.partial-1": true}
	for name := range stays {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		check(t, os.Chtimes(filepath.Join(dir, name), old, old))
	}
	v := open(t, &config.Backup{Dir: config.Path(dir)}, "pay")
	for day := 1; day <= 3; day++ {
		take(t, v, day, 1)
	}
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnObjectOfSeveralPartsComesBackWhole(t *testing.T) {
	c, content := startS3(t), make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	check(t, vault.WriteNewObject(t.Context(), c, "s3://shop/by hand.zip", section(content)))
	refused(t, vault.WriteNewObject(t.Context(), c, "s3://shop/by hand.zip", section(nil)), "not overwritten")
	refused(t, vault.WriteNewObject(t.Context(), c, "s3://shop/", section(nil)), "must name a bucket and a file")
	refused(t, vault.WriteNewObject(t.Context(), c, "s3://misspelt/a.zip", section(nil)), "bucket does not exist")
	object, err := vault.ReadObject(t.Context(), c, "s3://shop/by hand.zip")
	check(t, err)
	defer object.Close()
	if got, err := io.ReadAll(object); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes came back (%v)", len(got), err)
	}
	c.CAFile = ""
	_, err = open(t, &config.Backup{S3: c}, "pay").List(t.Context())
	refused(t, err, "certificate")
}

func TestABackupFromAClockThatWasAheadIsPlacedByItsEvents(t *testing.T) {
	v := open(t, &config.Backup{Dir: config.Path(t.TempDir())}, "pay")
	latest := func(want uint64) {
		t.Helper()
		if b, err := v.Latest(t.Context()); err != nil || b.Events != want {
			t.Fatalf("the latest is %v (%v), and should have %d events", b, err, want)
		}
	}
	take(t, v, 11, 5)
	_, err := v.Put(t.Context(), time.Now().AddDate(1, 0, 0), 7, section([]byte("zip")))
	check(t, err)
	latest(7)
	take(t, v, 13, 9)
	latest(9)
	if left := take(t, v, 14, 9); !slices.Equal(left, []int{14, 13}) {
		t.Errorf("%v are left", left)
	}
}
