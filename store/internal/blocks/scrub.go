package blocks

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
)

// Scrub finishes an erasure that was cut short. It is for blocks that Salvage has been over.
//
// To erase a message, the server appends a tombstone, writes the block anew beside the old one, and swaps them. If it
// stops between, it takes the message for deleted and never overwrites it. The tombstone is then the last record.
func (s Stream) Scrub() error {
	numbers, err := s.blockNumbers()
	if err != nil || len(numbers) == 0 {
		return err
	}
	if err := s.dropUnswapped(); err != nil {
		return err
	}
	last, err := s.records(numbers[len(numbers)-1])
	if err != nil || len(last) == 0 || !isTombstone(last[len(last)-1]) {
		return err
	}
	seq := sequence(last[len(last)-1])
	at := sort.Search(len(numbers), func(i int) bool {
		reached, readErr := s.lastSequence(numbers[:i+1], salvaged{})
		err = errors.Join(err, readErr)
		return reached >= seq
	})
	if err != nil || at == len(numbers) {
		return err
	}
	return s.overwrite(numbers[at], seq)
}

// dropUnswapped removes the copies of blocks that never took their places.
func (s Stream) dropUnswapped() error {
	dir := filepath.Join(s.Dir, "msgs")
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".blk.tmp") || strings.HasSuffix(name, ".new") {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// records gives none for a block that has damage, which is left to Salvage.
func (s Stream) records(number int) ([][]byte, error) {
	data, err := s.read(number)
	if found := newBlock(s.name(), number).salvage(data, false); !found.changed() {
		return found.records, err
	}
	return nil, err
}

// overwrite makes a message an erased record of the same length, as the server does.
func (s Stream) overwrite(number int, seq uint64) error {
	records, err := s.records(number)
	i := slices.IndexFunc(records, func(record []byte) bool { return little.Uint64(record[sequenceAt:]) == seq })
	if i < 0 {
		return err
	}
	record := records[i]
	clear(record)
	little.PutUint32(record, uint32(len(record)))
	little.PutUint64(record[sequenceAt:], seq|erasedBit)
	newBlock(s.name(), number).seal(record)
	return replaceFile(s.blockFile(number), bytes.Join(records, nil))
}
