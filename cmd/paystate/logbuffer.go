package main

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// logDelay is the longest that a line waits for others. A write for each delivery would cost as much as verifying it.
const logDelay = 10 * time.Millisecond

// logBuffer writes log lines in groups. A full buffer makes the logger wait, and drops nothing.
type logBuffer struct {
	mu    sync.Mutex
	lines *bufio.Writer
	out   io.Writer
}

func newLogBuffer(out io.Writer) *logBuffer {
	return &logBuffer{lines: bufio.NewWriterSize(out, 64<<10), out: out}
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lines.Buffered() == 0 {
		time.AfterFunc(logDelay, b.flush)
	}
	return b.lines.Write(line)
}

func (b *logBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	// A bufio.Writer keeps its first error for ever, and a full disk may have room again.
	if b.lines.Flush() != nil {
		b.lines.Reset(b.out)
	}
}
