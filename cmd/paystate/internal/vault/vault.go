// Package vault keeps a namespace's backups in a directory or a bucket: it names, lists and prunes them.
package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

const timeLayout = "20060102T150405.000Z"

var namePattern = regexp.MustCompile(`^(.+)-(\d{8}T\d{6}\.\d{3}Z)-(\d+)\.zip$`)

// place is where the files lie. A file shows under its name only once it is whole.
type place interface {
	put(ctx context.Context, name string, content *io.SectionReader) error
	list(ctx context.Context, prefix string, each func(name string, size int64) error) error
	remove(ctx context.Context, name string) error
	// address is a name as people would type it.
	address(name string) string
}

// Backup is one file in a vault. Its name holds its time and its count, so a listing opens no file.
type Backup struct {
	Address string    `json:"address"`
	TakenAt time.Time `json:"taken_at"`
	Events  uint64    `json:"events"`
	Bytes   int64     `json:"bytes"`

	name string
}

// Vault touches only files that it could have named itself.
type Vault struct {
	place     place
	namespace string
}

// Open makes no request.
func Open(c *config.Backup, namespace string) (*Vault, error) {
	if c.S3 == nil {
		return &Vault{directory(c.Dir), namespace}, nil
	}
	b, err := openBucket(c.S3)
	return &Vault{b, namespace}, err
}

// Address is the directory, or the bucket and its prefix.
func (v *Vault) Address() string { return v.place.address("") }

// Put stores a backup that has been checked.
func (v *Vault) Put(ctx context.Context, takenAt time.Time, events uint64, content *io.SectionReader) (Backup, error) {
	b, _ := v.parse(fmt.Sprintf("%s-%s-%d.zip", v.namespace, takenAt.UTC().Format(timeLayout), events), content.Size())
	if err := v.place.put(ctx, b.name, content); err != nil {
		return Backup{}, fmt.Errorf("write %s: %w", b.Address, err)
	}
	return b, nil
}

func (v *Vault) parse(name string, size int64) (_ Backup, ours bool) {
	parts := namePattern.FindStringSubmatch(name)
	if parts == nil || parts[1] != v.namespace {
		return Backup{}, false
	}
	takenAt, timeErr := time.Parse(timeLayout, parts[2])
	events, countErr := strconv.ParseUint(parts[3], 10, 64)
	b := Backup{Address: v.place.address(name), TakenAt: takenAt, Events: events, Bytes: size, name: name}
	return b, timeErr == nil && countErr == nil
}

// List gives the newest first.
func (v *Vault) List(ctx context.Context) ([]Backup, error) {
	backups := []Backup{}
	err := v.place.list(ctx, v.namespace+"-", func(name string, size int64) error {
		if b, ours := v.parse(name, size); ours {
			backups = append(backups, b)
		}
		if len(backups) > limits.BackupsListed {
			return fmt.Errorf("it holds over %d backups: remove old ones by hand", limits.BackupsListed)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", v.Address(), err)
	}
	slices.SortFunc(backups, func(a, b Backup) int { return b.TakenAt.Compare(a.TakenAt) })
	return placeMisdated(backups, time.Now().Add(limits.ClockSkew)), nil
}

// placeMisdated moves each backup that is dated in the future behind the newest ones with at least its events.
func placeMisdated(byTime []Backup, now time.Time) []Backup {
	firstSound := slices.IndexFunc(byTime, func(b Backup) bool { return !b.TakenAt.After(now) })
	if firstSound <= 0 {
		return byTime
	}
	placed, sound := make([]Backup, 0, len(byTime)), byTime[firstSound:]
	for _, misdated := range byTime[:firstSound] {
		for len(sound) > 0 && sound[0].Events >= misdated.Events {
			placed, sound = append(placed, sound[0]), sound[1:]
		}
		placed = append(placed, misdated)
	}
	return append(placed, sound...)
}

// Fullest is the newest of those with the most events. A store never shrinks, so if that is not the newest of all,
// the newer ones are of a store that was emptied or set back.
func Fullest(newestFirst []Backup) Backup {
	return slices.MaxFunc(newestFirst, func(a, b Backup) int { return cmp.Compare(a.Events, b.Events) })
}

// Latest refuses to choose if an older backup holds more events than the newest.
func (v *Vault) Latest(ctx context.Context) (Backup, error) {
	backups, err := v.List(ctx)
	if err != nil {
		return Backup{}, err
	}
	if len(backups) == 0 {
		return Backup{}, fmt.Errorf("%s holds no backup of the namespace %s", v.Address(), v.namespace)
	}
	newest, fullest := backups[0], Fullest(backups)
	if newest != fullest {
		return Backup{}, fmt.Errorf("the newest backup has fewer events than an older one, so it may be of an emptied store. Name one:\n"+
			"\t%s (events: %d)\n\t%s (events: %d)", newest.Address, newest.Events, fullest.Address, fullest.Events)
	}
	return newest, nil
}

// Prune keeps the given backup and the newest others, keep in all. It also keeps the fullest, so that a node that has
// lost its disk cannot push out the last good backup with empty ones. It gives what stays.
func (v *Vault) Prune(ctx context.Context, keep int, current Backup) (kept []Backup, err error) {
	backups, err := v.List(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(backups, current) {
		return nil, fmt.Errorf("%s was written, but is not listed with its %d bytes", current.Address, current.Bytes)
	}
	fullest, room := Fullest(backups), keep-1
	for _, b := range backups {
		switch {
		case b == current:
		case room > 0:
			room--
		case b != fullest:
			if removeErr := v.place.remove(ctx, b.name); removeErr != nil {
				return nil, errors.Join(fmt.Errorf("the backup was stored, but %s was not pruned", b.Address), removeErr)
			}
			continue
		}
		kept = append(kept, b)
	}
	return kept, nil
}
