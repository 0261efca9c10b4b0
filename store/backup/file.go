package backup

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// ErrNotWhole marks a file that fails its checks.
var ErrNotWhole = errors.New("cut short or damaged")

// File is a backup that has been found whole.
type File struct {
	Summary
	file     *os.File
	size     int64
	members  *zip.Reader
	manifest manifest
	found    map[string]contents
}

// Open reads all of a backup, and refuses one that is cut short or fails a checksum.
func Open(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return check(file, path)
}

// Read is Open for a backup that comes as a stream, which errors call name. It is kept in dir until Close.
func Read(r io.Reader, name, dir string) (*File, error) {
	file, err := namelessFile(dir)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(file, r); err != nil {
		return nil, errors.Join(fmt.Errorf("read %s: %w", name, err), file.Close())
	}
	return check(file, name)
}

// namelessFile outlasts no crash, which matters since it holds bodies.
func namelessFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "backup-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func check(file *os.File, name string) (*File, error) {
	b := &File{file: file, found: map[string]contents{}}
	info, err := file.Stat()
	if err == nil {
		b.size = info.Size()
		b.members, err = zip.NewReader(file, b.size)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is %w, or is no paystate backup: %w", name, ErrNotWhole, err), b.Close())
	}
	if err := b.survey(); errors.Is(err, record.ErrNewerFormat) {
		return nil, errors.Join(fmt.Errorf("%s cannot be restored: %w", name, err), b.Close())
	} else if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is %w, and cannot be restored: %w", name, ErrNotWhole, err), b.Close())
	}
	if len(b.manifest.Damage) == 0 {
		b.manifest.Damage = findDamage(b.manifest, b.found)
	}
	b.Summary = b.manifest.summary()
	return b, nil
}

func (b *File) survey() error {
	err := b.read(manifestName, func(r io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(r, 1<<20))
		return errors.Join(err, json.Unmarshal(text, &b.manifest))
	})
	if b.manifest.Format > backupFormat {
		return fmt.Errorf("it has format %d, %w", b.manifest.Format, record.ErrNewerFormat)
	} else if err != nil {
		return err
	}
	if len(b.manifest.Streams) < 2 {
		return errors.New("it does not list both streams")
	}
	for _, taken := range b.manifest.Streams {
		name := taken.Config.Name
		err := b.read(name, func(r io.Reader) (err error) {
			b.found[name], err = survey(r, name == b.Namespace().Archive())
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *File) read(name string, use func(io.Reader) error) error {
	member, err := b.members.Open(name)
	if err != nil {
		return err
	}
	defer member.Close()
	if err := use(member); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Namespace is that of the backup's streams.
func (b *File) Namespace() streams.Namespace { return streams.Namespace(b.manifest.Namespace) }

// Messages calls each for every message that the backup has of a stream, in order. It may give errNotListed.
func (b *File) Messages(stream string, each func(streams.Message) error) error {
	if _, has := b.manifest.stream(stream); !has {
		return nil
	}
	return b.read(stream, func(r io.Reader) error { return eachMessage(r, each) })
}

// LastEvent is the newest event that has its body, with no id. It is zero if there is none.
func (b *File) LastEvent() record.Position { return b.found[b.Namespace().Events()].last }

// Bytes reads the whole backup from its start.
func (b *File) Bytes() *io.SectionReader { return io.NewSectionReader(b.file, 0, b.size) }

// Close closes the file.
func (b *File) Close() error { return b.file.Close() }
