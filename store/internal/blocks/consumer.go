package blocks

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// DropDamagedConsumers removes each consumer whose files are damaged, so that its owner creates it again. The server
// would refuse that name for ever, or take a state that was cut short to mean that nothing is waiting.
func (s Stream) DropDamagedConsumers() error {
	consumers, err := os.ReadDir(filepath.Join(s.Dir, "obs"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, consumer := range consumers {
		dir := filepath.Join(s.Dir, "obs", consumer.Name())
		var files [3][]byte
		for i, name := range []string{"meta.inf", "meta.sum", "o.dat"} {
			files[i], err = os.ReadFile(filepath.Join(dir, name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		settings, checksum, state := files[0], files[1], files[2]
		digest := keyed(s.name() + "/" + consumer.Name())
		digest.Write(settings)
		// A consumer that has delivered nothing has no state yet.
		if hex.EncodeToString(digest.Sum(nil)) == string(checksum) && (state == nil || isWholeState(state)) {
			continue
		}
		s.Log.Warn("a consumer's files are damaged, so it is removed and starts again", "stream", s.name(), "consumer", consumer.Name())
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// isWholeState reads version 2 of a consumer's state, which has no checksum. After two bytes it is all varints: the
// acknowledged and the delivered positions, the messages in flight, and the counts of redeliveries.
func isWholeState(state []byte) bool {
	numbers, known := bytes.CutPrefix(state, []byte{22, 2})
	reader, whole := bytes.NewReader(numbers), known
	next := func() uint64 {
		n, err := binary.ReadUvarint(reader)
		whole = whole && err == nil
		return n
	}
	skip := func(entries uint64, fields int) {
		for ; whole && entries > 0; entries-- {
			for range fields {
				next()
			}
		}
	}
	_, acknowledged, _, delivered, inFlight := next(), next(), next(), next(), next()
	if inFlight > 0 {
		next() // the time from which theirs are counted
		skip(inFlight, 3)
	}
	skip(next(), 2)
	return whole && reader.Len() == 0 && acknowledged <= delivered
}
