package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
)

// Stream is one stream's directory.
type Stream struct {
	Dir string
	// Aside is the directory that takes the bytes which are cut out.
	Aside string
	// HoldsTail makes a damaged last message a hole, which is noticed. Otherwise the next message gets its sequence.
	HoldsTail bool
	Log       *slog.Logger
}

func (s Stream) name() string { return filepath.Base(s.Dir) }

func (s Stream) indexFile() string { return filepath.Join(s.Dir, "msgs", "index.db") }

func (s Stream) blockFile(number int) string {
	return filepath.Join(s.Dir, "msgs", fmt.Sprint(number, ".blk"))
}

// DropIndex makes the server work the stream's state out from its blocks.
func (s Stream) DropIndex() error {
	err := os.Remove(s.indexFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s Stream) blockNumbers() (numbers []int, err error) {
	entries, err := os.ReadDir(filepath.Join(s.Dir, "msgs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, isBlock := strings.CutSuffix(entry.Name(), ".blk")
		if number, err := strconv.Atoi(name); isBlock && err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Salvage leaves nothing in the blocks at which the server would cut one, and gives how many bits it corrected.
// Unless thorough, it leaves out the older blocks of a stream that the server will open from its index without reading them.
func (s Stream) Salvage(thorough bool) (corrected int, err error) {
	numbers, err := s.blockNumbers()
	if err != nil {
		return 0, err
	}
	checked := 0
	for i, number := range slices.Backward(numbers) {
		file, err := os.ReadFile(s.blockFile(number))
		data, wasCompressed := unpack(file)
		// The newest block that holds anything is left plain. A crash can lose the block after a compressed one, and
		// the server would then append plain records to the compressed bytes.
		if err == nil && wasCompressed && checked == 0 {
			err = replaceFile(s.blockFile(number), data)
		}
		if err != nil {
			return corrected, err
		}
		isLast := i == len(numbers)-1
		thorough = thorough || isLast && !s.indexEndsWith(data)
		found := newBlock(s.name(), number).salvage(data, isLast)
		if found.changed() {
			if err := s.rewrite(numbers[:i+1], found, isLast); err != nil {
				return corrected, fmt.Errorf("salvage %s: %w", s.blockFile(number), err)
			}
		}
		thorough = thorough || len(found.rubble) > 0
		corrected, checked = corrected+len(found.corrected), checked+len(data)
		if checked >= limits.CheckedAtStart && !thorough {
			break
		}
	}
	return corrected, nil
}

// batchBlocks is the most blocks that one batch can reach into.
const batchBlocks = 3

// SyncTail makes the newest blocks durable. A server that is killed between writing a batch and syncing it finds the
// batch whole when it starts again, and would never sync a block that is no longer its last.
func (s Stream) SyncTail() error {
	numbers, err := s.blockNumbers()
	if err != nil || len(numbers) == 0 {
		return err
	}
	for _, number := range numbers[max(0, len(numbers)-batchBlocks):] {
		err = errors.Join(err, disk.Sync(s.blockFile(number)))
	}
	return errors.Join(err, disk.Sync(filepath.Dir(s.blockFile(numbers[0]))))
}

// indexEndsWith is the server's own test of its index, which ends with the last record's checksum and then its own.
func (s Stream) indexEndsWith(lastBlock []byte) bool {
	index, err := os.ReadFile(s.indexFile())
	if err != nil || len(index) < 2*checksumSize {
		return false
	}
	content, digest := index[:len(index)-checksumSize], keyed(s.name())
	digest.Write(content)
	return bytes.HasSuffix(index, digest.Sum(nil)) && bytes.HasSuffix(lastBlock, content[len(content)-checksumSize:])
}

// rewrite replaces the last of the blocks. It can be cut short at any point and repeated.
func (s Stream) rewrite(numbers []int, found salvaged, isLast bool) error {
	number := numbers[len(numbers)-1]
	content, log := bytes.Join(found.records, nil), s.Log.With("stream", s.name(), "block", number)
	if len(found.corrected) == 0 && len(found.rubble) == 0 {
		log.Info("the stream ends in an unfinished write, which is dropped")
		return os.Truncate(s.blockFile(number), int64(len(content)))
	}
	if len(found.corrected) > 0 {
		log.Warn("a flipped bit was found and corrected: check the disk and the memory", "messages", found.corrected)
	}
	if len(found.rubble) > 0 {
		aside := filepath.Join(s.Aside, fmt.Sprintf("%s-%d-%08x", s.name(), number, crc32.ChecksumIEEE(found.rubble)))
		if err := errors.Join(os.MkdirAll(s.Aside, 0o700), replaceFile(aside, found.rubble), s.DropIndex()); err != nil {
			return err
		}
		log.Error("damaged bytes were cut out of a stream, and its sound messages kept", "bytes", len(found.rubble), "kept_in", aside)
	}
	if found.endsInRubble && isLast && s.HoldsTail {
		last, err := s.lastSequence(numbers[:len(numbers)-1], found)
		if err != nil {
			return err
		}
		content = append(content, newBlock(s.name(), number).placeholder(last+1)...)
	}
	return replaceFile(s.blockFile(number), content)
}

// lastSequence goes back to the earlier blocks if this one has no message left.
func (s Stream) lastSequence(earlier []int, found salvaged) (uint64, error) {
	for _, number := range slices.Backward(earlier) {
		if found.lastSequence() > 0 {
			break
		}
		data, err := s.read(number)
		if err != nil {
			return 0, err
		}
		found = newBlock(s.name(), number).salvage(data, false)
	}
	return found.lastSequence(), nil
}

func replaceFile(path string, content []byte) error {
	temporary := path + ".salvage"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}
