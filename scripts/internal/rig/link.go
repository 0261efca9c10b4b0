package rig

import (
	"net"
	"sync"
	"time"
)

// Link is a TCP proxy on loopback that can be cut.
type Link struct {
	Address string

	listener net.Listener
	mu       sync.Mutex
	changed  sync.Cond
	state    linkState
	open     map[net.Conn]bool
}

type linkState int

const (
	passing linkState = iota
	stalled
	severed
)

// NewLink passes connections on to target until it is closed.
func NewLink(target string) (*Link, error) {
	l := &Link{Address: FreeAddress(), open: map[net.Conn]bool{}}
	l.changed.L = &l.mu
	var err error
	if l.listener, err = net.Listen("tcp", l.Address); err != nil {
		return nil, err
	}
	go func() {
		for {
			near, err := l.listener.Accept()
			if err != nil {
				return
			}
			go l.join(near, target)
		}
	}()
	return l, nil
}

// Stall passes nothing and closes nothing, as a pulled cable does. What was sent arrives late, after Mend.
func (l *Link) Stall() { l.set(stalled) }

// Sever closes every connection, and each new one at once.
func (l *Link) Sever() { l.set(severed) }

// Mend undoes Stall or Sever.
func (l *Link) Mend() { l.set(passing) }

// Close severs the link for good.
func (l *Link) Close() {
	l.listener.Close()
	l.Sever()
}

func (l *Link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state == severed {
		for conn := range l.open {
			conn.Close()
		}
	}
	l.changed.Broadcast()
}

// passes waits out a stall.
func (l *Link) passes() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.state == stalled {
		l.changed.Wait()
	}
	return l.state == passing
}

func (l *Link) join(near net.Conn, target string) {
	l.mu.Lock()
	l.open[near] = true
	l.mu.Unlock()
	defer func() {
		near.Close()
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.open, near)
	}()
	if !l.passes() {
		return
	}
	far, err := net.DialTimeout("tcp", target, time.Second)
	if err != nil {
		return
	}
	go l.copy(far, near)
	l.copy(near, far)
}

func (l *Link) copy(to, from net.Conn) {
	defer to.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if !l.passes() || err != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
