// Package clocktest gives tests a store that was written at other times, since a NATS server's clock cannot be set.
package clocktest

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/minio/highwayhash"
)

// Shift moves the time at which each event in the first block of a stopped node's store was stored, by what the function
// gives for its record. It removes the journal, so that the next start books every event at its new time.
func Shift(dataDir string, by func(record []byte) time.Duration) error {
	streams := filepath.Join(dataDir, "nats/jetstream/paystate/streams")
	path := filepath.Join(streams, "paystate_events/msgs/1.blk")
	block, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// The package blocks describes a record.
	little, key := binary.LittleEndian, sha256.Sum256([]byte("paystate_events-1"))
	for rest := block; len(rest) > 0; {
		record := rest[:little.Uint32(rest)&^(1<<31)]
		rest = rest[len(record):]
		little.PutUint64(record[12:], little.Uint64(record[12:])+uint64(by(record)))
		subjectEnd, end := 22+int(little.Uint16(record[20:])), len(record)-8
		hashed := bytes.Join([][]byte{record[4:20], record[22:subjectEnd], record[subjectEnd+4 : end]}, nil)
		little.PutUint64(record[end:], highwayhash.Sum64(hashed, key[:]))
	}
	return errors.Join(os.WriteFile(path, block, 0o600), os.RemoveAll(filepath.Join(streams, "paystate_journal")))
}
