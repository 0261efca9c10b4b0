package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

var errReadEnded = errors.New("the events cannot be read")

// chain adds segments to one history.
type chain struct {
	vault   *Vault
	conn    *streams.Conn
	history backup.HistoryID
	// mark is where the vault's copy ends, and last is the event there.
	mark backup.Mark
	last record.Position
	// startEnd is how many events the log had when this chain was opened.
	startEnd uint64
	close    func()

	mu sync.Mutex
	// waiting are the events that have been read and not yet copied. The reader stops while they fill a segment.
	waiting      []streams.Message
	waitingBytes int
	readErr      error
	room         chan struct{}
}

// resume finds where the vault's copy ends, and starts to read the events after that. A history that has nothing in the
// vault is copied from its first event, so its segments can be restored before any full backup is there.
func (v *Vault) resume(ctx context.Context, conn *streams.Conn) (*chain, error) {
	history, err := backup.HistoryOf(ctx, conn)
	if err != nil {
		return nil, err
	}
	c := &chain{vault: v, conn: conn, history: history, room: make(chan struct{}, 1)}
	if err := c.findEnd(ctx); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	var reading sync.WaitGroup
	c.close = func() {
		stop()
		reading.Wait()
	}
	after := c.last
	reading.Go(func() {
		err := archive.Of(conn).Follow(ctx, after, func(m streams.Message) error { return c.take(ctx, m) })
		c.mu.Lock()
		defer c.mu.Unlock()
		c.readErr = fmt.Errorf("%w: %w", errReadEnded, err)
	})
	return c, nil
}

func (c *chain) findEnd(ctx context.Context) error {
	histories, err := c.vault.Histories(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(histories, func(h History) bool { return h.ID == c.history && len(h.Backups) > 0 }); i >= 0 {
		c.mark = histories[i].Backups[0].mark
	}
	files, err := c.vault.segments(ctx, c.history, c.mark.Events)
	if err == nil && len(files) == 0 {
		// Going on from an older segment leaves no gap for restore --to.
		files, err = c.vault.segments(ctx, c.history, 0)
	}
	if err != nil {
		return err
	}
	for _, file := range slices.Backward(files) {
		s, err := c.vault.getSegment(ctx, c.history, file)
		if _, damaged := errors.AsType[damageError](err); damaged {
			continue // its messages are copied again
		} else if err != nil {
			return err
		}
		c.mark, c.last = s.To, s.Last
		break
	}
	end, err := c.end(ctx)
	if err != nil {
		return err
	}
	c.startEnd = end.Events
	log := archive.Of(c.conn)
	if c.last.Seq != c.mark.Events {
		m, err := log.Fetch(ctx, c.mark.Events)
		c.last = m.Position
		return err
	}
	return log.Check(ctx, c.last)
}

// end gives ErrDiverged if a stream is shorter than its copy.
func (c *chain) end(ctx context.Context) (end backup.Mark, err error) {
	for name, last := range map[string]*uint64{c.conn.Events(): &end.Events, c.conn.Archive(): &end.Archive, c.conn.Identity(): &end.Identity} {
		info, err := c.conn.Info(ctx, name)
		if err != nil {
			return end, err
		}
		*last = info.State.LastSeq
	}
	if !end.Covers(c.mark) {
		return end, fmt.Errorf("%w: it ends at %s, and its copy at %s", record.ErrDiverged, end, c.mark)
	}
	return end, nil
}

// sizeOf counts something for every message, so that small ones fill a segment too.
func sizeOf(m streams.Message) int { return len(m.Data) + 512 }

func (c *chain) take(ctx context.Context, m streams.Message) error {
	for {
		c.mu.Lock()
		fits := c.waitingBytes < limits.SegmentBytes
		if fits {
			c.waiting, c.waitingBytes = append(c.waiting, m), c.waitingBytes+sizeOf(m)
		}
		c.mu.Unlock()
		if fits {
			return nil
		}
		select {
		case <-c.room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// copy writes one segment if anything is new, and says whether more was left than fits in one.
func (c *chain) copy(ctx context.Context) (behind bool, err error) {
	c.mu.Lock()
	events, size, readErr := slices.Clip(c.waiting), c.waitingBytes, c.readErr
	c.mu.Unlock()
	if len(events) == 0 && readErr != nil {
		return false, readErr
	}
	// ARCHIVE is read after the events, so that it has each of them that has lost its body.
	end, err := c.end(ctx)
	if err != nil {
		return false, err
	}
	s := &backup.Segment{History: c.history, From: c.mark, After: c.last, Last: c.last}
	if s.Archive, err = c.fetch(ctx, c.conn.Archive(), c.mark.Archive, end.Archive); err != nil {
		return false, err
	}
	if s.Identity, err = c.fetch(ctx, c.conn.Identity(), c.mark.Identity, end.Identity); err != nil {
		return false, err
	}
	s.To = backup.Mark{Events: c.mark.Events, Archive: c.mark.Archive + uint64(len(s.Archive)), Identity: c.mark.Identity + uint64(len(s.Identity))}
	if s.To.Archive == end.Archive && len(events) > 0 {
		s.Events, s.Last = events, events[len(events)-1].Position
		s.To.Events = s.Last.Seq
	}
	if s.To == s.From {
		return false, nil
	}
	if err := c.vault.putSegment(ctx, s, s.To.Events < c.startEnd); err != nil {
		return false, err
	}
	c.mark, c.last = s.To, s.Last
	if len(s.Events) > 0 {
		c.drop(len(s.Events), size)
	}
	return size >= limits.SegmentBytes || s.To.Archive < end.Archive, nil
}

func (c *chain) drop(events, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting, c.waitingBytes = slices.Clone(c.waiting[events:]), c.waitingBytes-size
	select {
	case c.room <- struct{}{}:
	default:
	}
}

// fetch reads as many of a stream's messages as fit in a segment. One that was deleted has only its sequence.
func (c *chain) fetch(ctx context.Context, name string, after, through uint64) (messages []streams.Message, _ error) {
	if after == through {
		return nil, nil
	}
	stream, err := c.conn.JS.Stream(ctx, name)
	if err != nil {
		return nil, err
	}
	for seq, size := after+1, 0; seq <= through && size < limits.SegmentBytes; seq++ {
		m, err := streams.FetchFrom(ctx, stream, seq)
		if err != nil && !errors.Is(err, record.ErrHole) {
			return nil, err
		}
		m.Seq = seq
		messages, size = append(messages, m), size+sizeOf(m)
	}
	return messages, nil
}

// drain copies until the vault has all that the store has now.
func (c *chain) drain(ctx context.Context) error {
	end, err := c.end(ctx)
	for err == nil && !c.mark.Covers(end) {
		if err = wait.Sleep(ctx, 10*time.Millisecond); err == nil {
			_, err = c.copy(ctx)
		}
	}
	return err
}
