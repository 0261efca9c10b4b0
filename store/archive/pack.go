package archive

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

const (
	packFormat = 1
	// formatHeader and eventsHeader let the index be built from headers alone. The second lists sequences, as in 1-40,45.
	formatHeader = "Paystate-Format"
	eventsHeader = "Paystate-Events"
	// maxUnpacked bounds what a damaged pack can make a node allocate.
	maxUnpacked = 256 << 20
)

// Neither fails with fixed options. Entropy coding wins back what base64 adds to a body that has no repeats.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithAllLitEntropyCompression(true))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxUnpacked))
)

// entry is one event in a pack. A pack is entries in order, one to a line, compressed with Zstandard.
type entry struct {
	Seq  uint64 `json:"seq"`
	Time int64  `json:"time"`
	// ID is escaped, since that of a message which paystate did not write need not be UTF-8.
	ID       string          `json:"id"`
	Source   string          `json:"source"`
	Header   string          `json:"header"`
	Body     []byte          `json:"body,omitempty"`
	Archived *input.Archived `json:"archived,omitempty"`
}

// encodePacks gives messages that hold the events, which are in order.
func encodePacks(subject string, events []streams.Message) ([]*nats.Msg, error) {
	var lines bytes.Buffer
	var seqs Ranges
	encoder := json.NewEncoder(&lines)
	for _, m := range events {
		seqs = seqs.Add(m.Seq)
		err := encoder.Encode(entry{m.Seq, m.Time, url.PathEscape(m.ID), m.Source(), m.Header.Get(streams.EventHeader), m.Data, m.Archived})
		if err != nil {
			return nil, fmt.Errorf("archive event %d: %w", m.Seq, err)
		}
	}
	data := compressor.EncodeAll(lines.Bytes(), nil)
	if len(data) <= limits.ArchivePack && lines.Len() <= maxUnpacked && len(events) <= limits.ArchivePackEvents {
		header := nats.Header{formatHeader: {strconv.Itoa(packFormat)}, eventsHeader: {seqs.String()}}
		return []*nats.Msg{{Subject: subject, Header: header, Data: data}}, nil
	}
	if len(events) == 1 {
		return nil, fmt.Errorf("event %d takes %d bytes in the archive, and the limit is %d", events[0].Seq, len(data), limits.ArchivePack)
	}
	left, leftErr := encodePacks(subject, events[:len(events)/2])
	right, rightErr := encodePacks(subject, events[len(events)/2:])
	return append(left, right...), errors.Join(leftErr, rightErr)
}

// pack holds its entries by sequence, still encoded, since a reader often wants only one.
type pack map[uint64][]byte

func checkFormat(m streams.Message) error {
	if format, _ := strconv.Atoi(m.Header.Get(formatHeader)); format > packFormat {
		return fmt.Errorf("message %d of the archive has format %d, %w", m.Seq, format, record.ErrNewerFormat)
	}
	return nil
}

// Holds gives the events that a message of ARCHIVE accounts for. One whose header cannot be read accounts for none.
func Holds(m streams.Message) Ranges {
	seqs, _ := ParseRanges(m.Header.Get(eventsHeader))
	return seqs
}

func decodePack(m streams.Message) (pack, error) {
	seqs := Holds(m)
	text, err := decompressor.DecodeAll(m.Data, nil)
	lines := slices.Collect(bytes.Lines(text))
	if err != nil || seqs.Count() != uint64(len(lines)) {
		return nil, fmt.Errorf("%w: message %d of the archive cannot be unpacked", record.ErrHole, m.Seq)
	}
	p := make(pack, len(lines))
	for seq := range seqs.All() {
		p[seq] = lines[len(p)]
	}
	return p, nil
}

// Unpack gives the events in a message of ARCHIVE.
func Unpack(namespace streams.Namespace, m streams.Message) (events []streams.Message, err error) {
	if err := checkFormat(m); err != nil || m.Source() == erasureSubject {
		return nil, err
	}
	p, err := decodePack(m)
	if err != nil {
		return nil, err
	}
	for seq := range Holds(m).All() {
		e, err := p.event(namespace, seq)
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (p pack) event(namespace streams.Namespace, seq uint64) (streams.Message, error) {
	if !json.Valid(p[seq]) {
		return streams.Message{}, fmt.Errorf("%w: the archive's entry for event %d cannot be read", record.ErrHole, seq)
	}
	var e entry
	decoder := json.NewDecoder(bytes.NewReader(p[seq]))
	// A reading from which a field was dropped would book something else.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&e); err != nil {
		return streams.Message{}, fmt.Errorf("archived event %d: %w, so it was %w", seq, err, record.ErrNewerFormat)
	}
	id, err := url.PathUnescape(e.ID)
	if err != nil || e.Seq != seq {
		return streams.Message{}, fmt.Errorf("%w: the archive's entry for event %d is of another one", record.ErrHole, seq)
	}
	return streams.Message{
		Position: record.Position{Seq: seq, ID: id, Time: e.Time}, Subject: namespace.Subject("events", e.Source),
		Header: nats.Header{streams.EventHeader: {e.Header}}, Data: e.Body, Archived: e.Archived,
	}, nil
}
