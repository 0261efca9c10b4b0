package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
	entries "github.com/nats-io/nats-server/v2/server/archive"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

const (
	segmentFormat   = 1
	segmentHeadName = "segment.json"
)

// Segment is what a store gained between two marks, usually in one second. It is encoded as a JetStream snapshot is:
// a head and then the messages, compressed with S2, whose checksums cover every byte of them.
type Segment struct {
	History HistoryID `json:"history"`
	From    Mark      `json:"from"`
	To      Mark      `json:"to"`
	// After is the event before the first, which links the segment to the one before. Last is its own last event, or After.
	After record.Position `json:"after"`
	Last  record.Position `json:"last"`

	// Each list has every sequence after From, through To. A message that had left its stream has only its position.
	Events, Archive, Identity []streams.Message `json:"-"`
}

type segmentHead struct {
	Format int `json:"format"`
	*Segment
}

// Encode gives the bytes of the segment's file.
func (s *Segment) Encode() ([]byte, error) {
	var file bytes.Buffer
	w := newSnapshotWriter(&file)
	err := w.writeJSON(segmentHeadName, segmentHead{segmentFormat, s})
	for _, m := range slices.Concat(s.Events, s.Archive, s.Identity) {
		if err == nil {
			err = w.writeMessage(m)
		}
	}
	err = errors.Join(err, w.finish())
	return file.Bytes(), err
}

// DecodeSegment refuses a file that is cut short or fails a checksum.
func DecodeSegment(file io.Reader) (*Segment, error) {
	list, s := entries.NewReader(s2.NewReader(file)), &Segment{}
	head := segmentHead{Segment: s}
	if _, err := list.Next(); err != nil {
		return nil, err
	}
	if err := json.NewDecoder(io.LimitReader(list, 1<<20)).Decode(&head); err != nil {
		return nil, err
	}
	if head.Format > segmentFormat {
		return nil, fmt.Errorf("it has format %d, %w", head.Format, record.ErrNewerFormat)
	}
	var err error
	if s.Events, err = readRun(list, s.From.Events, s.To.Events); err != nil {
		return nil, err
	}
	if s.Archive, err = readRun(list, s.From.Archive, s.To.Archive); err != nil {
		return nil, err
	}
	if s.Identity, err = readRun(list, s.From.Identity, s.To.Identity); err != nil {
		return nil, err
	}
	if end, err := list.Next(); err != nil || *end != (entries.Header{}) {
		return nil, errors.New("its end is missing")
	}
	return s, nil
}

func readRun(list *entries.Reader, after, through uint64) (run []streams.Message, err error) {
	for seq := after; seq < through; seq++ {
		h, err := list.Next()
		if err != nil {
			return nil, fmt.Errorf("it breaks off before message %d: %w", seq+1, err)
		}
		if h.Sequence != seq+1 || h.HeaderSize+h.PayloadSize > limits.StoredMessage {
			return nil, fmt.Errorf("its entry for message %d is malformed", seq+1)
		}
		m, err := readMessage(h, list)
		if err != nil {
			return nil, fmt.Errorf("it breaks off in message %d: %w", seq+1, err)
		}
		run = append(run, m)
	}
	return run, nil
}

// snapshotWriter writes the format in which a server of 2.15 or later takes a stream back, with its sequences and times.
type snapshotWriter struct {
	packer *s2.Writer
	list   *entries.Writer
	buffer []byte
}

func newSnapshotWriter(w io.Writer) *snapshotWriter {
	packer := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(256<<10))
	return &snapshotWriter{packer: packer, list: entries.NewWriter(packer)}
}

func (w *snapshotWriter) write(h entries.Header, content []byte) error {
	if err := w.list.WriteHeader(&h); err != nil {
		return err
	}
	_, err := w.list.Write(content)
	return err
}

func (w *snapshotWriter) writeJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.write(entries.Header{Name: name, PayloadSize: int64(len(text))}, text)
}

func (w *snapshotWriter) writeMessage(m streams.Message) error {
	b := w.buffer[:0]
	if len(m.Header) > 0 {
		b = append(b, "NATS/1.0\r\n"...)
		for key, values := range m.Header {
			for _, value := range values {
				b = append(append(append(append(b, key...), ": "...), value...), "\r\n"...)
			}
		}
		b = append(b, "\r\n"...)
	}
	h := entries.Header{Name: m.Subject, Sequence: m.Seq, Timestamp: m.Time, HeaderSize: int64(len(b)), PayloadSize: int64(len(m.Data))}
	b = append(b, m.Data...)
	w.buffer = b
	return w.write(h, b)
}

// finish writes the empty entry that marks the end.
func (w *snapshotWriter) finish() error {
	return errors.Join(w.write(entries.Header{}, nil), w.list.Close(), w.packer.Close())
}
