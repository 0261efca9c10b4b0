package view

import (
	"errors"
	"fmt"
	"hash/crc32"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/paystate/paystate/domain"
)

// classify marks the SQLite errors that trying again will not mend.
func classify(err error) error {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && !errors.Is(err, ErrDamaged) {
		switch cause.Code() & 0xff {
		case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR:
			return fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return err
}

func checksum(state []byte) int64 { return int64(crc32.ChecksumIEEE(state)) }

// decodeState refuses a state that is not the one written, since the fold would book from it.
func decodeState(number, sum int64, encoded []byte) (domain.State, error) {
	if checksum(encoded) != sum {
		return domain.State{}, fmt.Errorf("%w: the state of object %d fails its checksum", ErrDamaged, number)
	}
	return domain.DecodeState(encoded)
}
